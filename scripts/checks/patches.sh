#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each patch compiles without a warning when only the earlier ones are applied:
# the objects of the kernel and of perf that it touches, and its selftests.
. "$(dirname "$0")/lib.sh"

kernel_objects() {
	local objects
	if [ -z "${OBJECTS:-}" ] || grep -q Kconfig "$TMP/files"; then
		use_config patches || return
	fi
	# perf core stands in for the users of a changed header.
	mapfile -t objects < <(sed '/^\(include\|kernel\|arch\)\/.*\.h$/a kernel/events/core.c' "$TMP/files" | configured)
	[ ${#objects[@]} = 0 ] || compile W=1 "${objects[@]}"
}

perf_make() {
	kmake -s -C "$SOURCE/tools/perf" -f Makefile.perf O="$1" \
		"${PERF_OPTIONS[@]}" BUILD_BPF_SKEL=1 WERROR=1 "${@:2}"
}

perf_objects() {
	local output=$BUILD/check-perf goals
	mapfile -t goals < <(grep -v '\.bpf\.c$' "$TMP/files" | sed -n "s|^tools/perf/\(.*\)\.c\$|$output/\1.o|p")
	[ ${#goals[@]} -gt 0 ] || return 0
	mkdir -p "$output"
	# A single object does not ask for libsymbol's headers itself.
	perf_make "$output" "$output/libsymbol/libsymbol.a" && perf_make "$output" "${goals[@]}"
}

selftests() {
	local dir=tools/testing/selftests/perf_events output=$TMP/selftests
	mkdir -p "$output"
	kmake -s -C "$SOURCE" O="$BUILD/check-headers" headers &&
		kmake -s -C "$SOURCE/$dir" OUTPUT="$output" USERCFLAGS=-Werror \
			KHDR_INCLUDES="-isystem $BUILD/check-headers/usr/include"
}

builds() {
	if grep -qvE '^(tools/|samples/|Documentation/|MAINTAINERS)' "$TMP/files"; then
		kernel_objects || return
	fi
	if grep -q '^tools/testing/selftests/perf_events/' "$TMP/files"; then
		selftests || return
	fi
	perf_objects
}

for commit in $(commits); do
	use_source "$commit" patches
	touched "$commit^" "$commit" >"$TMP/files"
	check "$(patch_name "$commit") builds" builds
done

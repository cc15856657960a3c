#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each patch compiles without a warning when only the earlier ones are applied:
# the objects of the kernel and of perf that it touches, and its selftests. And no
# kernel object needs a symbol that only a later patch defines.
. "$(dirname "$0")/lib.sh"

# compile_touched DIFF-ARGUMENT...: sets $objects. perf core is always among them, as a
# user of changed headers.
compile_touched() {
	mapfile -t objects < <({ echo kernel/events/core.c; touched "$@"; } | configured)
	compile W=1 "${objects[@]}"
}

# The objects of all patches up to $1, since a header or an option may change any.
kernel_objects() {
	if grep -q Kconfig "$TMP/files"; then
		use_config patches || return
	fi
	compile_touched "$BASE" "$1" && needed "${objects[@]}" >"$TMP/$1.needs"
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
		kernel_objects "$1" || return
	fi
	if grep -q '^tools/testing/selftests/perf_events/' "$TMP/files"; then
		selftests || return
	fi
	perf_objects
}

use_source "$BASE" patches
use_config patches
compile_touched --diff-filter=M "$BASE" "$TIP"
defined "${objects[@]}" >"$TMP/upstream"

for commit in $(commits); do
	use_source "$commit" patches
	touched "$commit^" "$commit" >"$TMP/files"
	check "$(patch_name "$commit") builds" builds "$commit"
done

# Nothing is linked, and only now is it known which symbols the series brings.
defined "${objects[@]}" | comm -23 - "$TMP/upstream" >"$TMP/ours"
for commit in $(commits); do
	[ -f "$TMP/$commit.needs" ] || continue
	check "$(patch_name "$commit") needs no later patch" none_of "$TMP/ours" <"$TMP/$commit.needs"
done

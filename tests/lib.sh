# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# TAP helpers for tests/*.sh and, in the guest, tests/guest/*.sh. A script fails
# if it reports a failure, reports nothing, or exits with a status other than 0.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
FLAVOR=${FLAVOR:-default} ARCH=${ARCH:-x86_64}
[ "$ARCH" != x86_64 ] || builtin_mce=1
TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT

# setting NAME: that variable of scripts/lib.sh, such as SRC.
# shellcheck source=/dev/null
setting() { (. "$ROOT/scripts/lib.sh" && echo "${!1-}"); }

pass() { echo "ok - $1"; }
fail() { echo "not ok - $1"; }
skip() { echo "ok - $1 # SKIP ${2:-}"; }
note() { sed 's/^/# /'; }

# check NAME COMMAND...: passes if COMMAND does; else its output is shown.
check() {
	local check_log
	check_log=$(mktemp -p "$TMP")
	if "${@:2}" >"$check_log" 2>&1; then
		pass "$1"
	else
		echo "status $? from: ${*:2}" >>"$check_log"
		fail "$1"
		tail -n 200 "$check_log" | note
	fi
}

# check_fails NAME REGEX COMMAND...: passes if COMMAND fails and says REGEX.
check_fails() {
	local output
	if ! output=$("${@:3}" 2>&1) && grep -qE -e "$2" <<<"$output"; then
		pass "$1"
	else
		fail "$1"
		printf 'wanted a failure with /%s/ from: %s\n%s\n' "$2" "${*:3}" "$output" | note
	fi
}

# check_eq NAME WANTED GOT
check_eq() {
	if [ "$2" = "$3" ]; then
		pass "$1"
	else
		fail "$1"
		printf 'wanted: %s\ngot:    %s\n' "$2" "$3" | note
	fi
}

# x86_only NAME REASON: succeeds on x86, and elsewhere reports a skip.
x86_only() { [ "$ARCH" = x86_64 ] || { skip "$1" "$2" && return 1; }; }

# Only x86 has memmap=, so elsewhere each mem=SIZE@ADDR gets a reserve_mem= region.
label_regions() {
	sed -E 's/memmap=[^ ]*//g
		s/(perf_persistent=[^ ]*mem=)([0-9]+[KM])@(\w+)/reserve_mem=\2:4096:at\3 \1at\3/g' <<<"$1"
}

vm() {
	local options=()
	while [[ $ARCH != x86_64 && $# -gt 1 && $1 != -- ]]; do
		options+=("$1")
		if [ "$1" = --append ]; then options+=("$(label_regions "$2")") && shift; fi
		shift
	done
	"$ROOT/scripts/vm" "${options[@]}" "$@"
}

# vm_tap NAME [VM-OPTION...] -- COMMAND...: pass on the TAP that COMMAND prints in
# a guest. It is one more failure if the run fails for a reason that the TAP does
# not give, or if there is no result.
vm_tap() {
	local log status=0
	log=$(mktemp -p "$TMP")
	vm "${@:2}" >"$log" 2>"$log.err" || status=$?
	awk -v name="$1" '
		sub(/^ok( [0-9]+)?( -)? /, "") { print "ok - " name ": " $0; next }
		sub(/^not ok( [0-9]+)?( -)? /, "") { print "not ok - " name ": " $0; next }
		/^1\.\.0 .*SKIP/ { print "ok - " name substr($0, 5); next }
		{ print "# " $0 }' "$log" | tee "$log.tap"
	note <"$log.err"
	if ! grep -qE '^(not )?ok ' "$log.tap"; then
		fail "$1: no result (status $status)"
	elif [ $status = 4 ] && grep -q '# SKIP' "$log.tap"; then
		: # kselftest's status for a skip
	elif [ $status -ge 124 ] || { [ $status != 0 ] && ! grep -q '^not ok ' "$log.tap"; }; then
		fail "$1: status $status"
	fi
}

# guest NAME [VM-OPTION...] [-- ARGUMENT...]: run tests/guest/NAME.sh in a guest.
guest() {
	local name=$1 options=()
	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do options+=("$1"); shift; done
	vm_tap "$name" "${options[@]}" -- bash "$ROOT/tests/guest/$name.sh" "${@:2}"
}

# kselftest PROGRAM [VM-OPTION...] [-- ARGUMENT...]: run a selftest in a guest.
kselftest() {
	local name=$1 options=()
	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do options+=("$1"); shift; done
	# shellcheck disable=SC2016 # for the guest's shell
	vm_tap "$name" "${options[@]}" -- sh -c 'cd "$SELFTESTS" && exec "./$0" "$@"' "$name" "${@:2}"
}

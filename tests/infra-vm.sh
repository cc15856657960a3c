#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # for the guest's shell
# scripts/vm passes on what the command does, and fails when the kernel does.
. "$(dirname "$0")/lib.sh"

share="$TMP/a, share"
mkdir "$share"
vm --cpus 3 --memory 256 --append 'marker="a b"' --share "$share" -- sh -c '
	printf "%s|" "$2" "$(nproc)" "$(grep -o "marker=.*" /proc/cmdline)"
	touch /var/tmp/written-by-the-guest 2>/dev/null || echo read-only
	perf record -q -e cpu-clock -o "$1/perf.data" -- ls -R /usr/include/linux >/dev/null
	echo complaint >&2
	exit 7' sh "$share" "it's \$text" >"$TMP/out" 2>"$TMP/err"
check_eq "the status is the command's" 7 $?
check_eq 'arguments, options and output' "it's \$text|3|marker=\"a b\"|read-only" "$(cat "$TMP/out")"
check_eq 'standard error' complaint "$(cat "$TMP/err")"
check_eq 'perf record writes into a share' PERFILE2 "$(head -c 8 "$share/perf.data")"

vm --timeout 1 -- sleep 1000 2>"$TMP/err"
check_eq 'a time-out' 124 $?

provoke='modprobe lkdtm && echo $0 >/sys/kernel/debug/provoke-crash/DIRECT && echo "ok - survived"'
vm_tap warning --cpus 1 -- sh -c "$provoke" WARNING >"$TMP/out"
check_eq 'a kernel warning fails a test that passed' 'ok - warning: survived|not ok - warning: status 125' \
	"$(grep -v '^#' "$TMP/out" | paste -sd '|')"
check 'and is shown' grep -q 'WARNING:.*lkdtm' "$TMP/out"

check_eq 'an expected warning, a panic and a reset from the monitor' '0 1 2' "$(
	vm --cpus 1 --reboots 2 --expect 'WARNING:.*lkdtm' -- sh -c '
		echo $VM_BOOT
		case $VM_BOOT in
		0) sh -c "$0" WARNING >/dev/null; sh -c "$0" PANIC ;;
		1) vm-monitor system_reset; sleep 1000 ;;
		esac' "$provoke" | paste -sd ' '
	[ "${PIPESTATUS[0]}" = 0 ] || echo failed
)"

check_fails 'an unknown option' "unknown option '--cpuz'" vm --cpuz 2
check_fails 'a missing share' 'not a directory' vm --share "$TMP/none" -- true

# The emulator runs one CPU at a time, but changes over while KCSAN waits.
[ "$FLAVOR" != race ] || check 'KCSAN sees the race on the counts of the test module' \
	vm --allow 'BUG: KCSAN: .*counts' -- sh -c '
	modprobe perf_test && cd /sys/kernel/debug || exit
	echo 0 >/sys/module/kcsan/parameters/skip_watch
	taskset -c 0 sh -c "while :; do read -r _ <perf_test/counts; done" &
	taskset -c 1 sh -c "while :; do echo 0 >perf_test/counts; done" &
	while grep -qx "data_races: 0" kcsan; do sleep 1; done'

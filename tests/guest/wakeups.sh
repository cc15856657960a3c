#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. "$ROOT/tests/lib.sh"

as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

# selftest LABEL COMMAND...: pass on its TAP, with LABEL before each name.
selftest() {
	"${@:2}" | sed -E "s/^((not )?ok) [0-9]+ /\1 - $1: /"
	check_eq "$1: status" 0 "${PIPESTATUS[0]}"
}

cd "$SELFTESTS" || exit
selftest root ./wakeups
selftest user as_user ./wakeups
check "the AUX test PMU loads" modprobe perf_test
selftest accounting ./mmap_accounting

# The sample sleeps 20 times for 10 ms, and asks for a signal every 4 switches.
# The emulator may stall it for a whole sleep, so the figures are not fixed.
cd "$SAMPLES" || exit
as_user ./self_profile >"$TMP/profile"
check_eq "self_profile runs as a user" 0 $?
note <"$TMP/profile"
# shellcheck disable=SC2016 # for awk
check "self_profile reports its sleeps, at a signal per batch" awk '
	$1 == "blocked:" { ms = $2; sleeps = $5 }
	/switches$/ { switches += $5 }
	/signals/ { signals = $1; lost = $3 }
	END { exit !(sleeps > 0 && ms >= sleeps * 5 && signals == int(switches / 4) && !lost) }' \
	"$TMP/profile"

# perf itself never sets the bits: put each into the first attr of a file.
cd "$TMP" || exit
perf record -q -B -N --no-bpf-event -e dummy:u -o plain.data true
printed_with() {
	local attr
	attr=$(od -An -j24 -N8 -tu8 plain.data)
	cp plain.data edited.data
	printf %b "$1" | dd of=edited.data bs=1 seek=$((attr + 45)) conv=notrunc status=none
	perf evlist -v -i edited.data | grep -oE '(signal_on_wakeup|count_sb_events): [0-9]+'
}
check_eq "perf prints bit 41" "signal_on_wakeup: 1" "$(printed_with '\2')"
check_eq "perf prints bit 42" "count_sb_events: 1" "$(printed_with '\4')"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: crash-oops.sh DIR
# Survive an oops, then panic. The host has the parameters.
. "$ROOT/tests/crash/guest.sh"

states() { cat $recorders/{flight,tough,idle}/state | xargs; }
snapshot() { cat "$recorders/$1/image" >"$share/$2.img"; }
oops() { (provoke EXCEPTION); } 2>/dev/null
emit() { echo 10 mixed >$module/fire && echo 80 >$module/aux_fire; }

if ((VM_BOOT == 1)); then
	keep flight label
	dmesg >"$share/dmesg"
	ls $recorders >"$share/recorders"
	check "forget" perf persistent forget flight
	check "forget deletes the image" test ! -e $recorders/flight/previous
	check_fails "there is nothing to forget twice" 'previous' perf persistent forget flight
	exit
fi

modprobe -a perf_test lkdtm
emit
(provoke WARNING)
check_eq "a warning freezes nothing" 'running running stopped' "$(states)"

oops
check_eq "an oops freezes what runs, unless freeze=panic" 'frozen running stopped' "$(states)"
emit
snapshot flight frozen
snapshot tough tough
check "the log says so" grep 'perf_persistent: flight: .*frozen' <(dmesg)
check_eq "reading does not thaw" 'frozen running stopped' "$(states)"

check "start" perf persistent start flight
check_eq "start thaws" 'running running stopped' "$(states)"
emit
snapshot flight thawed

oops
check_eq "a second oops freezes again" 'frozen running stopped' "$(states)"
check "clear" perf persistent clear flight
check "start again" perf persistent start flight
crash sysrq label

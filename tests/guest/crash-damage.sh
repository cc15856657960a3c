#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: crash-damage.sh DIR write BYTES | DIR read
# Fill the recorders and copy their memory out, or keep what this boot found there.
. "$ROOT/tests/crash/guest.sh"

if [ "$2" = write ]; then
	modprobe perf_test
	taskset -c 0 sh -c "echo 1000 mixed >$module/fire"
	echo 1000 mixed >$module/fire
	check_eq "copy the regions" '' "$(vm-monitor "pmemsave 0x6000000 $3 \"$share/memory\"")"
	exit
fi

for previous in "$recorders"/*/previous; do
	name=${previous#"$recorders"/}
	cat "$previous" >"$share/${name%/*}.img"
done
dmesg >"$share/dmesg"
check_eq "every recorder runs, whatever its region held" \
	"$(grep -o perf_persistent= /proc/cmdline | sed s/.*/running/)" "$(cat $recorders/*/state)"

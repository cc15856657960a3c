#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
. "$ROOT/tests/recorder/guest.sh"

limit=/proc/sys/kernel/perf_persistent_max_kb

plug() {
	vm-monitor "device_add max-x86_64-cpu,socket-id=0,core-id=$1,thread-id=0"
	eventually test -e "/sys/devices/system/cpu/cpu$1/online"
	online "$1" 1
	settle
}

# Loading a module waits until the recorders have caught up.
settle() { modprobe lkdtm && rmmod lkdtm; }

emit() { produce "$1" fire 10 && produce "$1" aux_fire 80; }

perf persistent remove mce
modprobe perf_test
# The data ring also takes the context switches.
perf persistent create both -e perf_test:perf_test_seq -e perf_test// --size 1M --aux-size 16K \
	--sideband-size 0
check_eq "it has rings for the CPU that is there" 0 "$(cat $recorders/both/cpus)"

plug 1
emit 1
check_eq "an added CPU records" 1:0-9 "$(saved_runs both)"
check "and traces" grep -x 'AUX: 80 bytes' "$TMP/both.report"
check_eq "nothing is said to be missing" 0 "$(grep -c ^Incomplete "$TMP/both.report")"

# Room for a third ring, but not for its AUX buffer.
echo $((3 * 1024 + 2 * 16)) >$limit
plug 2
emit 1
emit 2
check_eq "a CPU with no AUX buffer still records" '1:0-19 2:0-9' "$(saved_runs both)"
check "the others go on tracing" grep -x 'AUX: 160 bytes' "$TMP/both.report"
check "save says what is missing" grep '^Incomplete: perf_test// ' "$TMP/both.report"

echo $((3 * 1024 + 3 * 16)) >$limit
settle
emit 2
save both
check "it traces once there is room" grep -x 'AUX: 240 bytes' "$TMP/both.report"

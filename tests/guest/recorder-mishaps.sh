#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recorders are in tests/recorder-mishaps.sh.
. "$ROOT/tests/recorder/guest.sh"

states() { perf persistent list "$1" --json | jq -r '[.[0].events[].state] | unique | join(" ")'; }
logged() { dmesg | grep "perf_persistent: $1"; }

failed_module() {
	check_fails "the module's init fails" 'Invalid argument' modprobe perf_test background=1
	check "the recorder lets go of its tracepoint" logged 'stillborn: .*its module failed to load'
	modprobe perf_test
	produce 0 fire 5
	check_eq "and records from the module that does load" 0:0-4 "$(saved_runs stillborn)"
	perf persistent remove stillborn
	echo 0 >$module/counts
}

# Each probe's format takes about 12 KiB.
full_manifest() {
	local i arguments
	arguments=$(printf 'a_name_that_takes_up_room_%d=\\1:u8 ' {1..100})
	for i in {1..12}; do
		echo "p:many/probe$i set_fs_pwd $arguments"
	done >>/sys/kernel/tracing/kprobe_events
	# Loading a module waits until the recorders have caught up.
	modprobe lkdtm
	cd /
	check "an event whose format does not fit is refused" logged 'full: .*does not fit in the manifest'
	check "what was recorded can be saved whole" perf persistent save full -o "$TMP/full.data"
	check "list shows the refusal" grep -w failed <(states full)
}

# A reader arrives when the CPU's threads are parked, and it is not offline yet.
dying_cpu() {
	local cpus=/sys/devices/system/cpu
	perf persistent create dying -e perf_test:perf_test_seq -C 1 --mode discard --size 8K
	awk -F: '/smpboot.threads:online/ { print $1 - 1 }' $cpus/hotplug/states >$cpus/cpu1/hotplug/target
	perf persistent script dying --follow 2>"$TMP/follower" &
	eventually grep -q ^Following "$TMP/follower"
	echo 0 >$cpus/cpu1/hotplug/target
	perf persistent remove dying
	wait $!
	check_eq "a reader that came while its CPU was dying can leave" 0 $?
	tail -n 1 $cpus/hotplug/states | cut -d: -f1 | xargs >$cpus/cpu1/hotplug/target
}

# oops_in_probe CPU MODE AFTER [WORD]: the probe dies while it builds hit 10 in the ring.
# AFTER is the run of hits that follow.
oops_in_probe() {
	local name=torn-$2
	perf persistent create "$name" -e perf_test:perf_test_seq -C "$1" --mode "$2" --size 8K \
		--sideband-size 0 --freeze panic
	echo 0 >$module/counts
	produce "$1" fire 10
	produce "$1" fire "1 oops $4" 2>/dev/null
	produce "$1" fire 10
	check_eq "$2: only the hit that oopsed is missing" "$1:0-9 $1:$3" "$(saved_runs "$name")"
	check "$2: and it is counted as lost" grep -x 'Lost: 1 record.*' "$TMP/$name.report"
	check_eq "$2: list agrees" 1 "$(perf persistent list "$name" --json | jq '[.[0].rings[].lost] | add')"
}

if ((VM_BOOT)); then
	check_eq "an emergency restart, as by a watchdog, does not pass for a shutdown" none \
		"$(perf persistent list --image $recorders/full/previous --json | jq -r '.[0].end')"
	check "a removed recorder leaves no image" test -e $recorders/stillborn/id -a ! -e $recorders/stillborn/previous
	exit
fi

check "a region that ftrace has is refused" logged 'rival: .*in use by a trace instance'
failed_module
full_manifest
# Only this flavor wakes readers from a thread, and can hold a CPU halfway.
[ "$FLAVOR" != race ] || dying_cpu
perf persistent stop full
oops_in_probe 0 discard 11-20
# Hit 12, from an NMI, gets in front of it. Hit 11 waits for interrupts, and never fires.
if x86_only "an NMI in a record that is never finished" "the module has NMIs on x86 only"; then
	oops_in_probe 1 overwrite 12-22 nested
else
	oops_in_probe 1 overwrite 11-20
fi
vm-coverage
echo b >/proc/sysrq-trigger

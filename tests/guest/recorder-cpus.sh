#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recorders are in tests/recorder-cpus.sh.
. "$ROOT/tests/recorder/guest.sh"

identity() { (cd $recorders && grep . {early,late,stopped}/{id,state}); }

clock_samples() {
	perf persistent list clock --json | jq '[.[0].rings[].used] | add // 0'
}

clock_runs() {
	local before
	before=$(clock_samples)
	taskset -c 2 true && [ "$(clock_samples)" -gt "$before" ]
}

late_cpus() {
	modprobe perf_test
	perf persistent create late -e perf_test:perf_test_seq --size 64K --mode discard
	perf persistent create stopped -e perf_test:perf_test_seq --size 64K --disabled
	perf persistent create trace -e perf_test// -C 0 --size 8K --aux-size 8K --sideband-size 0
	produce 0 aux_fire 80
	check_eq "only one CPU has booted" 0 "$(cat /sys/devices/system/cpu/online)"
	produce 0 fire 10
	for cpu in 1 2; do
		online $cpu 1
		produce $cpu fire "$((cpu * 20)) mixed"
	done
	eventually clock_runs
	pass "a clock starts on a late CPU"

	online 1 0
	for name in early late; do
		check_eq "$name: late CPUs record, and an offline one is saved" \
			"0:0-9 1:0-19 2:0-39" "$(saved_runs $name)"
	done
	online 1 1
	produce 1 fire 5
	identity >/tmp/identity
	x86_only "suspend to RAM" "QEMU has it on x86 only" && vm-suspend 2
	resumed
}

resumed() {
	[ "$ARCH" != x86_64 ] || check "the machine has slept" grep -q 'PM: suspend exit' <(dmesg)
	check "ids and states survive a suspend" diff /tmp/identity <(identity)
	for cpu in 0 1 2; do produce $cpu fire 100; done
	for name in early late; do
		check_eq "$name: each CPU goes on after hotplug and suspend" \
			"0:0-109 1:0-124 2:0-139" "$(saved_runs $name)"
	done
	produce 0 aux_fire 80
	save trace
	check "the boot CPU's trace goes on" grep -x 'AUX: 160 bytes' "$TMP/trace.report"
	check_eq "a stopped recorder stays stopped" "" "$(saved_runs stopped)"
	eventually clock_runs
	pass "the clock runs again"

	vm-coverage
	# Now each device logs its shutdown, which comes after perf's reboot notifier.
	echo 1 >/sys/module/kernel/parameters/initcall_debug
	echo 7 >/proc/sys/kernel/printk
	busybox reboot -f
}

rebooted() {
	check "the devices' shutdown was recorded" grep -qE 'pci 0000:.*: shutdown' \
		<(perf persistent script end --previous 2>&1)
}

if ((VM_BOOT)); then
	rebooted
elif ((${VM_RESUME:-0})); then
	resumed
else
	late_cpus
fi

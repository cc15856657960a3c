#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: recorder-pmu.sh DIR
# The recorders are in tests/recorder-pmu.sh.
. "$ROOT/tests/recorder/guest.sh"
share=$1

# work CPU: spend many periods there.
work() { taskset -c "$1" dd if=/dev/zero of=/dev/null bs=4K count=30000 status=none; }

# The CPUs on which the recorder has samples of that work.
sampled() {
	save "$1"
	/usr/bin/perf script -i "$TMP/$1.data" -F comm,cpu | awk '$1 == "dd" { print $2 + substr($2, 2, 3) }' |
		sort -u | xargs
}

# The time of the recorder's first record that matches.
first() { perf persistent script "$1" -- -F "$2" 2>/dev/null | awk "/$3/ && !n++ { print \$1 + 0 }"; }
ascending() { printf '%s\n' "$@" | tee /proc/self/fd/2 | grep . | sort -cgu && [ "$1" ] && [ "$2" ]; }

booted() {
	check "the PMU interrupts as an NMI" grep 'hw perfevents: enabled .* using NMIs' <(dmesg)
	check_eq "cycles waited for its driver, and opened" open \
		"$(perf persistent list boot --json | jq -r '.[0].events[0].state')"
	driver=$(first calls trace:time,trace 'armv8_pmu_driver_init')
	sample=$(first oldest time,event cycles)
	init=$(dmesg | sed -nE 's/^\[ *([0-9.]+)\] Run .* as init process/\1/p')
	perf persistent remove oldest
	check "its first sample is after the driver's start" ascending "$driver" "$sample"
	check "and before user space" ascending "$sample" "$init"
}

gate() {
	perf persistent create named -e cycles -c 2000000 --size 256K --gate-on syscalls:sys_enter_chdir
	sysctl -q kernel.perf_event_max_sample_rate=250
	work 0
	check_eq "a closed gate lets out no record, though the event is throttled" 0 \
		"$(perf persistent list gated --json | jq '[.[0].rings[].used] | add')"
	check_eq "nor does one that waits for a trigger" '' "$(sampled named)"
	perf persistent gate gated on
	cd /
	work 1
	check "an open one does" test "$(perf persistent list gated --json | jq '.[0].rings[1].used')" -gt 0
	check_eq "and so does one that BPF has opened" 1 "$(sampled named)"
	perf persistent gate named off
	work 2
	check_eq "until it is closed again" 1 "$(sampled named)"
	perf persistent remove named
	perf persistent remove gated
}

hotplug() {
	perf persistent clear boot
	work 2
	online 2 0
	check_eq "an offline CPU's samples are saved" 2 "$(sampled boot)"
	perf persistent clear boot
	online 2 1
	work 2
	check_eq "and it samples again when it is back" 2 "$(sampled boot)"
}

before_the_end() {
	for cpu in 0 1 2; do work $cpu; done
	echo 'p:clean dcache_clean_pop start=%x0:x64 end=%x1:x64' >/sys/kernel/tracing/kprobe_events
	echo 1 >/sys/kernel/tracing/events/kprobes/clean/enable
	sync
}

case $VM_BOOT in
0)
	booted
	gate
	hotplug
	before_the_end
	echo c >/proc/sysrq-trigger
	;;
1)
	cat $recorders/boot/previous >"$share/panic.img"
	check "the samples before the panic have call chains and symbols" grep -w ksys_read \
		<(perf persistent script boot --previous -- -F ip,sym 2>&1)
	before_the_end
	echo 'about to reboot' >/dev/kmsg
	busybox reboot -f
	;;
2)
	cat $recorders/boot/previous >"$share/shutdown.img"
	before_the_end
	echo b >/proc/sysrq-trigger
	;;
esac

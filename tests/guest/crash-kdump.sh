#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: crash-kdump.sh DIR PROCESSES KIND...
# Each KIND takes two boots: one that crashes, and the kdump kernel's.
. "$ROOT/tests/crash/guest.sh"
processes=$2
kinds=("${@:3}")
round=$((VM_BOOT / 2))

wait_until_stopped() {
	while grep -q '^State:.[^TZ]' "/proc/$1/status"; do sleep 0.1; done
}

# The daemon starts after the recorder "early" and before the recorder "late".
run_daemon() {
	local daemon
	modprobe perf_test
	"$share/old-daemon" &
	daemon=$!
	wait_until_stopped $daemon
	check "create a recorder" \
		perf persistent create late -e cpu-clock -F 250 -C 1 --sideband-size 16K
	check "$processes processes come and go" "$share/old-daemon" "$processes"
	kill -CONT $daemon
	wait_until_stopped $daemon
	echo 0 >$module/counts
}

read_dump() {
	local name=$1 recorder

	check_eq "$name: the kdump kernel has the parameters" 1 "$(grep -c perf_persistent= /proc/cmdline)"
	check_eq "$name: but starts no recorder" '' "$(ls $recorders 2>/dev/null)"
	check "$name: makedumpfile -c" makedumpfile -c -d31 /proc/vmcore "$share/$name.kdump"
	if ((round == 0)); then
		check "$name: makedumpfile -E" makedumpfile -E -d31 /proc/vmcore "$share/$name.elf"
		for recorder in plain flight; do
			check "$name: save $recorder from /proc/vmcore" perf persistent save $recorder \
				--vmcore /proc/vmcore -o "$share/$name.$recorder.data"
		done
	fi
	sync
	echo b >/proc/sysrq-trigger
}

((VM_BOOT % 2 == 0)) || read_dump "${kinds[round]}"
if ((round > 0)); then
	keep flight "${kinds[round - 1]}.flight"
	keep early "${kinds[round - 1]}.early"
fi
((round < ${#kinds[@]})) || exit 0

kexec -s -p "$VM_KERNEL" --initrd "$VM_INITRD" \
	--append "$(sed 's/crashkernel=[^ ]*//' /proc/cmdline) nr_cpus=1 irqpoll reset_devices" || exit
((round > 0)) || run_daemon
crash "${kinds[round]}" "${kinds[round]}"

# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the guest side of the crash tests: put three CPUs under load, and crash.
# The first argument is a shared directory. Whatever sources this runs on CPU 1.
. "$ROOT/tests/lib.sh"

share=$1
recorders=/sys/bus/event_source/devices/persistent/recorders
module=/sys/kernel/debug/perf_test
[ -e /proc/vmcore ] || taskset -pc 1 $$ >/dev/null

# keep RECORDER NAME: copy the last boot's image to the share.
keep() { cat "$recorders/$1/previous" >"$share/$2.img" && sync "$share/$2.img"; }

# Have the CPUs other than this one fired more than $1 hits each?
others_passed() {
	local cpu hits
	while read -r _ cpu _ hits _; do
		((cpu == 1 || hits > $1)) || return 1
	done <$module/counts
}

# load NAME: wrap every ring, and leave CPUs 0 and 2 firing without a pause, so
# that the crash finds them in the middle of a record. CPU 1's hits and the AUX
# traces then stay at the totals that this logs.
load() {
	local cpu line
	modprobe perf_test
	echo "$1: boot $(</proc/sys/kernel/random/boot_id)" >/dev/kmsg
	echo 2000 mixed >$module/fire
	for cpu in 0 2 1; do
		taskset -pc $cpu $$ >/dev/null
		echo $((100000 + 8 * cpu)) >$module/aux_fire
	done
	taskset -c 0 sh -c "echo 1000000000 mixed >$module/fire" &
	taskset -c 2 sh -c "echo 1000000000 mixed >$module/fire" &
	until others_passed 2000; do :; done
	while read -r line; do echo "$1: $line" >/dev/kmsg; done <$module/counts
}

provoke() { echo "$1" >/sys/kernel/debug/provoke-crash/DIRECT; }

# crash KIND NAME: end this boot under load.
crash() {
	[ "$1" != kexec ] || kexec -s -l "$VM_KERNEL" --initrd "$VM_INITRD" --reuse-cmdline
	modprobe lkdtm
	vm-coverage
	load "$2"
	echo "the last words of $2" >/dev/kmsg
	case $1 in
	sysrq) echo c >/proc/sysrq-trigger ;;
	torn) echo 0 mixed "$([ "$ARCH" = x86_64 ] && echo nmi || echo irq)" panic >$module/fire ;;
	oops)
		echo 1 >/proc/sys/kernel/panic_on_oops
		provoke EXCEPTION
		;;
	softlockup | hardlockup)
		echo 1 >"/proc/sys/kernel/$1_panic"
		echo 1 >/proc/sys/kernel/watchdog_thresh
		provoke "${1^^}"
		;;
	nmi)
		echo 1 >/proc/sys/kernel/unknown_nmi_panic
		vm-monitor nmi
		;;
	mce) vm-monitor 'mce -b 1 1 0xbe00000000000090 0x5 0x5555000 0x8c' ;;
	reset) vm-monitor stop "dump-guest-memory \"$share/$2.dump\"" system_reset cont ;;
	reboot) busybox reboot -f ;;
	kexec) kexec -e ;;
	esac
	sleep 60
	fail "$2 did not end the boot"
	exit 1
}

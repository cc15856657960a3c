#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The selftests of creating and controlling recorders. SEED, FUZZ_ROUNDS and
# STRESS_OPS vary and lengthen the random ones; HOTPLUG_STRIDE=1 fails every
# allocation of a CPU coming online.
# shellcheck disable=SC2016 # for the guest's shell
. "$(dirname "$0")/lib.sh"

ops=${STRESS_OPS:-5000} rounds=${FUZZ_ROUNDS:-150} stride=${HOTPLUG_STRIDE:-64}

# selftest NAME [VM-OPTION...]
selftest() {
	vm_tap "$1" "${@:2}" -- env TEST_LOCKDOWN=1 SEED="${SEED:-1}" STRESS_OPS="$ops" \
		FUZZ_ROUNDS="$rounds" HOTPLUG_STRIDE="$stride" \
		sh -c 'modprobe perf_test; exec "$SELFTESTS/$0"' "$1"
}

selftest recorder_control --timeout 300
selftest recorder_fuzz --timeout $((300 + rounds))
selftest recorder_access
! x86_only "a 32-bit program" "it is built for x86 only" || selftest recorder_compat
selftest recorder_stress --timeout $((300 + ops / 10))
# Only this flavor can fail allocations.
[ "$FLAVOR" != debug ] || selftest recorder_faults --timeout $((300 + 300 / stride))

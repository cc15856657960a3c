#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The gate: its selftests, the sample, and perf's --gate-on and --gate-off.
. "$(dirname "$0")/lib.sh"

# shellcheck disable=SC2016 # for the guest's shell
vm_tap selftests --timeout 300 -- sh -c 'cd "$SELFTESTS" || exit
	for test; do "./$test" || status=1; done; exit "${status:-0}"' \
	sh gate gate_kinds gate_module gate_record gate_recorder
guest gate --timeout 300
guest gate-recorder --timeout 300 \
	--append perf_persistent=boot,syscalls:sys_enter_kill,soft_disable,size=16K,sideband_size=0

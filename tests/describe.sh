#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an image says of the kernel and its tasks must be what /proc and /sys say.
. "$(dirname "$0")/lib.sh"

# The system call's fields are defined at run time, and the softirq's format has enums.
vm_tap describe --append perf_persistent=early,syscalls:sys_enter_openat,irq:softirq_entry,size=8K \
	-- python3 -B "$ROOT/tests/guest/describe.py"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an image says of the kernel and its tasks must be what /proc and /sys say.
. "$(dirname "$0")/lib.sh"

# The system call's fields are defined at run time, and the softirq's format has enums.
early=perf_persistent=early,syscalls:sys_enter_openat,irq:softirq_entry,size=8K
# A small region has no room for all mappings.
small='reserve_mem=512K:4096:small perf_persistent=small,cs,mem=small,sideband_size=8K,disabled'

vm_tap describe --cpus 1 --append "tsc=reliable $early $small" \
	-- python3 -B "$ROOT/tests/guest/describe.py"

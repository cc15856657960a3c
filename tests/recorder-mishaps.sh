#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recorders when something else goes wrong: a module, a probe, a lack of room.
. "$(dirname "$0")/lib.sh"

guest recorder-mishaps --reboots 1 --timeout 300 --expect Oops --allow 'BUG: kernel NULL' \
	--append "memmap=1M\$0x6000000 perf_persistent=full,many:*,size=8K,sideband_size=0,mem=256K@0x6000000" \
	--append 'perf_persistent=stillborn,perf_test:perf_test_seq,size=8K,sideband_size=0,mem=256K@0x6040000' \
	--append 'reserve_mem=1M:4096:shared trace_instance=ftrace@shared perf_persistent=rival,cs,mem=shared'

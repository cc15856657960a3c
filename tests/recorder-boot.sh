#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recorders from the command line: the boot itself, and events that wait
# for their module.
. "$(dirname "$0")/lib.sh"

hits=perf_test:perf_test_seq
recorders=(
	'boot,initcall:*,size=512K,mode=discard'
	'profile,cpu-clock/freq=97/k,callchain,size=1M,mode=discard'
	"newest,$hits,size=64K,sideband_size=0"
	'oldest,perf_test:*,size=64K,mode=discard'
	"stopped,$hits,disabled,size=5k,cpus=1"
	"gated,$hits,soft_disable,size=4K"
	'trace,perf_test//,aux_size=16K,size=4K'
)
# The initcalls stay on one CPU: until late in the boot, two CPUs' clocks can differ by a tick.
guest recorder-boot --timeout 300 \
	--append "isolcpus=1 initcall_debug log_buf_len=1M ${recorders[*]/#/perf_persistent=}"

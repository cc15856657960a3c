#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recorders through late CPUs, hotplug, suspend and shutdown.
. "$(dirname "$0")/lib.sh"

# shellcheck disable=SC2016 # memmap's own dollar sign
region='memmap=4M$0x6000000'
guest recorder-cpus --cpus 3 --reboots 1 --timeout 300 --append "maxcpus=1 $region \
perf_persistent=early,perf_test:perf_test_seq,size=64K \
perf_persistent=clock,cpu-clock/freq=20/,cpus=2,sideband_size=0 \
perf_persistent=end,printk:console,size=256K,mem=4M@0x6000000"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf persistent against the kernel.
. "$(dirname "$0")/lib.sh"

guest tool-commands --timeout 300
guest tool-follow --timeout 300 --append 'perf_persistent=late,perf_test:perf_test_seq,mode=discard'
# shellcheck disable=SC2016 # the kernel's dollar
guest tool-previous --timeout 300 --reboots 1 --share "$TMP" \
	--append 'memmap=4M$0x6000000 perf_persistent=box,perf_test:*,callchain,mem=4M@0x6000000' \
	-- "$TMP"

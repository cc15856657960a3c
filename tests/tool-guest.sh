#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf persistent against the kernel.
. "$(dirname "$0")/tool/lib.sh"
. "$ROOT/tests/tool/chain.sh"

guest tool-commands --timeout 400
guest tool-follow --timeout 400 --append 'perf_persistent=late,perf_test:perf_test_seq,mode=discard'
# shellcheck disable=SC2016 # the kernel's dollar
guest tool-previous --timeout 400 --reboots 1 --memory 256 --share "$TMP" \
	--append 'memmap=8M$0x6000000 perf_persistent=box,perf_test:*,callchain,mem=4M@0x6000000' \
	--append 'perf_persistent=spare,perf_test:*,mem=4M@0x6400000' \
	-- "$TMP"

# The guest has left a dump. The host has another kernel, and is given no vmlinux.
check_eq 'a dump is saved on another machine' 0 "$(save --vmcore dump box)"
reported '... with its own symbols' "Symbols: the kernel's are from the dump"
for i in "${!readers[@]}"; do
	check_eq "... which give the kernel's part of the chain (${reader_names[i]} perf)" \
		"$(sed -n '/^vfs_write/,$p' chain)" \
		"$(first_chain "${readers[i]}" out.data | sed -n '/^vfs_write/,$p')"
done

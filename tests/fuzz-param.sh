#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fuzz the perf_persistent= parser, with failing allocations.
. "$(dirname "$0")/fuzz/lib.sh"

ours=$ROOT/kernel/events/persistent

# Start from the parameters of the KUnit table.
sed -n 's/^\t{ "\([^"]*\)",.*/ \1/p' "$ours/param_kunit.c" |
	awk -v dir="$corpus" '{ printf "%s", $0 >dir "/" NR; close(dir "/" NR) }'

check "the target builds" link_kernel_target "$targets/param.c" "$ours"/{param,spec}.c \
	linux/lib/{bitmap,bitmap-str,cmdline,ctype,find_bit,kstrtox,string_helpers,hexdump}.c
fuzz "the parser survives" 50000 -max_len=512

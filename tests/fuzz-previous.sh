#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fuzz the kernel's reader of what an earlier boot left in a mem= region.
. "$(dirname "$0")/fuzz/lib.sh"

check "the seeds are made" prepare_images
cp "$TMP"/images/{flight,unfinished,full,pt,traced,stale,overlap,shared}.region "$corpus"

check "the target builds" link_kernel_target -fsanitize-coverage=trace-loads \
	-Wl,--wrap=__asan_memcpy "$targets/previous.c" "$TMP/mutate.o" \
	"$ROOT"/kernel/events/persistent/{previous,snapshot,section}.c -lz
fuzz "any region gives a whole image or a reason, at a bounded cost" 5000

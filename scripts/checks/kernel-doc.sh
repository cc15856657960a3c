#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel-doc comments of every C file and header that the series adds.
. "$(dirname "$0")/lib.sh"

cd "$ROOT"
mapfile -t files < <(series_adds | grep '\.[ch]$')
check "kernel-doc: ${#files[@]} files" silent \
	python3 -B "$SRC/stock/tools/docs/kernel-doc" -none -Wall "${files[@]}"

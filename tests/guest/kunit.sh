#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# kunit.sh SUITE...: report the KUnit suites that ran at boot or load, case by case.
. "$ROOT/tests/lib.sh"

modprobe perf_buffer_kunit

for suite; do
	dir=/sys/kernel/debug/kunit/$suite
	if [ ! -e "$dir/results" ]; then
		fail "$suite is in the kernel"
		continue
	fi
	# A table's rows are indented further; show only those that failed.
	sed -nE 's/^    (ok|not ok) [0-9]+ /\1 - /p' "$dir/results"
	grep -q "^ok [0-9]* $suite$" "$dir/results" || {
		fail "$suite passes"
		grep -vE '^ *ok ' "$dir/results" | note
	}
done

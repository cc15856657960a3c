#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # for inner shells
# Perf's Intel PT decoder reads what perf persistent saves from generated packets.
. "$(dirname "$0")/tool/lib.sh"

gcc -nostdlib -static -o program "$ROOT/tests/tool/program.S" || exit
generate pt "$TMP/program" || exit

# branches TASK SECONDS LOOPS
branches() {
	local at="$1 [000] $2.000000:" i
	echo "$at 0 [unknown] => 401000 _start"
	for ((i = 1; i <= $3; i++)); do
		echo "$at 401000 _start => 401009 leaf"
		echo "$at 401009 leaf => 401005 _start"
		[ $i = "$3" ] || echo "$at 401005 _start => 401000 _start"
	done
	echo "$at 401007 _start => 0 [unknown]"
}

for source in '--image pt.img' '--image pt.region' '--vmcore pt.dump'; do
	# shellcheck disable=SC2086 # two words
	check_eq "save $source" 0 "$(save $source)"
	reported "$source: the trace has wrapped" 'Wrapped: aux on CPU 0'
	each_reader "$source: every branch, with its task and time" \
		"$(branches first 2 3; branches second 4 2)" \
		script -i out.data --itrace=be -F comm,cpu,time,ip,sym,addr
done

check_eq "the decoder has the recorded machine's parameters" 'PMU Type 8
Time Shift 31
Time Multiplier 1073741824
Time Zero 18338657682652659712
Cap Time Zero 1
TSC bit 0x400
NoRETComp bit 0x800
Have sched_switch 3
Snapshot mode 1
Per-cpu maps 1
MTC bit 0x200
MTC freq bits 0x3c000
TSC:CTC numerator 168
TSC:CTC denominator 2
CYC bit 0x2
Max non-turbo ratio 20
Filter string len. 0
Filter string
Cap Event Trace 1' "$(perf report -D -i out.data | sed -n '/PMU Type/,/Cap Event Trace/p' | squeeze |
	sed 's/Muliplier/Multiplier/')"

check_eq 'a trace that was not stopped counts as damaged' 2 "$(save --image running.region)"
reported '... since its head is stale' 'Damaged: .* aux ring was not stopped.*'

check_eq 'a trace that perf has no decoder for is saved' 0 "$(save --image other.img)"
for i in "${!readers[@]}"; do
	check "... and does not keep the file from opening (${reader_names[i]} perf)" \
		"${readers[i]}" script -i out.data
	check "... and is in the file (${reader_names[i]} perf)" \
		sh -c '"$0" report -D -i out.data | grep "AUXTRACE size: 0x1000 .* cpu: 0"' "${readers[i]}"
done

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An oops that the kernel survives, mem=LABEL, and regions that cannot be used.
. "$(dirname "$0")/crash/host.sh"

# A recorder's name, its options, and the cause that the log must give.
bad=(
	'unreserved mem=4M@0x8000000 reserved'
	'overhang mem=4M@0x6600000 reserved'
	'absent mem=4M@0x4000000000 reserved'
	'nolabel mem=nothing nothing'
	'samelabel mem=box in.use'
	'overlap mem=2M@0x6100000 in.use'
	'toobig size=16M,mem=2M@0x6400000 fit'
	'tiny mem=4K@0x6400000 fit'
	'unaligned mem=1M@0x6400010 multiples'
)
x86_only "bad fixed regions" "only x86 has memmap=" || bad=("${bad[@]:3:2}")
parameters=''
for line in "${bad[@]}"; do
	read -r name options _ <<<"$line"
	parameters+=" perf_persistent=$name,cs,$options"
done

# KASLR could displace the reserve_mem= region.
guest crash-oops "${machine[@]}" --reboots 1 --allow 'WARNING:.*lkdtm' \
	--append "nokaslr reserve_mem=4M:4096:box memmap=8M\$0x6000000" \
	--append "perf_persistent=flight,$numbered,mem=box perf_persistent=tough,$numbered,freeze=panic" \
	--append "perf_persistent=idle,cs,disabled,mem=2M@0x6000000 $parameters" -- "$TMP"

check_eq "a frozen recorder has all up to the oops, and nothing after it" \
	$'cpu 1 aux 0 80\ncpu 1 seq 0 10' "$(runs -q --image "$TMP/frozen.img")"
check_eq "its image says why" 'frozen oops' \
	"$(field .state --image "$TMP/frozen.img") $(field .end --image "$TMP/frozen.img")"
check_eq "freeze=panic records through the oops" \
	$'cpu 1 aux 0 160\ncpu 1 seq 0 20' "$(runs -q --image "$TMP/tough.img")"
check_eq "after start, only the frozen time is missing" "$({ seq 0 9 && seq 20 29; } | xargs)" \
	"$(perf persistent script --image "$TMP/thawed.img" 2>/dev/null | grep -oP ' seq=\K\d+' | xargs)"
check_eq "and the end is forgotten" none "$(field .end --image "$TMP/thawed.img")"

check "mem=LABEL survives a panic" recovered label --image "$TMP/label.img"
check_eq "the panic is its end, not the earlier oops" panic "$(field .end --image "$TMP/label.img")"

for line in "${bad[@]}"; do
	read -r name options cause <<<"$line"
	grep "perf_persistent: $name: " "$TMP/dmesg" | tee "$TMP/lines" | note
	check_eq "$options gets one log line, with the cause" '1 1' \
		"$(wc -l <"$TMP/lines") $(grep -cE ": $name: .*($cause)" "$TMP/lines")"
done
check_eq "the other recorders start" "flight idle ${builtin_mce:+mce }tough" "$(xargs <"$TMP/recorders")"

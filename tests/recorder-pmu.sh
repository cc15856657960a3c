#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recorders on a hardware PMU, which interrupts as an NMI. QEMU emulates one for arm64.
. "$(dirname "$0")/crash/host.sh"

if [ "$ARCH" != arm64 ]; then
	skip "recorders on a hardware PMU" "needs: make test ARCH=arm64"
	exit
fi

# The console shows each cache cleaning, as the probe's event, with its range.
cycles=cycles/period=2000000/
guest recorder-pmu "${machine[@]}" --reboots 3 --timeout 400 \
	--append "loglevel=7 tp_printk reserve_mem=4M:4096:box perf_persistent=boot,$cycles,callchain,size=256K,mem=box" \
	--append "perf_persistent=gated,$cycles,soft_disable,size=256K,sideband_size=0" \
	--append "perf_persistent=oldest,$cycles,mode=discard,size=8K,sideband_size=0" \
	--append 'perf_persistent=calls,initcall:initcall_start,mode=discard,sideband_size=0' -- "$TMP"

for end in panic shutdown; do
	image=(--image "$TMP/$end.img")
	check_eq "$end: an x86 host reads how the boot ended" $end "$(field .end "${image[@]}")"
	check "$end: and saves every CPU's samples" perf persistent save "${image[@]}" -o "$TMP/$end.data"
	check_eq "$end: which an unpatched perf reads" '[000] [001] [002]' \
		"$(stock_perf script -i "$TMP/$end.data" -F cpu,event | awk '/cycles/ { print $1 }' | sort -u | xargs)"
done

# cleaned FROM: the sizes of the ranges cleaned between a console line and the next boot.
cleaned() {
	tr -d '\r' <"$TMP/console" | sed -n "/$1/,/Booting Linux/s/.*clean: .* start=\(.*\) end=/\1 /p" |
		while read -r start end; do echo $((end - start)); done | sort -u | xargs
}
check_eq "a panic cleans the whole region out of the caches" $((4 << 20)) "$(cleaned 'Kernel panic')"
check_eq "so does a reboot" $((4 << 20)) "$(cleaned 'about to reboot')"
check_eq "and an emergency restart" $((4 << 20)) "$(cleaned 'sysrq: Resetting')"

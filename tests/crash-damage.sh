#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Damage mem= regions between two boots, and have the kernel and the tool read them.
. "$(dirname "$0")/crash/host.sh"

x86_only "damaged regions" "QEMU loads them at an address that memmap= fixes" || exit 0

refused=(version address cpus manifest huge)
partial=(pointer head record truncated)
random=(random{1..5})
kinds=(intact zeroed onecopy "${refused[@]}" "${partial[@]}" "${random[@]}")

# boot EVENT COUNT [ARGUMENT...]: boot with a recorder and a region of 1M for each
# of the first COUNT kinds. "mce" replaces the built-in recorder.
boot() {
	local parameters="memmap=${#kinds[@]}M\$96M perf_persistent=mce,cs,size=4K" i
	for ((i = 0; i < $2; i++)); do
		parameters+=" perf_persistent=${kinds[i]},$1,size=16K,sideband_size=0,mem=1M@$((96 + i))M"
	done
	guest crash-damage --share "$TMP" --append "$parameters" "${@:3}"
}
load=(--qemu -device --qemu "loader,file=$TMP/memory,addr=0x6000000,force-raw=on")

boot 'perf_test:*seq' ${#kinds[@]} -- "$TMP" write $((${#kinds[@]} << 20))
for i in "${!kinds[@]}"; do
	dd if="$TMP/memory" of="$TMP/${kinds[i]}.raw" bs=1M skip="$i" count=1 status=none
	"$ROOT/tests/crash/damage.py" "$TMP/${kinds[i]}.raw" "${kinds[i]}" || exit
	cat "$TMP/${kinds[i]}.raw"
done >"$TMP/damaged"
mv "$TMP/damaged" "$TMP/memory"
boot dummy ${#kinds[@]} "${load[@]}" -- "$TMP" read

# outcome FILE: whole, partial, refused or absent, if the tool behaves as it should for that.
outcome() {
	local status=0
	[ -e "$1" ] || { echo absent && return; }
	rm -f "$TMP/out.data"
	perf persistent save --image "$1" -o "$TMP/out.data" 2>"$TMP/report" || status=$?
	case $status in
	0) [ "$("$ROOT/tests/crash/numbered.py" "$TMP/out.data")" = "$whole" ] && echo whole ;;
	1) grep -q '^perf persistent: .' "$TMP/report" && [ ! -e "$TMP/out.data" ] && echo refused ;;
	2) grep -q '^Damaged: .' "$TMP/report" &&
		"$ROOT/tests/crash/numbered.py" "$TMP/out.data" >"$TMP/runs" && echo partial ;;
	*) false ;;
	esac || echo "status $status: $(cat "$TMP/report")"
}
logged() { grep -E "perf_persistent: $1: .*($2)" "$TMP/dmesg"; }

whole=$(runs -q --image "$TMP/intact.raw")
check "the tool reads an intact region" shows '^cpu 0 seq 9[0-9]{2} 1000 cpu 1 seq 9[0-9]{2} 1000$' xargs <<<"$whole"
check_eq "the kernel reads the same" whole "$(outcome "$TMP/intact.img")"
check_eq "a zeroed region holds no image" 'absent refused' \
	"$(outcome "$TMP/zeroed.img") $(outcome "$TMP/zeroed.raw")"

check_eq "onecopy: the kernel falls back on the older manifest" whole "$(outcome "$TMP/onecopy.img")"
check "onecopy: and says so" logged onecopy 'manifest is damaged'

for kind in "${refused[@]}"; do
	check_eq "$kind: the kernel offers no image" absent "$(outcome "$TMP/$kind.img")"
	check "$kind: the kernel says so" logged "$kind" 'image is lost'
	check "$kind: the tool refuses, or reports damage" shows '^(refused|partial)$' outcome "$TMP/$kind.raw"
done
check "the kernel names the unknown version" logged version 'version 65'
check_fails "so does the tool" 'version 65' perf persistent list --image "$TMP/version.raw"

for kind in "${partial[@]}"; do
	for file in "$kind".{img,raw}; do
		rm -f "$TMP/runs"
		check_eq "$file: the damage is reported" partial "$(outcome "$TMP/$file")"
		check_eq "$file: the other CPU is whole" "$(grep '^cpu 0' <<<"$whole")" "$(grep '^cpu 0' "$TMP/runs")"
		[[ $kind != record && $kind != truncated ]] ||
			check "$file: the records before the damage are kept" grep 'cpu 1 seq 980 1000' "$TMP/runs"
	done
done

# A flip may hit a word that nothing checks, so any clean end will do.
for kind in "${random[@]}"; do
	if [ -e "$TMP/$kind.img" ]; then
		perf persistent save -q --image "$TMP/$kind.img" -o "$TMP/out.data" 2>&1 | note
		check "$kind: the kernel's image is readable" grep -x '[02]' <<<"${PIPESTATUS[0]}"
	else
		check "$kind: the kernel says why there is no image" logged "$kind" 'image is lost'
	fi
done

other=$([ "$FLAVOR" = debug ] && echo default || echo debug)
if [ -f "$installed/$other/kernel" ]; then
	mv "$TMP/intact.img" "$TMP/same-build"
	VM_KMEMLEAK=0 boot dummy 1 --flavor "$other" "${load[@]}" -- "$TMP" read
	check "the $other kernel makes the same image of the region" cmp "$TMP/same-build" "$TMP/intact.img"
else
	skip "another build reads the region" "needs: make kernel FLAVOR=$other"
fi

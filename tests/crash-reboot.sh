#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# End a boot in every way, with KASLR on, and recover from a fixed mem= region.
. "$(dirname "$0")/crash/host.sh"

kinds='sysrq torn oops softlockup hardlockup nmi mce reset reboot kexec'
x86_only "crashes by NMI and machine check" "QEMU injects them on x86 only" || kinds=${kinds/nmi mce/}
read -ra kinds <<<"${CRASH_KINDS:-$kinds}"
[ -z "${CRASH_FULL:-}" ] || kinds+=("${kinds[@]}")

guest crash-reboot "${machine[@]}" --reboots ${#kinds[@]} --timeout $((60 + 30 * ${#kinds[@]})) \
	--append "memmap=8M\$0x6000000 perf_persistent=flight,$numbered,mem=4M@0x6000000" \
	--append 'perf_persistent=log,printk:console,size=64K,sideband_size=0,mem=2M@0x6400000' \
	--append 'perf_persistent=mce,mce:mce_record,size=32K,sideband_size=0,freeze=panic,mem=2M@0x6600000' \
	-- "$TMP" "${kinds[@]}"

! x86_only "KASLR moved the kernel" "QEMU gives each boot the same seed" ||
	check "KASLR moved the kernel" test "$(sort -u "$TMP/addresses" | wc -l)" -gt 1

for boot in "${!kinds[@]}"; do
	kind=${kinds[boot]}
	name=$boot-$kind
	image=(--image "$TMP/$name.flight.img")
	whole_parts='seq|aux' save_status=0
	# A reset stops no trace, so nothing publishes the AUX heads.
	[ "$kind" != reset ] || whole_parts=seq save_status=2

	check "$name: the runs are whole and reach the end" recovered "$name" "${image[@]}"
	ended "$name" "$kind" "${image[@]}"
	check "$name: recording ends before the report" last_words "$name" --image "$TMP/$name.log.img"

	case $kind in
	mce) check "$name: the fatal machine check is recorded" fatal_mce --image "$TMP/$name.mce.img" ;;
	reset)
		check_eq "$name: only the AUX traces are marked as damaged" 'aux aux aux' \
			"$(field '.rings[] | select(.damaged).kind' "${image[@]}" | xargs)"
		check "$name: QEMU's dump is whole" recovered "$name" flight --vmcore "$TMP/$name.dump"
		check_eq "$name: the dump and the next boot agree" "$(cat "$TMP/runs")" \
			"$(runs -q "${image[@]}")"
		rm -f "$TMP/$name.dump"
		;;
	esac
done

check_eq "--previous gives what --image gives" "$(runs -q "${image[@]}")" \
	"$("$ROOT/tests/crash/numbered.py" "$TMP/previous.data")"
check_eq "the new rings hold nothing of the last boot" 'cpu 1 seq 0 100' \
	"$("$ROOT/tests/crash/numbered.py" "$TMP/live.data")"
check "archive saves the same bytes" cmp "$TMP/$name.flight.img" "$TMP"/archive/flight-*.img
check "Debian's perf reads a recovered file" \
	shows 'cpu=1 seq=1999 ' /usr/bin/perf script -i "$TMP/previous.data"

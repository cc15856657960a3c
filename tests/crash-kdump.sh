#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Crash into a kdump kernel, and recover events, names and symbols from the dumps.
. "$(dirname "$0")/crash/host.sh"

kinds=mce processes=1000
[ -z "${CRASH_FULL:-}" ] || kinds='mce sysrq torn oops hardlockup nmi' processes=10000
x86_only "dumps after an NMI or a machine check" "QEMU injects them on x86 only" ||
	kinds=${kinds/mce/sysrq} kinds=${kinds/ sysrq/} kinds=${kinds/nmi/}
read -ra kinds <<<"${CRASH_KINDS:-$kinds}"

# The host finds the guest's kernel and module by their build ids.
cache=(--buildid-dir "$TMP/build-ids")
stock_perf "${cache[@]}" buildid-cache \
	-a "$installed/$FLAVOR/vmlinux,$(find "$installed/$FLAVOR/" -name perf_test.ko)"

compiler=cc
[ "$ARCH" = x86_64 ] || compiler=$(setting SYSROOT)/cross/$(setting CROSS_COMPILE)gcc
"$compiler" -o "$TMP/old-daemon" "$ROOT/tests/crash/daemon.c" || exit
guest crash-kdump "${machine[@]}" --reboots $((2 * ${#kinds[@]})) --timeout $((120 + 120 * ${#kinds[@]})) \
	--append "crashkernel=$([ "$FLAVOR" = default ] && echo 192M || echo 384M) memmap=8M\$0x6000000" \
	--append "perf_persistent=plain,$numbered perf_persistent=flight,$numbered,mem=4M@0x6000000" \
	--append 'perf_persistent=early,cpu-clock/freq=250/,cpus=1,size=1M,sideband_size=16K,mem=4M@0x6400000' \
	--append 'perf_persistent=log,printk:console,size=64K' \
	-- "$TMP" "$processes" "${kinds[@]}"

for kind in "${kinds[@]}"; do
	dump=(--vmcore "$TMP/$kind.kdump")
	check "$kind: ordinary memory, from makedumpfile -c" recovered "$kind" plain "${dump[@]}"
	check "$kind: a mem= region, from makedumpfile -c" recovered "$kind" flight "${dump[@]}"
	check_eq "$kind: the boot after the kdump kernel finds the same" "$(cat "$TMP/runs")" \
		"$(runs -q --image "$TMP/$kind.flight.img")"
	ended "$kind" "$kind" plain "${dump[@]}"
	check "$kind: recording ends before the report" last_words "$kind" log "${dump[@]}"
	[ "$kind" != mce ] || check "mce: the built-in recorder has it" fatal_mce mce "${dump[@]}"
done

kind=${kinds[0]}
dump=(--vmcore "$TMP/$kind.kdump")
check_eq "list finds every recorder" "early flight late log ${builtin_mce:+mce }plain" \
	"$(perf persistent list --json "${dump[@]}" | jq -r 'map(.name) | join(" ")')"
for recorder in plain flight; do
	check "$recorder, from makedumpfile -E" recovered "$kind" $recorder --vmcore "$TMP/$kind.elf"
	check_eq "$recorder, from /proc/vmcore" "$(cat "$TMP/runs")" \
		"$("$ROOT/tests/crash/numbered.py" "$TMP/$kind.$recorder.data")"
done

# names WHAT SOURCE...
names() {
	local reader
	check_eq "$1: the sideband ring wrapped" true \
		"$(field '.rings[] | select(.kind == "sideband").wrapped' "${@:2}")"
	check "$1: save counts unresolved samples" \
		shows '^Unresolved: [0-9]+ of' perf persistent save -o "$TMP/names.data" "${@:2}"
	for reader in stock_perf /usr/bin/perf; do
		$reader "${cache[@]}" script -i "$TMP/names.data" -F comm,ip,sym,dso --comms old-daemon >"$TMP/names" 2>"$TMP/complaints"
		check "$1: $reader names the daemon's function" grep ' daemon_spin (.*/old-daemon)' "$TMP/names"
		check "$1: $reader names its BPF program" grep ' bpf_prog_[0-9a-f]*_daemon_filter ' "$TMP/names"
		check "$1: $reader names the module's function" grep ' perf_test_hit_here (.*perf_test' "$TMP/names"
		[ $reader = stock_perf ] ||
			x86_only "$1: $reader names every kernel sample" "6.1 misses a function of the arm64 module" ||
			continue
		check_eq "$1: $reader names every kernel sample" '' "$(grep -E ' ffff[0-9a-f]{12} \[unknown' "$TMP/names" | head)"
	done
}
names "a daemon older than the recorder" late "${dump[@]}"
names "a daemon older than the sideband ring" --image "$TMP/$kind.early.img"

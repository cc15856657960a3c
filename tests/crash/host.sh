# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# For the host side of the crash tests, which reads what the guest left in $TMP
# as one would on another machine. CRASH_FULL=1 asks for the long runs.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

installed=$(setting INSTALLED) tools=$(setting HOST_INSTALLED)
perf() { "$tools/perf/perf" "$@"; }
stock_perf() { "$tools/perf-stock/perf" "$@"; }

# Three CPUs, machine checks, and the reports that the tests provoke.
machine=(--cpus 3 --share "$TMP" --console "$TMP/console" --append loglevel=5
	--allow 'BUG: kernel NULL|Oops|soft lockup|hard LOCKUP')
[ "$ARCH" != x86_64 ] || machine+=(--cpu Skylake-Server)

# The events and sizes of a recorder that recovered() can check.
numbered='perf_test:perf_test_seq,perf_test//,size=256K,aux_size=16K'

# Why a recorder ends, for each kind of crash in guest.sh.
declare -A ends=([sysrq]=panic [torn]=panic [nmi]=panic [mce]=panic [oops]=oops
	[softlockup]=lockup [hardlockup]=lockup [reset]=none [reboot]=shutdown [kexec]=shutdown)

# noted NAME WORD: the lines that start with WORD, of those that load() logged for NAME.
noted() { tr -d '\r' <"$TMP/console" | sed -n "s/^.*] $1: \($2 \)/\1/p"; }

# field FILTER SOURCE...: what a jq filter makes of a recorder's entry in "list".
field() { perf persistent list --json "${@:2}" | jq -r ".[0] | $1"; }

# What must be whole in an image, and the status with which the tool must save it.
whole_parts='seq|aux' save_status=0

# runs SOURCE...: save a recorder, and print the runs of numbers in it.
runs() {
	perf persistent save -o "$TMP/runs.data" "$@"
	[ $? = "$save_status" ] && "$ROOT/tests/crash/numbered.py" "$TMP/runs.data" "$whole_parts"
}

# recovered NAME SOURCE...: do the runs on each CPU fill the ring, and reach what
# the guest's load() logged for NAME?
recovered() {
	runs "${@:2}" >"$TMP/runs" || return
	noted "$1" cpu | tee "$TMP/counts" | grep . || return
	cat "$TMP/runs"
	# The oldest record may be cut, and the one before it claimed by a write in progress.
	field '.data_size - ([.rings[] | select(.kind == "data").used] | min) < 2 * 320' "${@:2}" |
		grep -x true || return
	awk -v kinds="$whole_parts" '
		NR == FNR { total[$2, "seq"] = $4; total[$2, "aux"] = $6; next }
		$3 == "aux" && $5 - $4 != 16384 { next }
		# A busy CPU goes on after the count, which may include a hit in progress.
		$3 == "seq" && $2 != 1 { good += $5 >= total[$2, $3] - 1; next }
		{ good += $5 == total[$2, $3] }
		END { exit good != 3 * split(kinds, unused, "|") }' "$TMP/counts" "$TMP/runs"
}

# ended NAME KIND SOURCE...: is the image from NAME's boot, and does it tell how that ended?
ended() {
	check_eq "$1: the image tells which boot ended, and how" "$(noted "$1" boot) ${ends[$2]}" \
		"$(field '"boot \(.boot_id) \(.end)"' "${@:3}")"
}

# shows REGEX COMMAND...: does COMMAND succeed and print REGEX?
shows() {
	local output
	output=$("${@:2}" 2>&1) || { echo "$output" && return 1; }
	echo "$output"
	grep -qE -e "$1" <<<"$output"
}

# last_words NAME SOURCE...: does a printk:console recorder hold the line logged
# just before the crash, and nothing of the report that followed?
last_words() {
	perf persistent script "${@:2}" >"$TMP/words" || return
	tail -n 40 "$TMP/words"
	grep -q "the last words of $1" "$TMP/words" &&
		! grep -E 'Oops|soft lockup|hard LOCKUP|Kernel panic|Call Trace' "$TMP/words"
}

# fatal_mce SOURCE...: does it show the machine check that guest.sh injects?
fatal_mce() { shows 'MC1: be00000000000090.* 0*5555000' perf persistent script "$@"; }

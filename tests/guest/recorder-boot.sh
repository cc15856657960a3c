#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recorders are in tests/recorder-boot.sh.
. "$ROOT/tests/recorder/guest.sh"

states() {
	perf persistent list "$1" --json | jq -r '[.[0].events[].state] | join(" ")'
}

dmesg -t | sed -n '/^entering initcall level: core/,$s/^calling  \([^+]*\)+.*/\1/p' >"$TMP/logged"
save boot
/usr/bin/perf script -i "$TMP/boot.data" -F trace:event,trace >"$TMP/boot"
sed -n '/level=core/,$s/.*initcall_start: *func=\([^+ ]*\).*/\1/p' "$TMP/boot" >"$TMP/recorded"
check "the boot has hundreds of initcalls" test "$(wc -l <"$TMP/logged")" -gt 200
check "the saved initcalls match initcall_debug one for one" diff "$TMP/logged" "$TMP/recorded"
check_eq "each initcall has its end" "$(wc -l <"$TMP/logged")" \
	"$(sed -n '/level=core/,$p' "$TMP/boot" | grep -c initcall_finish)"

perf persistent stop profile
save profile
check "the boot's samples have call chains and symbols" grep -qw do_one_initcall \
	<(/usr/bin/perf script -i "$TMP/profile.data" -F ip,sym)

check_eq "a tracepoint waits for its module" pending "$(states newest)"
check_eq "an AUX event waits for its PMU" pending "$(states trace)"
modprobe perf_test
# Nothing waits in between: they record as soon as the module is loaded.
produce 0 fire '100 mixed'
produce 1 fire '60 mixed irq'
produce 1 aux_fire 8000
check_eq "a wildcard takes each of the module's tracepoints" "open open" "$(states oldest)"
check_eq "overwrite: save has each hit" "0:0-99 1:0-59" "$(saved_runs newest)"
check_eq "discard: save has each hit" "0:0-99 1:0-59" "$(saved_runs oldest)"
check_eq "the 7.3 perf reads the same" "0:0-99 1:0-59" \
	"$("$STOCK_PERF" script -i "$TMP/oldest.data" -F trace:cpu,trace | runs)"
check "neither reports a wrap or a loss" test -z \
	"$(grep -hE '^(Wrapped|Lost: [^0])' "$TMP"/{newest,oldest}.report)"

# The pattern's words on CPU 1, as ranges of offsets.
saved_aux() {
	save trace
	od -An -v -w8 -tx8 "$TMP/trace.data" | sed -n 's/^ 01000000000\(.....\)$/0x\1/p' |
		xargs printf '%d\n' | awk '$1 % 8 == 0 { print "[1] cpu=1 seq=" $1 / 8, "" }' | runs
}
check "save has each AUX word" grep -qw 1:0-999 <(saved_aux)
produce 1 aux_fire 32000
check "and after a wrap, the newest" grep -qw 1:2952-4999 <(saved_aux)

check_eq "disabled, size and cpus take effect" "stopped 8192 1" \
	"$(cd $recorders/stopped && cat state data_size cpus | xargs)"
perf persistent start stopped
perf persistent gate gated on
perf persistent clear newest
perf persistent clear oldest
produce 1 fire '10 alt'
produce 1 fire 20
check_eq "a disabled recorder records from its start" 1:70-89 "$(saved_runs stopped)"
check_eq "a gated one from its opening" 1:70-89 "$(saved_runs gated)"

# 910 records of 72 bytes fit in 64 KiB.
produce 1 fire 2000
check_eq "overwrite: a full ring keeps the newest" 1:1180-2089 "$(saved_runs newest)"
check "and says that it wrapped" grep -x 'Wrapped: data on CPU 1' "$TMP/newest.report"
check_eq "discard: a full ring keeps the oldest" 1:60-969 "$(saved_runs oldest)"
check "and gives its exact loss" grep -x 'Lost: 1120 records' "$TMP/oldest.report"
check "which is in the file" grep -w 'lost 1120' \
	<(/usr/bin/perf script -i "$TMP/oldest.data" --show-lost-events -F trace:cpu 2>&1)

"$SAMPLES/attach" stopped 1 >"$TMP/attach" &
has_lines() { [ "$(grep -c ' 72 bytes$' "$TMP/attach")" -ge "$1" ]; }
eventually has_lines 113
produce 1 fire 5
eventually has_lines 118
perf persistent remove stopped
wait $!
check_eq "the attach sample prints what waits, what comes, and ends" "0 118" \
	"$? $(grep -c ^sample "$TMP/attach")"

check_fails "a recorder pins the module" 'in use' rmmod perf_test
for name in newest oldest gated trace; do perf persistent remove $name; done
check "and lets it go when removed" rmmod perf_test

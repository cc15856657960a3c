#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record's soft_disable, --gate-on and --gate-off, and the sample.
. "$ROOT/tests/guest/gate-lib.sh"
cd "$TMP" || exit

# recorded SCRIPT OPTION...: what perf record keeps of SCRIPT.
recorded() {
	perf record -o perf.data -B -N --no-bpf-event "${@:2}" -- dash -c "$WORDS$1" 2>log ||
		cat log
	"$STOCK_PERF" script -i perf.data -F event 2>&1 | runs
}

perf record -o perf.data -B -N -e "$HIT/soft_disable/,$ON,cpu-clock/soft-disable,period=100000/" \
	-- dash -c "${WORDS}hits 5; on" 2>log
check_eq "soft_disable closes only its own event" "1 chdir" "$(perf script -F event | runs)"
check "perf says that nothing opens it" grep -q "will not open" log
check_eq "perf evlist shows the bit" 2 "$(perf evlist -v | grep -c 'soft_disable: 1')"

check_eq "windows nest and hold both triggers; an unpatched perf reads them" \
	"1 chdir, 2 kill, 1 chdir, 3 kill, 1 times, 4 kill, 1 times, 1 chdir, 6 kill, 1 times" \
	"$(recorded 'hits 1; off; on; hits 2; on; hits 3; off; hits 4; off; hits 5; on; hits 6; off
		hits 7' -e "$HIT,$ON,$OFF" --gate-on "$ON" --gate-off "$OFF")"
check_eq "--gate-on alone; a child starts outside; only events with the term are gated" \
	"1 times, 3 kill" \
	"$(recorded 'off; hits 2; on; (hits 9); hits 3' -e "$HIT/soft_disable/,$OFF" --gate-on "$ON")"
check_eq "a repeated option adds triggers" "3 kill" \
	"$(recorded 'hits 2; on; hits 3' -e "$HIT" --gate-on "$ON" --gate-on "$ADJUST")"
check_eq "--gate-off alone, on a tracepoint; soft_disable=0 exempts an event" \
	"2 kill, 1 oom_score_adj_update, 1 times" \
	"$(recorded 'hits 2; adjust; hits 3; adjust; off' \
		-e "$HIT,$ADJUST,$OFF/soft_disable=0/" --gate-off "$ADJUST")"

perf probe -q -a 'gate:write=vfs_write' -a 'gate:write=vfs_write%return'
check_eq "kprobes as triggers, one of them named twice" "1 oom_score_adj_update" \
	"$(recorded 'hits 2; adjust; hits 3' -e "$HIT,$ADJUST" \
		--gate-on gate:write,gate:write --gate-off 'gate:write__*')"
check "the probes are free again" perf probe -q -d 'gate:*'

refused() { check_fails "refused: $1" "$2" perf record -o perf.data "${@:3}" -- touch ran; }
refused "an unknown trigger" "gate-on: cannot use 'sched:typo'" -e "$HIT" --gate-on sched:typo
refused "an empty trigger" "gate-off: cannot use ''" -e "$HIT" --gate-off ''
refused "a clock as trigger" "'cpu-clock' is not a tracepoint" -e "$HIT" --gate-on cpu-clock
refused "one event as both" "cannot be both" -e "$HIT" --gate-on "$ON" --gate-off "$OFF,$ON"
refused "a trigger without BPF" "Cannot attach .* 'ftrace:print'" -e "$HIT" --gate-off ftrace:print
refused "--per-thread" "cannot be used with --per-thread" -e "$HIT" --per-thread --gate-on "$ON"
refused "nothing to gate" "no event to gate" -e "$HIT/soft_disable=0/" --gate-on "$ON"
refused "soft_disable=2" "expected 0 or 1" -e cpu-clock/soft_disable=2/
modprobe perf_test
refused "AUX that cannot pause" "can't gate it" -e perf_test_nopause/soft_disable/
check_fails "refused: no CAP_BPF" "need CAP_BPF" \
	setpriv --bounding-set -bpf,-sys_admin perf record -o perf.data -e "$HIT" --gate-on "$ON" true
check "a refused command does not run" test ! -e ran
check_fails "refused: perf stat" "not usable in 'perf stat'" perf stat -e cpu-clock/soft_disable/ true

# handle_request() touches 10 pages and the rest 2000. The probes cause a few faults too.
read -r inside _ total _ < <("$SAMPLES/gate" | tail -n 1)
check "the sample samples one function and counts all" \
	test "$inside" -ge 10 -a "$inside" -le 20 -a "$total" -ge 2010

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf persistent save --follow and script --follow. The recorder "late" waits for the module.
. "$ROOT/tests/recorder/guest.sh"

cd "$TMP" || exit
seq=perf_test:perf_test_seq
pp() { perf persistent "$@"; }

# follow NAME FILE: start a follower, with its pid in $follower, and wait until it is ready.
follow() {
	perf persistent save "$1" --follow -o "$2" 2>"$2.report" &
	follower=$!
	eventually grep -qsE '^(Following|perf persistent:)' "$2.report"
}
finish() { kill -TERM "$follower"; wait "$follower"; }
suspend_follower() {
	kill -STOP "$follower"
	eventually grep -q '^State:.T' "/proc/$follower/status"
}
runs_in() { "${2:-/usr/bin/perf}" script -i "$1" -F trace:cpu,trace 2>/dev/null | runs; }
is_drained() {
	pp list --json "$1" |
		jq -e --arg kind "${2:-data}" 'all(.[0].rings[]; .kind != $kind or .used == 0)' >/dev/null
}
has_runs() { [ "$(runs_in "$1" 2>/dev/null)" = "$2" ]; }
restart() { echo >"$module/counts"; }

# --- An event that opens while it is followed

follow late late.data
modprobe perf_test
produce 0 fire 5
finish
check_eq 'an event that was pending is followed' 0:0-4 "$(runs_in late.data)"
pp remove late

# --- discard. A hit takes 72 bytes, so a ring of 8K holds 113.

restart
pp create queue -e $seq --mode discard --size 8K
produce 0 fire 10
follow queue first.data
for _ in 1 2 3; do
	produce 0 fire 80
	produce 1 fire '20 mixed'
	eventually is_drained queue
done
check_fails 'a second consumer is refused' 'another reader is consuming' \
	pp save queue --follow -o second.data
kill -KILL "$follower"
wait "$follower" 2>/dev/null
for reader in perf "$STOCK_PERF" /usr/bin/perf; do
	check_eq "a killed follower leaves all it took, more than a ring, to ${reader/#"$STOCK_PERF"/unpatched perf}" \
		'0:0-249 1:0-59' "$(runs_in first.data.part "$reader")"
done
check_fails 'its file is not overwritten' 'first.data.part exists' pp save queue --follow -o first.data

produce 0 fire 50
follow queue second.data
suspend_follower
produce 0 fire 200
kill -CONT "$follower"
check 'a follower ends well on a signal' finish
check_eq 'the next resumes with no gap' 0:250-412 "$(runs_in second.data)"
check 'and reports what the ring lost' grep -x 'Lost: 87 records' second.data.report
check 'its file is an ordinary one' sh -c '/usr/bin/perf report -i second.data --header-only | grep "data offset"'

pp clear queue
for _ in 1 2 3; do
	produce 0 fire 5
	rm -f again.data.report
	follow queue again.data
	finish
done
check_eq "a follower keeps the files of those before it" '0:500-504 0:505-509 0:510-514' \
	"$(for file in again.data{.1,.2,}; do runs_in "$file"; done | xargs)"

produce 1 fire 1
check_fails 'a script that does not start' 'unknown option' pp script queue --follow -- --nonsense
check_eq '... consumes nothing' 1:60-60 "$(saved_runs queue)"

perf persistent script queue --follow -- -F trace:cpu,trace >printed 2>script.report &
follower=$!
check 'script --follow prints what waits, with no later record' eventually grep -qs 'cpu=1 seq=60 ' printed
produce 1 fire 1
check 'and a single new record at once' eventually grep -q 'cpu=1 seq=61 ' printed
pp remove queue
check 'and ends when the recorder is removed' wait "$follower"

restart
pp create queue -e $seq --mode discard --size 64K --sideband-size 0
produce 0 fire 1
timeout 120 perf persistent script queue --follow >/dev/full 2>script.report
check_eq 'script --follow ends when it cannot print' 1 $?
check '... and says why' grep 'Cannot write to standard output: No space' script.report

mkdir small
mount -t tmpfs -o size=64K none small
produce 0 fire 10
perf persistent save queue --follow -o small/full.data 2>full.report &
follower=$!
eventually grep -qs Following full.report
suspend_follower
produce 0 fire 900
kill -CONT "$follower"
wait "$follower"
check_eq 'after a full disk, each record is in the file or in the ring' '1 0:1-10 0:11-910' \
	"$? $(runs_in small/full.data.part) $(saved_runs queue)"
umount small
pp remove queue

pp create trace -e perf_test// --mode discard --aux-size 8K
follow trace trace.data
suspend_follower
produce 0 aux_fire 16384
kill -CONT "$follower"
eventually is_drained trace aux
finish
check 'a full AUX buffer is consumed' grep -x 'AUX: 8184 bytes' trace.data.report
check '... and reported' grep '^Truncated: ' trace.data.report
produce 0 aux_fire 64
save trace
check '... and its trace is resumed' grep -x 'AUX: 64 bytes' trace.report
pp remove trace

# --- overwrite

restart
pp create flight -e $seq --size 8K
produce 0 fire 200
follow flight flight.data
produce 0 fire 20
eventually has_runs flight.data.part 0:87-219
suspend_follower
produce 0 fire 1000
pp gate flight off
kill -CONT "$follower"
finish
check 'the report has the gate as it was at the end' grep -x 'Gate: closed on CPU 0-1' flight.data.report
check_eq 'an overwrite ring is followed from what it held, and past an overrun' \
	'0:87-219 0:1135-1219' "$(runs_in flight.data)"
check 'the overrun is reported' grep -E '^Overrun: 1 times, by about [0-9]{3} ' flight.data.report
check '... in the file too' sh -c '/usr/bin/perf script -i flight.data --show-lost-events | grep PERF_RECORD_LOST'
check_eq 'nothing was consumed' 0:1107-1219 "$(saved_runs flight)"
pp remove flight

# --- Tasks come and go, and are forgotten, while it follows.

pp create tasks -e sched:sched_process_exec --mode discard
follow tasks tasks.data
for _ in {1..150}; do /bin/true; done
finish
check_eq 'short-lived tasks have their names' 150 \
	"$(/usr/bin/perf script -i tasks.data -F comm | grep -cw true)"
check '... and count as resolved' grep '^Unresolved: 0 of 1[5-9][0-9] ' tasks.data.report
pp remove tasks

# --- A follower of its own writes takes a batch every 100 ms at most, however slow the guest is.

pp create self -e syscalls:sys_enter_write --mode discard
start=${EPOCHREALTIME/./}
follow self self.data
sleep 2
finish
tenths=$(((${EPOCHREALTIME/./} - start) / 100000))
writes=$(/usr/bin/perf script -i self.data -F tid | grep -cw "$follower")
echo "# $writes writes in $tenths tenths of a second"
check 'a follower sees its own writes, and does not spin on them' \
	test "$writes" -gt 1 -a "$writes" -le $((3 * tenths + 10))

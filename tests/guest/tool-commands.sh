#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each subcommand of perf persistent on live recorders, with its errors.
. "$ROOT/tests/recorder/guest.sh"

cd "$TMP" || exit
modprobe perf_test
seq=perf_test:perf_test_seq
pp() { perf persistent "$@"; }
field() { pp list --json "$1" | jq -c ".[0] | $2"; }
names() { ls "$recorders"; }

# --- create

pp create plain -e $seq -C 0 --sideband-size 0
produce 0 fire 10
check_eq "a tracepoint gets the short records that it gets from the command line" 720 \
	"$(field plain '.rings[0].used')"
pp remove plain
echo 0 >$module/counts

pp create old -e cs --size 4K --sideband-size 0
before=$(names)
while IFS='|' read -r words message; do
	# shellcheck disable=SC2086 # several words
	check_fails "$words" "$message" pp $words
done <<END
create|too few arguments
create bad|no event
create b/d -e $seq|bad recorder name 'b/d'
create off -e $seq|cannot create 'off'
create old -e $seq|cannot create 'old': .*exist
create bad -e no_such:event|no_such:event
create bad -e $seq -e ref-cycles|cannot create 'bad': .*cycles
create bad -e {cpu-clock,page-faults}|cpu-clock: .*group
create bad -e $seq --filter nonsense==1|cannot create 'bad': .*perf_test_seq.*Field not found
create bad -e $seq --size 4x|bad --size '4x'
create bad -e $seq --size -1|bad --size '-1'
create bad -e $seq --size 0|bad --size '0'
create bad -e $seq --size 99999999999999999999G|the limit is 1G
create bad -e $seq --size 1G|cannot create 'bad': .*perf_persistent_max_kb
create bad -e $seq --mode ring|give overwrite or discard
create bad -e $seq --freeze never|give oops or panic
create bad -e $seq -C 7-3|cannot create 'bad': .*7-3
create bad -e cpu-clock -F 0|bad -F '0'
create bad -e cpu-clock -F 9 -c 9|only one of -F and -c
create bad -e $seq --gate-off no_such:event|no_such:event
start bad|no recorder 'bad'
list bad|no recorder 'bad'
save bad|no recorder 'bad'
script bad --follow|no recorder 'bad'
save|name a recorder
save old --previous|no image from a previous boot
save old -o missing/perf.data|cannot create missing/perf.data
forget old|no image from a previous boot
gate old ajar|give on or off
stop old now|unexpected 'now'
destroy old|unknown subcommand 'destroy'
END
check_fails 'a BPF filter' 'only tracepoint and address filters' \
	pp create bad -e cpu-clock --filter 'period > 1'
check_eq 'the failures have left nothing behind' "$before" "$(names; ls -A)"

check 'create with every option' pp create all -e $seq --filter 'seq >= 2 && seq != 5' \
	-e cpu-clock/freq=7/ -g -C 1 --size '60 kB' --sideband-size 8KiB --mode Discard --freeze PANIC \
	--disabled --soft-disable
check_eq 'list --json shows them' \
	'["stopped","discard","panic",true,"1",65536,8192,"closed",true,"seq >= 2 && seq != 5",2]' \
	"$(field all '[.state, .mode, .freeze, .callchain, .cpus, .data_size, .sideband_size,
		.rings[0].gate, .this_boot, .events[0].filter, (.events | length)]')"

pp create term -e $seq/soft_disable/ --size 4K --sideband-size 0
check_eq "an event's soft_disable term closes the recorder's gate" '"closed"' "$(field term '.rings[0].gate')"
pp remove term

# --- Control

pp create one -e $seq --size 4K --mode discard --sideband-size 0
fire() { produce 0 fire "$1"; }
fire 3
pp stop one && fire 3
pp start one && fire 3
pp gate one off && fire 3
pp gate one ON && fire 3
check_eq 'stop, start and gate' '0:0-2 0:6-8 0:12-14' "$(saved_runs one)"
# A hit takes 72 bytes, so the ring holds 56.
pp clear one && fire 100
check_eq 'clear' 0:15-70 "$(pp script one -q -- -F trace:cpu,trace | runs)"
check 'list shows fill and losses' grep -E '^one +running +discard +0-1 +4K +99% +44$' <(pp list)
check 'save reports the losses' sh -c 'perf persistent save one 2>&1 | grep -x "Lost: 44 records"'

as_user() { setpriv --reuid 1000 --regid 1000 --clear-groups "${@}"; }
cp "$(command -v perf)" /tmp/perf
check_fails 'an ordinary user cannot list' 'needs CAP_PERFMON' as_user /tmp/perf persistent list
check 'a reader can' as_user --inh-caps +perfmon --ambient-caps +perfmon /tmp/perf persistent list
check_fails '... but cannot stop' 'needs CAP_SYS_ADMIN' \
	as_user --inh-caps +perfmon --ambient-caps +perfmon /tmp/perf persistent stop one

mkdir small
mount -t tmpfs -o size=8K none small
echo precious >small/perf.data
check_fails 'a full disk' 'No space left' pp save one -o small/perf.data
check_eq '... leaves the old file, and no other' 'perf.data precious' \
	"$(ls -A small) $(cat small/perf.data)"
umount small

pp remove one && pp remove all
check_eq 'remove' "$before" "$(names)"

# --- Symbols and names, in all three perfs

pp create stacks -e $seq -e timer:hrtimer_start -e cpu-clock -g
fire 1
sleep 0.1
pp stop stacks
save stacks
check 'the report names this boot' grep "^Boot: $(cat /proc/sys/kernel/random/boot_id) (this boot)" \
	stacks.report
for reader in perf "$STOCK_PERF" /usr/bin/perf; do
	"$reader" script -i stacks.data >text 2>&1
	name=${reader/#"$STOCK_PERF"/unpatched perf}
	check "$name: the task and the fields" grep -E "^[a-z-]*sh.* \[000\] .* $seq: cpu=0 seq=115 " text
	check "$name: a module's function" grep -E ' fire_write\+0x' text
	check "$name: the kernel's" grep -E ' vfs_write\+0x[0-9a-f]+ \(\[kernel' text
	check "$name: a function in a field" grep -E 'function=hrtimer_wakeup ' text
done
pp save stacks --standalone -q -o alone.data
printf '%s\n' '1000 T _stext' '1001 T wrong' '4000000 B _end' >kallsyms
check "a standalone file has its symbols, whatever kernel the reader has" \
	sh -c 'perf script -i alone.data --kallsyms kallsyms >text &&
		grep " vfs_write+0x" text && grep "function=hrtimer_wakeup " text && ! grep wrong text'
cat "$recorders/stacks/image" >stacks.img
check_eq 'a copy of the image gives the same samples' "$(grep Saved stacks.report)" \
	"$(pp save --image stacks.img -o "$TMP/stacks.data" 2>&1 | grep Saved)"
pp remove stacks

pp create sched -e sched:sched_switch,sched:sched_waking
sleep 0.1
save sched
check 'perf sched reads it' sh -c '/usr/bin/perf sched -i sched.data timehist 2>&1 | grep " sleep\["'
pp remove sched

# CPU 0's ring wraps, so CPU 1's hits are older than all that it has left.
echo 0 >$module/counts
pp create uneven -e $seq --size 4K --sideband-size 0
produce 1 fire 5
produce 0 fire 100
produce 1 fire 5
save uneven
span=$(sed -n 's/^Uneven: .* --time //p' uneven.report)
check_eq 'save names the span in which all CPUs are complete' '0:44-99 1:5-9' \
	"$(saved_runs uneven --time "$span")"
check_fails '... and that is not uneven' '^0$' grep -c Uneven uneven.report
pp remove uneven

pp create trace -e perf_test// --aux-size 8K
produce 1 aux_fire 4096
save trace
check 'an AUX trace is saved' grep -x 'AUX: 4096 bytes' trace.report
check "... with its CPU" sh -c '/usr/bin/perf report -D -i trace.data | grep "AUXTRACE size: 0x1000 .* cpu: 1"'
check_fails '... but not followed in overwrite mode' 'only in discard mode' pp save trace --follow

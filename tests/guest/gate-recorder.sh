#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf persistent create --gate-on and --gate-off, and the soft_disable boot option.
. "$ROOT/tests/guest/gate-lib.sh"
cd "$TMP" || exit

on_cpu() { taskset -c "$1" dash -c "$WORDS$2"; }
create() { perf persistent create "$1" --size 16K --sideband-size 0 "${@:2}"; }
pins() { find /sys/fs/bpf -name 'perf_gate-*' | wc -l; }

recorded() {
	perf persistent save "$1" -o perf.data 2>log || cat log
	perf script -i perf.data -F event 2>&1 | runs
}

on_cpu 0 'hits 2'
perf persistent gate boot on
on_cpu 1 'hits 3'
check_eq "soft_disable at boot" "3 kill" "$(recorded boot)"

# The rings are too small for what follows the trigger.
check "create with --gate-off" create flight -e "$HIT,$OFF" --gate-off "$OFF"
on_cpu 0 'hits 2'
on_cpu 1 'hits 3; off; hits 500'
on_cpu 0 'hits 500; off'
check_eq "it stops all CPUs, and ends with the trigger" "5 kill, 1 times" "$(recorded flight)"
check "save says that the gate is closed" grep -x 'Gate: closed on CPU 0-1' log
perf persistent gate flight on
on_cpu 0 'hits 4; off; hits 5'
check_eq "it works again once the gate is open" "5 kill, 1 times, 4 kill, 1 times" \
	"$(recorded flight)"

check "create with both" create both -e "$HIT,$ON,$ADJUST" --gate-on "$ON" --gate-off "$ADJUST"
perf stat -x, -o counts -e "$ON,$OFF,$ADJUST" -- dash -c "$WORDS"'
	hits 1; on; on; (hits 2); adjust; hits 3; adjust; off'
on_cpu 0 'on; hits 2'
on_cpu 1 'hits 2; adjust; hits 5'
check_eq "the triggers flip it for all tasks, and do not nest" \
	"2 chdir, 2 kill, 1 oom_score_adj_update, 1 chdir, 4 kill, 1 oom_score_adj_update" \
	"$(recorded both)"
check_eq "other events see the triggers' hits" "2 1 2" \
	"$(awk -F, '/^[0-9]/ { print $1 }' counts | xargs)"

check_eq "list shows the triggers" "gate on at $ON gate off at $ADJUST" \
	"$(perf persistent list both | grep '^ *gate' | xargs)"

create twice -e "$HIT" --gate-off "$OFF" --gate-off "$ADJUST"
on_cpu 0 'hits 2; off; hits 3'
perf persistent gate twice on
on_cpu 0 'hits 4; adjust; hits 5'
check_eq "a repeated option adds triggers" "6 kill" "$(recorded twice)"
check_eq "list --json shows them" "[\"\",\"$OFF,$ADJUST\"]" \
	"$(perf persistent list --json twice | jq -c '.[0] | [.gate_on, .gate_off]')"
perf persistent remove twice

perf probe -q -a gate:pwd=set_fs_pwd
check "create with a probe" create probed -e "$HIT" --gate-off gate:pwd
echo 0 >/sys/devices/system/cpu/cpu1/online
on_cpu 0 'hits 2; on; hits 3'
echo 1 >/sys/devices/system/cpu/cpu1/online
on_cpu 1 'hits 4'
check_eq "it also closes an offline CPU's gate" "2 kill" "$(recorded probed)"

before=$(pins) # each recorder's links, and a label for each option
check "remove" perf persistent remove probed
check "it frees the probe at once" perf probe -q -d gate:pwd
check_eq "and leaves the other triggers" $((before - 2)) "$(pins)"
perf persistent remove flight
perf persistent remove both
check_eq "no trigger outlives its recorder" 0 "$(pins)"

check_fails "an unknown trigger" "cannot use 'sched:typo'" create bad -e "$HIT" --gate-on sched:typo
check_fails "a trigger that fails after another" "Cannot attach .* 'ftrace:print'" \
	create bad -e "$HIT" --gate-off "$OFF,ftrace:print"
modprobe perf_test
check_fails "AUX that cannot pause" "cannot pause" \
	create bad -e perf_test_nopause// --aux-size 16K --gate-off "$OFF"
check "they leave no recorder" test ! -e /sys/bus/event_source/devices/persistent/recorders/bad
check_eq "and no trigger" 0 "$(pins)"

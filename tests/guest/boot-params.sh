#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot-params.sh mixed|off: see tests/boot-params.sh for the parameters.
. "$ROOT/tests/lib.sh"

cd /sys/bus/event_source/devices/persistent/recorders || exit
dmesg -t | sed -n 's/^perf_persistent: //p' >"$TMP/log"
dmesg -t --level emerg,alert,crit,err,warn | sed -n 's/^perf_persistent: //p' >"$TMP/complaints"

recorders() { find . -mindepth 1 -maxdepth 1 -printf '%f\n' | LC_ALL=C sort | xargs; }
files() { (cd "$1" && cat "${@:2}" | xargs); }
logged() { awk -v start="$1: " 'index($0, start) == 1' "$TMP/${2:-log}"; }

# refused NAME CAUSE: the log has this line about NAME, and no other.
refused() {
	check_eq "one line says: $2" "$1: $2" "$(logged "$1")"
}

mixed() {
	refused word "'bogus': unknown event or option"
	refused option "'sise=4M': unknown option"
	refused size "'size=4X': not a size, such as 512K or 4M"
	refused limit "size=2147483648: over the limit of 1G"
	refused empty "no event"
	refused slash "'cpu-clock/freq=99,size=4M': unclosed '/'"
	refused cpus "cpus='99': the last possible CPU is $(sed 's/.*-//' /sys/devices/system/cpu/possible)"
	refused a.b "'a.b': a name has only letters, digits, '_' and '-'"
	check_eq "one line for an empty parameter" 1 "$(grep -c 'has no name' "$TMP/log")"
	check_eq "one line for a duplicate name" 1 "$(logged first complaints | grep -c 'already exists')"
	check_eq "one line for a misspelt tracepoint" 1 \
		"$(logged typo | grep 'sched:sched_swich' | grep -c pending)"
	check_eq "nothing else is complained of" 11 "$(wc -l <"$TMP/complaints")"

	check_eq "the other recorders exist" "Sloppy first last ${builtin_mce:+mce }quoted typo" "$(recorders)"
	check_eq "the first of two with one name stays" "running 8192" "$(files first state data_size)"
	for name in first typo last; do
		perf persistent script "$name" >"$TMP/script" 2>&1
		check "$name records" grep -qE ' (cs|context-switches): ' "$TMP/script"
	done

	check_eq "case, blanks, units and stray commas do not matter" "stopped discard 0-1 8192 0" \
		"$(files Sloppy state mode cpus data_size sideband_size)"
	check_eq "nor do quotes" "running overwrite 1 8192" "$(files quoted state mode cpus data_size)"
	check_eq "init is not given the parameters" 0 "$(grep -ac 'perf_persistent=' /proc/1/environ)"
}

off() {
	check "off says that it overrides the others" grep 'perf_persistent: off: no other' <(dmesg)
	check_eq "no recorder starts, before or after it, or built in" "" "$(recorders)"
	check_eq "nothing is complained of" "" "$(cat "$TMP/complaints")"
	check "one can still be made" perf persistent create later -e cs
	check_eq "and runs" running "$(files later state)"
}

"$1"

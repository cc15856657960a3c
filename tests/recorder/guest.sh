# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Helpers for tests/guest/recorder-*.sh.
. "$ROOT/tests/lib.sh"

recorders=/sys/bus/event_source/devices/persistent/recorders
module=/sys/kernel/debug/perf_test

# produce CPU FILE TEXT: write to one of the test module's files from CPU.
produce() {
	(taskset -pc "$1" $BASHPID >/dev/null && echo "$3" >"$module/$2")
}

online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }

# eventually COMMAND...: wait until it succeeds; the guest's time-out ends the wait.
eventually() {
	until "$@"; do sleep 0.1; done
}

# save NAME: to $TMP/NAME.data, with the report in $TMP/NAME.report.
save() {
	perf persistent save "$1" -o "$TMP/$1.data" "${@:2}" 2>"$TMP/$1.report" ||
		note <"$TMP/$1.report" >&2
}

# runs: turn the test module's hits, as perf script prints them, into unbroken runs
# such as "0:0-99 1:5-9". A hit that was saved under another CPU is a run of its own.
runs() {
	sed -nE 's/.*\[0*([0-9]+)\].* cpu=([0-9]+) seq=([0-9]+) .*/\1 \2 \3/p' | sort -s -n -k1,1 |
		awk '$1 != cpu || $1 != $2 || $3 != seq + 1 || NR == 1 {
			printf "%s%s:%s-", (NR > 1 ? seq " " : ""), $2, $3
		}
		{ cpu = $1; seq = $3 }
		END { print seq }'
}

# saved_runs NAME [SAVE-OPTION...]: those runs in a saved recorder, as Debian's perf reads it.
saved_runs() {
	save "$@"
	/usr/bin/perf script -i "$TMP/$1.data" -F trace:cpu,trace 2>/dev/null | runs
}

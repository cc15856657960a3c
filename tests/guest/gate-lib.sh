# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# For the tests of --gate-on and --gate-off: a shell whose builtins are the events.
. "$ROOT/tests/lib.sh"

HIT=syscalls:sys_enter_kill
ON=syscalls:sys_enter_chdir
OFF=syscalls:sys_enter_times
ADJUST=oom:oom_score_adj_update

# "hits N" hits $HIT N times, with signal 0; "on", "off" and "adjust" hit the others once.
# shellcheck disable=SC2016
WORDS='hits() { i=$1; while [ $((i -= 1)) -ge 0 ]; do kill -0 $$; done; }
on() { cd /; }; off() { times >/dev/null; }; adjust() { echo 0 >/proc/self/oom_score_adj; }
'

# The samples that `perf script -F event` prints, as runs: "1 chdir, 3 kill".
runs() {
	sed -E 's/^ *[a-z_]+:(sys_enter_)?([a-z_]+).*/\2/' | uniq -c |
		awk '{ printf "%s%s %s", (NR > 1 ? ", " : ""), $1, $2 }'
}

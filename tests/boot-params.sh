#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf_persistent= as people get it wrong, and as they type it.
. "$(dirname "$0")/lib.sh"

# boot PART VALUE...: boot with a parameter for each value, and run that part of the checks.
boot() {
	guest boot-params --append "$(printf 'perf_persistent=%s ' "${@:2}")" -- "$1"
}

boot mixed \
	first,cs,size=8K \
	word,cs,bogus \
	option,cs,sise=4M \
	size,cs,size=4X \
	limit,cs,size=2G \
	first,faults,size=16K \
	empty,callchain \
	slash,cpu-clock/freq=99,size=4M \
	cpus,cs,cpus=99 \
	a.b,cs \
	'' \
	typo,sched:sched_swich,cs,size=8K \
	'",Sloppy,, CPU_Clock/FREQ=99,/K ,,Size = 5kb,Sideband-Size=0,MODE=Discard,cpus=0,1,Disabled,"' \
	"'quoted,sched:sched_wak*,cpus=1,size=8k'" \
	last,cs,size=8K

boot off before,cs off after,cs

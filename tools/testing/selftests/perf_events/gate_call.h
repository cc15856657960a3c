/* SPDX-License-Identifier: GPL-2.0 */
/* What gate.bpf.c and the tests that load it share. */
#ifndef SELFTESTS_PERF_EVENTS_GATE_CALL_H
#define SELFTESTS_PERF_EVENTS_GATE_CALL_H

#include <linux/types.h>

#define NR_SLOTS	1024

enum gate_map {
	MAP_GATES,	/* a perf event array */
	MAP_INNER,	/* whichever one is in "outer" */
	MAP_ARRAY,
	MAP_HASH,
	MAP_PROGRAMS,
};

/* The call that an attached program makes when thread @tid hits it. */
struct gate_call {
	__u32	tid;
	__u32	index;
	__u32	flags;
	__s32	result;
	__u32	runs;
};

#endif /* SELFTESTS_PERF_EVENTS_GATE_CALL_H */

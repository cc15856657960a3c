/* SPDX-License-Identifier: GPL-2.0 */
/* The short way from a tracepoint into a ring, for events that need no more. */
#ifndef _LINUX_PERF_DIRECT_H
#define _LINUX_PERF_DIRECT_H

#include <linux/perf_event.h>

#define PERF_SAMPLE_DIRECT	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | \
				 PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)

static __always_inline bool perf_event_is_direct(const struct perf_event *event)
{
	return IS_ENABLED(CONFIG_PERF_KERNEL_BUFFER) && event &&
	       event->event_caps & PERF_EV_CAP_DIRECT;
}

void perf_tp_direct(struct perf_event *event, u64 count, void *record, u32 size,
		    struct pt_regs *regs, int rctx);

#endif /* _LINUX_PERF_DIRECT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The short way from a tracepoint into a ring.
 *
 * With PERF_EV_CAP_DIRECT an event's owner promises that a hit needs nothing but
 * its record written. The event has PERF_SAMPLE_DIRECT, sample_id_all, a period
 * of 1, the default clock and the initial pid namespace. It has a gate, and no
 * file, parent, program or limit. Its ring has an owner, is virtually contiguous,
 * and overwrites if it runs backward.
 */
#ifndef _LINUX_PERF_DIRECT_H
#define _LINUX_PERF_DIRECT_H

#include <linux/perf_event.h>

#define PERF_SAMPLE_DIRECT	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | \
				 PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)

static __always_inline bool perf_event_is_direct(const struct perf_event *event)
{
	return IS_ENABLED(CONFIG_PERF_DIRECT) && event->event_caps & PERF_EV_CAP_DIRECT;
}

void perf_direct_copy(struct perf_event *event, u64 count, void *record, u32 size, u16 misc);
void *__perf_direct_begin(struct perf_event *event, u64 count, u32 size, u16 misc);
void perf_direct_commit(struct perf_event *event);

/**
 * perf_direct_begin() - let a probe build its record in the ring
 * @sole: the probe's sole event, or NULL; cleared on failure
 * @count: what the hit counts for
 * @size: as for perf_trace_buf_alloc()
 * @misc: PERF_RECORD_MISC_KERNEL or _USER
 *
 * Return: the entry, with interrupts off until perf_direct_commit(); or NULL,
 * and then nothing has happened and the probe goes the usual way.
 */
static __always_inline void *
perf_direct_begin(struct perf_event **sole, u64 count, u32 size, u16 misc)
{
	void *entry = NULL;

	/* In a ring the entry follows a 32-bit size. */
	if (IS_ENABLED(CONFIG_PERF_DIRECT) &&
	    IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS) && *sole)
		entry = __perf_direct_begin(*sole, count, size, misc);
	if (!entry)
		*sole = NULL;
	return entry;
}

#endif /* _LINUX_PERF_DIRECT_H */

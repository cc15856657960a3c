/* SPDX-License-Identifier: GPL-2.0 */
/* Lets a probe learn that a gate is closed before it builds a record. */
#ifndef _LINUX_PERF_GATE_PROBE_H
#define _LINUX_PERF_GATE_PROBE_H

#include <linux/perf_gate.h>

/**
 * struct perf_probe_list - who listens to a trace event on one CPU
 * @head: the events; this is what trace_event_call::perf_events points to
 * @sole: the only one, if it has a gate and takes every hit whatever that holds
 *
 * Only its own CPU changes it, with interrupts off. Readers have preemption off.
 */
struct perf_probe_list {
	struct hlist_head	head;
#ifdef CONFIG_PERF_GATE
	struct perf_event	*sole;
#endif
};

#if defined(CONFIG_PERF_GATE) && defined(CONFIG_EVENT_TRACING)

void perf_probe_list_update(struct hlist_head *head);
void perf_probe_event_changed(struct perf_event *event);

static __always_inline struct perf_event *perf_probe_sole(struct hlist_head *head)
{
	return READ_ONCE(container_of(head, struct perf_probe_list, head)->sole);
}

/* If the gate of the sole event is closed, count the hit, which is all that it needs. */
static __always_inline bool perf_probe_count_gated(struct perf_event *sole, u64 count)
{
	if (!sole || !perf_gate_closed(sole->gate))
		return false;

	local64_add(count, &sole->count);
	return true;
}

#else

static inline void perf_probe_list_update(struct hlist_head *head) { }
static inline void perf_probe_event_changed(struct perf_event *event) { }
static inline struct perf_event *perf_probe_sole(struct hlist_head *head) { return NULL; }
static inline bool perf_probe_count_gated(struct perf_event *sole, u64 count) { return false; }

#endif

/* Is there nothing more to do for this hit? */
static __always_inline bool perf_probe_unwanted(struct hlist_head *head)
{
	return perf_probe_count_gated(perf_probe_sole(head), 1) || hlist_empty(head);
}

/* Evaluates a tracepoint's arguments, for __perf_count() and __perf_task(). */
static inline void perf_probe_args(int unused, ...) { }

#endif /* _LINUX_PERF_GATE_PROBE_H */

// SPDX-License-Identifier: GPL-2.0
/* Decide ahead of time which probes may stop at a closed gate. */

#include <linux/perf_gate_probe.h>
#include <linux/trace_events.h>

/* Periods advance behind a closed gate, and hits that are filtered out do not count. */
static bool takes_every_hit(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return !attr->freq && attr->sample_period <= 1 && !attr->exclude_kernel &&
	       !READ_ONCE((event->parent ?: event)->filter);
}

/* This CPU's list has changed. Interrupts are off. */
void perf_probe_list_update(struct hlist_head *head)
{
	struct perf_event *event = hlist_entry_safe(head->first, struct perf_event, hlist_entry);

	if (event && (!event->gate || event->hlist_entry.next || !takes_every_hit(event)))
		event = NULL;

	WRITE_ONCE(container_of(head, struct perf_probe_list, head)->sole, event);
}

static void update_this_cpu(void *call)
{
	perf_probe_list_update(this_cpu_ptr(((struct trace_event_call *)call)->perf_events));
}

/* @event has a new filter or period. It and its children may be running anywhere. */
void perf_probe_event_changed(struct perf_event *event)
{
	if (event->gate && event->tp_event)
		on_each_cpu(update_this_cpu, event->tp_event, true);
}

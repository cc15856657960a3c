// SPDX-License-Identifier: GPL-2.0
/*
 * The manifest: all that a reader needs without the kernel that wrote it. It is
 * rewritten on every change, because a watchdog reset leaves no time to write it.
 */

#include <linux/perf_describe.h>
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "describe.h"
#include "recorder.h"

/* Safe in any context. */
void recorder_set_ref_time(struct perf_image_status *status)
{
	status->ref_time = local_clock();
	status->ref_realtime = ktime_get_real_fast_ns();
}

static void put_string(struct seq_file *m, const char *string)
{
	seq_puts(m, string ?: "");
	seq_putc(m, '\0');
}

static void describe_event(struct seq_file *m, struct recorder_event *event)
{
	const struct perf_event_attr *attr = &event->spec.attr;
	size_t start = image_section_begin(m, PERF_IMAGE_EVENT);
	struct perf_image_event info = {
		.id		= event->id,
		.state		= event->state,
		.flags		= event->flags,
		.error		= -event->error,
		.attr_size	= sizeof(*attr),
	};

	seq_write(m, &info, sizeof(info));
	seq_write(m, attr, sizeof(*attr));
	put_string(m, event->spec.name);
	put_string(m, event->spec.filter);

	/* Only an open event keeps its id from being given to another tracepoint. */
	if (event->state == PERF_IMAGE_EVENT_OPEN && attr->type == PERF_TYPE_TRACEPOINT)
		perf_trace_show_format(m, attr->config);
	put_string(m, event->format);
	image_section_end(m, start);
}

/* @event's tracepoint is about to go. */
void recorder_event_keep_format(struct recorder_event *event)
{
	struct seq_file m = { .size = SZ_64K };
	char *buf __free(kvfree) = kvmalloc(m.size, GFP_KERNEL);

	m.buf = buf;
	if (buf && !perf_trace_show_format(&m, event->spec.attr.config) && !seq_has_overflowed(&m))
		event->format = kmemdup_nul(buf, m.count, GFP_KERNEL);
}

static int describe_pmu(struct pmu *pmu, void *m)
{
	describe_aux_pmu(m, pmu);
	return 0;
}

static bool fill_manifest(struct seq_file *m, struct recorder *rec)
{
	struct recorder_event *event, *aux = NULL;
	bool tracepoints = false;

	image_section_put(m, PERF_IMAGE_RECORDER, &rec->info, sizeof(rec->info));
	describe_kernel(m);
	describe_modules(m);

	list_for_each_entry(event, &rec->events, node) {
		describe_event(m, event);
		if (event->state != PERF_IMAGE_EVENT_OPEN)
			continue;

		tracepoints |= event->spec.attr.type == PERF_TYPE_TRACEPOINT;
		if (event->flags & PERF_IMAGE_EVENT_F_AUX)
			aux = event;
	}

	if (tracepoints)
		describe_strings(m);
	if (aux)
		perf_with_pmu(NULL, aux->spec.attr.type, describe_pmu, m);
	describe_cpu(m);

	return !seq_has_overflowed(m);
}

/* Under recorders_mutex. */
int recorder_update_manifest(struct recorder *rec)
{
	struct recorder_event *event;
	int err;

	if (!READ_ONCE(rec->root->status.end))
		recorder_set_ref_time(&rec->root->status);

	err = recorder_blob_update(rec, &rec->manifest, fill_manifest);
	if (err)
		return err;

	list_for_each_entry(event, &rec->events, node)
		WRITE_ONCE(event->described, event->state == PERF_IMAGE_EVENT_OPEN);
	return 0;
}

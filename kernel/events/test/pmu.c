// SPDX-License-Identifier: GPL-2.0
/*
 * AUX PMUs with no hardware behind them. Like Intel PT, they keep one output
 * handle open while they run, and publish the head when they stop or fill.
 */
#include <kunit/visibility.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "test.h"

#define FORMAT_WRAP_HEAD	BIT_ULL(0)
#define PATTERN_CPU_SHIFT	56

struct test_buffer {
	void	*base;
	size_t	size;
	bool	overwrite;
};

/**
 * struct test_trace - an event's state, used on its CPU with interrupts off
 * @node: in that CPU's list, while the event is scheduled in
 * @event: the event
 * @handle: open while the event is started
 * @written: bytes since @handle was opened
 * @paused: may change from NMI
 */
struct test_trace {
	struct hlist_node		node;
	struct perf_event		*event;
	struct perf_output_handle	handle;
	unsigned long			written;
	bool				paused;
};

DEFINE_PER_CPU(unsigned long, perf_test_aux_offset);
static DEFINE_PER_CPU(struct hlist_head, traces);

static void trace_publish(struct test_trace *trace)
{
	struct test_buffer *buffer = perf_get_aux(&trace->handle);

	trace->event->hw.state = PERF_HES_STOPPED;
	if (buffer->overwrite) {
		trace->handle.head += trace->written;
		if (trace->event->attr.config & FORMAT_WRAP_HEAD)
			trace->handle.head &= buffer->size - 1;
	}
	perf_aux_output_end(&trace->handle, buffer->overwrite ? 0 : trace->written);
}

static void trace_write(struct test_trace *trace, const void *bytes, size_t size)
{
	struct test_buffer *buffer = perf_get_aux(&trace->handle);
	size_t left = size;

	if (!buffer->overwrite)
		left = min(size, round_down(trace->handle.size, sizeof(u64)) - trace->written);
	size -= left;
	local64_add(left, &trace->event->count);

	while (left) {
		size_t offset = (trace->handle.head + trace->written) & (buffer->size - 1);
		size_t part = min(left, buffer->size - offset);

		memcpy(buffer->base + offset, bytes, part);
		trace->written += part;
		bytes += part;
		left -= part;
	}

	if (size) {
		perf_aux_output_flag(&trace->handle, PERF_AUX_FLAG_TRUNCATED);
		trace_publish(trace);
	}
}

/* Give @bytes to every trace that runs on this CPU. */
void perf_test_aux_bytes(const void *bytes, size_t size)
{
	struct test_trace *trace;

	guard(irqsave)();
	hlist_for_each_entry(trace, this_cpu_ptr(&traces), node) {
		if (!trace->event->hw.state && !READ_ONCE(trace->paused))
			trace_write(trace, bytes, size);
	}
}

/*
 * Each word of the pattern holds its CPU and its offset in that CPU's stream.
 * Returns the word that would follow these @size bytes.
 */
u64 perf_test_aux_pattern(size_t size)
{
	u64 words[32], next;

	do {
		size_t part = min(size, sizeof(words));

		guard(irqsave)();
		next = (u64)smp_processor_id() << PATTERN_CPU_SHIFT |
		       __this_cpu_read(perf_test_aux_offset);
		for (size_t i = 0; i < part / sizeof(u64); i++, next += sizeof(u64))
			words[i] = next;
		perf_test_aux_bytes(words, part);
		__this_cpu_add(perf_test_aux_offset, part);
		size -= part;
	} while (size);

	return next;
}
EXPORT_SYMBOL_IF_KUNIT(perf_test_aux_pattern);

static void test_start(struct perf_event *event, int flags)
{
	struct test_trace *trace = event->pmu_private;

	if (flags & PERF_EF_RESUME) {
		WRITE_ONCE(trace->paused, false);
		return;
	}

	if (!event->hw.state || !perf_aux_output_begin(&trace->handle, event))
		return;

	trace->written = 0;
	WRITE_ONCE(trace->paused, event->hw.aux_paused);
	event->hw.state = 0;
}

static void test_stop(struct perf_event *event, int flags)
{
	struct test_trace *trace = event->pmu_private;

	if (flags & PERF_EF_PAUSE)
		WRITE_ONCE(trace->paused, true);
	else if (!event->hw.state)
		trace_publish(trace);
}

static int test_add(struct perf_event *event, int flags)
{
	struct test_trace *trace = event->pmu_private;

	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START) {
		test_start(event, 0);
		if (event->hw.state)
			return -EINVAL;
	}

	hlist_add_head(&trace->node, this_cpu_ptr(&traces));
	return 0;
}

static void test_del(struct perf_event *event, int flags)
{
	struct test_trace *trace = event->pmu_private;

	test_stop(event, PERF_EF_UPDATE);
	hlist_del(&trace->node);
}

/* The count is always current. */
static void test_read(struct perf_event *event)
{
}

static void test_destroy(struct perf_event *event)
{
	kfree(event->pmu_private);
}

static int test_event_init(struct perf_event *event)
{
	struct test_trace *trace;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.config & ~FORMAT_WRAP_HEAD)
		return -EINVAL;

	trace = kzalloc_obj(*trace);
	if (!trace)
		return -ENOMEM;

	trace->event = event;
	event->pmu_private = trace;
	event->destroy = test_destroy;
	return 0;
}

static void *test_setup_aux(struct perf_event *event, void **addresses, int nr_pages,
			    bool overwrite)
{
	struct page **pages __free(kvfree) = kvmalloc_objs(*pages, nr_pages);
	struct test_buffer *buffer __free(kfree) = kzalloc_obj(*buffer);

	if (!pages || !buffer)
		return NULL;

	for (int i = 0; i < nr_pages; i++)
		pages[i] = virt_to_page(addresses[i]);

	buffer->base = vmap(pages, nr_pages, VM_MAP, PAGE_KERNEL);
	if (!buffer->base)
		return NULL;

	buffer->size = (size_t)nr_pages << PAGE_SHIFT;
	buffer->overwrite = overwrite;
	return_ptr(buffer);
}

static void test_free_aux(void *private)
{
	struct test_buffer *buffer = private;

	vunmap(buffer->base);
	kfree(buffer);
}

PMU_FORMAT_ATTR(wrap_head, "config:0");

static struct attribute *format_attrs[] = {
	&format_attr_wrap_head.attr,
	NULL
};

static const struct attribute_group format_group = {
	.name	= "format",
	.attrs	= format_attrs,
};

static const struct attribute_group *attr_groups[] = {
	&format_group,
	NULL
};

static struct pmu pausing_pmu, plain_pmu;

int perf_test_pmu_type(void)
{
	return pausing_pmu.type;
}
EXPORT_SYMBOL_IF_KUNIT(perf_test_pmu_type);

static int test_register(struct pmu *pmu, const char *name, int capabilities)
{
	/* Conditional only because a later patch of the series defines it. */
#ifdef PERF_PMU_CAP_AUX_KERNEL
	capabilities |= PERF_PMU_CAP_AUX_KERNEL;
#endif
	*pmu = (struct pmu) {
		.module		= THIS_MODULE,
		.capabilities	= capabilities | PERF_PMU_CAP_ITRACE,
		.task_ctx_nr	= perf_sw_context,
		.attr_groups	= attr_groups,
		.event_init	= test_event_init,
		.add		= test_add,
		.del		= test_del,
		.start		= test_start,
		.stop		= test_stop,
		.read		= test_read,
		.setup_aux	= test_setup_aux,
		.free_aux	= test_free_aux,
	};
	return perf_pmu_register(pmu, name, -1);
}

int perf_test_pmu_init(void)
{
	int err;

	err = test_register(&pausing_pmu, "perf_test", PERF_PMU_CAP_AUX_PAUSE);
	if (err)
		return err;

	err = test_register(&plain_pmu, "perf_test_nopause", 0);
	if (err)
		perf_pmu_unregister(&pausing_pmu);
	return err;
}

void perf_test_pmu_exit(void)
{
	perf_pmu_unregister(&plain_pmu);
	perf_pmu_unregister(&pausing_pmu);
}

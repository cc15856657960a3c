// SPDX-License-Identifier: GPL-2.0
/*
 * Ring and AUX buffers that live without a mapping.
 *
 * A kernel event has no file, so nobody can map its buffer through it or
 * redirect output into it, and nothing is charged to a user.
 */

#include <linux/perf_event.h>
#include <linux/perf_kernel_buffer.h>
#include <linux/sizes.h>

#include "internal.h"

/* perf_data_size() computes in an int. */
#define KERNEL_BUFFER_MAX	SZ_1G

static bool is_buffer_size(size_t size)
{
	return is_power_of_2(size) && size >= PAGE_SIZE && size <= KERNEL_BUFFER_MAX;
}

static int buffer_flags(struct perf_event *event)
{
	return is_write_backward(event) ? 0 : RING_BUFFER_WRITABLE;
}

/* Make @event, which is disabled and has no buffer, write to @rb. */
void rb_attach_kernel(struct perf_event *event, struct perf_buffer *rb)
{
	guard(mutex)(&event->mmap_mutex);

	refcount_inc(&rb->refcount);
	ring_buffer_attach(event, rb);
	perf_event_init_userpage(event);
}

/* Add an AUX buffer to the ring of @event, which is disabled. */
int rb_alloc_aux_kernel(struct perf_event *event, size_t size)
{
	struct perf_buffer *rb = event->rb;
	/* Where a mapping would have it: after the user page and the ring. */
	pgoff_t pgoff = 1 + data_page_nr(rb);
	int err;

	/* Some drivers follow event->owner, which is no task here. */
	if (!has_aux(event) || !(event->pmu->capabilities & PERF_PMU_CAP_AUX_KERNEL))
		return -EOPNOTSUPP;

	guard(mutex)(&rb->aux_mutex);
	if (rb_has_aux(rb))
		return -EBUSY;

	err = rb_alloc_aux(rb, event, pgoff, size >> PAGE_SHIFT,
			   event->attr.aux_watermark, buffer_flags(event));
	if (err)
		return err;

	rb->aux_event = event;
	rb->user_page->aux_offset = (u64)pgoff << PAGE_SHIFT;
	rb->user_page->aux_size = size;
	refcount_set(&rb->aux_mmap_count, 1);
	return 0;
}

/*
 * @event has stopped writing to @rb for good. The driver's data goes now, while
 * the event still pins the driver. An owner frees the pages when it is done.
 */
void rb_release_aux_kernel(struct perf_event *event, struct perf_buffer *rb)
{
	if (!rb || rb->aux_event != event)
		return;

	guard(mutex)(&rb->aux_mutex);

	refcount_set(&rb->aux_mmap_count, 0);
	rb->free_aux(rb->aux_priv);
	rb->aux_priv = NULL;
	rb->aux_event = NULL;
	if (!rb->owner)
		rb_free_aux(rb);
}

/**
 * rb_alloc_kernel() - give a kernel event a ring, and perhaps an AUX buffer
 * @event: from perf_event_create_kernel_counter() with no overflow handler;
 *	disabled, and not inherited
 * @data_size: bytes in the ring: a power of two, from a page to 1 GiB
 * @aux_size: the same for the AUX buffer, or 0 for none
 *
 * With attr.write_backward both buffers overwrite their oldest data. Without
 * it they keep it until data_tail or aux_tail moves. They go with
 * rb_free_kernel() or with the event.
 *
 * Context: May sleep. The caller serialises this and the other rb_*kernel*()
 * calls for one event.
 * Return: 0, -EINVAL for a size or attr.inherit, -EBUSY if @event is enabled or
 * has a ring, -EOPNOTSUPP if its PMU has no AUX buffers for kernel events, or
 * -ENOMEM.
 */
int rb_alloc_kernel(struct perf_event *event, size_t data_size, size_t aux_size)
{
	struct perf_buffer *rb;
	int err;

	if (!is_buffer_size(data_size) || (aux_size && !is_buffer_size(aux_size)) ||
	    event->attr.inherit)
		return -EINVAL;
	if (event->rb || event->state != PERF_EVENT_STATE_OFF)
		return -EBUSY;

	rb = rb_alloc(data_size >> PAGE_SHIFT,
		      event->attr.watermark ? event->attr.wakeup_watermark : 0,
		      event->cpu, buffer_flags(event));
	if (!rb)
		return -ENOMEM;

	rb_attach_kernel(event, rb);
	ring_buffer_put(rb);

	err = aux_size ? rb_alloc_aux_kernel(event, aux_size) : 0;
	if (err)
		rb_free_kernel(event);
	return err;
}
EXPORT_SYMBOL_GPL(rb_alloc_kernel);

/**
 * rb_free_kernel() - free the buffers from rb_alloc_kernel()
 * @event: their event, which may be running; nothing happens if it has none
 *
 * Context: May sleep.
 */
void rb_free_kernel(struct perf_event *event)
{
	struct perf_buffer *rb = ring_buffer_get(event);

	if (!rb)
		return;

	/* Ends the AUX transactions of the event, wherever it runs. */
	if (rb->aux_event == event) {
		refcount_set(&rb->aux_mmap_count, 0);
		perf_pmu_output_stop(event);
	}

	scoped_guard(mutex, &event->mmap_mutex)
		ring_buffer_attach(event, NULL);
	rb_release_aux_kernel(event, rb);
	ring_buffer_put(rb);
}
EXPORT_SYMBOL_GPL(rb_free_kernel);

/**
 * rb_kernel_user_page() - find the heads and tails of a kernel event's buffers
 * @event: the event
 *
 * The barriers that a reader needs are those of a reader in user space.
 *
 * Return: the page that a mapping would start with, or NULL without a ring.
 */
struct perf_event_mmap_page *rb_kernel_user_page(struct perf_event *event)
{
	return event->rb ? event->rb->user_page : NULL;
}
EXPORT_SYMBOL_GPL(rb_kernel_user_page);

static int read_pages(void **pages, unsigned long nr_pages, u64 pos, void *buf, size_t len)
{
	if (!nr_pages || len > nr_pages << PAGE_SHIFT)
		return -EINVAL;

	while (len) {
		size_t offset = offset_in_page(pos);
		size_t part = min_t(size_t, len, PAGE_SIZE - offset);

		memcpy(buf, pages[(pos >> PAGE_SHIFT) & (nr_pages - 1)] + offset, part);
		buf += part;
		pos += part;
		len -= part;
	}
	return 0;
}

/**
 * rb_kernel_read() - copy bytes out of a kernel event's ring
 * @event: the event
 * @pos: where to start, as data_head counts; it wraps
 * @buf: where to put them
 * @len: how many
 *
 * Return: 0, or -EINVAL if there is no ring or it is smaller than @len.
 */
int rb_kernel_read(struct perf_event *event, u64 pos, void *buf, size_t len)
{
	struct perf_buffer *rb = event->rb;

	return rb ? read_pages(rb->data_pages, rb->nr_pages, pos, buf, len) : -EINVAL;
}
EXPORT_SYMBOL_GPL(rb_kernel_read);

/**
 * rb_kernel_read_aux() - copy bytes out of a kernel event's AUX buffer
 * @event: the event
 * @pos: where to start, as aux_head counts; it wraps
 * @buf: where to put them
 * @len: how many
 *
 * Return: 0, or -EINVAL if there is no AUX buffer or it is smaller than @len.
 */
int rb_kernel_read_aux(struct perf_event *event, u64 pos, void *buf, size_t len)
{
	struct perf_buffer *rb = event->rb;

	return rb ? read_pages(rb->aux_pages, rb->aux_nr_pages, pos, buf, len) : -EINVAL;
}
EXPORT_SYMBOL_GPL(rb_kernel_read_aux);

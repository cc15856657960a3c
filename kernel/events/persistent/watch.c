// SPDX-License-Identifier: GPL-2.0
/*
 * Wakeups for any number of readers of one ring, each with its own threshold.
 *
 * Perf core adds rb->watermark to rb->wakeup, and wakes, whenever the head is
 * further than that ahead of it. With a watermark of 1 it therefore counts
 * records and tells us of each. With the largest one it never does, and that is
 * what a ring has while nobody waits.
 */

#include "recorder.h"

#define WATERMARK_EACH_RECORD	1
#define WATERMARK_NEVER		-1

/* Bytes written so far, whichever way the ring runs. */
static unsigned long ring_bytes(struct perf_buffer *rb)
{
	unsigned long head = READ_ONCE(rb->user_page->data_head);

	return rb->overwrite ? -head : head;
}

static bool reached(unsigned long now, unsigned long goal)
{
	return (long)(now - goal) >= 0;
}

/* The watch is due after this many bytes, whatever else it waits for. */
static unsigned long watch_bytes(struct ring_watch *watch)
{
	unsigned long size = perf_data_size(watch->ring->rb);

	if (watch->bytes)
		return min(watch->bytes, size - size / 8);

	return watch->records > 1 ? size / 2 : 1;
}

static bool watch_counts(struct ring_watch *watch)
{
	return !watch->bytes && watch->records > 1;
}

static bool watch_is_due(struct ring_watch *watch)
{
	struct perf_buffer *rb = watch->ring->rb;
	unsigned long written = ring_bytes(rb) - watch->bytes_mark;

	if (written >= watch_bytes(watch) || READ_ONCE(rb->aux_wakeup) != watch->aux_mark)
		return true;

	return written && watch_counts(watch) &&
	       local_read(&rb->wakeup) - watch->records_mark >= watch->records;
}

static void watch_mark(struct ring_watch *watch)
{
	struct perf_buffer *rb = watch->ring->rb;

	watch->bytes_mark = ring_bytes(rb);
	watch->records_mark = local_read(&rb->wakeup);
	watch->aux_mark = READ_ONCE(rb->aux_wakeup);
}

static void watch_fire(struct ring_watch *watch)
{
	watch_mark(watch);
	watch->state = watch->fire(watch);
}

/* Tell the writer when the next watch is due. */
static void ring_set_goals(struct recorder_ring *ring)
{
	struct perf_buffer *rb = ring->rb;
	unsigned long bytes = ring_bytes(rb) + LONG_MAX / 2;
	unsigned long records = local_read(&rb->wakeup) + LONG_MAX / 2;
	long watermark = WATERMARK_NEVER, aux = READ_ONCE(rb->aux_wakeup);
	struct ring_watch *watch;

	lockdep_assert_held(&ring->lock);

	list_for_each_entry(watch, &ring->watches, node) {
		if (watch->state != RING_WATCH_IDLE)
			watermark = WATERMARK_EACH_RECORD;
		if (watch->state != RING_WATCH_ARMED)
			continue;

		aux = watch->aux_mark;
		if (reached(bytes, watch->bytes_mark + watch_bytes(watch)))
			bytes = watch->bytes_mark + watch_bytes(watch);
		if (watch_counts(watch) && reached(records, watch->records_mark + watch->records))
			records = watch->records_mark + watch->records;
	}

	WRITE_ONCE(ring->wake_bytes, bytes);
	WRITE_ONCE(ring->wake_records, records);
	WRITE_ONCE(ring->wake_aux, aux);
	WRITE_ONCE(rb->watermark, watermark);
}

/* From a writer, in any context. */
static void ring_wakeup(struct perf_buffer_owner *owner)
{
	struct recorder_ring *ring = container_of(owner, struct recorder_ring, owner);
	struct perf_buffer *rb = ring->rb;

	if (reached(ring_bytes(rb), READ_ONCE(ring->wake_bytes)) ||
	    reached(local_read(&rb->wakeup), READ_ONCE(ring->wake_records)) ||
	    rb->aux_wakeup != READ_ONCE(ring->wake_aux))
		irq_work_queue(&ring->wake_work);
}

static void ring_fire_watches(struct recorder_ring *ring)
{
	struct ring_watch *watch;

	guard(spinlock_irqsave)(&ring->lock);

	list_for_each_entry(watch, &ring->watches, node) {
		if (watch->state == RING_WATCH_ARMED && watch_is_due(watch))
			watch_fire(watch);
	}
	ring_set_goals(ring);

	/* A writer that we interrupted may have seen the old watermark. Make it call. */
	if (ring->cpu == smp_processor_id() && READ_ONCE(ring->rb->nest))
		local_inc(&ring->rb->wakeup);
}

static void ring_rt_work(struct work_struct *work)
{
	ring_fire_watches(container_of(work, struct recorder_ring, rt_work));
}

/*
 * With PREEMPT_RT firing may sleep. The irq_work thread will not do: a CPU that is
 * going offline parks it while it still counts as online, and would strand the work.
 */
static void ring_wake_work(struct irq_work *work)
{
	struct recorder_ring *ring = container_of(work, struct recorder_ring, wake_work);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_highpri_wq, &ring->rt_work);
	else
		ring_fire_watches(ring);
}

/*
 * Writers have no barrier between their head and our goals, so look again from
 * their own CPU. That costs them one interrupt, and no fence per record.
 */
static void watch_arm(struct ring_watch *watch)
{
	struct recorder_ring *ring = watch->ring;

	watch->state = RING_WATCH_ARMED;
	ring_set_goals(ring);

	guard(preempt)();
	if (cpu_online(ring->cpu))
		irq_work_queue_on(&ring->wake_work, ring->cpu);
	else
		irq_work_queue(&ring->wake_work);
}

void recorder_ring_init_watches(struct recorder_ring *ring)
{
	spin_lock_init(&ring->lock);
	INIT_LIST_HEAD(&ring->watches);
	ring->wake_work = IS_ENABLED(CONFIG_PREEMPT_RT) ? IRQ_WORK_INIT_HARD(ring_wake_work) :
							  IRQ_WORK_INIT(ring_wake_work);
	INIT_WORK(&ring->rt_work, ring_rt_work);
	ring->owner.wakeup = ring_wakeup;
	ring->rb->watermark = WATERMARK_NEVER;
}

/* @ring has no writer and no watch left. Wait for its last wakeup. */
void recorder_ring_sync_watches(struct recorder_ring *ring)
{
	irq_work_sync(&ring->wake_work);
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		flush_work(&ring->rt_work);
}

/* Start to watch @ring. With @fire_if_used, records that are there make it due. */
void ring_watch_add(struct ring_watch *watch, struct recorder_ring *ring, bool fire_if_used)
{
	struct perf_event_mmap_page *page = ring->rb->user_page;

	guard(spinlock_irqsave)(&ring->lock);

	watch->ring = ring;
	list_add(&watch->node, &ring->watches);
	watch_mark(watch);

	if (fire_if_used && READ_ONCE(page->data_head) != READ_ONCE(page->data_tail)) {
		watch_fire(watch);
		ring_set_goals(ring);
	} else {
		watch_arm(watch);
	}
}

/* Wait again, counting from now. */
void ring_watch_restart(struct ring_watch *watch)
{
	guard(spinlock_irqsave)(&watch->ring->lock);

	watch_mark(watch);
	watch_arm(watch);
}

/* Wait again, counting from when it last fired. */
void ring_watch_resume(struct ring_watch *watch)
{
	guard(spinlock_irqsave)(&watch->ring->lock);

	/* Nobody counted meanwhile, so any record may be the one. */
	if (watch->state == RING_WATCH_IDLE)
		watch->records_mark -= watch->records;
	watch_arm(watch);
}

void ring_watch_suspend(struct ring_watch *watch)
{
	guard(spinlock_irqsave)(&watch->ring->lock);

	watch->state = RING_WATCH_IDLE;
	ring_set_goals(watch->ring);
}

/* After this it does not fire. It need not have been added. */
void ring_watch_del(struct ring_watch *watch)
{
	struct recorder_ring *ring = watch->ring;

	if (!ring)
		return;

	guard(spinlock_irqsave)(&ring->lock);

	list_del(&watch->node);
	watch->ring = NULL;
	ring_set_goals(ring);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Names for after the crash, when there is no /proc.
 *
 * The sideband rings say what changed, and they wrap. So each time one of them
 * is half rewritten, describe everything that is alive again.
 */

#include <linux/limits.h>
#include <linux/sched/clock.h>

#include "describe.h"
#include "recorder.h"

/* Describing takes at most one part in this many of one CPU's time. */
#define NAMES_DUTY_CYCLE	20

static bool fill_names(struct seq_file *m, struct recorder *rec)
{
	size_t start = image_section_begin(m, PERF_IMAGE_TASKS);
	struct perf_image_tasks info = { .time = local_clock() };
	void *info_copy = m->buf + m->count;

	seq_write(m, &info, sizeof(info));

	/* A buffer that is exactly full counts as overflowed. */
	m->size -= sizeof(u64);
	info.omitted = describe_tasks(m);
	m->size += sizeof(u64);

	memcpy(info_copy, &info, sizeof(info));
	image_section_end(m, start);

	/* Tasks that are busy are left out too, and more room does not help those. */
	return !info.omitted || m->size - m->count > 2 * PATH_MAX;
}

int recorder_names_update(struct recorder *rec)
{
	u64 start = ktime_get_ns();
	int err;

	if (!rec->info.ring_size[PERF_RECORDER_RING_SIDEBAND])
		return 0;

	err = recorder_blob_update(rec, &rec->names, fill_names);
	WRITE_ONCE(rec->names_after,
		   jiffies + nsecs_to_jiffies((ktime_get_ns() - start) * (NAMES_DUTY_CYCLE - 1)));
	return err;
}

static void names_work(struct work_struct *work)
{
	struct recorder *rec = container_of(work, struct recorder, names_work.work);
	/* A discard ring that nobody consumes still has all since the last time. */
	bool losing_records = recorder_overwrites(rec);
	int cpu;

	for_each_cpu(cpu, rec->cpus) {
		struct ring_watch *watch = &rec->cpu[cpu].names_watch;
		struct recorder_ring *ring = READ_ONCE(watch->ring);

		if (!ring)
			continue;

		losing_records |= READ_ONCE(ring->rb->user_page->data_tail) != 0;
		ring_watch_restart(watch);
	}

	if (!losing_records || recorder_state(rec) != PERF_RECORDER_RUNNING)
		return;

	recorder_set_ref_time(&rec->root->status);
	if (recorder_names_update(rec))
		queue_delayed_work(system_dfl_wq, &rec->names_work, HZ);
}

static enum ring_watch_state names_due(struct ring_watch *watch)
{
	struct recorder *rec = container_of(watch, struct recorder_cpu, names_watch)->recorder;
	unsigned long after = READ_ONCE(rec->names_after), now = jiffies;

	queue_delayed_work(system_dfl_wq, &rec->names_work,
			   time_before(now, after) ? after - now : 0);
	return RING_WATCH_IDLE;
}

void recorder_names_init(struct recorder *rec)
{
	INIT_DELAYED_WORK(&rec->names_work, names_work);
	rec->names_after = jiffies;
}

/* @cpu has its rings. Under recorders_mutex. */
void recorder_names_watch(struct recorder *rec, int cpu)
{
	struct recorder_ring *ring = rec->cpu[cpu].ring[PERF_RECORDER_RING_SIDEBAND];
	struct ring_watch *watch = &rec->cpu[cpu].names_watch;

	if (!ring || watch->ring)
		return;

	rec->cpu[cpu].recorder = rec;
	watch->fire = names_due;
	watch->bytes = perf_data_size(ring->rb) / 2;
	ring_watch_add(watch, ring, false);
}

void recorder_names_stop(struct recorder *rec)
{
	int cpu;

	disable_delayed_work_sync(&rec->names_work);
	for_each_cpu(cpu, rec->cpus)
		ring_watch_del(&rec->cpu[cpu].names_watch);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Join the description of the live tasks with the sideband, and count the
 * samples that neither explains.
 *
 * A description holds from the task's last fork or exec on. It cannot simply go
 * first in the file: if the fork is still in one CPU's ring and the exec has
 * left another's, perf would give the task its parent's name and mappings. So
 * it goes in after the rings, with the time of the last change that they show.
 */
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <perf/event.h>
#include "../hashmap.h"
#include "tasks.h"
#include "writer.h"

#define MAX_ANCESTORS	64
#define EXITS_PER_SWEEP	64

struct change {
	u64	time;
	bool	new_mappings;	/* and not only a new name */
};

struct range {
	u64	start, size;
	u64	time;
};

struct ranges {
	struct range	*all;
	size_t		nr;
};

struct task {
	u32		pid, tid;
	struct task	*parent;
	unsigned int	nr_children;
	u64		exit_round;	/* 0 while it lives */
	bool		named;
	struct change	*changes;
	size_t		nr_changes;
	struct ranges	mappings;
	u64		nr_samples;
	struct hashmap	addresses;	/* still to look up, to their number of samples */
};

struct tasks {
	struct hashmap	by_tid;
	struct task	*last;
	struct ranges	ksymbols;
	bool		written;
	u64		round;
	size_t		nr_exited;
	u64		nr_unresolved;	/* of the tasks that have been forgotten */
};

struct tasks *tasks__new(void)
{
	struct tasks *tasks = calloc(1, sizeof(*tasks));

	if (tasks)
		persistent__init_hashmap(&tasks->by_tid);
	else
		persistent__nomem();
	return tasks;
}

static void free_task(struct task *task)
{
	hashmap__clear(&task->addresses);
	free(task->changes);
	free(task->mappings.all);
	free(task);
}

void tasks__delete(struct tasks *tasks)
{
	struct hashmap_entry *entry;
	size_t bucket;

	if (!tasks)
		return;
	hashmap__for_each_entry((&tasks->by_tid), entry, bucket)
		free_task(entry->pvalue);
	hashmap__clear(&tasks->by_tid);
	free(tasks->ksymbols.all);
	free(tasks);
}

static struct task *find_task(const struct tasks *tasks, u32 tid)
{
	struct task *task;

	return hashmap__find(&tasks->by_tid, tid, &task) ? task : NULL;
}

static struct task *get_task(struct tasks *tasks, u32 pid, u32 tid)
{
	struct task *task = find_task(tasks, tid);

	if (task)
		return task;
	task = calloc(1, sizeof(*task));
	if (!task || hashmap__add(&tasks->by_tid, tid, task)) {
		free(task);
		persistent__nomem();
		return NULL;
	}
	task->pid = pid;
	task->tid = tid;
	task->named = !tid;	/* perf knows the idle task */
	persistent__init_hashmap(&task->addresses);
	return task;
}

static int add_change(struct task *task, u64 time, bool new_mappings)
{
	struct change *change = array_append(&task->changes, &task->nr_changes);

	if (!change)
		return -1;
	*change = (struct change) { time, new_mappings };
	return 0;
}

static int add_range(struct ranges *ranges, u64 start, u64 size, u64 time)
{
	struct range *range = array_append(&ranges->all, &ranges->nr);

	if (!range)
		return -1;
	*range = (struct range) { start, size, time };
	return 0;
}

static void set_parent(struct task *task, struct task *parent)
{
	if (task->parent)
		task->parent->nr_children--;
	task->parent = parent;
	if (parent)
		parent->nr_children++;
}

int tasks__note_record(struct tasks *tasks, const union perf_event *event, u64 time)
{
	struct task *task;

	switch (event->header.type) {
	case PERF_RECORD_COMM:
		task = get_task(tasks, event->comm.pid, event->comm.tid);
		if (!task)
			return -1;
		task->named = true;
		return add_change(task, time, event->header.misc & PERF_RECORD_MISC_COMM_EXEC);
	case PERF_RECORD_FORK:
		task = get_task(tasks, event->fork.pid, event->fork.tid);
		if (!task)
			return -1;
		/* An exit in this round may be this task's own, from a ring that came first. */
		if (task->exit_round <= tasks->round)
			task->exit_round = 0;
		set_parent(task, get_task(tasks, event->fork.ppid, event->fork.ptid));
		return task->parent ? add_change(task, time, true) : -1;
	case PERF_RECORD_EXIT:
		task = get_task(tasks, event->fork.pid, event->fork.tid);
		if (!task)
			return -1;
		task->exit_round = tasks->round + 1;
		tasks->nr_exited++;
		return 0;
	case PERF_RECORD_MMAP2:
		task = get_task(tasks, event->mmap2.pid, event->mmap2.pid);
		if (!task)
			return -1;
		return add_range(&task->mappings, event->mmap2.start, event->mmap2.len, time);
	case PERF_RECORD_KSYMBOL:
		return add_range(&tasks->ksymbols, event->ksymbol.addr, event->ksymbol.len, time);
	default:
		return 0;
	}
}

static struct task *get_sampled_task(struct tasks *tasks, u32 pid, u32 tid)
{
	if (!tasks->last || tasks->last->tid != tid)
		tasks->last = get_task(tasks, pid, tid);
	return tasks->last;
}

int tasks__note_samples(struct tasks *tasks, u32 pid, u32 tid, u64 count)
{
	struct task *task = get_sampled_task(tasks, pid, tid);

	if (!task)
		return -1;
	task->nr_samples += count;
	return 0;
}

/* The ring with the mapping for a sample's @addr may be yet to come, so it is looked up later. */
int tasks__note_address(struct tasks *tasks, u32 pid, u32 tid, u64 addr, u16 misc)
{
	struct task *task = get_sampled_task(tasks, pid, tid);
	long count = 0;

	if (!task)
		return -1;
	if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		addr &= ~(u64)(SZ_4K - 1);
	hashmap__find(&task->addresses, addr, &count);
	if (hashmap__set(&task->addresses, addr, count + 1, NULL, NULL))
		return persistent__nomem();
	return 0;
}

static u64 last_change(const struct task *task, u64 before, bool of_mappings)
{
	u64 time = 0;

	for (size_t i = 0; task && i < task->nr_changes; i++) {
		const struct change *change = &task->changes[i];

		if (change->time <= before && (change->new_mappings || !of_mappings))
			time = max(time, change->time);
	}
	return time;
}

/* Since when @event, which describes the time @now, has been true. */
static u64 true_since(const struct tasks *tasks, const union perf_event *event, u64 now)
{
	u64 time = 0;

	if (event->header.type == PERF_RECORD_COMM)
		return last_change(find_task(tasks, event->comm.tid), now, false);
	if (event->header.type == PERF_RECORD_MMAP2)
		return last_change(find_task(tasks, event->mmap2.pid), now, true);

	for (size_t i = 0; i < tasks->ksymbols.nr; i++) {
		const struct range *range = &tasks->ksymbols.all[i];

		if (range->start == event->ksymbol.addr && range->time <= now)
			time = max(time, range->time);
	}
	return time;
}

/* Call it after the rings that were there when the tasks were described. */
int tasks__write(struct tasks *tasks, struct writer *writer)
{
	const struct image *image = writer->image;

	for (size_t i = 0; !tasks->written && i < image->nr_tasks; i++) {
		const struct image_tasks *described = &image->tasks[i];
		const union perf_event *event;

		for (size_t pos = 0; pos < described->size; pos += event->header.size) {
			u64 time;

			event = described->records + pos;
			if (event->header.type != PERF_RECORD_COMM &&
			    event->header.type != PERF_RECORD_MMAP2 &&
			    event->header.type != PERF_RECORD_KSYMBOL)
				continue;

			time = true_since(tasks, event, described->info.time);
			writer__synthesize(writer, &event->header, 0, time);
			if (tasks__note_record(tasks, event, time))
				return -1;
		}
	}
	tasks->written = true;
	return 0;
}

static bool in_ranges(const struct ranges *ranges, unsigned long addr)
{
	for (size_t i = 0; i < ranges->nr; i++) {
		if (addr - (unsigned long)ranges->all[i].start < ranges->all[i].size)
			return true;
	}
	return false;
}

static bool has_name(const struct task *task)
{
	for (int i = 0; task && i < MAX_ANCESTORS; i++, task = task->parent) {
		if (task->named)
			return true;
	}
	return false;
}

static bool is_mapped(const struct tasks *tasks, const struct task *task, unsigned long addr)
{
	for (int i = 0; task && i < MAX_ANCESTORS; i++, task = task->parent) {
		task = find_task(tasks, task->pid) ?: task;
		if (in_ranges(&task->mappings, addr))
			return true;
	}
	return in_ranges(&tasks->ksymbols, addr);
}

static u64 count_unresolved(const struct tasks *tasks, const struct task *task)
{
	struct hashmap_entry *address;
	size_t bucket;
	u64 count = 0;

	if (!has_name(task))
		return task->nr_samples;
	hashmap__for_each_entry((&task->addresses), address, bucket) {
		if (!is_mapped(tasks, task, address->key))
			count += address->value;
	}
	return count;
}

/* A follower may run for months: now and then, forget the tasks that are long gone. */
void tasks__end_round(struct tasks *tasks)
{
	struct hashmap_entry *entry, *next;
	size_t bucket;

	tasks->round++;
	if (tasks->nr_exited < EXITS_PER_SWEEP)
		return;
	tasks->nr_exited = 0;
	tasks->last = NULL;

	hashmap__for_each_entry_safe((&tasks->by_tid), entry, next, bucket) {
		struct task *task = entry->pvalue;

		if (!task->exit_round || task->exit_round + 1 >= tasks->round || task->nr_children)
			continue;
		tasks->nr_unresolved += count_unresolved(tasks, task);
		hashmap__delete(&tasks->by_tid, task->tid, NULL, NULL);
		set_parent(task, NULL);
		free_task(task);
	}
}

/* The samples whose task has no name, or whose address is in no mapping, at any time. */
u64 tasks__count_unresolved(const struct tasks *tasks)
{
	u64 count = tasks->nr_unresolved;
	struct hashmap_entry *entry;
	size_t bucket;

	hashmap__for_each_entry((&tasks->by_tid), entry, bucket)
		count += count_unresolved(tasks, entry->pvalue);
	return count;
}

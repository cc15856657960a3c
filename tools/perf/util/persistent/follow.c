// SPDX-License-Identifier: GPL-2.0
/*
 * Go on saving a live recorder as its records arrive.
 *
 * A discard ring is consumed, and only once its records are in the output, so a
 * follower that dies leaves no gap. An overwrite ring is only read: it starts
 * as the kernel's snapshot, and goes on from the head that the snapshot had.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <asm/barrier.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/ring_buffer.h>
#include <linux/time64.h>
#include "../debug.h"
#include "../rlimit.h"
#include "../time-utils.h"
#include "commands.h"
#include "recorder.h"
#include "records.h"
#include "tasks.h"
#include "writer.h"

/* The follower's own scheduling and writing may be events: this bounds the feedback. */
#define BATCH_MS	100
#define NEW_CPU_MS	1000

/* Of the rings of records; an AUX buffer goes with its CPU's data ring. */
#define RINGS_PER_CPU	2

struct tap {
	struct perf_event_mmap_page	*page;		/* NULL until attached */
	void				*aux;
	unsigned long			seen;		/* overwrite: the head last read */
};

struct follower {
	struct writer		*writer;
	struct image		*image;
	struct follow_stats	*stats;
	struct recorder		recorder;
	bool			consume;
	bool			removed;
	bool			held_back;	/* by perf: the last round had records */
	u64			next_attach;	/* 0 once every CPU is there */
	u64			nr_bytes, nr_records;
	u64			nr_resumed;

	/* Each by cpu * RINGS_PER_CPU + kind */
	size_t			nr_taps;
	struct tap		*taps;
	struct pollfd		*any;		/* ready with one record */
	struct pollfd		*filling;	/* ready when a batch cannot wait */
};

static size_t ring_size(const struct follower *follower, unsigned int kind)
{
	return follower->image->recorder.ring_size[kind];
}

static void *map_ring(const struct follower *follower, int fd, size_t size, u64 offset)
{
	void *map = mmap(NULL, size, PROT_READ | (follower->consume ? PROT_WRITE : 0), MAP_SHARED,
			 fd, offset);

	if (map != MAP_FAILED)
		return map;
	if (errno == EBUSY)
		persistent__error("another reader is consuming '%s'", follower->recorder.name);
	else
		persistent__error("cannot map '%s': %m", follower->recorder.name);
	return NULL;
}

static int attach(struct follower *follower, struct perf_event_attr *attr, int cpu)
{
	enum rlimit_action action = NO_CHANGE;
	int fd;

	do {
		fd = recorder__attach(&follower->recorder, attr, cpu);
	} while (fd < 0 && errno == EMFILE && rlimit__increase_nofile(&action));
	return fd;
}

/* Returns 1 if the CPU has no ring yet. */
static int attach_tap(struct follower *follower, size_t i)
{
	unsigned int cpu = i / RINGS_PER_CPU, kind = i % RINGS_PER_CPU;
	size_t size = ring_size(follower, kind);
	struct tap *tap = &follower->taps[i];
	struct perf_event_attr any = {
		.config1 = kind,
		.config2 = follower->consume ? PERF_RECORDER_CONTROL : 0,
	};
	struct perf_event_attr filling = {
		.config1 = kind, .watermark = 1, .wakeup_watermark = size / 4,
	};

	follower->any[i].fd = attach(follower, &any, cpu);
	if (follower->any[i].fd < 0 && errno == ENOENT)
		follower->removed = true;
	if (follower->any[i].fd < 0 && (errno == ENODEV || errno == ENOENT))
		return 1;
	if (follower->any[i].fd >= 0)
		follower->filling[i].fd = attach(follower, &filling, cpu);
	if (follower->filling[i].fd < 0)
		return recorder__attach_error(&follower->recorder, follower->consume);

	tap->page = map_ring(follower, follower->any[i].fd, page_size + size, 0);
	if (!tap->page)
		return -1;
	if (kind == PERF_RECORDER_RING_DATA && tap->page->aux_size) {
		tap->aux = map_ring(follower, follower->any[i].fd, tap->page->aux_size,
				    tap->page->aux_offset);
		if (!tap->aux)
			return -1;
	}
	return 0;
}

/* CPUs may come late. */
static int attach_taps(struct follower *follower)
{
	follower->next_attach = 0;
	for (size_t i = 0; i < follower->nr_taps; i++) {
		int ret;

		if (follower->taps[i].page || !ring_size(follower, i % RINGS_PER_CPU))
			continue;
		ret = attach_tap(follower, i);
		if (ret < 0)
			return -1;
		if (ret)
			follower->next_attach = rdclock() + NEW_CPU_MS * NSEC_PER_MSEC;
	}
	return 0;
}

static void detach_taps(struct follower *follower)
{
	for (size_t i = 0; i < follower->nr_taps; i++) {
		struct tap *tap = &follower->taps[i];

		if (tap->aux)
			munmap(tap->aux, tap->page->aux_size);
		if (tap->page)
			munmap(tap->page, page_size + ring_size(follower, i % RINGS_PER_CPU));
		if (follower->any[i].fd >= 0)
			close(follower->any[i].fd);
		if (follower->filling[i].fd >= 0)
			close(follower->filling[i].fd);
	}
}

/* Make @len bytes from @start of a mapped ring the image's current ring. */
static int copy_ring(struct follower *follower, const struct perf_image_ring *info,
		     const void *base, unsigned long start, size_t len)
{
	struct image *image = follower->image;
	size_t size = ring_size(follower, info->kind), offset = start & (size - 1);
	size_t first = min(len, size - offset);

	if (image__reserve(image, len))
		return -1;
	memcpy(image->buf, base + offset, first);
	memcpy(image->buf + first, base, len - first);
	image->ring.info = *info;
	image->ring.info.used = len;
	image->ring.bytes = image->buf;
	image->ring.size = len;
	image->ring.cut = false;
	return 0;
}

/* The recorder may be gone, and another may have its name. */
static bool reread_manifest(const struct follower *follower, struct image *now)
{
	if (recorder__open_image(follower->recorder.name, "manifest", now))
		return false;
	if (now->recorder.id == follower->recorder.id)
		return true;
	image__close(now);
	return false;
}

/* Take from a new manifest the events that were pending and have opened since. */
static int adopt_events(struct follower *follower)
{
	struct image *image = follower->image;
	struct image_event *event;
	struct image now;
	int ret = 0;

	if (!reread_manifest(follower, &now))
		return 0;
	for (size_t id = 1; !ret && id < now.nr_ids; id++) {
		event = image__event(image, id);
		if (!now.events[id] || !image_event__has_records(now.events[id]) ||
		    (event && image_event__has_records(event)))
			continue;

		ret = image__reserve_event(image, id);
		if (ret)
			break;
		image->events[id] = now.events[id];
		now.events[id] = event;
		ret = file_header__add_event(follower->writer, image->events[id]);
	}
	if (!image->aux_files && now.aux_files) {
		image->aux_pmu = now.aux_pmu;
		image->aux_files = now.aux_files;
		now.aux_files = NULL;
	}
	aux_trace__write_info(follower->writer);
	image__close(&now);
	return ret;
}

static int index_ring(struct follower *follower)
{
	struct image *image = follower->image;
	struct image_ring *ring = &image->ring;

	if (image__index_ring(image, ring))
		return -1;
	if (ring->nr_bad && (adopt_events(follower) || image__index_ring(image, ring)))
		return -1;
	image__report_ring(image, ring);
	follower->nr_bytes += ring->end;
	follower->nr_records += ring->nr_records;
	return 0;
}

static int consume_ring(struct follower *follower, struct perf_image_ring *info, const void *base,
			__u64 *head, __u64 *tail)
{
	__u64 start = __atomic_load_n(tail, __ATOMIC_ACQUIRE);
	unsigned long len;

	info->head = __atomic_load_n(head, __ATOMIC_ACQUIRE);
	len = info->head - start;
	if (!len || len > ring_size(follower, info->kind))
		return 0;
	if (copy_ring(follower, info, base, start, len))
		return -1;

	/* Clearing the recorder moves the tail, and frees what was being copied. */
	smp_rmb();
	if (__atomic_load_n(tail, __ATOMIC_RELAXED) != start)
		return 0;
	if (info->kind == PERF_RECORDER_RING_AUX && !follower->writer->aux_described &&
	    adopt_events(follower))
		return -1;
	if (index_ring(follower) || writer__ring(follower->writer, &follower->image->ring) ||
	    output__commit(follower->writer->out))
		return -1;

	__atomic_compare_exchange_n(tail, &start, info->head, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_RELAXED);
	return 0;
}

/* Only the bytes are known. The loss goes in ahead of the oldest record that was saved. */
static void report_overrun(struct follower *follower, unsigned int cpu, u64 bytes, u64 time)
{
	u64 typical = follower->nr_records ? follower->nr_bytes / follower->nr_records : bytes;
	u64 missed = DIV_ROUND_UP(bytes, typical);

	writer__lost(follower->writer, cpu, missed, time);
	follower->stats->nr_overruns++;
	follower->stats->nr_missed += missed;
}

/*
 * The head moves down. Writes that it does not show yet may be overwriting the
 * oldest records, and only the kernel knows how far: keep well clear of them.
 */
static int read_ring(struct follower *follower, struct tap *tap, struct perf_image_ring *info,
		     const void *base)
{
	unsigned long size = ring_size(follower, info->kind), head, tail, fresh, moved;
	unsigned long safe = size - min_t(unsigned long, size / 4, SZ_256K);
	struct image_ring *ring = &follower->image->ring;
	u64 time = follower->image->last_time;

	tail = __atomic_load_n(&tap->page->data_tail, __ATOMIC_ACQUIRE);
	head = ring_buffer_read_head(tap->page);
	fresh = min(tap->seen - head, tail - head);
	tap->seen = head;
	if (!fresh)
		return 0;

	info->flags = PERF_IMAGE_RING_F_BACKWARD;
	if (copy_ring(follower, info, base, head, min(fresh, safe)))
		return -1;
	/* The copy comes before the positions that tell how much of it is good. */
	smp_rmb();
	if ((unsigned long)READ_ONCE(tap->page->data_tail) != tail)
		return 0;	/* cleared meanwhile */
	moved = head - ring_buffer_read_head(tap->page);
	safe -= min(moved, safe);
	ring->size = min_t(size_t, ring->size, safe);
	ring->cut = ring->size < fresh;

	if (index_ring(follower))
		return -1;
	if (ring->cut)
		report_overrun(follower, info->cpu, fresh - ring->end, time);
	return writer__ring(follower->writer, ring);
}

static int drain_tap(struct follower *follower, size_t i)
{
	struct perf_image_ring info = { .cpu = i / RINGS_PER_CPU, .kind = i % RINGS_PER_CPU };
	struct perf_image_ring aux = { .cpu = info.cpu, .kind = PERF_RECORDER_RING_AUX };
	struct tap *tap = &follower->taps[i];
	struct perf_event_mmap_page *page = tap->page;

	if (!page)
		return 0;
	if (!follower->consume)
		return read_ring(follower, tap, &info, (void *)page + page_size);
	if (consume_ring(follower, &info, (void *)page + page_size, &page->data_head,
			 &page->data_tail))
		return -1;
	if (!tap->aux)
		return 0;
	return consume_ring(follower, &aux, tap->aux, &page->aux_head, &page->aux_tail);
}

/* A full AUX buffer stops its trace. Starting the recorder resumes it. */
static int resume_trace(struct follower *follower)
{
	if (follower->nr_resumed == follower->writer->nr_aux_full)
		return 0;
	follower->nr_resumed = follower->writer->nr_aux_full;
	if (!recorder__is_running(&follower->recorder))
		return 0;
	return recorder__control(&follower->recorder, "resume", PERF_EVENT_IOC_ENABLE, 0);
}

static int drain(struct follower *follower)
{
	if (follower->next_attach && rdclock() >= follower->next_attach && attach_taps(follower))
		return -1;
	for (size_t i = 0; i < follower->nr_taps; i++) {
		if (drain_tap(follower, i))
			return -1;
	}
	return resume_trace(follower);
}

static int write_snapshot(struct follower *follower)
{
	struct image_ring *ring = &follower->image->ring;
	int ret;

	while ((ret = image__next_ring(follower->image)) > 0) {
		if (ring->info.kind < RINGS_PER_CPU)
			follower->taps[ring->info.cpu * RINGS_PER_CPU + ring->info.kind].seen =
				ring->info.head;
		/* The ring reports this loss itself when it is next written, or the end does. */
		ring->info.lost = 0;
		if (writer__ring(follower->writer, ring))
			return -1;
	}
	return ret;
}

static void write_last_state(struct follower *follower)
{
	struct image now;

	if (!reread_manifest(follower, &now))
		return;
	while (image__next_ring(&now) > 0)
		writer__ring_state(follower->writer, &now.ring, follower->image->last_time);
	image__close(&now);
}

/* Returns the number of descriptors that are ready. A @timeout below 0 is none. */
static int wait_for(struct follower *follower, struct pollfd *fds, int timeout)
{
	struct timespec time = { timeout / MSEC_PER_SEC, timeout % MSEC_PER_SEC * NSEC_PER_MSEC };
	sigset_t all, old;
	int ready = 0;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	if (!output__interrupted && !follower->removed)
		ready = ppoll(fds, follower->nr_taps, timeout < 0 ? NULL : &time, &old);
	if (ready < 0 && errno != EINTR)
		ready = persistent__error("cannot wait for records: %m");
	else
		ready = max(ready, 0);
	sigprocmask(SIG_SETMASK, &old, NULL);

	for (size_t i = 0; ready > 0 && i < follower->nr_taps; i++)
		follower->removed |= !!(fds[i].revents & (POLLHUP | POLLERR));
	return ready;
}

static int end_batch(struct follower *follower, bool had_records)
{
	follower->held_back = had_records;
	writer__round(follower->writer);
	tasks__end_round(follower->writer->tasks);
	return output__commit(follower->writer->out);
}

/* Perf holds back a round until the next has ended, so end another before a long sleep. */
static int wait_for_batch(struct follower *follower)
{
	int ready = 0;

	if (follower->held_back) {
		ready = wait_for(follower, follower->filling, BATCH_MS);
		if (!ready)
			ready = wait_for(follower, follower->any, 0);
		if (!ready && end_batch(follower, false))
			return -1;
	}
	if (!ready)
		ready = wait_for(follower, follower->any, follower->next_attach ? NEW_CPU_MS : -1);
	return ready < 0 ? -1 : 0;
}

static int follow(struct follower *follower)
{
	struct writer *writer = follower->writer;
	bool last;

	/* An earlier follower's file has the only copy of what it took. */
	if (follower->consume)
		writer->out->backup = OUTPUT_BACKUP_ALL;

	if (attach_taps(follower) || output__wait_for_reader(writer->out) ||
	    (follower->consume ? drain(follower) : write_snapshot(follower)) ||
	    tasks__write(writer->tasks, writer) || end_batch(follower, true))
		return -1;
	if (!quiet)
		fprintf(stderr, "Following %s until interrupted\n", follower->recorder.name);

	do {
		u64 pos;

		if (wait_for_batch(follower))
			return -1;
		last = output__interrupted || follower->removed;
		if (last && follower->next_attach)
			follower->next_attach = 1;

		pos = output__pos(writer->out);
		if (drain(follower))
			return -1;
		if (output__pos(writer->out) != pos && end_batch(follower, true))
			return -1;
	} while (!last);

	write_last_state(follower);
	return 0;
}

int follow__check(const struct image *image)
{
	if (image->recorder.ring_size[PERF_RECORDER_RING_AUX] &&
	    !(image->recorder.flags & PERF_RECORDER_F_DISCARD))
		return persistent__error("an AUX trace can be followed only in discard mode");
	return 0;
}

/* The writer's image is a live one, and none of its rings has been read. */
int follow__run(struct writer *writer, struct follow_stats *stats)
{
	struct image *image = writer->image;
	size_t nr = image->recorder.cpu_limit * RINGS_PER_CPU;
	struct follower follower = {
		.writer		= writer,
		.image		= image,
		.stats		= stats,
		.consume	= image->recorder.flags & PERF_RECORDER_F_DISCARD,
		.nr_taps	= nr,
		.taps		= calloc(nr, sizeof(*follower.taps)),
		.any		= calloc(2 * nr, sizeof(*follower.any)),
	};
	int ret;

	if (!follower.taps || !follower.any)
		ret = persistent__nomem();
	else
		ret = recorder__find(&follower.recorder, image->recorder.name);
	if (!ret) {
		follower.recorder.id = image->recorder.id;
		follower.filling = follower.any + nr;
		for (size_t i = 0; i < 2 * nr; i++)
			follower.any[i] = (struct pollfd) { .fd = -1, .events = POLLIN };
		ret = follow(&follower);
		detach_taps(&follower);
	}
	free(follower.taps);
	free(follower.any);
	return ret;
}

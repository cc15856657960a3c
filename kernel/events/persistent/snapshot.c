// SPDX-License-Identifier: GPL-2.0
/*
 * Copy a ring into an image, without stopping its writer or consuming anything.
 *
 * The same code reads what an earlier boot left behind. Either way positions and
 * headers may be anything, and what comes out is a run of whole records.
 */

#include <linux/sizes.h>

#include "describe.h"
#include "recorder.h"

/* A writer has to get this far ahead of the copy before it costs a record. */
#define SNAPSHOT_CHUNK		SZ_16K
#define SNAPSHOT_TRIES		4
/* The tool's own record types start here. */
#define RECORD_TYPE_LIMIT	64
/* Trace data has no run of zeroes this long. */
#define AUX_PROBE		512

void snapshot_begin(struct seq_file *m)
{
	struct perf_image_header header = {
		.magic		= PERF_IMAGE_MAGIC,
		.version	= PERF_IMAGE_VERSION,
	};

	seq_write(m, &header, sizeof(header));
}

static void copy_out(const struct ring_view *view, void *to, unsigned long pos, size_t len)
{
	size_t offset = pos & (view->size - 1), first = min(len, view->size - offset);

	/* The caller finds out afterwards what a writer changed meanwhile. */
	data_race(memcpy(to, view->bytes + offset, first));
	/* Likewise for the part that wraps around. */
	data_race(memcpy(to + first, view->bytes, len - first));
}

static unsigned long read_head(const __u64 *head)
{
	unsigned long value = READ_ONCE(*head);

	/* Pairs with the barrier before a writer publishes it. */
	smp_rmb();
	return value;
}

/* Cut @info->used to whole records. If @ragged, the last one may be incomplete. */
static void keep_whole_records(const void *bytes, struct perf_image_ring *info, bool ragged)
{
	size_t offset = 0;

	while (info->used - offset >= sizeof(struct perf_event_header)) {
		const struct perf_event_header *header = bytes + offset;

		if (!header->type || header->type >= RECORD_TYPE_LIMIT || !header->size ||
		    !IS_ALIGNED(header->size, sizeof(u64))) {
			ragged = false;
			break;
		}
		if (header->size > info->used - offset)
			break;
		offset += header->size;
	}

	if (offset < info->used && !ragged)
		info->flags |= PERF_IMAGE_RING_F_DAMAGED;
	info->used = offset;
}

/* Are the @room bytes from @tail on still zero? Any record among them has a header. */
static bool has_older_records(const struct ring_view *view, unsigned long tail, size_t room)
{
	for (size_t offset = 0; offset < min_t(size_t, room, U16_MAX); offset += sizeof(u32)) {
		const u32 *word = view->bytes + ((tail + offset) & (view->size - sizeof(u32)));

		if (!READ_ONCE(*word))
			continue;

		/* Or has a writer come this far meanwhile? Pairs with its reservation. */
		smp_rmb();
		return tail - READ_ONCE(*view->reserved) < view->size - offset;
	}
	return false;
}

static void measure_overwrite(const struct ring_view *view, struct perf_image_ring *info)
{
	unsigned long head = read_head(&view->user_page->data_head);
	unsigned long tail = READ_ONCE(view->user_page->data_tail);
	bool wrapped = tail - head > view->size;

	/* 32 bits of difference wrap. */
	if (BITS_PER_LONG == 32 && tail - head < view->size)
		wrapped = has_older_records(view, tail, view->size - (tail - head));

	info->head = head;
	info->used = wrapped ? view->size : tail - head;
	info->flags |= PERF_IMAGE_RING_F_BACKWARD | (wrapped ? PERF_IMAGE_RING_F_WRAPPED : 0);
}

/* How many bytes from @info->head on has no writer begun to overwrite? */
static size_t still_intact(const struct ring_view *view, struct perf_image_ring *info)
{
	unsigned long claimed;

	/* Pairs with the barrier after a writer's reservation. */
	smp_rmb();
	claimed = info->head - READ_ONCE(*view->reserved);
	if (claimed <= view->size)
		return view->size - claimed;
	if (view->live)
		return 0;

	info->flags |= PERF_IMAGE_RING_F_DAMAGED;
	return view->size;
}

/* The writer eats the oldest records, so copy those first and stay ahead of it. */
static void copy_overwrite(const struct ring_view *view, struct perf_image_ring *info, void *to)
{
	for (size_t end = info->used; end;) {
		size_t start = round_down(end - 1, SNAPSHOT_CHUNK), intact;

		copy_out(view, to + start, info->head + start, end - start);

		intact = still_intact(view, info);
		if (intact < end) {
			info->used = intact;
			info->flags |= PERF_IMAGE_RING_F_WRAPPED;
		}
		end = min(start, intact);
	}
}

static void read_overwrite(const struct ring_view *view, struct perf_image_ring *info, void *to)
{
	for (int tries = SNAPSHOT_TRIES; tries--;) {
		size_t wanted;

		measure_overwrite(view, info);
		if (!to)
			return;

		/* If we were preempted for long, most of it is gone. */
		wanted = info->used;
		copy_overwrite(view, info, to);
		if (info->used >= wanted / 2 || !view->live)
			break;
	}

	keep_whole_records(to, info, info->flags & PERF_IMAGE_RING_F_WRAPPED);
}

/* For both a ring and an AUX buffer: what lies between the tail and the head. */
static void read_discard(const struct ring_view *view, struct perf_image_ring *info, void *to,
			 const __u64 *head_ptr, const __u64 *tail_ptr)
{
	unsigned long head, tail, consumed;
	int tries = SNAPSHOT_TRIES;

	/* A consumer may move the tail, and the writer follow, at any time. */
	do {
		tail = read_head(tail_ptr);
		head = read_head(head_ptr);
	} while (head - tail > view->size && --tries);

	info->head = head;
	if (head - tail > view->size) {
		info->flags |= PERF_IMAGE_RING_F_DAMAGED;
		return;
	}

	info->used = head - tail;
	if (!to)
		return;

	copy_out(view, to, tail, info->used);
	/* Only what was consumed during the copy can have been overwritten. */
	smp_rmb();
	consumed = min_t(unsigned long, READ_ONCE(*tail_ptr) - tail, info->used);
	info->used -= consumed;
	if (consumed)
		memmove(to, to + consumed, info->used);
}

/* The trace is stopped. Some drivers keep the head modulo the size. */
static void read_aux_overwrite(const struct ring_view *view, struct perf_image_ring *info,
			       void *to)
{
	unsigned long head = read_head(&view->user_page->aux_head);
	size_t probe = max(head, view->size - AUX_PROBE);

	info->head = head;
	info->used = min(head, view->size);
	if (head > view->size || memchr_inv(view->bytes + probe, 0, view->size - probe)) {
		info->used = view->size;
		info->flags |= PERF_IMAGE_RING_F_WRAPPED;
	}

	/* A head that is known to be stale says nothing of how much there is. */
	if (info->flags & PERF_IMAGE_RING_F_DAMAGED && info->used < view->size) {
		while (probe > head && !memchr_inv(view->bytes + probe - AUX_PROBE, 0, AUX_PROBE))
			probe -= AUX_PROBE;
		head = max(head, probe);
		info->head = head;
		info->used = head;
	}

	if (to)
		copy_out(view, to, head - info->used, info->used);
}

/*
 * Append a RING section for @view. @info has the fields that do not come from
 * the ring. If there is no room for the whole ring, @m is left overflowed.
 */
void snapshot_ring(struct seq_file *m, const struct ring_view *view,
		   struct perf_image_ring info, bool with_bytes)
{
	const struct perf_event_mmap_page *page = view->user_page;
	size_t start = image_section_begin(m, PERF_IMAGE_RING);
	char *payload;
	void *to;

	if (seq_get_buf(m, &payload) <= sizeof(info) + (with_bytes ? view->size : 0)) {
		seq_commit(m, -1);
		return;
	}
	to = with_bytes ? payload + sizeof(info) : NULL;

	if (info.kind == PERF_RECORDER_RING_AUX && view->overwrite) {
		read_aux_overwrite(view, &info, to);
	} else if (info.kind == PERF_RECORDER_RING_AUX) {
		read_discard(view, &info, to, &page->aux_head, &page->aux_tail);
	} else if (view->overwrite) {
		read_overwrite(view, &info, to);
	} else {
		read_discard(view, &info, to, &page->data_head, &page->data_tail);
		if (to)
			keep_whole_records(to, &info, false);
	}

	memcpy(payload, &info, sizeof(info));
	seq_commit(m, sizeof(info) + (to ? info.used : 0));
	image_section_end(m, start);
}

/* Which ring comes @n-th in an image: by CPU, and a trace before the records about it. */
struct perf_image_ring snapshot_nth_ring(unsigned int n)
{
	return (struct perf_image_ring){
		.cpu	= n / PERF_RECORDER_NR_RINGS,
		.kind	= (n + PERF_RECORDER_RING_AUX) % PERF_RECORDER_NR_RINGS,
	};
}

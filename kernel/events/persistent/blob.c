// SPDX-License-Identifier: GPL-2.0
/*
 * Blobs: sections that a reset may interrupt at any moment of being replaced.
 * The new copy is written beside the old one, and one store switches over.
 */

#include <linux/sizes.h>
#include <linux/slab.h>

#include "recorder.h"

#define BLOB_MIN	SZ_64K
#define BLOB_MAX	SZ_16M

void recorder_blob_init(struct recorder_blob *blob, struct perf_image_blob *ref)
{
	mutex_init(&blob->lock);
	blob->ref = ref;
	blob->size_hint = BLOB_MIN;
}

static int blob_publish(struct recorder *rec, struct recorder_blob *blob, struct seq_file *m)
{
	struct recorder_region *region = &rec->region;
	unsigned int next = !blob->ref->active;
	struct recorder_mem *mem = &blob->copy[next];
	int err;

	/* Copies in a region come with the recorder, and stay. */
	if (!region->mem.addr) {
		err = recorder_mem_alloc(mem, region, m->count, NUMA_NO_NODE);
		if (err)
			return err;
	}

	memcpy(mem->addr, m->buf, m->count);
	recorder_mem_describe(mem, 0, m->count, &blob->ref->copy[next]);
	recorder_mem_flush(mem);

	/* The copy is whole before it is named. */
	smp_wmb();
	WRITE_ONCE(blob->ref->active, next);
	recorder_mem_flush(&(struct recorder_mem){
		.addr = blob->ref, .size = sizeof(*blob->ref), .phys = mem->phys,
	});

	if (!region->mem.addr) {
		WRITE_ONCE(blob->ref->copy[!next].size, 0);
		recorder_mem_free(&blob->copy[!next]);
	}
	return 0;
}

/*
 * Replace @blob with what @fill writes. That returns false if more room would
 * have made it write more. Without more room, what it wrote is used unless it
 * overflowed. After a failure the old copy stands.
 */
int recorder_blob_update(struct recorder *rec, struct recorder_blob *blob,
			 bool (*fill)(struct seq_file *m, struct recorder *rec))
{
	size_t limit = min_not_zero(rec->region.blob_size, (size_t)BLOB_MAX);

	for (size_t size = READ_ONCE(blob->size_hint);; size *= 2) {
		struct seq_file m = { .size = min(size, limit) };
		char *buf __free(kvfree) = kvmalloc(m.size, GFP_KERNEL);

		if (!buf)
			return -ENOMEM;

		m.buf = buf;
		if (!fill(&m, rec) && size < limit)
			continue;
		if (seq_has_overflowed(&m))
			return -ENOSPC;

		guard(mutex)(&blob->lock);
		WRITE_ONCE(blob->size_hint, size);

		/* A frozen recorder keeps what goes with its records. */
		if (blob == &rec->names && recorder_state(rec) == PERF_RECORDER_FROZEN)
			return 0;
		return blob_publish(rec, blob, &m);
	}
}

void recorder_blob_show(struct recorder_blob *blob, struct seq_file *m)
{
	guard(mutex)(&blob->lock);

	if (blob->copy[blob->ref->active].addr)
		seq_write(m, blob->copy[blob->ref->active].addr,
			  blob->ref->copy[blob->ref->active].size);
}

void recorder_blob_free(struct recorder_blob *blob)
{
	recorder_mem_free(&blob->copy[0]);
	recorder_mem_free(&blob->copy[1]);
}

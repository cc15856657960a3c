// SPDX-License-Identifier: GPL-2.0
/*
 * Turn what an earlier boot left in a mem= region into an image.
 *
 * Firmware, another kernel or decay may have been at those bytes. Every address
 * is checked against the region, and the region's size bounds all the work.
 */

#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "describe.h"
#include "recorder.h"

#define RING_OVERHEAD	(sizeof(struct perf_image_section) + sizeof(struct perf_image_ring))

/* The mapping of @size bytes at @addr, or NULL if they are not all in the region. */
static const void * __init region_at(const struct recorder *rec, u64 addr, u64 size)
{
	const struct recorder_mem *mem = &rec->region.mem;
	u64 offset = addr - mem->phys;

	if (offset > mem->size || size > mem->size - offset || !IS_ALIGNED(addr, sizeof(long)))
		return NULL;

	return mem->addr + offset;
}

/* The bytes of @extent if they are whole sections of types @first to @last, or NULL. */
static const void * __init checked_sections(const struct recorder *rec,
					    const struct perf_image_extent *extent,
					    u32 first, u32 last)
{
	const struct perf_image_section *start = region_at(rec, extent->addr, extent->size);

	if (!start || extent->size < sizeof(*start) || start->type != first ||
	    !IS_ALIGNED(extent->addr | extent->size, sizeof(u64)))
		return NULL;

	for (size_t offset = 0; offset < extent->size;) {
		const struct perf_image_section *section = (void *)start + offset;

		offset += sizeof(*section);
		if (offset > extent->size || section->size > extent->size - offset ||
		    section->type < first || section->type > last ||
		    section->crc != image_section_crc(section))
			return NULL;
		offset += ALIGN(section->size, sizeof(u64));
	}
	return start;
}

/* Append the active copy of @blob or, if that is damaged, the older one. */
static bool __init copy_blob(struct seq_file *m, const struct recorder *rec, const char *what,
			     const struct perf_image_blob *blob, u32 first, u32 last)
{
	for (int age = 0; age < ARRAY_SIZE(blob->copy); age++) {
		const struct perf_image_extent *extent = &blob->copy[(blob->active & 1) ^ age];
		const void *bytes = checked_sections(rec, extent, first, last);

		if (!bytes)
			continue;
		if (age)
			recorder_warn(rec, "the previous boot's %s is damaged; using an older copy",
				      what);
		seq_write(m, bytes, extent->size);
		return true;
	}
	return false;
}

static void __init copy_names(struct seq_file *m, const struct recorder *rec,
			      const struct perf_image_blob *blob)
{
	struct perf_image_tasks none = { .omitted = 1 };

	if (!blob->copy[0].size && !blob->copy[1].size)
		return;
	if (copy_blob(m, rec, "task list", blob, PERF_IMAGE_TASKS, PERF_IMAGE_TASKS))
		return;

	recorder_warn(rec, "the previous boot's task list is damaged");
	image_section_put(m, PERF_IMAGE_TASKS, &none, sizeof(none));
}

/* Returns false if the ring is damaged. @budget is what rings may still add up to. */
static bool __init copy_ring(struct seq_file *m, const struct recorder *rec,
			     const struct perf_image_recorder *was, struct perf_image_ring info,
			     size_t *budget)
{
	const struct perf_image_root *root = rec->region.mem.addr;
	const struct perf_image_ring_ref *ref = &root->cpu[info.cpu].ring[info.kind];
	const unsigned long *lost = region_at(rec, ref->lost, sizeof(*lost));
	bool aux = info.kind == PERF_RECORDER_RING_AUX;
	const struct perf_image_ring *result;
	struct ring_view view = {
		.bytes		= region_at(rec, ref->bytes.addr, ref->bytes.size),
		.size		= ref->bytes.size,
		.user_page	= region_at(rec, ref->user_page, sizeof(*view.user_page)),
		.reserved	= region_at(rec, ref->reserved, sizeof(*view.reserved)),
		.overwrite	= !(was->flags & PERF_RECORDER_F_DISCARD),
	};

	if (!ref->bytes.size && !ref->user_page)
		return true;

	if (!view.bytes || !view.user_page || !view.reserved || (!aux && !lost) ||
	    !IS_ALIGNED(ref->user_page, sizeof(u64)) || view.size != was->ring_size[info.kind] ||
	    !is_power_of_2(view.size) || view.size < SZ_4K ||
	    view.size > min_t(u64, *budget, PERF_RECORDER_MAX_RING_SIZE)) {
		info.flags = PERF_IMAGE_RING_F_DAMAGED;
		image_section_put(m, PERF_IMAGE_RING, &info, sizeof(info));
		return false;
	}

	*budget -= view.size;
	if (!aux)
		info.lost = *lost;

	/* A trace that nobody stopped has not published its head. */
	if (aux && *(const u32 *)view.reserved)
		info.flags = PERF_IMAGE_RING_F_DAMAGED;

	result = (void *)m->buf + m->count + sizeof(struct perf_image_section);
	snapshot_ring(m, &view, info, true);
	return seq_has_overflowed(m) || !(result->flags & ~info.flags & PERF_IMAGE_RING_F_DAMAGED);
}

/* Returns why there is no image, or NULL. */
static const char * __init convert(struct seq_file *m, const struct recorder *rec)
{
	const struct perf_image_root *root = rec->region.mem.addr;
	struct perf_image_status status = root->status;
	size_t budget = rec->region.mem.size;
	const struct perf_image_section *first;
	const struct perf_image_recorder *was;
	unsigned int damaged = 0;

	snapshot_begin(m);
	first = (void *)m->buf + m->count;
	was = (void *)(first + 1);
	if (!copy_blob(m, rec, "manifest", &root->manifest, PERF_IMAGE_RECORDER,
		       PERF_IMAGE_CPU_ID) || first->size < sizeof(*was))
		return "its manifest is damaged";
	if (was->cpu_limit != root->cpu_limit)
		return "its header is damaged";

	if (status.state > PERF_RECORDER_FROZEN || status.end > PERF_RECORDER_END_SHUTDOWN) {
		recorder_warn(rec, "the previous boot's status is damaged");
		status = (struct perf_image_status){};
	}
	image_section_put(m, PERF_IMAGE_STATUS, &status, sizeof(status));
	copy_names(m, rec, &root->tasks);

	for (u32 i = 0; i < root->cpu_limit * PERF_RECORDER_NR_RINGS; i++) {
		damaged += !copy_ring(m, rec, was, snapshot_nth_ring(i), &budget);
		cond_resched();
	}
	image_section_put(m, PERF_IMAGE_END, NULL, 0);

	if (seq_has_overflowed(m))
		return "its parts overlap, so it is damaged";
	if (damaged)
		recorder_warn(rec, "damaged rings in the previous boot's image: %u", damaged);
	return NULL;
}

static const char * __init save_previous(struct recorder *rec)
{
	const struct recorder_mem *mem = &rec->region.mem;
	const struct perf_image_root *root = mem->addr;
	void *buf __free(kvfree) = NULL;
	struct seq_file m = {};
	const char *problem;

	if (root->addr != mem->phys)
		return "it was written at another address, or its header is damaged";
	if (root->long_size != sizeof(long))
		return "it is from a kernel of another word size, or its header is damaged";
	if (root->cpu_limit > U16_MAX ||
	    struct_size(root, cpu, root->cpu_limit) > mem->size)
		return "its header is damaged";

	m.size = mem->size + root->cpu_limit * PERF_RECORDER_NR_RINGS * RING_OVERHEAD + PAGE_SIZE;
	buf = __vmalloc(m.size, GFP_KERNEL | __GFP_NOWARN);
	if (!buf)
		return "there is no memory for it";

	m.buf = buf;
	problem = convert(&m, rec);
	if (problem)
		return problem;

	/* Rings are often far from full. */
	rec->previous = kvmemdup(buf, m.count, GFP_KERNEL | __GFP_NOWARN) ?: no_free_ptr(buf);
	rec->previous_size = m.count;
	return NULL;
}

/* Copy out the image in @rec's region, if there is one, before that is reused. */
void __init recorder_save_previous(struct recorder *rec)
{
	const struct perf_image_root *root = rec->region.mem.addr;
	const char *problem;

	if (root->header.magic != PERF_IMAGE_ROOT_MAGIC) {
		recorder_info(rec, "mem= holds no image of a previous boot");
		return;
	}
	if (root->header.version != PERF_IMAGE_VERSION) {
		recorder_warn(rec, "the previous boot's image is lost: unknown version %u",
			      root->header.version);
		return;
	}

	problem = save_previous(rec);
	if (problem)
		recorder_warn(rec, "the previous boot's image is lost: %s", problem);
	else
		recorder_info(rec, "kept %zu KiB of the previous boot", rec->previous_size / SZ_1K);
}

// SPDX-License-Identifier: GPL-2.0
/* Read a recorder as the kernel left it in memory: in a crash dump, or in a mem= region. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include "../hashmap.h"
#include "memory.h"

/* Trace data has no run of zeros this long. */
#define AUX_PROBE 512
/* Twice the largest record, of which all but the start may be zeros */
#define MAX_BARREN SZ_128K

struct image_memory {
	image_read_fn		read;
	void			*source;
	unsigned int		next;		/* CPU * PERF_RECORDER_NR_RINGS + step */
	struct hashmap		blocks;		/* of 4K, that have given data */
	u64			barren;		/* bytes read since the last new one */
	struct perf_image_root	root;		/* must be last */
};

static int read_memory(const struct image_memory *memory, u64 addr, void *buf, size_t size)
{
	return memory->read(memory->source, addr, buf, size);
}

/*
 * A dump has zeros for all that it leaves out, and extents may name one page
 * many times. Data runs out soon after new bytes do, whatever the sizes claim.
 */
static bool has_run_out(struct image_memory *memory, u64 addr, const void *buf, size_t size)
{
	if (memchr_inv(buf, 0, size) && hashmap__add(&memory->blocks, addr / SZ_4K, 0L) != -EEXIST)
		memory->barren = 0;
	else
		memory->barren += size;
	return memory->barren > MAX_BARREN;
}

/* Read no further than the next multiple of 4K, and return how far that was, or 0. */
static size_t read_extent(struct image_memory *memory, const struct perf_image_extent *extent,
			  u64 pos, void *buf, size_t size)
{
	u32 page_bytes = memory->root.page_size;
	u64 addr = extent->addr + pos, offset = pos % page_bytes;

	if (!extent->addr) {
		if (read_memory(memory, extent->pages + pos / page_bytes * sizeof(addr),
				&addr, sizeof(addr)) || !addr)
			return 0;
		addr += offset;
	}
	size = min_t(u64, size, SZ_4K - pos % SZ_4K);
	if (read_memory(memory, addr, buf, size) || has_run_out(memory, addr, buf, size))
		return 0;
	return size;
}

struct extent_stream {
	struct image_memory		*memory;
	const struct perf_image_extent	*extent;
	u64				pos;
};

static ssize_t extent_stream__read(void *cookie, char *buf, size_t size)
{
	struct extent_stream *stream = cookie;

	size = min_t(u64, size, stream->extent->size - stream->pos);
	if (size)
		size = read_extent(stream->memory, stream->extent, stream->pos, buf, size);
	stream->pos += size;
	return size;
}

static int read_blob(struct image *image, const struct perf_image_blob *blob, const char *name)
{
	struct extent_stream stream = { image->memory, &blob->copy[blob->active & 1], 0 };
	unsigned int nr_damaged = image->nr_damaged;
	FILE *file;
	int ret;

	file = fopencookie(&stream, "r", (cookie_io_functions_t) { .read = extent_stream__read });
	if (!file)
		return persistent__nomem();
	ret = image__read_sections(image, file);
	fclose(file);

	if (!ret && nr_damaged == image->nr_damaged && stream.pos < stream.extent->size)
		image__damage(image, "part of the %s is missing", name);
	image->ended = false;
	image->section_waits = false;
	return ret;
}

int image_memory__open(struct image *image, image_read_fn read_fn, void *source, u64 addr)
{
	struct image_memory *memory = calloc(1, sizeof(*memory));
	struct perf_image_root *root;

	if (!memory)
		return persistent__nomem();
	memory->read = read_fn;
	memory->source = source;
	persistent__init_hashmap(&memory->blocks);
	image->memory = memory;

	root = &memory->root;
	if (read_memory(memory, addr, root, sizeof(*root)))
		return persistent__error("%s: the recorder's root is missing", image->path);
	if (image__check_header(image, &root->header, PERF_IMAGE_ROOT_MAGIC))
		return -1;
	if (root->addr != addr || !is_power_of_2(root->page_size) || root->page_size < SZ_4K)
		return persistent__error("%s: the recorder's root is damaged", image->path);

	if (read_blob(image, &root->manifest, "manifest") || image__check_manifest(image) ||
	    read_blob(image, &root->tasks, "task list"))
		return -1;

	/* The root has no checksum, so the manifest's word counts. */
	if (root->page_size != image->kernel.page_size ||
	    root->cpu_limit != image->recorder.cpu_limit)
		image__damage(image, "the root and the manifest disagree");
	root->page_size = max_t(u32, image->kernel.page_size, SZ_4K);
	image->status = root->status;
	return 0;
}

void image_memory__close(struct image *image)
{
	if (image->memory)
		hashmap__clear(&image->memory->blocks);
	free(image->memory);
}

static int read_region(void *source, u64 addr, void *buf, size_t size)
{
	struct image *image = source;
	u64 offset = addr - image->region_addr;

	if (offset > LLONG_MAX - size)
		return -1;
	return preadn(fileno(image->file), buf, size, offset) == (ssize_t)size ? 0 : -1;
}

/* image->file is a copy of a mem= region. */
int image_memory__open_region(struct image *image)
{
	if (preadn(fileno(image->file), &image->region_addr, sizeof(image->region_addr),
		   offsetof(struct perf_image_root, addr)) != sizeof(image->region_addr))
		return persistent__error("%s: a copy of a mem= region must be a whole file",
					 image->path);
	return image_memory__open(image, read_region, image, image->region_addr);
}

static void ring_damage(struct image *image, const char *what)
{
	struct perf_image_ring *info = &image->ring.info;

	image__damage(image, "CPU %u's %s ring %s", info->cpu, image__ring_name(info->kind), what);
	info->flags |= PERF_IMAGE_RING_F_DAMAGED;
}

/* Copy as much as there is of the @size bytes at @start. */
static int copy_ring(struct image *image, const struct perf_image_extent *extent,
		     u64 start, size_t size)
{
	struct image_ring *ring = &image->ring;
	size_t got;

	for (ring->size = 0; ring->size < size; ring->size += got) {
		size_t step = min_t(size_t, size - ring->size, SZ_1M);

		if (image__reserve(image, round_up(ring->size + step, SZ_1M)))
			return -1;
		got = read_extent(image->memory, extent, (start + ring->size) & (extent->size - 1),
				  image->buf + ring->size, step);
		if (!got) {
			/* A trace that was not stopped is read up to the blank part. */
			if (!(ring->info.flags & PERF_IMAGE_RING_F_DAMAGED))
				ring_damage(image, "is partly missing");
			ring->cut = true;
			break;
		}
	}
	ring->bytes = image->buf;
	return 0;
}

/* Positions are the kernel's unsigned longs. */
static u64 distance(const struct image *image, u64 from, u64 to)
{
	return image->kernel.long_size == sizeof(u32) ? (u32)(to - from) : to - from;
}

static int read_long(const struct image *image, u64 addr, u64 *value)
{
	u32 word = 0;
	int ret;

	if (image->kernel.long_size == sizeof(*value))
		return read_memory(image->memory, addr, value, sizeof(*value));
	ret = read_memory(image->memory, addr, &word, sizeof(word));
	*value = word;
	return ret;
}

static int read_discard_ring(struct image *image, const struct perf_image_extent *extent, u64 tail)
{
	u64 used = distance(image, tail, image->ring.info.head);

	if (used > extent->size) {
		ring_damage(image, "has an impossible head or tail");
		return 0;
	}
	return copy_ring(image, extent, tail, used);
}

static int read_overwrite_ring(struct image *image, const struct perf_image_ring_ref *ref, u64 tail)
{
	struct image_ring *ring = &image->ring;
	u64 head = ring->info.head, reserved, room;

	if (read_long(image, ref->reserved, &reserved) ||
	    distance(image, reserved, head) > ref->bytes.size) {
		ring_damage(image, "does not tell whether a write was in progress");
		reserved = head;
	}

	/* A write that the crash interrupted may have spoiled the oldest records. */
	room = ref->bytes.size - distance(image, reserved, head);
	ring->cut = distance(image, head, tail) > room;
	ring->info.flags |= PERF_IMAGE_RING_F_BACKWARD;
	if (ring->cut)
		ring->info.flags |= PERF_IMAGE_RING_F_WRAPPED;
	return copy_ring(image, &ref->bytes, head, min(room, distance(image, head, tail)));
}

/* A trace that was never stopped has gone on past the head that it last published. */
static bool aux_head_is_stale(struct image *image, const struct perf_image_ring_ref *ref)
{
	u32 running = 0;

	if (read_memory(image->memory, ref->reserved, &running, sizeof(running)) || running)
		ring_damage(image, "was not stopped, so where its trace ends is not known");
	return running;
}

/* Intel PT keeps its head modulo the size, so a trace has also wrapped if its end is not blank. */
static int read_overwrite_aux(struct image *image, const struct perf_image_extent *extent,
			      bool stale)
{
	struct image_ring *ring = &image->ring;
	u64 head = ring->info.head, size = extent->size;
	u64 probe = max(head, size - AUX_PROBE);
	u8 end[AUX_PROBE];

	if (head >= size || memchr_inv(end, 0, read_extent(image->memory, extent, probe, end,
							   size - probe))) {
		ring->info.flags |= PERF_IMAGE_RING_F_WRAPPED;
		return copy_ring(image, extent, head, size);
	}

	if (copy_ring(image, extent, 0, stale ? size : head))
		return -1;
	while (ring->size > head && !((u8 *)ring->bytes)[ring->size - 1])
		ring->size--;
	ring->info.head = ring->size;
	return 0;
}

static int read_ring(struct image *image, const struct perf_image_ring_ref *ref)
{
	struct perf_image_ring *info = &image->ring.info;
	bool aux = info->kind == PERF_RECORDER_RING_AUX, stale = false;
	struct perf_event_mmap_page page;
	u64 tail, lost = 0;

	if (ref->bytes.size != image->recorder.ring_size[info->kind] ||
	    ref->bytes.size > PERF_RECORDER_MAX_RING_SIZE || !is_power_of_2(ref->bytes.size) ||
	    ref->bytes.size < image->memory->root.page_size) {
		ring_damage(image, "has an impossible size");
		return 0;
	}
	if (read_memory(image->memory, ref->user_page, &page, sizeof(page)) || !page.data_size) {
		ring_damage(image, "is missing");
		return 0;
	}
	if (aux)
		stale = aux_head_is_stale(image, ref);
	else if (read_long(image, ref->lost, &lost))
		ring_damage(image, "has no count of its losses");
	info->lost = lost;
	info->head = aux ? page.aux_head : page.data_head;
	tail = aux ? page.aux_tail : page.data_tail;

	if (image->recorder.flags & PERF_RECORDER_F_DISCARD)
		return read_discard_ring(image, &ref->bytes, tail);
	if (aux)
		return read_overwrite_aux(image, &ref->bytes, stale);
	return read_overwrite_ring(image, ref, tail);
}

int image_memory__next_ring(struct image *image)
{
	static const u16 order[] = {
		PERF_RECORDER_RING_AUX, PERF_RECORDER_RING_DATA, PERF_RECORDER_RING_SIDEBAND,
	};
	struct image_memory *memory = image->memory;
	struct image_ring *ring = &image->ring;

	while (memory->next < image->recorder.cpu_limit * ARRAY_SIZE(order)) {
		u32 cpu = memory->next / ARRAY_SIZE(order);
		u16 kind = order[memory->next++ % ARRAY_SIZE(order)];
		struct perf_image_cpu rings;

		if (read_memory(memory, memory->root.addr + sizeof(memory->root) +
				cpu * sizeof(rings), &rings, sizeof(rings))) {
			image__damage(image, "the rings from CPU %u on are missing", cpu);
			break;
		}
		if (!rings.ring[kind].bytes.size)
			continue;

		ring->info = (struct perf_image_ring) { .cpu = cpu, .kind = kind };
		ring->size = 0;
		ring->cut = false;
		if (read_ring(image, &rings.ring[kind]))
			return -1;
		ring->info.used = ring->size;
		return 1;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for recorder_save_previous(). An input is a mem= region.
 * The unused word of its header says which allocation fails, if any.
 */

#include <linux/vmalloc.h>

#include "describe.h"
#include "recorder.h"

#include "kernel.h"

/* Where tests/tool/formats.py puts a region */
#define REGION_ADDR	0x6000000

/* For each byte of the region: the bytes allocated, and the loads and bytes copied or summed */
#define MEMORY_FACTOR	5
#define WORK_FACTOR	16

unsigned long crc32_z(unsigned long crc, const void *p, size_t size);
void *__asan_region_is_poisoned(const void *p, size_t size);

#pragma clang attribute push(__attribute__((no_sanitize("coverage"))), apply_to = function)

static long memory_left, work_left = LONG_MAX;
static int nr_log_lines;
static u8 fresh_memory;

static void work(size_t bytes)
{
	work_left -= bytes;
	expect(work_left >= 0);
}

/* The compiler calls these before each load, so no loop escapes the count. */
#define COUNT_LOADS(size) void __sanitizer_cov_load##size(void *p) { work(1); }

COUNT_LOADS(1)
COUNT_LOADS(2)
COUNT_LOADS(4)
COUNT_LOADS(8)

void *__real___asan_memcpy(void *to, const void *from, size_t size);

void *__wrap___asan_memcpy(void *to, const void *from, size_t size)
{
	work(size);
	return __real___asan_memcpy(to, from, size);
}

/* zlib is not instrumented. */
u32 crc32_le(u32 crc, const void *p, size_t size)
{
	expect(!__asan_region_is_poisoned(p, size));
	work(size);
	return ~crc32_z(~crc, p, size);
}

void *memchr_inv(const void *p, int c, size_t size)
{
	work(size);
	for (; size--; p++) {
		if (*(u8 *)p != (u8)c)
			return (void *)p;
	}
	return NULL;
}

int seq_write(struct seq_file *m, const void *data, size_t size)
{
	if (size >= m->size - m->count) {
		m->count = m->size;
		return -1;
	}
	memcpy(m->buf + m->count, data, size);
	m->count += size;
	return 0;
}

void *__vmalloc_noprof(unsigned long size, gfp_t gfp)
{
	expect(size <= memory_left);
	memory_left -= size;
	return may_allocate() ? memset(malloc(size), fresh_memory, size) : NULL;
}

void *kvmemdup(const void *from, size_t size, gfp_t gfp)
{
	void *to = __vmalloc(size, gfp);

	return to ? memcpy(to, from, size) : NULL;
}

int _printk(const char *fmt, ...)
{
	return ++nr_log_lines;
}

static void expect_ring(const struct perf_image_section *section, u32 cpu_limit)
{
	const struct perf_image_ring *ring = (void *)(section + 1);
	const struct perf_event_header *header;
	size_t offset;

	expect(section->size == sizeof(*ring) + ring->used);
	expect(ring->cpu < cpu_limit && ring->kind < PERF_RECORDER_NR_RINGS);
	/* One line says that the image was kept. */
	expect(!(ring->flags & PERF_IMAGE_RING_F_DAMAGED) || nr_log_lines > 1 ||
	       ring->kind == PERF_RECORDER_RING_AUX);
	if (ring->kind == PERF_RECORDER_RING_AUX)
		return;

	for (offset = 0; offset < ring->used; offset += header->size) {
		header = (void *)(ring + 1) + offset;
		expect(header->type && header->size && IS_ALIGNED(header->size, sizeof(u64)));
	}
	expect(offset == ring->used);
}

static void expect_image(const void *image, size_t size)
{
	const struct perf_image_header *header = image;
	const struct perf_image_section *section = (void *)(header + 1);
	const struct perf_image_recorder *recorder = (void *)(section + 1);

	expect(header->magic == PERF_IMAGE_MAGIC);
	expect(section->type == PERF_IMAGE_RECORDER && section->size >= sizeof(*recorder));

	while (section->type != PERF_IMAGE_END) {
		expect(section->crc == image_section_crc(section));
		if (section->type == PERF_IMAGE_RING)
			expect_ring(section, recorder->cpu_limit);
		section = (void *)(section + 1) + ALIGN(section->size, sizeof(u64));
	}
	expect((void *)(section + 1) == image + size);
}

static void save_previous(struct recorder *rec, void *region, size_t size, u8 fill)
{
	const struct perf_image_header *header = region;

	rec->region.mem = (struct recorder_mem){ region, size, REGION_ADDR };
	fail_allocation_after(header->reserved % 4 - 1);
	fresh_memory = fill;
	nr_log_lines = 0;
	memory_left = MEMORY_FACTOR * size;
	work_left = WORK_FACTOR * size;

	recorder_save_previous(rec);

	work_left = LONG_MAX;
	expect(nr_log_lines);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct recorder first = {}, second = {};
	void *region;

	/* The smallest region that a recorder accepts is larger still. */
	size &= PAGE_MASK;
	if (size < 2 * PAGE_SIZE)
		return 0;
	region = memcpy(malloc(size), data, size);

	/* Nothing of what the kernel's memory held gets into the image. */
	save_previous(&first, region, size, 0x00);
	save_previous(&second, region, size, 0xff);
	expect(first.previous_size == second.previous_size);
	if (first.previous) {
		expect(!memcmp(first.previous, second.previous, first.previous_size));
		expect_image(first.previous, first.previous_size);
	}
	expect(!memcmp(region, data, size));

	kvfree(first.previous);
	kvfree(second.previous);
	free(region);
	return 0;
}

#pragma clang attribute pop

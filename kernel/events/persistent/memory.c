// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for all that a crash dump or the next boot has to find.
 *
 * None of it is a slab object, because dump filters may drop those.
 */

#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include <asm/ring_buffer.h>

#include "recorder.h"

/* Fail rather than start the OOM killer. */
#define RECORDER_GFP	(GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

unsigned long recorders_max_kb;

/* In rings and AUX buffers outside regions. Only grows under recorders_mutex. */
static atomic_long_t charged_kb;

/* May rings of @size bytes be added? */
int recorder_mem_check(struct recorder_spec *spec, u64 size)
{
	unsigned long used = atomic_long_read(&charged_kb), max = READ_ONCE(recorders_max_kb);

	if (used + size / SZ_1K <= max)
		return 0;

	return recorder_spec_fail(spec, -ENOMEM,
				  "size: needs %llu KiB with %lu KiB in use, past the limit kernel.perf_persistent_max_kb=%lu",
				  size / SZ_1K, used, max);
}

void recorder_mem_charge(long size)
{
	atomic_long_add(size / SZ_1K, &charged_kb);
}

static size_t page_list_size(const struct recorder_mem *mem)
{
	return (mem->size >> PAGE_SHIFT) * sizeof(*mem->pages);
}

/* Completes @mem, which has just been mapped, or frees it. */
static int list_pages(struct recorder_mem *mem)
{
	if (mem->addr)
		mem->pages = alloc_pages_exact(page_list_size(mem), RECORDER_GFP);
	if (!mem->pages) {
		recorder_mem_free(mem);
		return -ENOMEM;
	}

	for (size_t offset = 0; offset < mem->size; offset += PAGE_SIZE)
		mem->pages[offset >> PAGE_SHIFT] = PFN_PHYS(vmalloc_to_pfn(mem->addr + offset));
	return 0;
}

/* Fill @mem with zeroed memory, from @region if the recorder has one. */
int recorder_mem_alloc(struct recorder_mem *mem, struct recorder_region *region,
		       size_t size, int node)
{
	size = PAGE_ALIGN(size);

	if (!region->mem.addr) {
		*mem = (struct recorder_mem){ .size = size };
		mem->addr = __vmalloc_node(size, 1, RECORDER_GFP, node,
					   __builtin_return_address(0));
		return list_pages(mem);
	}

	if (size > region->mem.size - region->used)
		return -ENOSPC;

	*mem = (struct recorder_mem){
		.addr = region->mem.addr + region->used,
		.phys = region->mem.phys + region->used,
		.size = size,
	};
	region->used += size;
	return 0;
}

/* Fill @mem with a mapping of somebody else's pages, which it holds on to. */
int recorder_mem_map(struct recorder_mem *mem, void **pages, unsigned long nr_pages)
{
	struct page **list = kvmalloc_array(nr_pages, sizeof(*list), GFP_KERNEL);

	if (!list)
		return -ENOMEM;

	for (unsigned long i = 0; i < nr_pages; i++)
		list[i] = virt_to_page(pages[i]);

	*mem = (struct recorder_mem){ .size = nr_pages << PAGE_SHIFT };
	mem->addr = vmap(list, nr_pages, VM_MAP | VM_MAP_PUT_PAGES, PAGE_KERNEL);
	if (!mem->addr) {
		kvfree(list);
		return -ENOMEM;
	}

	/* vfree() puts them, and frees the list. */
	for (unsigned long i = 0; i < nr_pages; i++)
		get_page(list[i]);
	return list_pages(mem);
}

void recorder_mem_free(struct recorder_mem *mem)
{
	if (mem->pages)
		free_pages_exact(mem->pages, page_list_size(mem));
	if (!mem->phys)
		vfree(mem->addr);
	*mem = (struct recorder_mem){};
}

phys_addr_t recorder_mem_phys(const struct recorder_mem *mem, size_t offset)
{
	if (mem->phys)
		return mem->phys + offset;

	return mem->pages[offset >> PAGE_SHIFT] + offset_in_page(offset);
}

/* Point @extent at @size bytes of @mem, from the page boundary @offset. */
void recorder_mem_describe(const struct recorder_mem *mem, size_t offset, size_t size,
			   struct perf_image_extent *extent)
{
	if (mem->phys)
		extent->addr = mem->phys + offset;
	else
		extent->pages = virt_to_phys(&mem->pages[offset >> PAGE_SHIFT]);

	/* To a reader, a size means that the rest is there. */
	smp_wmb();
	WRITE_ONCE(extent->size, size);
}

/* A reset may discard what is only in the caches. */
void recorder_mem_flush(const struct recorder_mem *mem)
{
	if (mem->phys)
		arch_ring_buffer_flush_range((unsigned long)mem->addr,
					     (unsigned long)mem->addr + mem->size);
}

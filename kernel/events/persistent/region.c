// SPDX-License-Identifier: GPL-2.0
/* mem=: find the region, make sure that it is ours, and divide it. */

#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/mm.h>
#include <linux/perf_persistent.h>
#include <linux/sizes.h>
#include <linux/suspend.h>
#include <linux/vmalloc.h>

#ifdef CONFIG_X86
#include <asm/e820/api.h>
#endif

#include "recorder.h"

#define REGION_BLOB_MIN		SZ_64K
/* Each copy of a blob gets at least this part of the region. */
#define REGION_BLOB_SHARE	32

/* What this boot's recorders have taken. It is no part of the iomem tree. */
static struct resource claimed_regions = DEFINE_RES_MEM_NAMED(0, -1, "perf_persistent");

static atomic_t nr_nosave_regions;

/* The kernel that resumes would leave its own pointers in the region, for our writers. */
static int refuse_hibernation(struct notifier_block *nb, unsigned long action, void *unused)
{
	if (action != PM_HIBERNATION_PREPARE || !atomic_read(&nr_nosave_regions))
		return NOTIFY_DONE;

	pr_err("perf_persistent: remove the recorders with mem=SIZE@ADDR before hibernating\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block hibernation_nb = { .notifier_call = refuse_hibernation };

static int __init region_init(void)
{
	return register_pm_notifier(&hibernation_nb);
}
late_initcall(region_init);

/* Is it RAM that memmap=SIZE$ADDR keeps from the kernel, and not the firmware's? */
static bool __init is_reserved_ram(u64 start, u64 end)
{
#ifdef CONFIG_X86
	return e820__mapped_all(start, end, E820_TYPE_RESERVED) &&
	       e820__mapped_raw_any(start, start + 1, E820_TYPE_RAM) &&
	       e820__mapped_raw_any(end - 1, end, E820_TYPE_RAM) &&
	       !e820__mapped_raw_any(start, end, E820_TYPE_RESERVED);
#else
	return false;
#endif
}

static int __init region_find(struct recorder_mem *mem, struct recorder_spec *spec)
{
	u64 addr = spec->mem_addr, size = spec->mem_size, end;
	phys_addr_t label_addr, label_size;

	if (spec->mem_label) {
		if (!reserve_mem_find_by_name(spec->mem_label, &label_addr, &label_size))
			return recorder_spec_fail(spec, -ENOENT,
						  "mem=%s: not reserved: no reserve_mem= has this label",
						  spec->mem_label);
		addr = label_addr;
		size = label_size;
	} else if (!addr || check_add_overflow(addr, size, &end) || end > PHYS_ADDR_MAX ||
		   !is_reserved_ram(addr, end)) {
		return recorder_spec_fail(spec, -EINVAL,
					  "mem=%#llx@%#llx: not reserved: no memmap= keeps this RAM from the kernel",
					  size, addr);
	}

	if (!PAGE_ALIGNED(addr))
		return recorder_spec_fail(spec, -EINVAL, "mem=: %#llx is not aligned to a page",
					  addr);

	mem->phys = addr;
	mem->size = min_t(u64, size, SIZE_MAX) & PAGE_MASK;
	return 0;
}

static unsigned int __init nr_blob_copies(struct recorder *rec)
{
	return rec->info.ring_size[PERF_RECORDER_RING_SIDEBAND] ? 4 : 2;
}

/* All but the blobs, with room for CPUs that are not present yet. */
static u64 __init rings_footprint(struct recorder *rec, size_t data_size)
{
	u64 per_cpu = (u64)recorder_ring_footprint(data_size) + rec->aux_size +
		      recorder_ring_footprint(rec->info.ring_size[PERF_RECORDER_RING_SIDEBAND]);

	return PAGE_ALIGN(recorder_root_size()) + per_cpu * cpumask_weight(rec->cpus);
}

static int __init region_divide(struct recorder *rec, struct recorder_spec *spec, size_t size)
{
	size_t blob = PAGE_ALIGN(max_t(size_t, size / REGION_BLOB_SHARE, REGION_BLOB_MIN));
	u64 blobs = (u64)blob * nr_blob_copies(rec);
	size_t data = spec->size[PERF_RECORDER_RING_DATA];

	if (!data) {
		data = PERF_RECORDER_MAX_RING_SIZE;
		while (data > PAGE_SIZE && rings_footprint(rec, data) + blobs > size)
			data /= 2;
	}

	if (rings_footprint(rec, data) + blobs > size)
		return recorder_spec_fail(spec, -ENOSPC,
					  "size=%zuK does not fit: %u CPUs need %llu KiB, and mem= has %zu KiB",
					  data / SZ_1K, cpumask_weight(rec->cpus),
					  (rings_footprint(rec, data) + blobs) / SZ_1K,
					  size / SZ_1K);

	rec->info.ring_size[PERF_RECORDER_RING_DATA] = data;
	size -= rings_footprint(rec, data);
	rec->region.blob_size = size / nr_blob_copies(rec) & PAGE_MASK;
	return 0;
}

/* Map the region that @spec names, and size the rings. Nothing is written. */
int __init recorder_region_claim(struct recorder *rec, struct recorder_spec *spec)
{
	struct recorder_mem mem = {};
	int err;

	err = region_find(&mem, spec) ?: region_divide(rec, spec, mem.size);
	if (err)
		return err;

	if (trace_range_in_use(mem.phys, mem.size))
		return recorder_spec_fail(spec, -EBUSY, "mem=: in use by a trace instance");
	if (!__request_region(&claimed_regions, mem.phys, mem.size, rec->info.name, 0))
		return recorder_spec_fail(spec, -EBUSY, "mem=: in use by another recorder");

	mem.addr = memremap(mem.phys, mem.size, MEMREMAP_WB);
	if (!mem.addr) {
		__release_region(&claimed_regions, mem.phys, mem.size);
		return recorder_spec_fail(spec, -ENOMEM, "mem=: cannot be mapped");
	}

	rec->region.mem = mem;
	rec->region.not_system_ram = !spec->mem_label;
	atomic_add(rec->region.not_system_ram, &nr_nosave_regions);
	return 0;
}

/* Save what the region holds, and lay it out anew. Its size has been checked. */
void __init recorder_region_reuse(struct recorder *rec)
{
	struct recorder_region *region = &rec->region;

	recorder_save_previous(rec);
	if (rec->previous)
		region->backup = __vmalloc(region->mem.size, GFP_KERNEL | __GFP_NOWARN);
	if (region->backup)
		memcpy(region->backup, region->mem.addr, region->mem.size);
	memset(region->mem.addr, 0, region->mem.size);

	rec->root = region->mem.addr;
	region->used = PAGE_ALIGN(recorder_root_size());

	for (int i = 0; i < ARRAY_SIZE(rec->manifest.copy); i++) {
		recorder_mem_alloc(&rec->manifest.copy[i], region, region->blob_size, NUMA_NO_NODE);
		if (rec->info.ring_size[PERF_RECORDER_RING_SIDEBAND])
			recorder_mem_alloc(&rec->names.copy[i], region, region->blob_size,
					   NUMA_NO_NODE);
	}
}

void recorder_region_unclaim(struct recorder *rec)
{
	struct recorder_mem *mem = &rec->region.mem;

	if (!mem->addr)
		return;

	/* The recorder was never made, so the next boot may have the image. */
	if (rec->region.backup) {
		memcpy(mem->addr, rec->region.backup, mem->size);
		recorder_mem_flush(mem);
		vfree(rec->region.backup);
	}

	atomic_sub(rec->region.not_system_ram, &nr_nosave_regions);
	memunmap(mem->addr);
	__release_region(&claimed_regions, mem->phys, mem->size);
}

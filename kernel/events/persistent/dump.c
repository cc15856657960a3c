// SPDX-License-Identifier: GPL-2.0
/* What lets a crash dump hold the recorders, and its reader find them. */

#include <linux/crash_core.h>
#include <linux/perf_persistent.h>
#include <linux/sort.h>
#include <linux/vmcore_info.h>

#include "recorder.h"

#ifdef CONFIG_VMCORE_INFO
void __init perf_persistent_save_vmcoreinfo(void)
{
	vmcoreinfo_append_str("PERF_PERSISTENT=%llx\n", (u64)__pa_symbol(&recorders_directory));
}
#endif

#ifdef CONFIG_CRASH_DUMP
static int compare_ranges(const void *a, const void *b)
{
	return cmp_int(((const struct range *)a)->start, ((const struct range *)b)->start);
}

/*
 * A dump holds System RAM, which memmap= takes a region out of. Count those
 * regions, and add them to @cmem unless that is NULL. None is made after boot.
 */
unsigned int perf_persistent_dump_ranges(struct crash_mem *cmem)
{
	struct recorder *rec;
	unsigned int nr = 0;

	guard(mutex)(&recorders_run_mutex);

	list_for_each_entry(rec, &recorders, node) {
		const struct recorder_mem *mem = &rec->region.mem;

		if (!rec->region.not_system_ram)
			continue;

		nr++;
		if (cmem && cmem->nr_ranges < cmem->max_nr_ranges)
			cmem->ranges[cmem->nr_ranges++] =
				DEFINE_RANGE(mem->phys, mem->phys + mem->size - 1);
	}

	if (cmem && nr)
		sort(cmem->ranges, cmem->nr_ranges, sizeof(cmem->ranges[0]), compare_ranges, NULL);
	return nr;
}
#endif

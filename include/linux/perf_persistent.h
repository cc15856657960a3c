/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks between recorders and the rest of the kernel. */
#ifndef _LINUX_PERF_PERSISTENT_H
#define _LINUX_PERF_PERSISTENT_H

#include <linux/errno.h>
#include <linux/types.h>
#include <uapi/linux/perf_persistent.h>

struct crash_mem;
struct perf_event_attr;

#ifdef CONFIG_PERF_PERSISTENT

bool perf_persistent_owns(const struct perf_event_attr *attr);
int perf_persistent_attach(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
			   unsigned long flags);
void perf_persistent_retry(void);
void perf_persistent_freeze(enum perf_recorder_end why);
void perf_persistent_emergency_restart(void);
void perf_persistent_stop_cpu(void);
void perf_persistent_save_vmcoreinfo(void);
unsigned int perf_persistent_dump_ranges(struct crash_mem *cmem);

#else

static inline bool perf_persistent_owns(const struct perf_event_attr *attr) { return false; }

static inline int perf_persistent_attach(struct perf_event_attr *attr, pid_t pid, int cpu,
					 int group_fd, unsigned long flags)
{
	return -ENOENT;
}

static inline void perf_persistent_retry(void) { }
static inline void perf_persistent_freeze(enum perf_recorder_end why) { }
static inline void perf_persistent_emergency_restart(void) { }
static inline void perf_persistent_stop_cpu(void) { }
static inline void perf_persistent_save_vmcoreinfo(void) { }
static inline unsigned int perf_persistent_dump_ranges(struct crash_mem *cmem) { return 0; }

#endif /* CONFIG_PERF_PERSISTENT */

#if defined(CONFIG_PERF_PERSISTENT) && defined(CONFIG_TRACING)
bool trace_range_in_use(phys_addr_t start, size_t size);
#else
static inline bool trace_range_in_use(phys_addr_t start, size_t size) { return false; }
#endif

#endif /* _LINUX_PERF_PERSISTENT_H */

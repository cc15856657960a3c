/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the perf tool reads from tracefs, sysfs and procfs, for code that has
 * to describe a recording from inside the kernel. All work from the first initcall.
 */
#ifndef _LINUX_PERF_DESCRIBE_H
#define _LINUX_PERF_DESCRIBE_H

#include <linux/errno.h>
#include <linux/types.h>

struct perf_event;
struct seq_file;

typedef int (*perf_trace_event_fn)(const char *system, const char *name, int id, void *data);
typedef void (*bpf_ksym_fn)(const char *name, unsigned long start, unsigned long end, void *data);
typedef void (*module_text_fn)(const char *name, unsigned long start, unsigned long size,
			       const u8 *build_id, void *data);

#ifdef CONFIG_EVENT_TRACING
int perf_trace_for_each_event(perf_trace_event_fn fn, void *data);
int perf_trace_show_format(struct seq_file *m, int id);
void perf_trace_show_strings(struct seq_file *m);
const char *perf_trace_filter_error(struct perf_event *event, const char *filter_str);
#else
static inline int perf_trace_for_each_event(perf_trace_event_fn fn, void *data) { return 0; }
static inline int perf_trace_show_format(struct seq_file *m, int id) { return -ENOENT; }
static inline void perf_trace_show_strings(struct seq_file *m) { }
#endif

#ifdef CONFIG_BPF_JIT
void bpf_ksym_for_each(bpf_ksym_fn fn, void *data);
#else
static inline void bpf_ksym_for_each(bpf_ksym_fn fn, void *data) { }
#endif

#ifdef CONFIG_MODULES
void module_visit_texts(module_text_fn fn, void *data);
#else
static inline void module_visit_texts(module_text_fn fn, void *data) { }
#endif

#ifdef CONFIG_SYSCTL
void random_get_boot_id(u8 *uuid);
#else
static inline void random_get_boot_id(u8 *uuid) { }
#endif

#endif /* _LINUX_PERF_DESCRIBE_H */

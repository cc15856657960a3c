/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writers for the parts of an image that describe the running kernel.
 *
 * All may sleep. They append to a seq_file that has only a buffer, and leave it
 * overflowed if they do not fit.
 */
#ifndef _PERF_PERSISTENT_DESCRIBE_H
#define _PERF_PERSISTENT_DESCRIBE_H

#include <linux/seq_file.h>
#include <uapi/linux/perf_persistent.h>

struct pmu;

/* section.c */
u32 image_section_crc(const struct perf_image_section *section);
size_t image_section_begin(struct seq_file *m, u32 type);
void image_section_end(struct seq_file *m, size_t start);
void image_section_put(struct seq_file *m, u32 type, const void *payload, size_t size);

/* describe.c: each writes whole sections */
void describe_kernel(struct seq_file *m);
void describe_modules(struct seq_file *m);
void describe_strings(struct seq_file *m);
void describe_aux_pmu(struct seq_file *m, struct pmu *pmu);
void describe_cpu(struct seq_file *m);

/* describe_tasks.c */
u64 describe_tasks(struct seq_file *m);

#endif /* _PERF_PERSISTENT_DESCRIBE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Ring and AUX buffers for events from perf_event_create_kernel_counter(). */
#ifndef _LINUX_PERF_KERNEL_BUFFER_H
#define _LINUX_PERF_KERNEL_BUFFER_H

#include <linux/types.h>

struct perf_event;
struct perf_event_mmap_page;

int rb_alloc_kernel(struct perf_event *event, size_t data_size, size_t aux_size);
void rb_free_kernel(struct perf_event *event);
struct perf_event_mmap_page *rb_kernel_user_page(struct perf_event *event);
int rb_kernel_read(struct perf_event *event, u64 pos, void *buf, size_t len);
int rb_kernel_read_aux(struct perf_event *event, u64 pos, void *buf, size_t len);

#endif /* _LINUX_PERF_KERNEL_BUFFER_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PERSISTENT_TASKS_H
#define PERF_UTIL_PERSISTENT_TASKS_H

#include <linux/types.h>

struct tasks;
struct writer;
union perf_event;

struct tasks *tasks__new(void);
void tasks__delete(struct tasks *tasks);
int tasks__note_record(struct tasks *tasks, const union perf_event *event, u64 time);
int tasks__note_samples(struct tasks *tasks, u32 pid, u32 tid, u64 count);
int tasks__note_address(struct tasks *tasks, u32 pid, u32 tid, u64 addr, u16 misc);
int tasks__write(struct tasks *tasks, struct writer *writer);
void tasks__end_round(struct tasks *tasks);
u64 tasks__count_unresolved(const struct tasks *tasks);

#endif /* PERF_UTIL_PERSISTENT_TASKS_H */

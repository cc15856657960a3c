/* SPDX-License-Identifier: GPL-2.0 */
/* The recorders of the running kernel. */
#ifndef PERF_UTIL_PERSISTENT_RECORDER_H
#define PERF_UTIL_PERSISTENT_RECORDER_H

#include "image.h"

struct recorder {
	const char	*name;
	u32		pmu_type;
	u64		id;
};

int recorder__check_name(const char *name);
int recorder__find(struct recorder *recorder, const char *name);
int recorder__for_each(int (*fn)(const char *name, void *arg), void *arg);
void recorder__path(const char *name, const char *file, char *path);
bool recorder__has(const char *name, const char *file);
bool recorder__is_running(const struct recorder *recorder);
int recorder__open_image(const char *name, const char *file, struct image *image);
int recorder__open_error(const char *name, const char *file, int error);

int recorder__attach(const struct recorder *recorder, struct perf_event_attr *attr, int cpu);
int recorder__attach_error(const struct recorder *recorder, bool control);
int recorder__open_control(const struct recorder *recorder);
int recorder__control(const struct recorder *recorder, const char *verb,
		      unsigned long request, unsigned long arg);

#endif /* PERF_UTIL_PERSISTENT_RECORDER_H */

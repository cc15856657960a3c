/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PERSISTENT_COMMON_H
#define PERF_UTIL_PERSISTENT_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/compiler.h>

struct hashmap;

int persistent__error(const char *fmt, ...) __printf(1, 2);
void *persistent__append(void *arrayp, size_t *nr, size_t size);
char *persistent__cpu_list(const unsigned long *cpus, unsigned int nr);
void persistent__init_hashmap(struct hashmap *map);

/* Add a zeroed element to an array, and return it, or NULL after a message. */
#define array_append(arrayp, nrp) persistent__append(arrayp, nrp, sizeof(**(arrayp)))

static inline int persistent__nomem(void)
{
	return persistent__error("out of memory");
}

#endif /* PERF_UTIL_PERSISTENT_COMMON_H */

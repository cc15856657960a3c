// SPDX-License-Identifier: GPL-2.0
/* What all parts of perf persistent use. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitmap.h>
#include <linux/log2.h>
#include "../hashmap.h"
#include "common.h"

/* Whoever detects a failure prints its cause; callers only pass on the -1. */
int persistent__error(const char *fmt, ...)
{
	va_list args;

	fputs("perf persistent: ", stderr);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	return -1;
}

void *persistent__append(void *arrayp, size_t *nr, size_t size)
{
	void *array;

	memcpy(&array, arrayp, sizeof(array));
	if (!*nr || is_power_of_2(*nr)) {
		array = realloc(array, (*nr ? 2 * *nr : 1) * size);
		if (!array) {
			persistent__nomem();
			return NULL;
		}
		memcpy(arrayp, &array, sizeof(array));
	}
	return memset(array + (*nr)++ * size, 0, size);
}

/* A bitmap in the form "0-3,8". The caller frees it. */
char *persistent__cpu_list(const unsigned long *cpus, unsigned int nr)
{
	size_t size = nr * sizeof("65535,") + 1;
	char *list = calloc(1, size);

	if (list)
		bitmap_scnprintf((unsigned long *)cpus, nr, list, size);
	return list;
}

static size_t hash_key(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool equal_keys(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

/* For keys that are numbers. */
void persistent__init_hashmap(struct hashmap *map)
{
	hashmap__init(map, hash_key, equal_keys, NULL);
}

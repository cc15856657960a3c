/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PERSISTENT_MEMORY_H
#define PERF_UTIL_PERSISTENT_MEMORY_H

#include "image.h"

/* Read a dead machine's physical memory. Returns 0 if all @size bytes were there. */
typedef int (*image_read_fn)(void *source, u64 addr, void *buf, size_t size);

int image_memory__open(struct image *image, image_read_fn read_fn, void *source, u64 root);
int image_memory__open_region(struct image *image);
void image_memory__close(struct image *image);
int image_memory__next_ring(struct image *image);

#endif /* PERF_UTIL_PERSISTENT_MEMORY_H */

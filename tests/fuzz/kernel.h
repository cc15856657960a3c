/* SPDX-License-Identifier: GPL-2.0 */
/* For the one file of a target that stands in for the rest of the kernel. */
#ifndef FUZZ_KERNEL_H
#define FUZZ_KERNEL_H

#include <linux/slab.h>

#include "expect.h"

/* The C library's headers cannot be mixed with the kernel's. */
void free(void *p);
void *malloc(size_t size);
void *realloc(void *p, size_t size);
char *strdup(const char *text);
char *strndup(const char *text, size_t size);
unsigned long long strtoull(const char *text, char **end, int base);
int vasprintf(char **text, const char *fmt, va_list args);

static int allocations_left;
static bool allocation_failed;

/* Let @count allocations succeed and the next one fail; none fails with -1. */
static void fail_allocation_after(int count)
{
	allocations_left = count;
	allocation_failed = false;
}

static bool may_allocate(void)
{
	if (allocations_left--)
		return true;
	allocation_failed = true;
	return false;
}

void kfree(const void *p)
{
	free((void *)p);
}

void kvfree(const void *p)
{
	free((void *)p);
}

#endif

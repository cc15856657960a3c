/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf_test module; see kernel/events/test/main.c. It produces on the CPU
 * that the caller runs on.
 */
#ifndef SELFTESTS_PERF_EVENTS_TEST_MODULE_H
#define SELFTESTS_PERF_EVENTS_TEST_MODULE_H

#include <fcntl.h>
#include <stdlib.h>

#include "helpers.h"
#include "kselftest.h"

#define TEST_MODULE_DIR		"/sys/kernel/debug/perf_test"
#define TEST_AUX_WRAP_HEAD	1

/* The raw data of its tracepoints. A sample has it after a 32-bit size. */
#pragma pack(push, 4)
struct numbered {
	__u16	common_type;
	__u8	common_flags;
	__u8	common_preempt_count;
	__s32	common_pid;
	__u64	seq;
	__u32	cpu;
	__u32	context;
	__u16	payload_offset;
	__u16	payload_size;
	__u8	payload[];
};

#pragma pack(pop)

/* One word of its AUX pattern. */
static inline __u64 aux_word(int cpu, __u64 offset)
{
	return (__u64)cpu << 56 | offset;
}

/* Write a printf() format to a file, in one piece. */
static inline __printf(2, 3) int write_text(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list args;
	int written;

	if (fd < 0)
		return -1;
	va_start(args, format);
	written = vdprintf(fd, format, args);
	va_end(args);
	close(fd);
	return written < 0 ? -1 : 0;
}

static inline bool test_module_load(void)
{
	return !access(TEST_MODULE_DIR, F_OK) ||
	       (!system("modprobe -q perf_test") && !access(TEST_MODULE_DIR, F_OK));
}

/* Stop the background, and number from 0 again. */
static inline int test_module_reset(void)
{
	return write_text(TEST_MODULE_DIR "/background", "0") ?:
	       write_text(TEST_MODULE_DIR "/counts", "0");
}

static inline int test_module_fire(unsigned long count, const char *how)
{
	return write_text(TEST_MODULE_DIR "/fire", "%lu %s", count, how);
}

static inline int test_module_fire_aux(size_t bytes)
{
	return write_text(TEST_MODULE_DIR "/aux_fire", "%zu", bytes);
}

/* How many hits @cpu has fired, or -1. */
static inline long test_module_hits(int cpu)
{
	FILE *file = fopen(TEST_MODULE_DIR "/counts", "re");
	long hits = -1, seq;
	int line_cpu;

	if (!file)
		return -1;
	while (fscanf(file, "cpu %d seq %ld aux %*u\n", &line_cpu, &seq) == 2) {
		if (line_cpu == cpu)
			hits = seq;
	}
	fclose(file);
	return hits;
}

#endif /* SELFTESTS_PERF_EVENTS_TEST_MODULE_H */

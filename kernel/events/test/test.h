/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_EVENTS_TEST_H
#define _KERNEL_EVENTS_TEST_H

#include <linux/percpu.h>
#include <linux/types.h>

#define PERF_TEST_MAX_PAYLOAD	1024

enum perf_test_context {
	PERF_TEST_TASK,
	PERF_TEST_IRQ,
	PERF_TEST_NMI,
};

/**
 * struct perf_test_hit - how to fire a tracepoint
 * @context: where to fire it from
 * @size: bytes of payload
 * @mixed: derive the size from the sequence number instead
 * @alt: fire perf_test_alt instead of perf_test_seq
 * @nested: a bit for each context that is still to interrupt it with a hit
 * @numbered: @seq is set, since it interrupts a hit that took its number too
 * @seq: its sequence number
 * @panic: panic while its fields are being filled in
 * @oops: kill the task then
 */
struct perf_test_hit {
	enum perf_test_context	context;
	unsigned int		size;
	bool			mixed;
	bool			alt;
	unsigned int		nested;
	bool			numbered;
	unsigned long		seq;
	bool			panic;
	bool			oops;
};

/* What each CPU has produced: hits, and bytes of the AUX pattern. */
DECLARE_PER_CPU(unsigned long, perf_test_hits);
DECLARE_PER_CPU(unsigned long, perf_test_aux_offset);

static inline void perf_test_fill(u8 *payload, unsigned int size, u64 seq)
{
	for (unsigned int i = 0; i < size; i++)
		payload[i] = seq + i;
}

void perf_test_log_counts(void);

int perf_test_hits_init(void);
void perf_test_hits_exit(void);
void perf_test_hit_here(struct perf_test_hit hit);
int perf_test_hit(struct perf_test_hit hit);
void perf_test_interrupt(struct perf_test_hit *hit);

int perf_test_pmu_init(void);
void perf_test_pmu_exit(void);
int perf_test_pmu_type(void);
void perf_test_aux_bytes(const void *bytes, size_t size);
u64 perf_test_aux_pattern(size_t size);

#endif /* _KERNEL_EVENTS_TEST_H */

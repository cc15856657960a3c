// SPDX-License-Identifier: GPL-2.0
/* Kernel events write valid records into buffers from rb_alloc_kernel(). */
#include <kunit/test.h>
#include <linux/perf_event.h>
#include <linux/perf_kernel_buffer.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/timekeeping.h>

#include "test.h"

#define NR_SWITCHES	5
#define AUX_SIZE	(4 * PAGE_SIZE)

struct sample {
	struct perf_event_header	header;
	u64				id;
	u64				ip;
	u32				pid;
	u32				tid;
	u64				time;
	u64				period;
	u64				depth;
};

KUNIT_DEFINE_ACTION_WRAPPER(release_event, perf_event_release_kernel, struct perf_event *);

/* A disabled event on the test's thread. */
static struct perf_event *create_event(struct kunit *test, struct perf_event_attr attr)
{
	struct perf_event *event;

	attr.size = sizeof(attr);
	attr.disabled = 1;
	event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_event, event), 0);
	return event;
}

static struct perf_event *create_switch_event(struct kunit *test, bool backward)
{
	return create_event(test, (struct perf_event_attr) {
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period	= 1,
		.sample_type	= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.use_clockid	= 1,
		.clockid	= CLOCK_REALTIME,
		.write_backward	= backward,
	});
}

static struct perf_event *create_aux_event(struct kunit *test, bool backward)
{
	return create_event(test, (struct perf_event_attr) {
		.type		= perf_test_pmu_type(),
		.write_backward	= backward,
	});
}

/* Run @event for at least @count context switches, and return how many. */
static u64 switch_out(struct perf_event *event, int count)
{
	u64 enabled, running;

	perf_event_enable(event);
	while (local64_read(&event->count) < count)
		schedule_timeout_uninterruptible(1);
	perf_event_disable(event);
	return perf_event_read_value(event, &enabled, &running);
}

/* Check the samples from @pos to @end, taken since @since, and count them. */
static int count_samples(struct kunit *test, struct perf_event *event, u64 pos, u64 end, u64 since)
{
	struct sample sample;
	int count = 0;

	for (; pos != end; pos += sample.header.size, count++) {
		KUNIT_ASSERT_EQ(test, rb_kernel_read(event, pos, &sample, sizeof(sample)), 0);
		KUNIT_ASSERT_EQ(test, sample.header.type, PERF_RECORD_SAMPLE);
		KUNIT_ASSERT_EQ(test, sample.header.size,
				sizeof(sample) + sample.depth * sizeof(u64));
		KUNIT_ASSERT_LE(test, sample.header.size, end - pos);
		KUNIT_EXPECT_EQ(test, sample.id, event->id);
		KUNIT_EXPECT_EQ(test, sample.tid, task_pid_nr(current));
		KUNIT_EXPECT_EQ(test, sample.period, 1);
		KUNIT_EXPECT_GE(test, sample.time, since);
		KUNIT_EXPECT_LE(test, sample.time, ktime_get_real_ns());
		/* The first entry only says that these are kernel addresses. */
		KUNIT_EXPECT_GE(test, sample.depth, 2);
	}
	return count;
}

static void expect_records(struct kunit *test, bool backward)
{
	struct perf_event *event = create_switch_event(test, backward);
	u64 since = ktime_get_real_ns(), switches, start = 0, end;

	KUNIT_ASSERT_EQ(test, rb_alloc_kernel(event, SZ_1M, 0), 0);
	switches = switch_out(event, NR_SWITCHES);
	end = rb_kernel_user_page(event)->data_head;
	if (backward)
		swap(start, end);
	KUNIT_EXPECT_EQ(test, count_samples(test, event, start, end, since), switches);
}

static void test_forward_records(struct kunit *test)
{
	expect_records(test, false);
}

static void test_backward_records(struct kunit *test)
{
	expect_records(test, true);
}

static void test_refusals(struct kunit *test)
{
	struct perf_event *event = create_switch_event(test, false);
	u64 word;

	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, 0, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE / 2, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, 3 * PAGE_SIZE, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, SZ_2G, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, 3 * PAGE_SIZE), -EINVAL);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, PAGE_SIZE), -EOPNOTSUPP);
	KUNIT_EXPECT_NULL(test, rb_kernel_user_page(event));
	KUNIT_EXPECT_EQ(test, rb_kernel_read(event, 0, &word, sizeof(word)), -EINVAL);

	perf_event_enable(event);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, 0), -EBUSY);
	perf_event_disable(event);

	KUNIT_ASSERT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, 0), 0);
	KUNIT_EXPECT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, rb_kernel_read(event, 0, NULL, PAGE_SIZE + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, rb_kernel_read_aux(event, 0, &word, sizeof(word)), -EINVAL);
}

/* Emit @size bytes of the pattern, and return its first word. */
static u64 emit(size_t size)
{
	guard(preempt)();
	return perf_test_aux_pattern(size) - size;
}

static void expect_pattern(struct kunit *test, struct perf_event *event, u64 pos, size_t size,
			   u64 first)
{
	u64 *words = kunit_kmalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, words);
	KUNIT_EXPECT_EQ(test, rb_kernel_user_page(event)->aux_head, pos + size);
	KUNIT_ASSERT_EQ(test, rb_kernel_read_aux(event, pos, words, size), 0);
	for (size_t i = 0; i < size / sizeof(u64); i++)
		KUNIT_ASSERT_EQ(test, words[i], first + i * sizeof(u64));
}

static void test_aux_overwrites(struct kunit *test)
{
	struct perf_event *event = create_aux_event(test, true);
	u64 first;

	KUNIT_ASSERT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, AUX_SIZE), 0);
	perf_event_enable(event);
	first = emit(AUX_SIZE + 800);
	perf_event_disable(event);
	expect_pattern(test, event, 800, AUX_SIZE, first + 800);
}

static void test_aux_freed_while_running(struct kunit *test)
{
	struct perf_event *event = create_aux_event(test, false);

	for (int round = 0; round < 3; round++) {
		u64 first;

		KUNIT_ASSERT_EQ(test, rb_alloc_kernel(event, PAGE_SIZE, AUX_SIZE), 0);
		perf_event_enable(event);
		first = emit(PAGE_SIZE + 800);
		perf_event_disable(event);
		expect_pattern(test, event, 0, PAGE_SIZE + 800, first);

		perf_event_enable(event);
		rb_free_kernel(event);
		KUNIT_EXPECT_NULL(test, rb_kernel_user_page(event));
		emit(800);
		perf_event_disable(event);
	}
	rb_free_kernel(event);
}

static struct kunit_case buffer_cases[] = {
	KUNIT_CASE(test_forward_records),
	KUNIT_CASE(test_backward_records),
	KUNIT_CASE(test_refusals),
	KUNIT_CASE(test_aux_overwrites),
	KUNIT_CASE(test_aux_freed_while_running),
	{}
};

static struct kunit_suite buffer_suite = {
	.name		= "perf_kernel_buffer",
	.test_cases	= buffer_cases,
};

kunit_test_suite(buffer_suite);

MODULE_DESCRIPTION("KUnit tests for the buffers of kernel perf events");
MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_LICENSE("GPL");

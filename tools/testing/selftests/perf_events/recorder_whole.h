/* SPDX-License-Identifier: GPL-2.0 */
/* A request makes a whole recorder, or leaves nothing behind. */
#ifndef SELFTESTS_PERF_EVENTS_RECORDER_WHOLE_H
#define SELFTESTS_PERF_EVENTS_RECORDER_WHOLE_H

#include "recorder_read.h"

/* The memory that counts toward the limit, which only a refusal tells. */
static inline long charged_kb(void)
{
	long long max_kb = read_number(MAX_KB);
	struct request request;
	const char *text;
	long kb;

	ASSERT_EQ(0, write_text(MAX_KB, "0"));
	request_init(&request, NAME "-probe", 0);
	EXPECT_ERRNO(ENOMEM, try_create(&request));
	ASSERT_EQ(0, write_text(MAX_KB, "%lld", max_kb));

	text = strstr(request.error, "with ");
	ASSERT_TRUE(text && sscanf(text, "with %ld KiB in use", &kb) == 1)
		TH_LOG("%s", request.error);
	return kb;
}

struct usage {
	int		recorders;
	long		kb;
	long long	module_refs;
};

static inline struct usage usage_now(void)
{
	return (struct usage) {
		.recorders	= count_recorders(),
		.kb		= charged_kb(),
		.module_refs	= read_number("/sys/module/perf_test/refcnt"),
	};
}

static inline void expect_usage(struct usage before)
{
	struct usage now;

	EVENTUALLY((now = usage_now(), now.kb <= before.kb &&
		    now.module_refs <= before.module_refs));
	EXPECT_EQ(before.recorders, now.recorders);
	EXPECT_GE(before.kb, now.kb);
	EXPECT_LE(0, now.kb);
	EXPECT_GE(before.module_refs, now.module_refs);
}

/* Returns the event's flags. */
static inline __u32 expect_open_event(const struct perf_image_section *section)
{
	const struct perf_image_event *event = payload(section);
	const struct perf_event_attr *attr = (const void *)(event + 1);
	const char *text = (const char *)attr + event->attr_size;

	ASSERT_EQ(PERF_IMAGE_EVENT_OPEN, event->state);
	ASSERT_NE('\0', *text);

	/* After the name and the filter: without a format no reader takes its records. */
	text += strlen(text) + 1;
	text += strlen(text) + 1;
	ASSERT_EQ(attr->type == PERF_TYPE_TRACEPOINT, !!*text);
	return event->flags;
}

/* @image has all the events of @attr, and each of its CPUs all the rings that they write. */
static inline void expect_whole(const struct image *image, const struct perf_recorder_attr *attr)
{
	const struct perf_image_recorder *recorder = image_find(image, PERF_IMAGE_RECORDER);
	bool sideband = !(attr->flags & PERF_RECORDER_F_NO_SIDEBAND);
	const struct perf_image_section *section = NULL;
	__u32 nr_events = 0, nr_cpus = 0, flags = 0;

	while ((section = image_next(image, section))) {
		if (section->type != PERF_IMAGE_EVENT)
			continue;
		flags |= expect_open_event(section);
		nr_events++;
	}
	ASSERT_EQ(attr->nr_events + sideband, nr_events);

	for (int cpu = 0; cpu < recorder->cpu_limit; cpu++) {
		bool used = image_ring(image, cpu, PERF_RECORDER_RING_DATA);

		ASSERT_EQ(used && sideband, !!image_ring(image, cpu, PERF_RECORDER_RING_SIDEBAND));
		ASSERT_EQ(used && flags & PERF_IMAGE_EVENT_F_AUX,
			  !!image_ring(image, cpu, PERF_RECORDER_RING_AUX));
		nr_cpus += used;
	}
	ASSERT_LT(0, nr_cpus);
}

#endif /* SELFTESTS_PERF_EVENTS_RECORDER_WHOLE_H */

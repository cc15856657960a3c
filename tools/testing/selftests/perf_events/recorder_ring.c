// SPDX-License-Identifier: GPL-2.0
/* A recorder's rings hold exactly what was fired, in a mapping and in an image. */
#define _GNU_SOURCE

#include "recorder_read.h"

FIXTURE(ring) {};

FIXTURE_SETUP(ring)
{
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(ring)
{
	recorder_teardown(_metadata);
}

FIXTURE_VARIANT(ring) {
	int flags;
};

FIXTURE_VARIANT_ADD(ring, overwrite) {
	.flags = 0,
};

FIXTURE_VARIANT_ADD(ring, discard) {
	.flags = PERF_RECORDER_F_DISCARD,
};

static struct records mapped(int id, int cpu, int flags)
{
	int fd = attach(id, cpu, 0);
	struct ring ring = map_ring(fd, RING_SIZE, PROT_READ);
	struct records records = records_mapped(&ring, !(flags & PERF_RECORDER_F_DISCARD));

	ASSERT_EQ(0, ring_unmap(&ring));
	close(fd);
	return records;
}

TEST_F(ring, each_cpu_has_its_own_hits)
{
	int id = create_plain(variant->flags);

	fire(0, 100, "mixed");
	fire(1, 50, "mixed");
	fire(1, 20, "mixed irq");
	fire(0, 3, "size=1024");
	fire(0, 7, "size=0");

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		int hits = cpu ? 70 : 110;

		EXPECT_HITS(mapped(id, cpu, variant->flags), cpu, 0, hits);
		EXPECT_HITS(data_snapshot(cpu), cpu, 0, hits);
		/* Neither reader has consumed anything. */
		EXPECT_HITS(data_snapshot(cpu), cpu, 0, hits);
		EXPECT_EQ(hits, read_counts(attach(id, cpu, 0)).hits);
	}
	EXPECT_EQ(180, read_counts(attach(id, -1, 0)).hits);
	EXPECT_FALSE(data_snapshot(0).info.flags & PERF_IMAGE_RING_F_WRAPPED);
}

TEST_F(ring, full)
{
	bool discard = variant->flags & PERF_RECORDER_F_DISCARD;
	int id = create_plain(variant->flags);
	__u64 fired = 3 * PLAIN_PER_RING + 17;
	__u64 first = discard ? 0 : fired - PLAIN_PER_RING;
	__u64 lost = discard ? fired - PLAIN_PER_RING : 0;
	struct records records;

	fire(1, PLAIN_PER_RING, "");
	records = data_snapshot(1);
	EXPECT_EQ(0, records.info.lost);
	EXPECT_FALSE(records.info.flags & PERF_IMAGE_RING_F_WRAPPED);
	EXPECT_HITS(records, 1, 0, PLAIN_PER_RING);

	fire(1, fired - PLAIN_PER_RING, "");
	records = data_snapshot(1);
	EXPECT_EQ(lost, records.info.lost);
	EXPECT_EQ(lost, records.info.total_lost);
	EXPECT_EQ(!discard, !!(records.info.flags & PERF_IMAGE_RING_F_WRAPPED));
	EXPECT_HITS(records, 1, first, first + PLAIN_PER_RING);
	EXPECT_HITS(mapped(id, 1, variant->flags), 1, first, first + PLAIN_PER_RING);
	EXPECT_EQ(fired, read_counts(attach(id, 1, 0)).hits);
	EXPECT_EQ(lost, read_counts(attach(id, 1, 0)).lost);
	EXPECT_EQ(0, read_counts(attach(id, 0, 0)).lost);
}

TEST_F(ring, full_of_mixed_sizes)
{
	int id = create_plain(variant->flags);

	/* Each round ends at another place in the ring. */
	for (int fired = 777; fired < 5000; fired += 777) {
		struct run run, mapped_run;
		struct records records;

		fire(0, 777, "mixed");
		records = data_snapshot(0);
		EXPECT_LT(RING_SIZE - PLAIN_SIZE - 256, records.info.used);

		run = run_of(records, 0);
		EXPECT_EQ(fired, run.next + records.info.lost);
		EXPECT_EQ(records.info.total_lost, run.lost + records.info.lost);
		EXPECT_EQ(!!(variant->flags & PERF_RECORDER_F_DISCARD), run.first == 0);

		mapped_run = run_of(mapped(id, 0, variant->flags), 0);
		EXPECT_EQ(run.first, mapped_run.first);
		EXPECT_EQ(run.read, mapped_run.read);
	}
}

TEST_F(ring, clear)
{
	int id = create_plain(variant->flags);
	__u64 fired = 2 * PLAIN_PER_RING;
	struct records records;

	fire(1, fired, "");
	control(id, PERF_EVENT_IOC_RESET, 0);
	EXPECT_HITS(mapped(id, 1, variant->flags), 1, 0, 0);

	fire(1, 5, "");
	records = data_snapshot(1);
	EXPECT_EQ(0, records.info.lost);
	EXPECT_EQ(0, records.info.total_lost);
	EXPECT_FALSE(records.info.flags & PERF_IMAGE_RING_F_WRAPPED);
	EXPECT_HITS(records, 1, fired, fired + 5);
	EXPECT_HITS(mapped(id, 1, variant->flags), 1, fired, fired + 5);
}

TEST_F(ring, events_share_a_ring)
{
	const struct perf_image_section *section = NULL;
	struct request request;
	struct records records;
	__u64 ids[2] = {};
	struct image image;

	request_init(&request, NAME, variant->flags);
	request_add(&request, "perf_test:perf_test_alt", PERF_TYPE_TRACEPOINT, alt_id);
	create(&request);
	for (int i = 0; i < 40; i++)
		fire(i / 20, 1, i % 2 ? "mixed alt" : "mixed");

	image = image_read(NAME, "image");
	while ((section = image_next(&image, section))) {
		const struct perf_image_event *event = payload(section);
		const struct perf_event_attr *attr = (const void *)(event + 1);

		if (section->type == PERF_IMAGE_EVENT && attr->type == PERF_TYPE_TRACEPOINT)
			ids[attr->config == alt_id] = event->id;
	}
	EXPECT_NE(ids[0], ids[1]);

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		records = records_of_image(&image, cpu, PERF_RECORDER_RING_DATA);
		for (size_t i = 0; i < records.count; i++)
			EXPECT_EQ(ids[i % 2], sample_id(records.at[i]));
		EXPECT_HITS(records, cpu, 0, 20);
	}
}

static int count_comms(struct records records, const char *comm)
{
	int count = 0;

	for (size_t i = 0; i < records.count; i++) {
		/* The name follows the header, a pid and a tid. */
		count += records.at[i]->type == PERF_RECORD_COMM &&
			 !strcmp((const char *)records.at[i] + 16, comm);
	}
	records_free(&records);
	return count;
}

TEST_F(ring, samples_do_not_evict_sideband)
{
	struct perf_event_attr attr;
	struct request request;
	struct ring ring;

	request_init(&request, NAME, variant->flags);
	attr = attachment_attr(create(&request), PERF_RECORDER_RING_SIDEBAND, 0);
	ASSERT_EQ(0, pin_to_cpu(1));
	ASSERT_EQ(0, prctl(PR_SET_NAME, "renamed"));
	fire(1, 3 * PLAIN_PER_RING, "");

	ring = map_ring(open_event(&attr, 1), RING_SIZE, PROT_READ);
	EXPECT_EQ(1, count_comms(records_mapped(&ring, !variant->flags), "renamed"));
	EXPECT_EQ(1, count_comms(snapshot(NAME, 1, PERF_RECORDER_RING_SIDEBAND), "renamed"));
	EXPECT_EQ(0, count_comms(data_snapshot(1), "renamed"));
}

static int create_aux(int flags, __u64 config)
{
	struct request request;

	request_init(&request, NAME, flags);
	request_add_aux(&request, "perf_test")->config = config;
	return create(&request);
}

static void expect_aux(int cpu, __u64 offset, size_t size, bool wrapped)
{
	struct records aux = snapshot(NAME, cpu, PERF_RECORDER_RING_AUX);

	EXPECT_EQ(size, aux.info.used);
	EXPECT_EQ(size, aux_matches(aux.bytes, aux.info.used, cpu, offset));
	EXPECT_EQ(wrapped, !!(aux.info.flags & PERF_IMAGE_RING_F_WRAPPED));
	records_free(&aux);
}

TEST_F(ring, aux)
{
	int id = create_aux(variant->flags, 0);
	int fd = attach(id, 1, 0);
	struct ring ring = map_ring(fd, RING_SIZE, PROT_READ);

	fire_aux(0, 800);
	fire_aux(1, 10000);
	/* The PMU has not published its head. The snapshot makes it, and restarts it. */
	expect_aux(0, 0, 800, false);
	expect_aux(1, 0, 10000, false);
	fire_aux(1, 2000);

	control(id, PERF_EVENT_IOC_DISABLE, 0);
	fire_aux(1, 800);
	EXPECT_EQ(RING_SIZE, ring.page->aux_size);
	EXPECT_EQ(12000, ring.page->aux_head);
	EXPECT_EQ(12000, aux_matches(map_aux(fd, &ring, PROT_READ), RING_SIZE, 1, 0));

	control(id, PERF_EVENT_IOC_RESET, 0);
	control(id, PERF_EVENT_IOC_ENABLE, 0);
	fire_aux(1, 1600);
	expect_aux(1, 12800, 1600, false);
}

TEST_F(ring, aux_full)
{
	size_t fired = 2 * RING_SIZE + 808;

	for (__u64 config = 0; config <= TEST_AUX_WRAP_HEAD; config++) {
		int id = create_aux(variant->flags, config);
		int truncated = 0;
		struct records records;

		ASSERT_EQ(0, test_module_reset());
		fire_aux(1, fired);
		if (variant->flags & PERF_RECORDER_F_DISCARD)
			expect_aux(1, 0, RING_SIZE - sizeof(__u64), false);
		else
			expect_aux(1, fired - RING_SIZE, RING_SIZE, true);

		records = data_snapshot(1);
		for (size_t i = 0; i < records.count; i++) {
			const __u64 *words = (const void *)records.at[i];

			/* The flags follow the header, an offset and a size. */
			truncated |= records.at[i]->type == PERF_RECORD_AUX &&
				     (words[3] & PERF_AUX_FLAG_TRUNCATED);
		}
		if (variant->flags & PERF_RECORDER_F_DISCARD)
			EXPECT_TRUE(truncated);
		remove_recorder(id);
	}
}

/* What a mapping that is far above the user's allowance is charged to this process. */
static long pinned_by_probe(void)
{
	struct perf_event_attr attr = {
		.size	= sizeof(attr),
		.type	= PERF_TYPE_SOFTWARE,
		.config	= PERF_COUNT_SW_DUMMY,
	};
	long allowance = read_number("/proc/sys/kernel/perf_event_mlock_kb") * 1024 *
			 sysconf(_SC_NPROCESSORS_ONLN);
	int fd = open_event(&attr, 0);
	size_t size = RING_SIZE;
	struct ring ring;
	long pinned;

	while (size < 2 * allowance)
		size *= 2;
	ring = map_ring(fd, size, PROT_READ);
	pinned = sum_lines("/proc/self/status", "VmPin: %ld");
	ASSERT_EQ(0, ring_unmap(&ring));
	close(fd);
	return pinned;
}

TEST_F(ring, mappings_come_and_go)
{
	long pinned = pinned_by_probe();
	int id = create_aux(variant->flags, 0);

	for (int i = 0; i < 40; i++) {
		int fd = attach(id, 1, 0);
		struct ring ring = map_ring(fd, RING_SIZE, PROT_READ);
		void *aux = map_aux(fd, &ring, PROT_READ);

		if (i % 2)
			close(fd);
		fire(1, 1, "");
		fire_aux(1, 80);
		if (i % 4 < 2)
			ASSERT_EQ(0, munmap(aux, RING_SIZE));
		ASSERT_EQ(0, ring_unmap(&ring));
		if (i % 4 >= 2)
			ASSERT_EQ(0, munmap(aux, RING_SIZE));
		if (!(i % 2))
			close(fd);
	}

	EXPECT_HITS(data_snapshot(1), 1, 0, 40);
	expect_aux(1, 0, 40 * 80, false);
	EXPECT_EQ(pinned, pinned_by_probe());
	remove_recorder(id);
	EXPECT_EQ(pinned, pinned_by_probe());
	EXPECT_EQ(0, sum_lines("/proc/self/status", "VmPin: %ld"));
}

TEST_F(ring, nothing_of_an_earlier_recorder)
{
	for (int round = 0; round < 3; round++) {
		int id = create_aux(variant->flags | PERF_RECORDER_F_DISABLED, 0);
		int fd = attach(id, 1, 0);
		struct ring ring = map_ring(fd, RING_SIZE, PROT_READ);
		void *aux = map_aux(fd, &ring, PROT_READ);
		struct image image = image_read(NAME, "image");
		const struct perf_image_recorder *recorder;
		const struct perf_image_kernel *kernel;

		EXPECT_TRUE(all_zero(ring.data, RING_SIZE));
		EXPECT_TRUE(all_zero(aux, RING_SIZE));
		EXPECT_TRUE(all_zero(ring.page + 1, getpagesize() - sizeof(*ring.page)));

		recorder = image_find(&image, PERF_IMAGE_RECORDER);
		kernel = image_find(&image, PERF_IMAGE_KERNEL);
		EXPECT_TRUE(all_zero(recorder->name + strlen(NAME),
				     sizeof(recorder->name) - strlen(NAME)));
		EXPECT_TRUE(all_zero(strchr(kernel->release, '\0'),
				     sizeof(kernel->release) - strlen(kernel->release)));
		EXPECT_EQ(0, kernel->reserved);

		control(id, PERF_EVENT_IOC_ENABLE, 0);
		fire(1, PLAIN_PER_RING, "mixed");
		fire_aux(1, RING_SIZE);
		ASSERT_EQ(0, munmap(aux, RING_SIZE));
		ASSERT_EQ(0, ring_unmap(&ring));
		close(fd);
		remove_recorder(id);
	}
}

/* Neither an earlier hit nor the ring's last lap shows after a payload. */
TEST_F(ring, padding_is_zero)
{
	for (int callchain = 0; callchain < 2; callchain++) {
		int id = create_plain(variant->flags | callchain * PERF_RECORDER_F_CALLCHAIN);
		struct records records;
		int dirty = 0;

		fire(0, 3 * PLAIN_PER_RING, "mixed");

		records = data_snapshot(0);
		ASSERT_LT(100, records.count);
		for (size_t i = 0; i < records.count; i++) {
			const struct raw *raw;

			if (records.at[i]->type != PERF_RECORD_SAMPLE)
				continue;
			raw = sample_raw(records.at[i], callchain);
			dirty += !all_zero(raw->hit.payload + raw->hit.payload_size,
					   raw->size - sizeof(raw->hit) - raw->hit.payload_size);
		}
		EXPECT_EQ(0, dirty)
			TH_LOG("%s call chains", callchain ? "with" : "without");
		remove_recorder(id);
	}
}

TEST_HARNESS_MAIN

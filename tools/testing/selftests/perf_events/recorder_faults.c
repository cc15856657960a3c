// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation of an operation in turn. It succeeds or gives ENOMEM,
 * and leaves nothing half made. Run this under kmemleak to see leaks.
 */
#define _GNU_SOURCE

#include "recorder_read.h"

#define FAIL_NTH	"/proc/thread-self/fail-nth"

/* Let every allocation fail, quietly. */
static const char * const knobs[] = {
	"/sys/kernel/debug/failslab/ignore-gfp-wait",
	"/sys/kernel/debug/failslab/verbose",
	"/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait",
	"/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem",
	"/sys/kernel/debug/fail_page_alloc/min-order",
	"/sys/kernel/debug/fail_page_alloc/verbose",
};

FIXTURE(faults) {
	char	saved[ARRAY_SIZE(knobs)][16];
	int	fail_nth;
};

FIXTURE_SETUP(faults)
{
	for (int i = 0; i < ARRAY_SIZE(knobs); i++) {
		int fd = open(knobs[i], O_RDONLY);

		if (fd < 0)
			SKIP(return, "needs CONFIG_FAILSLAB and CONFIG_FAIL_PAGE_ALLOC");
		ASSERT_LT(0, read(fd, self->saved[i], sizeof(self->saved[i]) - 1));
		close(fd);
	}
	recorder_setup(_metadata);
	if (_metadata->exit_code)
		return;

	for (int i = 0; i < ARRAY_SIZE(knobs); i++)
		ASSERT_EQ(0, write_text(knobs[i], "0"));
	self->fail_nth = open(FAIL_NTH, O_RDWR);
	ASSERT_LE(0, self->fail_nth);
}

FIXTURE_TEARDOWN_PARENT(faults)
{
	for (int i = 0; i < ARRAY_SIZE(knobs); i++)
		write_text(knobs[i], "%s", self->saved[i]);
	recorder_teardown(_metadata);
}

static void arm(int fail_nth, int nth)
{
	char text[16];

	ASSERT_LT(0, pwrite(fail_nth, text, sprintf(text, "%d", nth), 0));
}

/* Returns whether an allocation has failed. Keeps errno. */
static bool disarm(int fail_nth)
{
	char text[16] = {};
	int error = errno;

	ASSERT_LT(0, pread(fail_nth, text, sizeof(text) - 1, 0));
	arm(fail_nth, 0);
	errno = error;
	return !atoi(text);
}

/* A recorder with one of everything, and few pages to allocate. */
static void request_rich(struct request *request)
{
	request_init(request, NAME, PERF_RECORDER_F_CALLCHAIN);
	request_add_aux(request, "perf_test");
	request->events[0].filter = ptr_to_u64("seq >= 0");
	request->attr.cpus = ptr_to_u64("1");
	request->attr.data_size = getpagesize();
	request->attr.sideband_size = getpagesize();
	request->attr.aux_size = getpagesize();
}

static void expect_recording(int id)
{
	struct run run = { .cpu = 1, .callchain = true };
	struct records records;

	control(id, PERF_EVENT_IOC_RESET, 0);
	fire(1, 1, "");
	records = data_snapshot(1);
	for (size_t i = 0; i < records.count; i++)
		run_add(&run, records.at[i]);
	EXPECT_EQ(1, run.read);
	EXPECT_EQ(test_module_hits(1), run.next);
	records_free(&records);
}

TEST_F(faults, create)
{
	int fd = attach(0, -1, PERF_RECORDER_CONTROL), before = count_recorders();
	int nth = 0, refused = 0;
	bool failed;

	do {
		struct request request;
		int id;

		request_rich(&request);
		arm(self->fail_nth, ++nth);
		id = ioctl(fd, PERF_EVENT_IOC_CREATE_RECORDER, &request.attr);
		failed = disarm(self->fail_nth);
		if (id > 0) {
			expect_recording(id);
			remove_recorder(id);
		} else {
			EXPECT_EQ(ENOMEM, errno)
				TH_LOG("allocation %d: %s", nth, request.error);
			refused++;
		}
		ASSERT_EQ(before, count_recorders());
	} while (failed);

	TH_LOG("%d allocations, %d refusals", nth - 1, refused);
	EXPECT_LT(0, refused);
	EXPECT_TRUE(EVENTUALLY(read_number("/sys/module/perf_test/refcnt") <= 0));
}

TEST_F(faults, attach_and_map)
{
	int id = create_plain(PERF_RECORDER_F_DISCARD), nth = 0;
	bool failed;

	fire(1, 10, "");
	do {
		struct ring ring;
		int fd, ret;

		arm(self->fail_nth, ++nth);
		fd = try_attach(id, 1, PERF_RECORDER_CONTROL);
		ret = fd < 0 ? fd : ring_map(&ring, fd, RING_SIZE, PROT_READ | PROT_WRITE);
		failed = disarm(self->fail_nth);
		if (ret) {
			/* Not EBUSY: a failed mapping does not keep the consumer's place. */
			EXPECT_EQ(ENOMEM, errno);
		} else {
			EXPECT_HITS(records_mapped(&ring, false), 1, 0, 10);
			ASSERT_EQ(0, ring_unmap(&ring));
		}
		close(fd);
	} while (failed);
	EXPECT_LT(2, nth);
}

TEST_F(faults, snapshot)
{
	struct image image = { .bytes = shared_memory(4 << 20) };
	struct request request;
	int id, nth = 0;
	bool failed;

	memset(image.bytes, 0, 4 << 20);
	request_rich(&request);
	id = create(&request);
	do {
		ssize_t got = -1;
		int fd;

		image.size = 0;
		arm(self->fail_nth, ++nth);
		fd = try_open_file(NAME, "image");
		while (fd >= 0 && (got = read(fd, image.bytes + image.size, 4096)) > 0)
			image.size += got;
		failed = disarm(self->fail_nth);
		EXPECT_TRUE(got ? errno == ENOMEM :
				  !!image_ring(&image, 1, PERF_RECORDER_RING_SIDEBAND));
		close(fd);
	} while (failed);
	EXPECT_LT(2, nth);

	expect_recording(id);
	fire_aux(1, 800);
	EXPECT_EQ(800, snapshot(NAME, 1, PERF_RECORDER_RING_AUX).info.used);
}

TEST_HARNESS_MAIN

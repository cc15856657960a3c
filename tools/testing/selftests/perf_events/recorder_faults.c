// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation of an operation in turn. It succeeds or gives ENOMEM,
 * and leaves nothing half made. Run this under kmemleak to see leaks.
 */
#define _GNU_SOURCE

#include "recorder_whole.h"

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

/* The manifest does not depend on luck, and the task list says so if it does. */
static void expect_same_description(const struct image *wanted, const struct image *image)
{
	const struct perf_image_section *a = image_next(wanted, NULL), *b = image_next(image, NULL);
	const struct perf_image_tasks *tasks = image_find(image, PERF_IMAGE_TASKS);
	const struct perf_image_section *section = (const struct perf_image_section *)tasks - 1;

	/* The first section has the id. */
	while (a->type != PERF_IMAGE_STATUS) {
		a = image_next(wanted, a);
		b = image_next(image, b);
		ASSERT_EQ(a->type, b->type);
		ASSERT_EQ(a->size, b->size)
			TH_LOG("a section of type %u", a->type);
	}
	EXPECT_TRUE(tasks->omitted || memmem(tasks, section->size, "/recorder_faults", 16));
}

static void expect_like(const struct image *wanted, const struct request *request)
{
	struct image image = image_read(NAME, "image");

	expect_whole(&image, &request->attr);
	expect_same_description(wanted, &image);
	free(image.bytes);
}

TEST_F(faults, create)
{
	int fd = attach(0, -1, PERF_RECORDER_CONTROL), id, nth = 0, refused = 0;
	struct usage before = usage_now();
	struct request request;
	struct image wanted;
	bool failed;

	request_rich(&request);
	id = create(&request);
	wanted = image_read(NAME, "image");
	remove_recorder(id);

	do {
		request_rich(&request);
		arm(self->fail_nth, ++nth);
		id = ioctl(fd, PERF_EVENT_IOC_CREATE_RECORDER, &request.attr);
		failed = disarm(self->fail_nth);
		if (id > 0) {
			expect_like(&wanted, &request);
			expect_recording(id);
			remove_recorder(id);
		} else {
			EXPECT_TRUE(errno == ENOMEM && request.error[0])
				TH_LOG("allocation %d: %m: %s", nth, request.error);
			refused++;
		}
		ASSERT_EQ(before.recorders, count_recorders());
	} while (failed);

	TH_LOG("%d allocations, %d refusals", nth - 1, refused);
	EXPECT_LT(0, refused);
	expect_usage(before);
}

TEST_F(faults, start)
{
	struct request request;
	struct image wanted;
	int id, fd, nth = 0;
	bool failed;

	request_rich(&request);
	id = create(&request);
	fd = attach(id, 1, PERF_RECORDER_CONTROL);
	wanted = image_read(NAME, "image");
	do {
		__u64 hits;
		int ret;

		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
		hits = read_counts(fd).hits;
		arm(self->fail_nth, ++nth);
		ret = ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		failed = disarm(self->fail_nth);
		EXPECT_TRUE(!ret || errno == ENOMEM);

		/* It does what its state says. */
		EXPECT_STREQ(ret ? "stopped" : "running", recorder_text("state"));
		fire(1, 1, "");
		EXPECT_EQ(!ret, read_counts(fd).hits > hits);
		expect_like(&wanted, &request);
	} while (failed);

	TH_LOG("%d allocations", nth - 1);
	EXPECT_LT(2, nth);
}

TEST_F(faults, attach_and_map)
{
	struct usage before = usage_now();
	int id = create_plain(PERF_RECORDER_F_DISCARD), nth = 0;
	bool failed;

	fire(1, 10, "");
	do {
		struct ring ring;
		int fd, ret;

		arm(self->fail_nth, ++nth);
		fd = try_attach(id, 1, PERF_RECORDER_CONTROL);
		ret = fd < 0 ? fd : ioctl(fd, FIOASYNC, &(int){ 1 });
		ret = ret ?: ring_map(&ring, fd, RING_SIZE, PROT_READ | PROT_WRITE);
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

	TH_LOG("%d allocations", nth - 1);
	EXPECT_LT(2, nth);
	/* No attachment has kept its reference. */
	remove_recorder(id);
	expect_usage(before);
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
		EXPECT_TRUE(!got || errno == ENOMEM);
		if (!got)
			expect_whole(&image, &request.attr);
		close(fd);
	} while (failed);

	TH_LOG("%d allocations", nth - 1);
	EXPECT_LT(2, nth);

	expect_recording(id);
	fire_aux(1, 800);
	EXPECT_EQ(800, snapshot(NAME, 1, PERF_RECORDER_RING_AUX).info.used);
}

/* The fail-nth file of the thread that runs CPU 1's hotplug callbacks */
static int open_hotplug_thread(void)
{
	FILE *pgrep = popen("pgrep -x cpuhp/1", "r");
	char path[32];
	int pid, fd;

	ASSERT_TRUE(pgrep && fscanf(pgrep, "%d", &pid) == 1);
	pclose(pgrep);
	sprintf(path, "/proc/%d/fail-nth", pid);
	fd = open(path, O_RDWR);
	ASSERT_LE(0, fd);
	return fd;
}

/*
 * A CPU that is present already has its rings. The hundreds of allocations here
 * are those of other callbacks, whose failure takes the CPU down again after
 * ours has run, so a few will do. HOTPLUG_STRIDE=1 fails each.
 */
TEST_F(faults, cpu_online)
{
	int id, fail_nth, rounds = 0, refused = 0, stride = env_number("HOTPLUG_STRIDE", 64);
	struct request request;
	bool failed;

	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "needs CPU hotplug");
	fail_nth = open_hotplug_thread();
	request_rich(&request);
	id = create(&request);

	do {
		int ret;

		set_cpu1_online(false);
		arm(fail_nth, 1 + rounds++ * stride);
		ret = write_text(CPU1_ONLINE, "1");
		failed = disarm(fail_nth);
		if (ret) {
			set_cpu1_online(true);
			refused++;
		}
		expect_recording(id);
		fire_aux(1, 800);
		EXPECT_EQ(800, snapshot(NAME, 1, PERF_RECORDER_RING_AUX).info.used);
	} while (failed);

	TH_LOG("%d failures, %d refusals", rounds - 1, refused);
	EXPECT_LT(1, rounds);
}

TEST_HARNESS_MAIN

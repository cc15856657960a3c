// SPDX-License-Identifier: GPL-2.0
/* Creating, attaching to and controlling recorders, and what is refused. */
#define _GNU_SOURCE

#include <sys/resource.h>

#include "recorder_read.h"

#define BAD_ADDRESS	8

FIXTURE(control) {};

FIXTURE_SETUP(control)
{
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(control)
{
	recorder_teardown(_metadata);
}

TEST_F(control, sysfs_describes_it)
{
	const struct perf_image_recorder *recorder;
	struct request request;
	struct image manifest;
	int id;

	request_init(&request, NAME, PERF_RECORDER_F_DISCARD);
	request.attr.data_size = RING_SIZE + 1;
	request.attr.cpus = ptr_to_u64("1");
	id = create(&request);

	EXPECT_EQ(id, atoi(recorder_text("id")));
	EXPECT_STREQ("running", recorder_text("state"));
	EXPECT_STREQ("discard", recorder_text("mode"));
	EXPECT_STREQ("1", recorder_text("cpus"));
	EXPECT_EQ(2 * RING_SIZE, atoi(recorder_text("data_size")));
	EXPECT_EQ(RING_SIZE, atoi(recorder_text("sideband_size")));
	EXPECT_STREQ("0", recorder_text("aux_size"));
	EXPECT_ERRNO(ENOENT, try_open_file(NAME, "previous"));
	EXPECT_ERRNO(ENOENT, try_control(id, PERF_EVENT_IOC_DELETE_PREVIOUS, 0));
	EXPECT_ERRNO(ENODEV, try_attach(id, 0, 0));

	fire(0, 5, "");
	fire(1, 10, "");
	manifest = image_read(NAME, "manifest");
	recorder = image_find(&manifest, PERF_IMAGE_RECORDER);
	EXPECT_STREQ(NAME, recorder->name);
	EXPECT_EQ(id, recorder->id);
	EXPECT_EQ(NULL, image_ring(&manifest, 0, PERF_RECORDER_RING_DATA));
	EXPECT_EQ(10 * PLAIN_SIZE, image_ring(&manifest, 1, PERF_RECORDER_RING_DATA)->used);
	EXPECT_NE(NULL, memmem(manifest.bytes, manifest.size, "field:u64 seq;", 14));
}

TEST_F(control, default_sizes)
{
	struct request request;

	request_init(&request, NAME, 0);
	request_add_aux(&request, "perf_test");
	request.attr.data_size = 0;
	request.attr.sideband_size = 0;
	request.attr.aux_size = 0;
	create(&request);

	EXPECT_STREQ("overwrite", recorder_text("mode"));
	EXPECT_EQ(1 << 20, atoi(recorder_text("data_size")));
	EXPECT_EQ(256 << 10, atoi(recorder_text("sideband_size")));
	EXPECT_EQ(4 << 20, atoi(recorder_text("aux_size")));
}

TEST_F(control, ids_are_not_reused)
{
	int id = create_plain(0);

	remove_recorder(id);
	EXPECT_ERRNO(ENOENT, try_open_file(NAME, "id"));
	EXPECT_LT(id, create_plain(0));
	EXPECT_ERRNO(ENOENT, try_attach(id, 0, 0));
}

TEST_F(control, outlives_its_creator)
{
	pid_t pid = spawn();

	if (!pid) {
		create_plain(0);
		prctl(PR_TASK_PERF_EVENTS_DISABLE);
		_exit(0);
	}
	ASSERT_EQ(0, reap(pid));
	fire(1, 10, "");
	EXPECT_HITS(data_snapshot(1), 1, 0, 10);
}

TEST_F(control, start_and_stop)
{
	int id = create_plain(PERF_RECORDER_F_DISABLED);

	EXPECT_STREQ("stopped", recorder_text("state"));
	fire(1, 10, "");
	/* An attachment to one CPU starts them all. */
	ASSERT_EQ(0, ioctl(attach(id, 0, PERF_RECORDER_CONTROL), PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_STREQ("running", recorder_text("state"));
	fire(1, 20, "");
	control(id, PERF_EVENT_IOC_DISABLE, 0);
	EXPECT_STREQ("stopped", recorder_text("state"));
	fire(1, 10, "");

	EXPECT_EQ(0, data_snapshot(1).info.lost);
	EXPECT_HITS(data_snapshot(1), 1, 10, 30);
	EXPECT_EQ(20, read_counts(attach(id, 1, 0)).hits);
}

TEST_F(control, gate)
{
	struct request request;
	struct records aux;
	int id, fd;

	request_init(&request, NAME, PERF_RECORDER_F_SOFT_DISABLE);
	request_add_aux(&request, "perf_test");
	id = create(&request);
	fd = attach(id, 1, PERF_RECORDER_CONTROL);
	EXPECT_TRUE(data_snapshot(1).info.flags & PERF_IMAGE_RING_F_GATE_CLOSED);

	/* Closed, then open on CPU 1 only, then closed. */
	for (int step = 0; step < 3; step++) {
		for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
			fire(cpu, 10, "");
			fire_aux(cpu, 800);
		}
		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_GATE, step ? PERF_GATE_OFF : PERF_GATE_ON));
	}
	EXPECT_HITS(data_snapshot(0), 0, 0, 0);
	EXPECT_HITS(data_snapshot(1), 1, 10, 20);
	EXPECT_EQ(0, read_counts(fd).lost);
	aux = snapshot(NAME, 1, PERF_RECORDER_RING_AUX);
	EXPECT_EQ(800, aux.info.used);
	EXPECT_EQ(800, aux_matches(aux.bytes, aux.info.used, 1, 800));

	control(id, PERF_EVENT_IOC_GATE, PERF_GATE_ON);
	fire(0, 5, "");
	EXPECT_HITS(data_snapshot(0), 0, 30, 35);
}

TEST_F(control, soft_disable_in_an_attr)
{
	struct request request;
	int id;

	request_init(&request, NAME, 0);
	request.attrs[0].soft_disable = 1;
	id = create(&request);
	fire(1, 10, "");
	control(id, PERF_EVENT_IOC_GATE, PERF_GATE_ON);
	fire(1, 10, "");
	EXPECT_HITS(data_snapshot(1), 1, 10, 20);
}

static void leave_cpu1_and_return(void)
{
	ASSERT_EQ(0, pin_to_cpu(1));
	ASSERT_EQ(0, pin_to_cpu(0));
	ASSERT_EQ(0, pin_to_cpu(1));
}

/* Later switches must not replace those that a kept trace is decoded with. */
TEST_F(control, switches_pause_with_the_trace)
{
	struct {
		struct perf_event_header header;
		__u32 pid, tid;
	} start;
	struct perf_event_header next;
	struct request request;
	struct ring ring;
	int fd;

	request_init(&request, NAME, PERF_RECORDER_F_DISCARD | PERF_RECORDER_F_SOFT_DISABLE);
	request_add_aux(&request, "perf_test");
	fd = attach(create(&request), 1, PERF_RECORDER_CONTROL);
	ring = map_ring(fd, RING_SIZE, PROT_READ);

	for (int window = 0; window < 2; window++) {
		__u64 head = ring_head(&ring);

		leave_cpu1_and_return();
		EXPECT_EQ(head, ring_head(&ring));

		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_GATE, PERF_GATE_ON));
		leave_cpu1_and_return();
		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_GATE, PERF_GATE_OFF));

		ring_copy(&ring, head, &start, sizeof(start));
		EXPECT_EQ(PERF_RECORD_ITRACE_START, start.header.type);
		EXPECT_EQ(getpid(), start.tid);
		ring_copy(&ring, head + start.header.size, &next, sizeof(next));
		EXPECT_EQ(PERF_RECORD_SWITCH_CPU_WIDE, next.type);
	}
}

static long context_switches(void)
{
	struct rusage usage;

	ASSERT_EQ(0, getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

TEST_F(control, busy_gate_names_only_new_tasks)
{
	long switches, starts = 0;
	struct records records;
	struct request request;
	struct ring ring;
	int fd;

	ASSERT_EQ(0, pin_to_cpu(1));
	switches = -context_switches();
	request_init(&request, NAME, PERF_RECORDER_F_DISCARD | PERF_RECORDER_F_NO_SIDEBAND);
	request_add_aux(&request, "perf_test");
	fd = attach(create(&request), 1, PERF_RECORDER_CONTROL);
	ring = map_ring(fd, RING_SIZE, PROT_READ);

	for (int window = 0; window < 500; window++) {
		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_GATE, PERF_GATE_OFF));
		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_GATE, PERF_GATE_ON));
	}
	switches += context_switches();

	records = records_mapped(&ring, false);
	for (size_t i = 0; i < records.count; i++)
		starts += records.at[i]->type == PERF_RECORD_ITRACE_START;
	/* One is for the start, and this PMU's first resume has another. */
	EXPECT_LE(1, starts);
	EXPECT_GE(switches + 2, starts);
}

TEST_F(control, aux_that_cannot_pause)
{
	struct request request;
	int id;

	request_init(&request, NAME, 0);
	request_add_aux(&request, "perf_test_nopause");
	id = create(&request);
	EXPECT_ERRNO(EOPNOTSUPP, try_control(id, PERF_EVENT_IOC_GATE, PERF_GATE_OFF));
	fire_aux(1, 800);
	EXPECT_EQ(800, snapshot(NAME, 1, PERF_RECORDER_RING_AUX).info.used);
}

TEST_F(control, filter)
{
	struct request request;

	request_init(&request, NAME, PERF_RECORDER_F_NO_SIDEBAND);
	request.events[0].filter = ptr_to_u64("seq >= 5 && seq < 12");
	create(&request);
	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		fire(cpu, 20, "");
		EXPECT_HITS(data_snapshot(cpu), cpu, 5, 12);
	}
}

/* A record that ran over would spoil the header of the one before it. */
TEST_F(control, empty_user_stack)
{
	struct request request;

	request_init(&request, NAME, PERF_RECORDER_F_NO_SIDEBAND);
	request.attrs[0].sample_type = PERF_SAMPLE_STACK_USER;
	create(&request);
	fire(1, 3, "");
	EXPECT_EQ(3, data_snapshot(1).count);
}

/* Expect a refusal whose text has @word, and that nothing is left behind. */
static void expect_refusal(struct request *request, int error, const char *word, const char *what)
{
	int before = count_recorders();
	int id = try_create(request);

	EXPECT_ERRNO(error, id)
		TH_LOG("%s: %s", what, request->error);
	if (id > 0) {
		remove_recorder(id);
		return;
	}
	if (word) {
		EXPECT_TRUE(request->error[0] && strstr(request->error, word))
			TH_LOG("%s: no \"%s\" in \"%s\"", what, word, request->error);
	}
	EXPECT_EQ(before, count_recorders());
}

/* A good request with two events is refused after @change, to @r or to its second @event. */
#define REFUSED(error, word, change) do {				\
	struct perf_event_attr *event __maybe_unused;			\
	struct request r;						\
									\
	request_init(&r, NAME "-2", PERF_RECORDER_F_NO_SIDEBAND);	\
	event = request_add(&r, "second", PERF_TYPE_SOFTWARE,		\
			    PERF_COUNT_SW_CONTEXT_SWITCHES);		\
	(change);							\
	expect_refusal(&r, error, word, #change);			\
} while (0)

TEST_F(control, bad_requests)
{
	create_plain(0);

	REFUSED(EEXIST, "", strcpy(r.attr.name, NAME));
	REFUSED(EINVAL, "name", r.attr.name[0] = '\0');
	REFUSED(EINVAL, "name", strcpy(r.attr.name, "off"));
	REFUSED(EINVAL, "name", strcpy(r.attr.name, NAME "/x"));
	REFUSED(EINVAL, "name", memset(r.attr.name, 'x', sizeof(r.attr.name)));
	REFUSED(EINVAL, "flag", r.attr.flags |= 1U << 31);
	REFUSED(EINVAL, "event", r.attr.nr_events = 0);
	REFUSED(E2BIG, "event", r.attr.nr_events = PERF_RECORDER_MAX_EVENTS + 1);
	REFUSED(EINVAL, "", r.attr.cpus = ptr_to_u64("one"));
	REFUSED(EINVAL, "", r.attr.cpus = ptr_to_u64("99999"));
	REFUSED(E2BIG, "size", r.attr.data_size = PERF_RECORDER_MAX_RING_SIZE + 1);
	REFUSED(E2BIG, "size", r.attr.data_size = -1);

	REFUSED(EINVAL, NULL, r.attr.size = PERF_RECORDER_ATTR_SIZE_VER0 - 8);
	/* The events follow the struct, and are not zero. */
	REFUSED(E2BIG, NULL, r.attr.size += 8);
	REFUSED(EFAULT, NULL, r.attr.events = BAD_ADDRESS);
	REFUSED(EFAULT, NULL, r.attr.cpus = BAD_ADDRESS);
	REFUSED(EFAULT, NULL, r.events[1].attr = BAD_ADDRESS);
	REFUSED(EFAULT, NULL, r.events[1].name = BAD_ADDRESS);
	REFUSED(EFAULT, NULL, r.events[0].filter = BAD_ADDRESS);
	EXPECT_ERRNO(EFAULT, try_control(0, PERF_EVENT_IOC_CREATE_RECORDER, BAD_ADDRESS));
}

TEST_F(control, bad_events)
{
	REFUSED(ENOENT, "second", event->type = INT_MAX);
	REFUSED(ENOENT, "second", event->config = 1000);
	REFUSED(EINVAL, "second", event->sample_type = 1ULL << 62);
	REFUSED(EINVAL, "second", (event->freq = 1, event->sample_freq = 1ULL << 40));
	REFUSED(EINVAL, "second", event->sample_period = 1ULL << 63);
	REFUSED(EOPNOTSUPP, "second", r.events[1].filter = ptr_to_u64("seq > 1"));
	REFUSED(EINVAL, "perf_test_seq", r.events[0].filter = ptr_to_u64("no_field > 1"));
	REFUSED(EOPNOTSUPP, "second", event->inherit = 1);
	REFUSED(EOPNOTSUPP, "second", event->enable_on_exec = 1);
	REFUSED(EOPNOTSUPP, "second", (event->sigtrap = 1, event->remove_on_exec = 1));
	REFUSED(EOPNOTSUPP, "second", (event->type = persistent_type, event->config = 0));
	if (pmu_type("kprobe") >= 0)
		REFUSED(EOPNOTSUPP, "second", event->type = pmu_type("kprobe"));
	if (pmu_type("uprobe") >= 0)
		REFUSED(EOPNOTSUPP, "second", event->type = pmu_type("uprobe"));
}

TEST_F(control, error_text_fits_its_buffer)
{
	struct request request;

	request_init(&request, "off", 0);
	memset(request.error, '#', sizeof(request.error));
	request.attr.error_size = 4;
	EXPECT_ERRNO(EINVAL, try_create(&request));
	EXPECT_EQ(3, strnlen(request.error, sizeof(request.error)));
	EXPECT_EQ('#', request.error[4]);

	request.attr.error = 0;
	EXPECT_ERRNO(EINVAL, try_create(&request));
}

TEST_F(control, count_limit)
{
	int id;

	ASSERT_EQ(0, write_text(MAX_RECORDERS, "%d", count_recorders() + 1));
	id = create_plain(0);
	REFUSED(ENOSPC, "perf_persistent_max_recorders", (void)0);
	remove_recorder(id);
	create_plain(0);
	EXPECT_ERRNO(EINVAL, write_text(MAX_RECORDERS, "%d", PERF_IMAGE_MAX_RECORDERS + 1));
}

TEST_F(control, memory_limit)
{
	struct request request;
	int id;

	/* Room for one such recorder, but not for two. */
	ASSERT_EQ(0, write_text(MAX_KB, "%d", 28 << 10));
	request_init(&request, NAME, PERF_RECORDER_F_NO_SIDEBAND);
	request.attr.data_size = 16 << 20;
	request.attr.cpus = ptr_to_u64("0");
	id = create(&request);

	REFUSED(ENOMEM, "perf_persistent_max_kb", r.attr.data_size = 8 << 20);
	REFUSED(ENOMEM, "perf_persistent_max_kb", r.attr.data_size = PERF_RECORDER_MAX_RING_SIZE);
	remove_recorder(id);
	EXPECT_TRUE(EVENTUALLY(try_create(&request) > 0));
}

/* An attachment is refused after @change, to its @attr or its @cpu. */
#define NOT_ATTACHED(error, change) do {				\
	struct perf_event_attr attr = attachment_attr(id, 0, 0);	\
	int cpu = 0;							\
									\
	(change);							\
	EXPECT_ERRNO(error, try_open(&attr, cpu))			\
		TH_LOG("%s", #change);					\
} while (0)

TEST_F(control, bad_attachments)
{
	int id = create_plain(0);
	struct perf_event_attr good = attachment_attr(id, 0, 0);

	NOT_ATTACHED(ENOENT, attr.config = id + 1);
	NOT_ATTACHED(ENOENT, attr.config = id + (1ULL << 32));
	NOT_ATTACHED(ENODEV, attr.config1 = PERF_RECORDER_RING_SIDEBAND);
	NOT_ATTACHED(EINVAL, attr.config1 = PERF_RECORDER_RING_AUX);
	NOT_ATTACHED(EINVAL, attr.config2 = 2);
	NOT_ATTACHED(EINVAL, attr.sample_type = PERF_SAMPLE_IP);
	NOT_ATTACHED(EINVAL, attr.sample_period = 1);
	NOT_ATTACHED(EINVAL, attr.read_format = PERF_FORMAT_GROUP);
	NOT_ATTACHED(EINVAL, attr.inherit = 1);
	NOT_ATTACHED(EINVAL, attr.mmap = 1);
	NOT_ATTACHED(EINVAL, cpu = -2);
	NOT_ATTACHED(EINVAL, cpu = INT_MAX);
	NOT_ATTACHED(EINVAL, (attr.config = 0, attr.config2 = PERF_RECORDER_CONTROL));
	EXPECT_ERRNO(EINVAL, sys_perf_event_open(&good, 0, 0, -1, 0));
	EXPECT_ERRNO(EINVAL, sys_perf_event_open(&good, -1, 0, -1, PERF_FLAG_FD_NO_GROUP));
}

static void *try_map(int fd, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ, flags, fd, offset);
}

TEST_F(control, bad_mappings)
{
	int id = create_plain(0);
	int fd = attach(id, 0, PERF_RECORDER_CONTROL);
	size_t page = getpagesize();
	struct ring ring;

	EXPECT_ERRNO(EINVAL, try_map(fd, page + RING_SIZE / 2, MAP_SHARED, 0));
	EXPECT_ERRNO(EINVAL, try_map(fd, page + RING_SIZE * 2, MAP_SHARED, 0));
	EXPECT_ERRNO(EINVAL, try_map(fd, page + RING_SIZE, MAP_PRIVATE, 0));
	EXPECT_ERRNO(EINVAL, try_map(fd, RING_SIZE, MAP_SHARED, page));
	EXPECT_ERRNO(EINVAL, try_map(fd, RING_SIZE, MAP_SHARED, page + RING_SIZE));
	EXPECT_EQ(MAP_FAILED, try_map(attach(id, -1, 0), page + RING_SIZE, MAP_SHARED, 0));
	/* Nobody consumes an overwrite ring. */
	EXPECT_ERRNO(EACCES, ring_map(&ring, fd, RING_SIZE, PROT_READ | PROT_WRITE));

	ring = map_ring(fd, 0, PROT_READ);
	EXPECT_EQ(RING_SIZE, ring.page->data_size);
}

TEST_F(control, no_other_way_in)
{
	struct perf_event_attr attr = {
		.size	= sizeof(attr),
		.type	= PERF_TYPE_SOFTWARE,
		.config	= PERF_COUNT_SW_DUMMY,
	};
	int id = create_plain(0);
	int fd = attach(id, 0, PERF_RECORDER_CONTROL);
	__u64 period = 1000;

	EXPECT_ERRNO(EBADF, sys_perf_event_open(&attr, -1, 0, fd, 0));
	EXPECT_ERRNO(EBADF, ioctl(open_event(&attr, 0), PERF_EVENT_IOC_SET_OUTPUT, fd));
	EXPECT_ERRNO(ENOTTY, ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, -1));
	EXPECT_ERRNO(ENOTTY, ioctl(fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
	EXPECT_ERRNO(ENOTTY, ioctl(fd, PERF_EVENT_IOC_PERIOD, &period));
	EXPECT_ERRNO(ENOTTY, ioctl(fd, PERF_EVENT_IOC_REFRESH, 1));
	EXPECT_ERRNO(ENOTTY, ioctl(fd, PERF_EVENT_IOC_SET_FILTER, "seq == 0"));
	EXPECT_ERRNO(ENOTTY, ioctl(fd, PERF_EVENT_IOC_SET_BPF, -1));

	fire(0, 10, "");
	EXPECT_HITS(data_snapshot(0), 0, 0, 10);
}

TEST_HARNESS_MAIN

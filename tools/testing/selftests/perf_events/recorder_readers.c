// SPDX-License-Identifier: GPL-2.0
/* Readers of a recorder disturb neither it nor each other. */
#define _GNU_SOURCE

#include <sys/epoll.h>

#include "recorder_read.h"

#define NR_READERS	20
#define LARGE_KB	(32 << 10)

FIXTURE(readers) {};

FIXTURE_SETUP(readers)
{
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(readers)
{
	recorder_teardown(_metadata);
}

TEST_F(readers, each_has_its_own_wakeup)
{
	int id = create_plain(0);
	int other_cpu = attach(id, 0, 0);
	int fds[NR_READERS];

	for (int i = 0; i < NR_READERS; i++)
		fds[i] = attach(id, 1, 0);

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < NR_READERS; i++)
			ASSERT_EQ(0, poll_now(fds[i]));
		fire(1, 1, round ? "irq" : "");
		for (int i = 0; i < NR_READERS; i++) {
			ASSERT_EQ(POLLIN, poll_patiently(fds[i]))
				TH_LOG("reader %d, round %d", i, round);
		}
	}
	EXPECT_EQ(0, poll_now(other_cpu));
}

static bool is_asleep(pid_t pid)
{
	char path[PATH_MAX], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	ASSERT_NE(NULL, file);
	ASSERT_EQ(1, fscanf(file, "%*d %*s %c", &state));
	fclose(file);
	return state == 'S';
}

/* A child that sleeps in poll() until it reports @revents. */
static pid_t spawn_sleeper(int fd, int revents)
{
	pid_t pid = spawn();

	if (!pid) {
		struct pollfd pfd = { .fd = fd, .events = POLLIN };

		/* With a timeout, poll() would look again and hide a missed wakeup. */
		alarm(PATIENCE_MS / 1000);
		_exit(poll(&pfd, 1, -1) != 1 || pfd.revents != revents);
	}
	ASSERT_TRUE(EVENTUALLY(is_asleep(pid)));
	return pid;
}

TEST_F(readers, sleepers_wake_for_one_record_and_for_removal)
{
	int id = create_plain(PERF_RECORDER_F_DISCARD);
	int fds[4];
	pid_t pids[ARRAY_SIZE(fds)];

	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = attach(id, 1, 0);

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < ARRAY_SIZE(fds); i++)
			pids[i] = spawn_sleeper(fds[i], round < 2 ? POLLIN : POLLHUP);
		if (round < 2)
			fire(1, 1, "");
		else
			remove_recorder(id);
		for (int i = 0; i < ARRAY_SIZE(fds); i++)
			ASSERT_EQ(0, reap(pids[i]));
	}
}

TEST_F(readers, a_late_one_is_ready_at_once)
{
	int id = create_plain(PERF_RECORDER_F_DISCARD);
	struct run run = { .cpu = 1 };
	struct ring ring;
	int fd;

	fire(1, 10, "");
	fd = attach(id, 1, PERF_RECORDER_CONTROL);
	EXPECT_EQ(POLLIN, poll_now(fd));
	EXPECT_EQ(0, poll_now(fd));

	ring = map_ring(fd, RING_SIZE, PROT_READ | PROT_WRITE);
	run_drain(&run, &ring);
	EXPECT_EQ(10, run.read);
	EXPECT_EQ(0, poll_now(attach(id, 1, 0)));
}

TEST_F(readers, epoll)
{
	struct epoll_event event = { .events = EPOLLIN };
	int id = create_plain(0), epoll = epoll_create1(0);

	fire(1, 1, "");
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, attach(id, 1, 0), &event));
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, PATIENCE_MS));
		EXPECT_EQ(EPOLLIN, event.events);
		EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
		fire(1, 1, "");
	}
	remove_recorder(id);
	ASSERT_EQ(1, epoll_wait(epoll, &event, 1, 0));
	EXPECT_TRUE(event.events & EPOLLHUP);
}

TEST_F(readers, thresholds)
{
	int id = create_plain(0);
	struct perf_event_attr attr = attachment_attr(id, PERF_RECORDER_RING_DATA, 0);
	int each = open_event(&attr, 1), by_count, by_bytes;
	pid_t sleeper;

	attr.wakeup_events = 5;
	by_count = open_event(&attr, 1);
	attr.watermark = 1;
	attr.wakeup_watermark = 8 * PLAIN_SIZE;
	by_bytes = open_event(&attr, 1);

	for (int hits = 1; hits <= 20; hits++) {
		fire(1, 1, "");
		EXPECT_EQ(POLLIN, poll_patiently(each));
		EXPECT_EQ(hits % 5 ? 0 : POLLIN, poll_now(by_count))
			TH_LOG("after %d hits", hits);
		EXPECT_EQ(hits % 8 ? 0 : POLLIN, poll_now(by_bytes))
			TH_LOG("after %d hits", hits);
	}

	sleeper = spawn_sleeper(by_count, POLLIN);
	fire(1, 5, "");
	EXPECT_EQ(0, reap(sleeper));
}

static int attach_async(int id, int cpu, int signal)
{
	int fd = attach(id, cpu, 0);
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &set, NULL));
	ASSERT_EQ(0, fcntl(fd, F_SETOWN, getpid()));
	ASSERT_EQ(0, fcntl(fd, F_SETSIG, signal));
	ASSERT_EQ(0, fcntl(fd, F_SETFL, O_ASYNC));
	return fd;
}

/* The si_code of the next @signal, or 0 if none comes in time. */
static int take_signal(int signal, int timeout_ms)
{
	struct timespec timeout = { .tv_sec = timeout_ms / 1000 };
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return sigtimedwait(&set, &info, &timeout) < 0 ? 0 : info.si_code;
}

TEST_F(readers, each_has_its_own_signal)
{
	int id = create_plain(0);
	int deaf = attach_async(id, 1, SIGRTMIN + 1);

	attach_async(id, 1, SIGRTMIN);
	attach_async(id, 0, SIGRTMIN + 2);

	for (int round = 0; round < 5; round++) {
		fire(1, 1, "");
		ASSERT_EQ(POLL_IN, take_signal(SIGRTMIN, PATIENCE_MS));
	}

	/* These signals queue, but one that is not taken is not followed by another. */
	ASSERT_EQ(0, fcntl(deaf, F_SETFL, 0));
	EXPECT_EQ(POLL_IN, take_signal(SIGRTMIN + 1, 0));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, take_signal(SIGRTMIN + i, 0));

	remove_recorder(id);
	EXPECT_EQ(POLL_HUP, take_signal(SIGRTMIN, PATIENCE_MS));
	EXPECT_EQ(POLL_HUP, take_signal(SIGRTMIN + 2, PATIENCE_MS));
}

TEST_F(readers, one_consumer_learns_the_exact_loss)
{
	int id = create_plain(PERF_RECORDER_F_DISCARD);
	int fd = attach(id, 1, PERF_RECORDER_CONTROL);
	int rival = attach(id, 1, PERF_RECORDER_CONTROL);
	struct ring ring = map_ring(fd, RING_SIZE, PROT_READ | PROT_WRITE), second;
	struct run run = { .cpu = 1 };

	EXPECT_ERRNO(EBUSY, ring_map(&second, rival, RING_SIZE, PROT_READ | PROT_WRITE));
	second = map_ring(rival, RING_SIZE, PROT_READ);
	EXPECT_ERRNO(EACCES, mprotect(second.page, getpagesize(), PROT_READ | PROT_WRITE));

	fire(1, PLAIN_PER_RING + 123, "");
	run_drain(&run, &ring);
	fire(1, 1, "");
	run_drain(&run, &ring);
	EXPECT_EQ(PLAIN_PER_RING + 1, run.read);
	EXPECT_EQ(123, run.lost);
	EXPECT_EQ(123, read_counts(fd).lost);
	EXPECT_EQ(0, data_snapshot(1).info.lost);
	EXPECT_EQ(0, data_snapshot(1).info.used);
}

TEST_F(readers, aux_consumer)
{
	const size_t full = RING_SIZE - sizeof(__u64);
	struct request request;
	struct records records;
	struct ring ring;
	int id, fd;

	request_init(&request, NAME, PERF_RECORDER_F_DISCARD);
	request_add_aux(&request, "perf_test");
	id = create(&request);
	fd = attach(id, 1, PERF_RECORDER_CONTROL);
	ring = map_ring(fd, RING_SIZE, PROT_READ | PROT_WRITE);

	/* A trace that has filled its buffer stops until it is started again. */
	fire_aux(1, 2 * RING_SIZE);
	ASSERT_EQ(full, ring.page->aux_head);
	EXPECT_EQ(full, aux_matches(map_aux(fd, &ring, PROT_READ), full, 1, 0));
	ring.page->aux_tail = full;
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	fire_aux(1, 800);
	records = snapshot(NAME, 1, PERF_RECORDER_RING_AUX);
	EXPECT_EQ(800, records.info.used);
	EXPECT_EQ(800, aux_matches(records.bytes, records.info.used, 1, 2 * RING_SIZE));

	/* A clear repairs what the consumer has done to the user page. */
	control(id, PERF_EVENT_IOC_DISABLE, 0);
	ring.page->aux_head = 1ULL << 40;
	ring.page->data_head = 1ULL << 40;
	control(id, PERF_EVENT_IOC_RESET, 0);
	EXPECT_HITS(data_snapshot(1), 1, 0, 0);
	control(id, PERF_EVENT_IOC_ENABLE, 0);
	fire_aux(1, 80);
	EXPECT_EQ(80, snapshot(NAME, 1, PERF_RECORDER_RING_AUX).info.used);
}

/* The user page is the consumer's to damage, but only it may suffer. */
TEST_F(readers, a_bad_tail_does_no_harm)
{
	static const __u64 tails[] = { 1, 12, -8, 1ULL << 40, RING_SIZE * 2 };
	int id = create_plain(PERF_RECORDER_F_DISCARD);
	struct ring ring = map_ring(attach(id, 1, PERF_RECORDER_CONTROL), RING_SIZE,
				    PROT_READ | PROT_WRITE);

	for (int i = 0; i < ARRAY_SIZE(tails); i++) {
		struct image image;

		fire(1, 10, "");
		ring.page->data_tail = tails[i];
		ring.page->data_head = ~tails[i];
		image = image_read(NAME, "image");
		EXPECT_GE(RING_SIZE, image_ring(&image, 1, PERF_RECORDER_RING_DATA)->used);
		free(image.bytes);
	}

	control(id, PERF_EVENT_IOC_RESET, 0);
	fire(1, 10, "");
	EXPECT_HITS(data_snapshot(1), 1, 50, 60);
}

/* Consume for ever. Hit N is at N * PLAIN_SIZE unless one was skipped or lost. */
static void follow(int id, __u64 *consumed)
{
	int fd = attach(id, 1, PERF_RECORDER_CONTROL);
	struct ring ring = map_ring(fd, RING_SIZE, PROT_READ | PROT_WRITE);
	static union record record;

	for (;;) {
		while (ring_take(&ring, ring_head(&ring), &record)) {
			__u64 seq = sample_raw(&record.header, false)->hit.seq;

			/* The last follower may have died before it moved the tail. */
			ASSERT_TRUE(seq == *consumed || seq + 1 == *consumed);
			ASSERT_EQ((seq + 1) * PLAIN_SIZE, ring.pos);
			__atomic_store_n(consumed, seq + 1, __ATOMIC_RELEASE);
			__atomic_store_n(&ring.page->data_tail, ring.pos, __ATOMIC_RELEASE);
		}
		poll_patiently(fd);
	}
}

TEST_F(readers, a_killed_follower_resumes_with_no_gap)
{
	__u64 *consumed = shared_memory(sizeof(*consumed)), fired = 0;
	int id = create_plain(PERF_RECORDER_F_DISCARD);

	srandom(1);
	for (int round = 0; round < 15; round++) {
		pid_t pid = spawn();
		__u64 goal;

		if (!pid) {
			ASSERT_EQ(0, pin_to_cpu(0));
			follow(id, consumed);
		}
		goal = fired + random() % 300;
		fire(1, 300, "");
		fired += 300;
		if (round == 14)
			goal = fired;
		ASSERT_TRUE(EVENTUALLY(__atomic_load_n(consumed, __ATOMIC_ACQUIRE) >= goal));
		kill_child(pid);
	}
	EXPECT_EQ(0, read_counts(attach(id, 1, 0)).lost);
}

TEST_F(readers, killed_in_a_snapshot)
{
	struct request request;

	request_init(&request, NAME, 0);
	request_add_aux(&request, "perf_test");
	create(&request);

	for (int round = 0; round < 10; round++) {
		pid_t pid = spawn();

		while (!pid)
			free(image_read(NAME, "image").bytes);
		usleep(round * 3000);
		fire(1, 10, "mixed");
		kill_child(pid);
	}
	fire_aux(1, 800);
	EXPECT_HITS(data_snapshot(1), 1, 0, 100);
	EXPECT_EQ(800, snapshot(NAME, 1, PERF_RECORDER_RING_AUX).info.used);
}

TEST_F(readers, snapshots_under_load)
{
	int id = create_plain(0), fd = attach(id, 1, 0);
	pid_t writer = spawn_writer(1, "mixed");

	for (int round = 0; round < 25; round++) {
		long before, goal = test_module_hits(1) + PLAIN_PER_RING;
		struct run run;

		ASSERT_TRUE(EVENTUALLY((before = test_module_hits(1)) > goal));
		run = run_of(data_snapshot(1), 1);
		ASSERT_EQ(0, run.lost);
		/* A hit is numbered before it is written. */
		ASSERT_LE(before - 1, run.next);
	}
	kill_child(writer);
	EXPECT_EQ(0, read_counts(fd).lost);
	EXPECT_EQ(test_module_hits(1), read_counts(fd).hits);
	EXPECT_EQ(test_module_hits(1), run_of(data_snapshot(1), 1).next);
}

TEST_F(readers, after_removal)
{
	int id = create_plain(0);
	int fd = attach(id, 1, PERF_RECORDER_CONTROL), image = try_open_file(NAME, "image");
	struct ring ring = map_ring(fd, RING_SIZE, PROT_READ);
	char bytes[4096];
	ssize_t got;

	ASSERT_EQ(8, read(image, bytes, 8));
	fire(1, 10, "");
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_REMOVE_RECORDER, 0));
	fire(1, 10, "");

	EXPECT_TRUE(poll_now(fd) & POLLHUP);
	EXPECT_HITS(records_mapped(&ring, true), 1, 0, 10);
	EXPECT_ERRNO(ENODEV, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_ERRNO(ENODEV, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_ERRNO(ENODEV, ioctl(fd, PERF_EVENT_IOC_GATE, PERF_GATE_ON));
	EXPECT_ERRNO(ENODEV, ioctl(fd, PERF_EVENT_IOC_REMOVE_RECORDER, 0));

	/* An image that was cut short does not end like a whole one. */
	do {
		got = read(image, bytes, sizeof(bytes));
	} while (got > 0);
	EXPECT_ERRNO(ENODEV, got);

	/* The name is free, and the old descriptor has nothing to do with its new owner. */
	create_plain(0);
	EXPECT_ERRNO(ENODEV, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_STREQ("running", recorder_text("state"));
}

TEST_F(readers, the_last_one_frees_the_memory)
{
	enum { BY_FD, BY_MAPPING, BY_AUX_MAPPING, BY_BPF_MAP, NR_HOLDERS };
	long before = free_kb();

	for (int last = 0; last < NR_HOLDERS; last++) {
		struct request request;
		struct ring ring;
		int id, fd, map;
		__u64 *aux;

		request_init(&request, NAME, PERF_RECORDER_F_NO_SIDEBAND);
		request_add_aux(&request, "perf_test");
		request.attr.data_size = LARGE_KB * 1024 / 2;
		request.attr.aux_size = LARGE_KB * 1024 / 2;
		request.attr.cpus = ptr_to_u64("1");
		id = create(&request);
		EXPECT_GT(before - LARGE_KB * 3 / 4, free_kb());

		fd = attach(id, 1, PERF_RECORDER_CONTROL);
		ring = map_ring(fd, request.attr.data_size, PROT_READ);
		aux = map_aux(fd, &ring, PROT_READ);
		map = bpf_array_of(fd);
		ASSERT_EQ(0, test_module_reset());
		fire_aux(1, 800);
		remove_recorder(id);

		for (int i = 1; i <= NR_HOLDERS; i++) {
			switch ((last + i) % NR_HOLDERS) {
			case BY_FD:
				close(fd);
				break;
			case BY_MAPPING:
				EXPECT_EQ(ring.size, ring.page->data_size);
				ASSERT_EQ(0, ring_unmap(&ring));
				break;
			case BY_AUX_MAPPING:
				EXPECT_EQ(800, aux_matches(aux, 800, 1, 0));
				ASSERT_EQ(0, munmap(aux, request.attr.aux_size));
				break;
			case BY_BPF_MAP:
				close(map);
			}
		}
		ASSERT_TRUE(EVENTUALLY(free_kb() > before - LARGE_KB / 4))
			TH_LOG("holder %d: %ld kB are missing", last, before - free_kb());
	}
}

TEST_HARNESS_MAIN

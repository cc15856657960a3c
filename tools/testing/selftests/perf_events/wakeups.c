// SPDX-License-Identifier: GPL-2.0
/*
 * attr.count_sb_events and attr.signal_on_wakeup. Needs no privilege.
 * The tests named no_bits* pass on a kernel that lacks the two bits.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "wakeups.h"

/* The size of the record that rename_self() causes. */
#define COMM_SIZE	24

static void reap(struct watch *watch, pid_t pid, int wanted_status)
{
	struct __test_metadata *_metadata = watch->metadata;
	int status;

	ASSERT_GT(pid, 0);
	ASSERT_EQ(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
	ASSERT_EQ(status, wanted_status);
}

static void kill_and_reap(struct watch *watch, pid_t pid)
{
	struct __test_metadata *_metadata = watch->metadata;

	ASSERT_GT(pid, 0);
	ASSERT_EQ(kill(pid, SIGKILL), 0);
	reap(watch, pid, SIGKILL);
}

/* Like fork(), but the child does not outlive a test that fails. */
static pid_t fork_child(void)
{
	pid_t pid = fork();

	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static void sleep_briefly(struct watch *watch)
{
	usleep(1000);
}

static void map_code(struct watch *watch)
{
	munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

static void rename_self(struct watch *watch)
{
	prctl(PR_SET_NAME, "renamed");
}

static void fault_page(struct watch *watch)
{
	char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	__atomic_store_n(page, 1, __ATOMIC_RELAXED);
	munmap(page, 1);
}

static void run_in_child(struct watch *watch, void (*action)(struct watch *))
{
	pid_t pid = fork_child();

	if (!pid) {
		if (action)
			action(watch);
		_exit(0);
	}
	reap(watch, pid, 0);
}

static void fork_once(struct watch *watch)
{
	run_in_child(watch, NULL);
}

/* An EXIT record, without the FORK. */
static void exit_once(struct watch *watch)
{
	pid_t pid;

	set_enabled(watch, false);
	pid = fork_child();
	while (!pid)
		pause();
	set_enabled(watch, true);
	kill_and_reap(watch, pid);
}

static void do_one_of_each(struct watch *watch)
{
	static void (*const actions[])(struct watch *) = {
		sleep_briefly, map_code, fault_page, rename_self, fork_once,
	};
	static unsigned int next;

	if (watch->flags & INHERIT) {
		for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
			actions[i](watch);
	} else {
		actions[next++ % ARRAY_SIZE(actions)](watch);
	}
}

FIXTURE(records) {};
FIXTURE_SETUP(records) {}
FIXTURE_TEARDOWN(records) {}

FIXTURE_VARIANT(records) {
	unsigned int records;
	unsigned int flags;
	void (*action)(struct watch *watch);
};

FIXTURE_VARIANT_ADD(records, switches) { RECORD(SWITCH), 0, sleep_briefly };
FIXTURE_VARIANT_ADD(records, mmaps) { RECORD(MMAP), 0, map_code };
FIXTURE_VARIANT_ADD(records, comms) { RECORD(COMM), 0, rename_self };
FIXTURE_VARIANT_ADD(records, forks) { RECORD(FORK), 0, fork_once };
FIXTURE_VARIANT_ADD(records, exits) { RECORD(EXIT), INHERIT, exit_once };
FIXTURE_VARIANT_ADD(records, samples) { RECORD(SAMPLE), 0, fault_page };
FIXTURE_VARIANT_ADD(records, mix) {
	RECORD(SWITCH) | RECORD(MMAP) | RECORD(COMM) | RECORD(FORK) | RECORD(SAMPLE),
	0, do_one_of_each,
};

static bool has_seen(struct watch *watch, unsigned int records, unsigned int times)
{
	for (int type = 0; type < PERF_RECORD_MAX; type++) {
		if (records & (1U << type) && watch->seen[type] < times)
			return false;
	}
	return true;
}

/* Cause records a few at a time, and check poll() and the signals after each step. */
static void check_counts(struct __test_metadata *_metadata,
			 const struct _fixture_variant_records *variant,
			 unsigned int flags, unsigned int batch)
{
	struct watch watch = new_watch(_metadata, flags | variant->flags, batch);

	open_watch(&watch, variant->records, 0, RING_SIZE);

	for (int step = 0; !has_seen(&watch, variant->records, 3 * batch + 1); step++) {
		int fd;

		ASSERT_LT(step, 1000)
			TH_LOG("the records do not come");

		set_enabled(&watch, true);
		if (flags & INHERIT)
			run_in_child(&watch, variant->action);
		else
			variant->action(&watch);
		set_enabled(&watch, false);

		fd = expect_wakeups(&watch, read_records(&watch));
		ASSERT_TRUE(fd == -1 || fd == watch.fd);
	}
}

TEST_F(records, both_bits)
{
	check_counts(_metadata, variant, BOTH, 3);
}

TEST_F(records, every_record)
{
	check_counts(_metadata, variant, BOTH, 1);
}

TEST_F(records, count_sb_events_alone)
{
	check_counts(_metadata, variant, COUNT, 3);
}

TEST_F(records, signal_on_wakeup_alone)
{
	check_counts(_metadata, variant, SIGNAL, 3);
}

TEST_F(records, inherited)
{
	check_counts(_metadata, variant, BOTH | INHERIT, 3);
}

TEST_F(records, redirected)
{
	check_counts(_metadata, variant, BOTH | REDIRECT, 3);
}

TEST_F(records, backward)
{
	check_counts(_metadata, variant, BOTH | BACKWARD, 3);
}

TEST_F(records, plain_sigio)
{
	check_counts(_metadata, variant, BOTH | PLAIN_SIGIO, 3);
}

TEST_F(records, no_bits)
{
	check_counts(_metadata, variant, 0, 3);
}

TEST_F(records, no_bits_inherited)
{
	check_counts(_metadata, variant, INHERIT, 3);
}

static void repeat(struct watch *watch, void (*action)(struct watch *), int times)
{
	set_enabled(watch, true);
	while (times--)
		action(watch);
	set_enabled(watch, false);
}

static void expect_after_renames(struct watch *watch, int renames, int wakeups)
{
	repeat(watch, rename_self, renames);
	expect_wakeups(watch, (struct tally) { wakeups, wakeups });
}

static int signals_for_1000_samples(struct __test_metadata *_metadata, unsigned int flags)
{
	struct watch watch = new_watch(_metadata, flags, 10);

	open_watch(&watch, RECORD(SAMPLE), 0, RING_SIZE);
	/* Fault in the code and the stack that the loop uses, with the event closed after. */
	repeat(&watch, fault_page, 1);
	ASSERT_EQ(ring_unmap(&watch.ring), 0);
	close(watch.fd);
	take_signals(&watch);

	open_watch(&watch, RECORD(SAMPLE), 0, RING_SIZE);
	repeat(&watch, fault_page, 1000);
	read_records(&watch);
	ASSERT_EQ(watch.seen[PERF_RECORD_SAMPLE], 1000);
	return take_signals(&watch).in;
}

TEST(no_bits_signal_for_each_sample)
{
	EXPECT_EQ(signals_for_1000_samples(_metadata, 0), 1000);
}

TEST(signal_for_each_batch)
{
	EXPECT_EQ(signals_for_1000_samples(_metadata, SIGNAL), 100);
}

/* With nothing that counts, only a ring that passes half full wakes. */
static void check_half_full(struct __test_metadata *_metadata, unsigned int flags,
			    unsigned int batch)
{
	struct watch watch = new_watch(_metadata, flags, batch);

	open_watch(&watch, RECORD(COMM), 0, getpagesize());
	expect_after_renames(&watch, getpagesize() / 2 / COMM_SIZE, 0);
	expect_after_renames(&watch, 1, 1);
	expect_after_renames(&watch, 10, 0);
}

TEST(no_bits_sideband_waits_for_half_full)
{
	check_half_full(_metadata, 0, 2);
}

TEST(wakeup_events_0)
{
	check_half_full(_metadata, BOTH, 0);
}

TEST(signal_on_watermark)
{
	struct watch watch = new_watch(_metadata, SIGNAL | WATERMARK, 10 * COMM_SIZE);

	open_watch(&watch, RECORD(SAMPLE), 0, RING_SIZE);
	repeat(&watch, fault_page, 100);
	EXPECT_EQ(take_signals(&watch).in, (ring_head(&watch.ring) - 1) / watch.batch);
}

TEST(full_ring)
{
	int fit = (getpagesize() - 1) / COMM_SIZE;
	struct watch watch = new_watch(_metadata, BOTH, fit + 5);

	open_watch(&watch, RECORD(COMM), 0, getpagesize());

	/* Half full wakes as ever. Records that are dropped do not count. */
	expect_after_renames(&watch, fit, 1);
	expect_after_renames(&watch, 3 * watch.batch, 0);
	read_records(&watch);
	ASSERT_EQ(watch.seen[PERF_RECORD_COMM], fit);

	/* This passes another half ring. It comes with a LOST, which does not count. */
	expect_after_renames(&watch, 1, 1);
	ASSERT_TRUE(ring_read(&watch.ring, &record));
	ASSERT_EQ(record.header.type, PERF_RECORD_LOST);
	EXPECT_EQ(record.words[2], 3 * watch.batch);

	expect_after_renames(&watch, 3, 0);
	expect_after_renames(&watch, 1, 1);
}

TEST(paused_ring)
{
	struct watch watch = new_watch(_metadata, BOTH, 2);

	open_watch(&watch, RECORD(COMM), 0, RING_SIZE);
	ASSERT_EQ(ioctl(watch.fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1), 0);
	expect_after_renames(&watch, 5, 0);
	ASSERT_EQ(ioctl(watch.fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0), 0);
	expect_after_renames(&watch, 1, 0);
	expect_after_renames(&watch, 1, 1);
}

/* The count is the ring's. Each descriptor with O_ASYNC signals, whoever wrote the record. */
TEST(two_writers)
{
	struct watch watch = new_watch(_metadata, BOTH, 3);
	int mmap_fd;

	open_watch(&watch, RECORD(COMM), 0, RING_SIZE);
	mmap_fd = open_async(&watch, RECORD(MMAP), 0);
	ASSERT_EQ(ioctl(mmap_fd, PERF_EVENT_IOC_SET_OUTPUT, watch.fd), 0);
	ASSERT_EQ(ioctl(mmap_fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	set_enabled(&watch, true);

	for (int listeners = 2; listeners; listeners--) {
		for (int i = 1; i <= 12; i++) {
			int wakeups = i % 3 == 0;

			(i % 2 ? rename_self : map_code)(&watch);
			expect_wakeups(&watch, (struct tally) { wakeups, wakeups * listeners });
		}
		ASSERT_EQ(fcntl(mmap_fd, F_SETFL, 0), 0);
	}
}

struct owner {
	struct watch		*watch;
	pthread_barrier_t	barrier;
	pid_t			tid;
	struct signals		signals;
};

static void *owner_thread(void *arg)
{
	struct owner *owner = arg;

	owner->tid = syscall(SYS_gettid);
	pthread_barrier_wait(&owner->barrier);
	pthread_barrier_wait(&owner->barrier);
	owner->signals = take_signals(owner->watch);
	return NULL;
}

TEST(signal_another_thread)
{
	struct watch watch = new_watch(_metadata, BOTH, 4);
	struct f_owner_ex target = { .type = F_OWNER_TID };
	struct owner owner = { .watch = &watch };
	pthread_t thread;

	ASSERT_EQ(pthread_barrier_init(&owner.barrier, NULL, 2), 0);
	ASSERT_EQ(pthread_create(&thread, NULL, owner_thread, &owner), 0);
	pthread_barrier_wait(&owner.barrier);

	open_watch(&watch, RECORD(COMM), 0, RING_SIZE);
	target.pid = owner.tid;
	ASSERT_EQ(fcntl(watch.fd, F_SETOWN_EX, &target), 0);
	repeat(&watch, rename_self, 43);
	EXPECT_EQ(take_signals(&watch).in, 0);

	pthread_barrier_wait(&owner.barrier);
	ASSERT_EQ(pthread_join(thread, NULL), 0);
	EXPECT_EQ(owner.signals.in, 10);
	EXPECT_EQ(owner.signals.last_fd, watch.fd);
}

TEST(wakes_a_blocked_poll)
{
	struct watch watch = new_watch(_metadata, COUNT, 5);
	struct pollfd pfd = { .events = POLLIN };
	pid_t pid = fork_child();

	if (!pid) {
		raise(SIGSTOP);
		for (int i = 0; i < watch.batch; i++) {
			sleep_briefly(&watch);
			rename_self(&watch);
		}
		pause();
	}
	ASSERT_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	open_watch(&watch, RECORD(COMM), pid, RING_SIZE);
	set_enabled(&watch, true);
	ASSERT_EQ(kill(pid, SIGCONT), 0);

	pfd.fd = watch.fd;
	ASSERT_EQ(poll(&pfd, 1, -1), 1);
	EXPECT_EQ(pfd.revents, POLLIN);
	read_records(&watch);
	EXPECT_EQ(watch.seen[PERF_RECORD_COMM], watch.batch);
	kill_and_reap(&watch, pid);
}

/* Shared with children. */
static int *handled;

static void count_signal(int sig, siginfo_t *info, void *context)
{
	if (info->si_code == POLL_IN)
		__atomic_add_fetch(handled, 1, __ATOMIC_RELAXED);
}

static int signals_handled(void)
{
	return __atomic_load_n(handled, __ATOMIC_RELAXED);
}

static void install_handler(struct __test_metadata *_metadata)
{
	struct sigaction action = { .sa_sigaction = count_signal, .sa_flags = SA_SIGINFO };
	sigset_t set = io_signals();

	handled = mmap(NULL, sizeof(*handled), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(handled, MAP_FAILED);
	ASSERT_EQ(sigaction(SIGIO, &action, NULL), 0);
	ASSERT_EQ(sigprocmask(SIG_UNBLOCK, &set, NULL), 0);
}

static void watch_own_switches(struct watch *watch)
{
	struct __test_metadata *_metadata = watch->metadata;

	open_watch(watch, RECORD(SWITCH), 0, RING_SIZE);
	ASSERT_EQ(fcntl(watch->fd, F_SETSIG, SIGIO), 0);
}

TEST(three_sleeps)
{
	struct watch watch = new_watch(_metadata, BOTH, 2);

	install_handler(_metadata);
	watch_own_switches(&watch);

	for (int sleeps = 0; sleeps < 3;) {
		struct timespec length = { .tv_nsec = 50 * 1000 * 1000 };
		int before = signals_handled(), switches = 0, result;
		bool preempted = false;

		set_enabled(&watch, true);
		result = nanosleep(&length, NULL);
		set_enabled(&watch, false);

		for (; ring_read(&watch.ring, &record); switches++)
			preempted |= record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

		/* A preemption is a batch of its own: that was not just a sleep. */
		if (preempted || !switches)
			continue;

		EXPECT_EQ(result, 0);
		EXPECT_EQ(switches, 2);
		EXPECT_EQ(signals_handled() - before, 1);
		sleeps++;
	}
}

/* The switch out of each pause() sends the signal that ends it. */
TEST(signal_storm_can_be_killed)
{
	struct watch watch = new_watch(_metadata, BOTH | BACKWARD, 1);
	pid_t pid;

	install_handler(_metadata);
	pid = fork_child();
	if (!pid) {
		watch_own_switches(&watch);
		set_enabled(&watch, true);
		for (;;)
			pause();
	}

	while (signals_handled() < 200) {
		ASSERT_EQ(waitpid(pid, NULL, WNOHANG), 0);
		sleep_briefly(&watch);
	}
	kill_and_reap(&watch, pid);
}

/* Only for a longer time-out: with KASAN, forking thousands of mappings takes seconds. */
FIXTURE(signal_storm) {};
FIXTURE_SETUP(signal_storm) {}
FIXTURE_TEARDOWN(signal_storm) {}

/* fork() starts again if it finds a signal pending. It must still get to its end. */
TEST_F_TIMEOUT(signal_storm, can_fork, 300)
{
	struct watch watch = new_watch(_metadata, BOTH | BACKWARD, 1);
	size_t page = getpagesize(), size = 8192 * page;
	int disturbed = 0;
	char *memory;
	pid_t rival;

	/* It wakes often on this CPU, and so preempts the fork. */
	rival = fork_child();
	while (!rival)
		sleep_briefly(&watch);

	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ASSERT_NE(memory, MAP_FAILED);
	for (size_t offset = 0; offset < size; offset += 4 * page)
		ASSERT_EQ(mprotect(memory + offset, page, PROT_READ), 0);

	install_handler(_metadata);
	watch_own_switches(&watch);

	while (disturbed < 2) {
		int before = signals_handled();
		pid_t pid;

		set_enabled(&watch, true);
		pid = fork();
		if (!pid)
			_exit(0);
		set_enabled(&watch, false);
		disturbed += signals_handled() > before;
		reap(&watch, pid, 0);
	}
	kill_and_reap(&watch, rival);
}

#define LAST_WORDS	5

/* Watch a stopped child that will cause LAST_WORDS records and exit. */
static pid_t watch_mortal(struct watch *watch, int *orphan_pipe)
{
	pid_t pid = fork_child();
	struct __test_metadata *_metadata = watch->metadata;
	char byte;

	if (!pid) {
		raise(SIGSTOP);
		if (orphan_pipe && !fork()) {
			close(orphan_pipe[1]);
			_exit(read(orphan_pipe[0], &byte, 1));
		}
		for (int i = 0; i < LAST_WORDS; i++)
			rename_self(watch);
		_exit(0);
	}
	ASSERT_EQ(waitpid(pid, NULL, WUNTRACED), pid);
	open_watch(watch, RECORD(COMM), pid, RING_SIZE);
	set_enabled(watch, true);
	return pid;
}

static void let_exit(struct watch *watch, pid_t pid)
{
	kill(pid, SIGCONT);
	reap(watch, pid, 0);
}

static void expect_end(struct watch *watch, int in, int hup, int exits)
{
	struct signals signals = take_signals(watch);
	struct __test_metadata *_metadata = watch->metadata;

	EXPECT_EQ(signals.in, in);
	EXPECT_EQ(signals.hup, hup);
	EXPECT_EQ(signals.last_fd, in + hup ? watch->fd : -1);
	EXPECT_EQ(poll_now(watch->fd), POLLHUP);

	read_records(watch);
	EXPECT_EQ(watch->seen[PERF_RECORD_COMM], LAST_WORDS);
	EXPECT_EQ(watch->seen[PERF_RECORD_EXIT], exits);

	ASSERT_EQ(ring_unmap(&watch->ring), 0);
	close(watch->fd);
	EXPECT_EQ(take_signals(watch).last_fd, -1);
}

static void check_exit(struct __test_metadata *_metadata, unsigned int flags,
		       unsigned int batch, int in, int hup)
{
	struct watch watch = new_watch(_metadata, flags, batch);

	let_exit(&watch, watch_mortal(&watch, NULL));
	expect_end(&watch, in, hup, 1);
}

TEST(hup_within_a_batch)
{
	check_exit(_metadata, BOTH, 4, 1, 1);
}

TEST(hup_as_a_batch_ends)
{
	check_exit(_metadata, BOTH, LAST_WORDS + 1, 1, 1);
}

TEST(hup_with_signal_on_wakeup_alone)
{
	check_exit(_metadata, SIGNAL, 4, 0, 1);
}

TEST(no_hup_with_count_sb_events_alone)
{
	check_exit(_metadata, COUNT, 4, 1, 0);
}

TEST(no_bits_no_hup)
{
	check_exit(_metadata, 0, 4, 0, 0);
}

TEST(hup_waits_for_inherited_children)
{
	struct watch watch = new_watch(_metadata, BOTH | INHERIT, 100);
	int orphan_pipe[2];

	ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	ASSERT_EQ(pipe(orphan_pipe), 0);
	let_exit(&watch, watch_mortal(&watch, orphan_pipe));
	expect_wakeups(&watch, (struct tally) {});

	close(orphan_pipe[1]);
	ASSERT_GT(wait(NULL), 0);
	expect_end(&watch, 0, 1, 2);
}

TEST(watermark_refused_with_count_sb_events)
{
	struct perf_event_attr attr = make_attr(0, COUNT, 1);

	ASSERT_GE(sys_perf_event_open(&attr, 0, -1, -1, 0), 0);
	attr.watermark = 1;
	ASSERT_EQ(sys_perf_event_open(&attr, 0, -1, -1, 0), -1);
	EXPECT_EQ(errno, EINVAL);
	attr.signal_on_wakeup = 1;
	ASSERT_EQ(sys_perf_event_open(&attr, 0, -1, -1, 0), -1);
	EXPECT_EQ(errno, EINVAL);
}

TEST(refresh_refused)
{
	for (unsigned int flags = COUNT; flags <= BOTH; flags++) {
		struct watch watch = new_watch(_metadata, flags, 1);

		ASSERT_EQ(ioctl(open_async(&watch, RECORD(SAMPLE), 0), PERF_EVENT_IOC_REFRESH, 1),
			  -1);
		EXPECT_EQ(errno, EINVAL);
	}
}

TEST(no_bits_refresh)
{
	struct watch watch = new_watch(_metadata, 0, 10);
	struct signals signals;

	open_watch(&watch, RECORD(SAMPLE), 0, RING_SIZE);
	ASSERT_EQ(ioctl(watch.fd, PERF_EVENT_IOC_REFRESH, 3), 0);
	for (int i = 0; i < 5; i++)
		fault_page(&watch);

	signals = take_signals(&watch);
	EXPECT_EQ(signals.in, 2);
	EXPECT_EQ(signals.hup, 1);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* What a gate does and leaves alone, and the errors of the calls that move it. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "gate_helpers.h"

#define MAX_SAMPLE_RATE	"/proc/sys/kernel/perf_event_max_sample_rate"
#define FLIPS		100000

FIXTURE(gate) {
	struct perf_event_attr	attr;
	struct event		gated, plain;
	long long		sample_rate;	/* to restore */
};

FIXTURE_SETUP(gate)
{
	self->attr = getpgid_attr();
}

FIXTURE_TEARDOWN(gate)
{
	clear_slots();
	if (self->sample_rate)
		EXPECT_EQ(0, write_text(MAX_SAMPLE_RATE, "%lld", self->sample_rate));
}

/* The argument of a getpgid() sample with only PERF_SAMPLE_RAW. */
static __u64 sampled_argument(void)
{
	__u64 argument;

	/* The size, the common fields and the padded system call number come first. */
	memcpy(&argument, (char *)&record.words[1] + 4 + 8 + 8, sizeof(argument));
	return argument;
}

static bool in_window(int n)
{
	return n % 23 < 5 || n % 100 == 50;
}

/* Number 1000 hits, and expect those in a window that end a period. */
static void check_numbered_hits(struct __test_metadata *_metadata, struct event *gated,
				int period)
{
	for (int n = 1; n <= 1000; n++) {
		ASSERT_EQ(0, gate(0, in_window(n) ? PERF_GATE_ON : PERF_GATE_OFF));
		syscall(__NR_getpgid, n);
	}
	for (int n = period; n <= 1000; n += period) {
		if (!in_window(n))
			continue;
		ASSERT_TRUE(ring_read(&gated->ring, &record));
		ASSERT_EQ(PERF_RECORD_SAMPLE, record.header.type);
		ASSERT_EQ(n, sampled_argument());
	}
	EXPECT_FALSE(ring_read(&gated->ring, &record));
	EXPECT_EQ(1000, totals(gated->fd).count);
	EXPECT_EQ(0, totals(gated->fd).lost);
}

TEST_F(gate, exactly_the_hits_inside)
{
	self->attr.sample_type = PERF_SAMPLE_RAW;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	check_numbered_hits(_metadata, &self->gated, 1);
}

TEST_F(gate, period_runs_behind_it)
{
	self->attr.sample_type = PERF_SAMPLE_RAW;
	self->attr.sample_period = 7;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	check_numbered_hits(_metadata, &self->gated, 7);
}

TEST_F(gate, other_events_see_every_hit)
{
	struct event later, second;

	/* On both sides of the gated event in the tracepoint's list. */
	ASSERT_EQ(0, event_open(&self->plain, self->attr, 0, -1));
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	ASSERT_EQ(0, gated_open(&second, self->attr, 0, -1, 1));
	ASSERT_EQ(0, event_open(&later, self->attr, 0, -1));

	hit(10);
	ASSERT_EQ(0, gate(1, PERF_GATE_ON));
	hit(5);
	EXPECT_EQ(0, take_samples(&self->gated));
	EXPECT_EQ(5, take_samples(&second));
	EXPECT_EQ(15, take_samples(&self->plain));
	EXPECT_EQ(15, take_samples(&later));
}

TEST_F(gate, full_ring_loses_nothing_behind_it)
{
	__u64 lost;

	/* Large samples fill it soon. */
	self->attr.sample_type = PERF_SAMPLE_STACK_USER;
	self->attr.sample_stack_user = 8192;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	hit(100);
	lost = totals(self->gated.fd).lost;
	ASSERT_GT(lost, 0);

	ASSERT_EQ(0, gate(0, PERF_GATE_OFF));
	hit(100);
	EXPECT_EQ(lost, totals(self->gated.fd).lost);
	EXPECT_EQ(100 - lost, take_samples(&self->gated));
}

/* Wait for @signo, which is then no longer pending, for at most @ms. */
static bool signal_comes(int signo, int ms)
{
	struct timespec timeout = { ms / 1000, ms % 1000 * 1000000 };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signo);
	return sigtimedwait(&set, NULL, &timeout) == signo;
}

static void check_signal(struct __test_metadata *_metadata, struct event *gated, int signo)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signo);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &set, NULL));

	hit(100);
	EXPECT_FALSE(signal_comes(signo, 50));
	EXPECT_EQ(0, poll_now(gated->fd));

	ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	hit(1);
	EXPECT_TRUE(signal_comes(signo, 20000));
}

TEST_F(gate, no_sigio_behind_it)
{
	self->attr.wakeup_events = 1;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	ASSERT_EQ(0, fcntl(self->gated.fd, F_SETOWN, getpid()));
	ASSERT_EQ(0, fcntl(self->gated.fd, F_SETFL, O_ASYNC));
	check_signal(_metadata, &self->gated, SIGIO);
}

TEST_F(gate, no_sigtrap_behind_it)
{
	self->attr.sigtrap = 1;
	self->attr.remove_on_exec = 1;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	check_signal(_metadata, &self->gated, SIGTRAP);
}

TEST_F(gate, event_limit_is_kept_behind_it)
{
	self->attr.disabled = 1;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	ASSERT_EQ(0, ioctl(self->gated.fd, PERF_EVENT_IOC_REFRESH, 3));

	EXPECT_EQ(0, samples_of_hits(&self->gated, 10));
	ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	EXPECT_EQ(3, samples_of_hits(&self->gated, 10));
}

TEST_F(gate, sideband_flows_behind_it)
{
	struct ring *ring = &self->gated.ring;
	pid_t child;

	self->attr.comm = 1;
	self->attr.mmap = 1;
	self->attr.task = 1;
	self->attr.context_switch = 1;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));

	ASSERT_EQ(0, prctl(PR_SET_NAME, "renamed"));
	EXPECT_EQ(1, take(ring, PERF_RECORD_COMM));

	ASSERT_NE(MAP_FAILED, mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	EXPECT_EQ(1, take(ring, PERF_RECORD_MMAP));

	child = fork();
	if (!child)
		_exit(0);
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	EXPECT_EQ(1, take(ring, PERF_RECORD_FORK));

	usleep(50000);
	EXPECT_LE(2, take(ring, PERF_RECORD_SWITCH));
	EXPECT_EQ(0, samples_of_hits(&self->gated, 10));
}

TEST_F(gate, windows_nest)
{
	static const struct {
		__u32	flags;
		bool	open;
	} steps[] = {
		{ PERF_GATE_ENTER, true }, { PERF_GATE_ENTER, true }, { PERF_GATE_ENTER, true },
		{ PERF_GATE_LEAVE, true }, { PERF_GATE_LEAVE, true }, { PERF_GATE_LEAVE, false },
		/* The depth does not go below 0. */
		{ PERF_GATE_LEAVE, false }, { PERF_GATE_ENTER, true },
		/* On makes it 1 ... */
		{ PERF_GATE_ENTER, true }, { PERF_GATE_ON, true }, { PERF_GATE_LEAVE, false },
		/* ... and off makes it 0. */
		{ PERF_GATE_ON, true }, { PERF_GATE_ENTER, true }, { PERF_GATE_OFF, false },
		{ PERF_GATE_ENTER, true }, { PERF_GATE_LEAVE, false },
	};

	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));

	/* By the kfunc, by the ioctl, and by each in turn. */
	for (int way = 0; way < 3; way++) {
		for (int i = 0; i < ARRAY_SIZE(steps); i++) {
			bool by_ioctl = way == 1 || (way == 2 && i % 2);

			ASSERT_EQ(0, by_ioctl ? gate_ioctl(self->gated.fd, steps[i].flags) :
						gate(0, steps[i].flags));
			ASSERT_EQ(steps[i].open, samples_of_hits(&self->gated, 1))
				TH_LOG("way %d, step %d", way, i);
		}
	}
}

TEST_F(gate, disable_and_enable_leave_it_alone)
{
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));

	for (int open = 1; open >= 0; open--) {
		ASSERT_EQ(0, ioctl(self->gated.fd, PERF_EVENT_IOC_DISABLE, 0));
		ASSERT_EQ(0, gate(0, open ? PERF_GATE_ON : PERF_GATE_OFF));
		EXPECT_EQ(0, samples_of_hits(&self->gated, 1));
		ASSERT_EQ(0, ioctl(self->gated.fd, PERF_EVENT_IOC_RESET, 0));
		ASSERT_EQ(0, ioctl(self->gated.fd, PERF_EVENT_IOC_ENABLE, 0));
		EXPECT_EQ(open, samples_of_hits(&self->gated, 1));
	}
}

/* A bit for each of CPUs 0 and 1 that records a hit. This ends on CPU 1. */
static int open_cpus(struct event events[2])
{
	int mask = 0;

	for (int cpu = 0; cpu < 2; cpu++) {
		pin_to_cpu(cpu);
		mask |= samples_of_hits(&events[cpu], 1) << cpu;
	}
	return mask;
}

TEST_F(gate, across_cpus)
{
	struct event events[2];

	if (!have_cpus_0_and_1())
		SKIP(return, "needs CPUs 0 and 1");
	for (int cpu = 0; cpu < 2; cpu++)
		ASSERT_EQ(0, gated_open(&events[cpu], self->attr, 0, cpu, cpu));

	/* Opened on CPU 0 and closed on CPU 1, for each CPU's event and for both. */
	for (int mask = 1; mask <= 3; mask++) {
		__u32 index = mask - 1, all = mask == 3 ? PERF_GATE_F_ALL : 0;

		ASSERT_EQ(0, pin_to_cpu(0));
		ASSERT_EQ(0, gate(index, PERF_GATE_ENTER | all));
		EXPECT_EQ(mask, open_cpus(events));
		ASSERT_EQ(0, gate(index, PERF_GATE_LEAVE | all));
		EXPECT_EQ(0, open_cpus(events));
	}

	ASSERT_EQ(0, gate((__u32)BPF_F_CURRENT_CPU, PERF_GATE_ON));
	EXPECT_EQ(2, open_cpus(events));
}

static void *enter_and_leave(void *cpu)
{
	pin_to_cpu((long)cpu);
	for (int i = 0; i < 10000; i++) {
		if (gate(0, PERF_GATE_ENTER) || gate(0, PERF_GATE_LEAVE))
			return "failed";
	}
	return NULL;
}

TEST_F(gate, depth_survives_two_cpus)
{
	pthread_t thread;
	void *result;

	if (!have_cpus_0_and_1())
		SKIP(return, "needs CPUs 0 and 1");
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	ASSERT_EQ(0, gate(0, PERF_GATE_ON));

	ASSERT_EQ(0, pthread_create(&thread, NULL, enter_and_leave, (void *)1));
	EXPECT_EQ(NULL, enter_and_leave((void *)0));
	ASSERT_EQ(0, pthread_join(thread, &result));
	EXPECT_EQ(NULL, result);

	EXPECT_EQ(1, samples_of_hits(&self->gated, 1));
	ASSERT_EQ(0, gate(0, PERF_GATE_LEAVE));
	EXPECT_EQ(0, samples_of_hits(&self->gated, 1));
}

struct periods {
	__u64	min, max, samples;
};

static void take_periods(struct event *event, struct periods *periods)
{
	while (ring_read(&event->ring, &record)) {
		if (record.header.type != PERF_RECORD_SAMPLE)
			continue;
		periods->min = MIN(periods->min, record.words[1]);
		periods->max = MAX(periods->max, record.words[1]);
		periods->samples++;
	}
}

/* The machine's speed moves the period too, so compare with a twin that has no gate. */
TEST_F(gate, flips_do_not_move_the_period)
{
	struct periods gated = { .min = UINT64_MAX }, plain = gated;

	self->attr.freq = 1;
	self->attr.sample_freq = 1000;
	self->attr.sample_type = PERF_SAMPLE_PERIOD;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	ASSERT_EQ(0, event_open(&self->plain, self->attr, 0, -1));

	/* The period starts at 1, and has to settle while the gate is closed. */
	for (int samples = 0; samples < 500; samples += take_samples(&self->plain)) {
		ASSERT_EQ(0, gate(0, PERF_GATE_OFF));
		hit(4);
	}
	ASSERT_EQ(0, take_samples(&self->gated));

	for (int i = 0; i < FLIPS; i++) {
		ASSERT_EQ(0, gate(0, i % 2 ? PERF_GATE_OFF : PERF_GATE_ON));
		hit(4);
		take_periods(&self->gated, &gated);
		take_periods(&self->plain, &plain);
	}

	TH_LOG("periods: %llu..%llu in %llu samples; without a gate, %llu..%llu in %llu",
	       gated.min, gated.max, gated.samples, plain.min, plain.max, plain.samples);
	EXPECT_GE(gated.min * 4, plain.min);
	EXPECT_LE(gated.max, plain.max * 4);
	/* It was open for half of the hits. */
	EXPECT_GT(gated.samples * 4, plain.samples);
	EXPECT_LT(gated.samples * 4, plain.samples * 3);
}

TEST_F(gate, throttles_behind_it)
{
	int throttled = 0, unthrottled = 0;

	self->attr.type = PERF_TYPE_SOFTWARE;
	self->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	self->attr.sample_period = 100000;
	self->sample_rate = read_number(MAX_SAMPLE_RATE);
	ASSERT_EQ(0, write_text(MAX_SAMPLE_RATE, "100"));
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));

	for (int i = 0; i < 1000000 && (throttled < 3 || unthrottled < 3); i++) {
		hit(1);
		while (ring_read(&self->gated.ring, &record)) {
			ASSERT_NE(PERF_RECORD_SAMPLE, record.header.type);
			throttled += record.header.type == PERF_RECORD_THROTTLE;
			unthrottled += record.header.type == PERF_RECORD_UNTHROTTLE;
		}
	}
	EXPECT_GE(throttled, 3);
	EXPECT_GE(unthrottled, 3);
}

TEST_F(gate, wrong_map_type)
{
	EXPECT_EQ(-EINVAL, run_program(control_fd, MAP_ARRAY, 0, PERF_GATE_ON));
	EXPECT_EQ(-EINVAL, run_program(control_fd, MAP_HASH, 0, PERF_GATE_ON));
	EXPECT_EQ(-EINVAL, run_program(control_fd, MAP_PROGRAMS, 0, PERF_GATE_ON));
	EXPECT_EQ(-EINVAL, run_program(control_fd, MAP_ARRAY, 0, PERF_GATE_ON | PERF_GATE_F_ALL));
}

TEST_F(gate, empty_slot)
{
	EXPECT_EQ(-ENOENT, gate(0, PERF_GATE_ON | PERF_GATE_F_ALL));

	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	EXPECT_EQ(-ENOENT, gate(1, PERF_GATE_ON));
	EXPECT_EQ(-ENOENT, gate(NR_SLOTS - 1, PERF_GATE_ON));
	EXPECT_EQ(0, samples_of_hits(&self->gated, 1));
}

TEST_F(gate, index_out_of_range)
{
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));
	EXPECT_EQ(-E2BIG, gate(NR_SLOTS, PERF_GATE_ON));
	EXPECT_EQ(-E2BIG, gate(1U << 31, PERF_GATE_ON));
	EXPECT_EQ(-E2BIG, gate(UINT32_MAX - 1, PERF_GATE_ON));
	EXPECT_EQ(0, samples_of_hits(&self->gated, 1));

	/* With PERF_GATE_F_ALL there is no index. */
	EXPECT_EQ(0, gate(NR_SLOTS, PERF_GATE_ON | PERF_GATE_F_ALL));
	EXPECT_EQ(1, samples_of_hits(&self->gated, 1));
}

TEST_F(gate, unknown_flags)
{
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0));

	for (int bit = 2; bit < 8 * sizeof(long); bit++) {
		unsigned long flags = PERF_GATE_ON | 1UL << bit;

		EXPECT_EQ(-EINVAL, gate_ioctl(self->gated.fd, flags))
			TH_LOG("bit %d", bit);
		if (bit < 32 && !(flags & PERF_GATE_F_ALL))
			EXPECT_EQ(-EINVAL, gate(0, flags));
	}
	EXPECT_EQ(0, samples_of_hits(&self->gated, 1));
}

TEST_F(gate, event_without_one)
{
	ASSERT_EQ(0, event_open(&self->plain, self->attr, 0, -1));
	ASSERT_EQ(0, set_slot(0, self->plain.fd));
	EXPECT_EQ(-EPERM, gate(0, PERF_GATE_OFF));
	EXPECT_EQ(-EPERM, gate_ioctl(self->plain.fd, PERF_GATE_OFF));
	EXPECT_EQ(1, samples_of_hits(&self->plain, 1));

	/* It does not keep PERF_GATE_F_ALL from the later slots. */
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, NR_SLOTS - 1));
	EXPECT_EQ(-EPERM, gate(0, PERF_GATE_ON | PERF_GATE_F_ALL));
	EXPECT_EQ(1, samples_of_hits(&self->gated, 1));
}

TEST_F(gate, ioctl_needs_no_privilege)
{
	pid_t child;
	int status;

	if (read_number("/proc/sys/kernel/perf_event_paranoid") > 2)
		SKIP(return, "users may not open events");

	child = fork();
	if (!child) {
		struct perf_event_attr attr = {
			.size		= sizeof(attr),
			.type		= PERF_TYPE_SOFTWARE,
			.config		= PERF_COUNT_SW_PAGE_FAULTS,
			.sample_period	= 1,
			.exclude_kernel	= 1,
			.soft_disable	= 1,
		};

		_exit(become_user(NOBODY) ||
		      gate_ioctl(sys_perf_event_open(&attr, 0, -1, -1, 0), PERF_GATE_ON));
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

struct caller {
	bool	stop;
	int	successes;
	int	error;		/* other than the expected ENOENT */
};

static void *keep_calling(void *arg)
{
	struct caller *caller = arg;

	pin_to_cpu(1);
	for (__u32 i = 0; !__atomic_load_n(&caller->stop, __ATOMIC_RELAXED); i++) {
		int err = run_program(control_fd, MAP_INNER, 0, i % 4 | (i & PERF_GATE_F_ALL));

		if (!err)
			__atomic_add_fetch(&caller->successes, 1, __ATOMIC_RELAXED);
		else if (err != -ENOENT)
			caller->error = err;
	}
	return NULL;
}

/* Most telling with KASAN. */
TEST_F(gate, event_and_map_go_during_calls)
{
	int outer = bpf_object__find_map_fd_by_name(object, "outer"), zero = 0;
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_CPU_CLOCK,
		.sample_period	= 1000000,
		.soft_disable	= 1,
	};
	struct caller caller = {};
	pthread_t thread;

	pin_to_cpu(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_calling, &caller));

	for (int i = 0; i < 60; i++) {
		int fd = sys_perf_event_open(&attr, 0, -1, -1, 0);
		int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, 4, 4, 1, NULL);
		int before = __atomic_load_n(&caller.successes, __ATOMIC_RELAXED);

		ASSERT_EQ(0, bpf_map_update_elem(map, &zero, &fd, BPF_ANY));
		ASSERT_EQ(0, bpf_map_update_elem(outer, &zero, &map, BPF_ANY));
		ASSERT_EQ(0, close(fd));
		while (__atomic_load_n(&caller.successes, __ATOMIC_RELAXED) < before + 2)
			usleep(100);

		/* Take away the last reference to the event, to the map, or to both. */
		if (i % 3 == 0)
			ASSERT_EQ(0, bpf_map_delete_elem(map, &zero));
		if (i % 3 == 1)
			ASSERT_EQ(0, bpf_map_delete_elem(outer, &zero));
		ASSERT_EQ(0, close(map));
	}

	__atomic_store_n(&caller.stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(0, caller.error);
	EXPECT_EQ(-ENOENT, run_program(control_fd, MAP_INNER, 0, PERF_GATE_ON));
}

int main(int argc, char **argv)
{
	return run_with_bpf(argc, argv);
}

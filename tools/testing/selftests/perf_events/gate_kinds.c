// SPDX-License-Identifier: GPL-2.0
/* The gate on each kind of event, and moved from each type of program. */
#include <pthread.h>
#include <sys/wait.h>

#include <linux/hw_breakpoint.h>

#include "gate_helpers.h"

#define SELF	"/proc/self/exe"

static long watched;
static char *page;

static void do_getpgid(void)
{
	hit(1);
}

static void do_getpgid_twice(void)
{
	/* The filter takes only the second. */
	syscall(__NR_getpgid, 1);
	syscall(__NR_getpgid, 0);
}

static void do_rename(void)
{
	prctl(PR_SET_NAME, "gate_kinds");
}

static void do_fault(void)
{
	madvise(page, 1, MADV_DONTNEED);
	__atomic_store_n(page, 1, __ATOMIC_RELAXED);
}

/* Also the function that uprobes go on, so it is only ever called through a pointer. */
static void do_write(void)
{
	__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
}

static void do_output(void)
{
	run_program(bpf_program__fd(program("output")), MAP_GATES, 0, 0);
}

/* Where do_write() is in the file. */
static size_t uprobe_offset(void)
{
	size_t address = (size_t)do_write, start = 0, end = 0, offset = 0;
	FILE *maps = fopen("/proc/self/maps", "re");

	while (address >= end && fscanf(maps, "%zx-%zx %*s %zx%*[^\n]", &start, &end, &offset) == 3)
		;
	fclose(maps);
	return address - start + offset;
}

static struct perf_event_attr breakpoint_attr(void)
{
	return (struct perf_event_attr) {
		.type		= PERF_TYPE_BREAKPOINT,
		.bp_type	= HW_BREAKPOINT_W,
		.bp_addr	= (unsigned long)&watched,
		.bp_len		= sizeof(watched),
		.exclude_kernel	= 1,
	};
}

/* Events whose every hit the test causes. */
FIXTURE(exact) {
	struct perf_event_attr	attr;
	struct event		gated, plain;
};

FIXTURE_VARIANT(exact) {
	void		(*hit)(void);
	const char	*system, *name, *filter;	/* of a tracepoint */
	const char	*pmu;
	__u32		type;
	__u64		config;
};

FIXTURE_VARIANT_ADD(exact, software) {
	do_fault, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS,
};

FIXTURE_VARIANT_ADD(exact, tracepoint) { do_rename, "task", "task_rename" };
FIXTURE_VARIANT_ADD(exact, syscall_entry) { do_getpgid, "syscalls", "sys_enter_getpgid" };
FIXTURE_VARIANT_ADD(exact, syscall_exit) { do_getpgid, "syscalls", "sys_exit_getpgid" };
FIXTURE_VARIANT_ADD(exact, filtered) {
	do_getpgid_twice, "syscalls", "sys_enter_getpgid", "pid == 0",
};

FIXTURE_VARIANT_ADD(exact, kprobe) { do_rename, .pmu = "kprobe" };
FIXTURE_VARIANT_ADD(exact, kretprobe) { do_rename, .pmu = "kprobe", .config = 1 };
FIXTURE_VARIANT_ADD(exact, uprobe) { do_write, .pmu = "uprobe" };
FIXTURE_VARIANT_ADD(exact, uretprobe) { do_write, .pmu = "uprobe", .config = 1 };
FIXTURE_VARIANT_ADD(exact, breakpoint) { do_write, .type = PERF_TYPE_BREAKPOINT };

FIXTURE_SETUP(exact)
{
	struct perf_event_attr *attr = &self->attr;

	attr->type = variant->pmu ? pmu_type(variant->pmu) : variant->type;
	attr->config = variant->config;
	if (variant->system) {
		*attr = tracepoint_attr(variant->system, variant->name);
	} else if (variant->type == PERF_TYPE_BREAKPOINT) {
		*attr = breakpoint_attr();
	} else if (variant->hit == do_rename) {
		attr->kprobe_func = (unsigned long)"__set_task_comm";
	} else if (variant->hit == do_write) {
		attr->uprobe_path = (unsigned long)SELF;
		attr->probe_offset = uprobe_offset();
	}
}

FIXTURE_TEARDOWN(exact)
{
	clear_slots();
}

/* Leave no page for this process to fault on, but the one that do_fault() uses. */
static int prefault(struct ring *a, struct ring *b)
{
	char stack[64 * 1024];

	explicit_bzero(stack, sizeof(stack));
	__atomic_store_n(&a->page->data_tail, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&b->page->data_tail, 0, __ATOMIC_RELAXED);
	if (mlockall(MCL_CURRENT))
		return -1;
	page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return page == MAP_FAILED ? -1 : 0;
}

TEST_F(exact, hits_inside)
{
	/* QEMU mixes up the hits of two breakpoints. */
	bool only_alone = variant->type == PERF_TYPE_BREAKPOINT;
	int total = 0, samples[4], plain_samples = 0;
	struct totals gated;

	self->attr.disabled = 1;
	ASSERT_EQ(0, gated_open(&self->gated, self->attr, 0, -1, 0))
		TH_LOG("%m");
	ASSERT_EQ(0, event_open(&self->plain, self->attr, 0, -1));
	if (variant->filter) {
		ASSERT_EQ(0, ioctl(self->gated.fd, PERF_EVENT_IOC_SET_FILTER, variant->filter));
		ASSERT_EQ(0, ioctl(self->plain.fd, PERF_EVENT_IOC_SET_FILTER, variant->filter));
	}
	if (variant->hit == do_fault)
		ASSERT_EQ(0, prefault(&self->gated.ring, &self->plain.ring));
	ASSERT_EQ(0, ioctl(self->gated.fd, PERF_EVENT_IOC_ENABLE, 0));

	/* Closed, open, closed, open: first alone, as it may take a short cut, then in company. */
	for (int company = 0; company <= !only_alone; company++) {
		if (company)
			ASSERT_EQ(0, ioctl(self->plain.fd, PERF_EVENT_IOC_ENABLE, 0));

		for (int phase = 0; phase < 4; phase++) {
			for (int i = 0; i < 3 + phase; i++, total++)
				variant->hit();
			samples[phase] = take_samples(&self->gated);
			plain_samples += take_samples(&self->plain);
			ASSERT_EQ(0, gate(0, phase % 2 ? PERF_GATE_OFF : PERF_GATE_ON));
		}
		for (int phase = 0; phase < 4; phase++)
			ASSERT_EQ(phase % 2 ? 3 + phase : 0, samples[phase]);
	}

	gated = totals(self->gated.fd);
	EXPECT_EQ(total, gated.count);
	EXPECT_EQ(0, gated.lost);
	EXPECT_EQ(only_alone ? 0 : total / 2, plain_samples);
}

/* Events that overflow as time passes. A twin with no gate shows that they do. */
FIXTURE(timed) {
	struct event gated, plain;
};

FIXTURE_VARIANT(timed) {
	__u32	type;
	__u64	config;
	int	precise_ip;
};

FIXTURE_VARIANT_ADD(timed, cpu_clock) { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK };
FIXTURE_VARIANT_ADD(timed, task_clock) { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK };
FIXTURE_VARIANT_ADD(timed, hardware) { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES };
/* With no gate, Intel CPUs would collect these samples in a large PEBS buffer. */
FIXTURE_VARIANT_ADD(timed, precise) { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 2 };

FIXTURE_SETUP(timed)
{
}

FIXTURE_TEARDOWN(timed)
{
	clear_slots();
}

/* Run until the twin has 20 samples. Sleeping drains what the hardware holds. */
static int samples_of_work(struct event *gated, struct event *plain)
{
	take_samples(plain);
	for (int samples = 0; samples < 20; samples += take_samples(plain))
		hit(100);
	usleep(1000);
	return take_samples(gated);
}

TEST_F(timed, samples_inside)
{
	struct perf_event_attr attr = {
		.type		= variant->type,
		.config		= variant->config,
		.precise_ip	= variant->precise_ip,
		.sample_period	= 1000000,
		.sample_type	= PERF_SAMPLE_IP,
	};
	__u64 count;

	if (event_open(&self->plain, attr, 0, -1) && variant->type == PERF_TYPE_HARDWARE)
		SKIP(return, "no such hardware event: %m");
	ASSERT_EQ(0, gated_open(&self->gated, attr, 0, -1, 0));

	EXPECT_EQ(0, samples_of_work(&self->gated, &self->plain));
	ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	EXPECT_LT(0, samples_of_work(&self->gated, &self->plain));

	ASSERT_EQ(0, gate(0, PERF_GATE_OFF));
	take_samples(&self->gated);
	count = totals(self->gated.fd).count;
	EXPECT_EQ(0, samples_of_work(&self->gated, &self->plain));
	EXPECT_LT(count, totals(self->gated.fd).count);
	EXPECT_EQ(0, totals(self->gated.fd).lost);
}

FIXTURE(other) {
	struct event gated;
};

FIXTURE_SETUP(other)
{
	ASSERT_EQ(0, pin_to_cpu(sched_getcpu()));
}

FIXTURE_TEARDOWN(other)
{
	clear_slots();
}

TEST_F(other, bpf_output)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type	= PERF_SAMPLE_RAW,
	};

	ASSERT_EQ(0, gated_open(&self->gated, attr, -1, sched_getcpu(), 0));
	for (int phase = 0; phase < 3; phase++) {
		do_output();
		do_output();
		EXPECT_EQ(phase % 2 ? 2 : 0, take_samples(&self->gated));
		ASSERT_EQ(0, gate(0, phase % 2 ? PERF_GATE_OFF : PERF_GATE_ON));
	}
	EXPECT_EQ(0, totals(self->gated.fd).lost);
}

/* Intel CPUs write every branch straight to a buffer. */
TEST_F(other, branch_trace_store_is_refused)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_HARDWARE,
		.config		= PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.sample_period	= 1,
		.disabled	= 1,
		.exclude_kernel	= 1,
	};

	if (pmu_type("intel_bts") < 0)
		SKIP(return, "no Intel BTS");
	ASSERT_EQ(-1, gated_open(&self->gated, attr, 0, -1, 0));
	EXPECT_EQ(EOPNOTSUPP, errno);
}

/* 1 + 2 hits outside and 4 inside. The gate is closed before and after. */
static void *hit_around_window(void *unused)
{
	hit(1);
	gate(0, PERF_GATE_ON);
	hit(4);
	gate(0, PERF_GATE_OFF);
	hit(2);
	return NULL;
}

TEST_F(other, inherited)
{
	struct perf_event_attr attr = getpgid_attr();
	pthread_t thread;
	pid_t child;

	attr.inherit = 1;
	ASSERT_EQ(0, gated_open(&self->gated, attr, 0, sched_getcpu(), 0));

	/* A child that starts with the gate open, and its thread with it closed. */
	ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	child = fork();
	if (!child) {
		hit(8);
		gate(0, PERF_GATE_OFF);
		hit_around_window(NULL);
		if (!pthread_create(&thread, NULL, hit_around_window, NULL))
			pthread_join(thread, NULL);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, NULL, 0));

	EXPECT_EQ(8 + 4 + 4, take_samples(&self->gated));
	EXPECT_EQ(8 + 7 + 7, totals(self->gated.fd).count);
}

TEST_F(other, overflow_program_waits_behind_it)
{
	ASSERT_EQ(0, gated_open(&self->gated, breakpoint_attr(), 0, -1, 0));
	ASSERT_NE(NULL, bpf_program__attach_perf_event(program("from_overflow"), self->gated.fd));
	*call = (struct gate_call) { .tid = gettid(), .flags = PERF_GATE_OFF };

	/* It closes its own gate, and so runs once for each time that the gate opens. */
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 5; i++)
			__atomic_store_n(&watched, i, __ATOMIC_SEQ_CST);
		EXPECT_EQ(round, __atomic_load_n(&call->runs, __ATOMIC_SEQ_CST));
		ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	}
}

FIXTURE(from) {
	struct event gated;
};

FIXTURE_VARIANT(from) {
	const char	*program;
	void		(*hit)(void);
};

FIXTURE_VARIANT_ADD(from, tracepoint) { "from_tracepoint", do_rename };
FIXTURE_VARIANT_ADD(from, syscall) { "from_syscall", do_rename };
FIXTURE_VARIANT_ADD(from, raw_tracepoint) { "from_raw_tracepoint", do_rename };
FIXTURE_VARIANT_ADD(from, btf_tracepoint) { "from_btf_tracepoint", do_rename };
FIXTURE_VARIANT_ADD(from, kprobe) { "from_probe", do_rename };
FIXTURE_VARIANT_ADD(from, uprobe) { "from_probe", do_write };
FIXTURE_VARIANT_ADD(from, fentry) { "from_fentry", do_rename };
FIXTURE_VARIANT_ADD(from, perf_event) { "from_overflow", do_write };

FIXTURE_SETUP(from)
{
	struct bpf_program *prog = program(variant->program);
	struct event breakpoint;

	if (variant->hit == do_rename) {
		ASSERT_NE(NULL, bpf_program__attach(prog));
	} else if (bpf_program__type(prog) == BPF_PROG_TYPE_KPROBE) {
		ASSERT_NE(NULL, bpf_program__attach_uprobe(prog, false, 0, SELF, uprobe_offset()));
	} else {
		ASSERT_EQ(0, event_open(&breakpoint, breakpoint_attr(), 0, -1));
		ASSERT_NE(NULL, bpf_program__attach_perf_event(prog, breakpoint.fd));
	}
}

FIXTURE_TEARDOWN(from)
{
	clear_slots();
}

TEST_F(from, program)
{
	ASSERT_EQ(0, gated_open(&self->gated, getpgid_attr(), 0, -1, 3));

	for (int open = 1; open >= 0; open--) {
		*call = (struct gate_call) {
			.tid	= gettid(),
			.index	= 3,
			.flags	= open ? PERF_GATE_ON : PERF_GATE_OFF,
			.result	= 1,
		};
		variant->hit();
		EXPECT_EQ(1, call->runs);
		EXPECT_EQ(0, call->result);
		EXPECT_EQ(5 * open, samples_of_hits(&self->gated, 5));
	}
}

int main(int argc, char **argv)
{
	return run_with_bpf(argc, argv);
}

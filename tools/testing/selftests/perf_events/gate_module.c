// SPDX-License-Identifier: GPL-2.0
/* The gate on AUX events, and moved from interrupts. Both take the perf_test module. */
#include <sys/wait.h>

#include "gate_helpers.h"

#define AUX_SIZE	(64 * 1024)

struct trace {
	struct perf_event_attr	attr;
	struct event		gated;
	__u64			*aux;
};

FIXTURE(module) {
	struct trace trace;
};

FIXTURE_SETUP(module)
{
	if (!test_module_load())
		SKIP(return, "no perf_test module");
	ASSERT_EQ(0, test_module_reset());
	ASSERT_EQ(0, pin_to_cpu(0));
	self->trace.attr.type = pmu_type("perf_test");
}

FIXTURE_TEARDOWN(module)
{
	clear_slots();
}

/* Start tracing CPU 0 behind a closed gate. */
static int aux_open(struct trace *trace, pid_t pid)
{
	struct perf_event_mmap_page *page;

	trace->attr.disabled = 1;
	if (gated_open(&trace->gated, trace->attr, pid, 0, 0))
		return -1;

	page = trace->gated.ring.page;
	page->aux_offset = page->data_offset + page->data_size;
	page->aux_size = AUX_SIZE;
	trace->aux = mmap(NULL, AUX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, trace->gated.fd,
			  page->aux_offset);
	if (trace->aux == MAP_FAILED)
		return -1;
	return ioctl(trace->gated.fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* Emit 4 words five times: closed, open, closed, open, closed. */
static int emit_around_windows(void (*before_each)(int fd), int fd)
{
	for (int phase = 0; phase < 5; phase++) {
		if (phase && gate(0, phase % 2 ? PERF_GATE_ON : PERF_GATE_OFF))
			return -1;
		if (before_each)
			before_each(fd);
		if (test_module_fire_aux(32))
			return -1;
	}
	return 0;
}

static void check_windows(struct __test_metadata *_metadata, struct trace *trace)
{
	ASSERT_EQ(0, ioctl(trace->gated.fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(64, trace->gated.ring.page->aux_head);
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(aux_word(0, 32 + 8 * i), trace->aux[i]);
		EXPECT_EQ(aux_word(0, 96 + 8 * i), trace->aux[4 + i]);
	}
}

TEST_F(module, aux_of_cpu)
{
	ASSERT_EQ(0, aux_open(&self->trace, -1));
	ASSERT_EQ(0, emit_around_windows(NULL, 0));
	check_windows(_metadata, &self->trace);
}

static void sleep_once(int fd)
{
	usleep(1000);
}

TEST_F(module, aux_of_task_that_sleeps)
{
	ASSERT_EQ(0, aux_open(&self->trace, 0));
	ASSERT_EQ(0, emit_around_windows(sleep_once, 0));
	check_windows(_metadata, &self->trace);
}

static void restart(int fd)
{
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

TEST_F(module, aux_restarted)
{
	ASSERT_EQ(0, aux_open(&self->trace, -1));
	ASSERT_EQ(0, emit_around_windows(restart, self->trace.gated.fd));
	check_windows(_metadata, &self->trace);
}

TEST_F(module, aux_inherited)
{
	pid_t child;
	int status;

	self->trace.attr.inherit = 1;
	ASSERT_EQ(0, aux_open(&self->trace, 0));
	child = fork();
	if (!child)
		_exit(emit_around_windows(NULL, 0));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status);
	check_windows(_metadata, &self->trace);
}

TEST_F(module, aux_from_another_cpu)
{
	if (!have_cpus_0_and_1())
		SKIP(return, "needs CPUs 0 and 1");
	ASSERT_EQ(0, aux_open(&self->trace, -1));

	for (int phase = 0; phase < 5; phase++) {
		ASSERT_EQ(0, pin_to_cpu(1));
		ASSERT_EQ(0, gate(0, phase % 2 ? PERF_GATE_ON : PERF_GATE_OFF));
		/* This takes an interrupt on CPU 0, which comes after the gate's. */
		totals(self->trace.gated.fd);
		ASSERT_EQ(0, pin_to_cpu(0));
		ASSERT_EQ(0, test_module_fire_aux(32));
	}
	check_windows(_metadata, &self->trace);
}

TEST_F(module, aux_that_cannot_pause)
{
	self->trace.attr.type = pmu_type("perf_test_nopause");
	ASSERT_EQ(-1, gated_open(&self->trace.gated, self->trace.attr, -1, 0, 0));
	EXPECT_EQ(EOPNOTSUPP, errno);
}

TEST_F(module, aux_start_paused)
{
	self->trace.attr.aux_start_paused = 1;
	ASSERT_EQ(-1, gated_open(&self->trace.gated, self->trace.attr, -1, 0, 0));
	EXPECT_EQ(EINVAL, errno);
}

/* Move the gate in slot 0 from a hit in the context that @how names. */
static int gate_from(const char *how, __u32 flags)
{
	*call = (struct gate_call) { .tid = gettid(), .flags = flags, .result = 1 };
	return test_module_fire(1, how) ?: call->result;
}

static void check_context(struct __test_metadata *_metadata, struct trace *trace,
			  const char *how)
{
	struct event samples;

	if (test_module_fire(1, how) && errno == EOPNOTSUPP)
		SKIP(return, "the module cannot fire from there");

	ASSERT_NE(NULL, bpf_program__attach_raw_tracepoint(program("from_raw_tracepoint"),
							   "perf_test_seq"));
	ASSERT_EQ(0, aux_open(trace, -1));
	ASSERT_EQ(0, gated_open(&samples, getpgid_attr(), 0, -1, 1));

	for (int phase = 0; phase < 5; phase++) {
		ASSERT_EQ(0, gate_from(how, (phase % 2 ? PERF_GATE_ON : PERF_GATE_OFF) |
					    PERF_GATE_F_ALL));
		EXPECT_EQ(phase % 2, samples_of_hits(&samples, 1));
		ASSERT_EQ(0, test_module_fire_aux(32));
	}
	check_windows(_metadata, trace);
}

TEST_F(module, from_interrupt)
{
	check_context(_metadata, &self->trace, "irq");
}

TEST_F(module, from_nmi)
{
	check_context(_metadata, &self->trace, "nmi");
}

int main(int argc, char **argv)
{
	return run_with_bpf(argc, argv);
}

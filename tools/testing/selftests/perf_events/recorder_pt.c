// SPDX-License-Identifier: GPL-2.0
/*
 * A recorder on Intel PT.
 *
 * Each indirect call makes the hardware write a TIP packet with the low bytes of
 * its target, so counting those shows which calls a trace holds, and where. The
 * "model" variant writes such packets to the perf_test PMU, and so checks these
 * tests on machines without PT.
 */
#define _GNU_SOURCE

#include "recorder_read.h"

#define CPU		1
#define TRACE_SIZE	(256 << 10)
/* The format bits "pt" and "branch". */
#define PT_CONFIG	0x2001

#define TIP_MASK	0x1f
#define TIP		0x0d
#define TIP_IP16	(TIP | 1 << 5)
#define TIP_SIZE	3
#define BATCH		1000
/* Other bytes can look like a packet, and an interrupt can move a call into another. */
#define SLACK		(BATCH / 10)

static const char psb[16] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";

static bool hardware;
static int calls[2];

static void filler(void)
{
	calls[0]++;
}

static void marker(void)
{
	calls[1]++;
}

static void model_batch(void (*target)(void))
{
	int fd = open(TEST_MODULE_DIR "/aux_bytes", O_WRONLY | O_CLOEXEC);
	__u8 packets[BATCH][TIP_SIZE];

	for (int i = 0; i < BATCH; i++) {
		packets[i][0] = TIP_IP16;
		packets[i][1] = (uintptr_t)target;
		packets[i][2] = (uintptr_t)target >> 8;
	}
	ASSERT_EQ(sizeof(psb), write(fd, psb, sizeof(psb)));
	ASSERT_EQ(sizeof(packets), write(fd, packets, sizeof(packets)));
	close(fd);
}

static void call_batch(void (*target)(void))
{
	ASSERT_EQ(0, pin_to_cpu(CPU));
	for (int i = 0; i < BATCH; i++) {
		/* Keep the call indirect. */
		asm volatile("" : "+r" (target));
		target();
	}
	if (!hardware)
		model_batch(target);
	/* What the test does next stays out of the trace. */
	ASSERT_EQ(0, pin_to_cpu(0));
}

static void overfill(void)
{
	for (int i = 0; i < 3 * TRACE_SIZE / 2 / (BATCH * TIP_SIZE); i++)
		call_batch(filler);
}

/* How many batches of calls to marker() the trace holds from @start on, or -1. */
static int marker_batches(const struct records *trace, size_t start)
{
	const __u8 *bytes = trace->bytes;
	__u16 address = (uintptr_t)marker;
	int found = SLACK;

	for (size_t i = start; i + TIP_SIZE <= trace->info.used; i++) {
		found += (bytes[i] & TIP_MASK) == TIP &&
			 !memcmp(&bytes[i + 1], &address, sizeof(address));
	}
	return found % BATCH <= 2 * SLACK ? found / BATCH : -1;
}

static struct records take_trace(void)
{
	return snapshot(NAME, CPU, PERF_RECORDER_RING_AUX);
}

static int saved_batches(void)
{
	struct records trace = take_trace();
	int batches = marker_batches(&trace, 0);

	records_free(&trace);
	return batches;
}

FIXTURE(pt) {};

FIXTURE_VARIANT(pt) {
	const char	*pmu;
	__u64		config;
};

FIXTURE_VARIANT_ADD(pt, hardware) { "intel_pt", PT_CONFIG };
/* PT keeps its head modulo the size. */
FIXTURE_VARIANT_ADD(pt, model) { "perf_test", TEST_AUX_WRAP_HEAD };

FIXTURE_SETUP(pt)
{
	hardware = !strcmp(variant->pmu, "intel_pt");
	if (hardware && pmu_type(variant->pmu) < 0)
		SKIP(return, "needs Intel PT");
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(pt)
{
	recorder_teardown(_metadata);
}

static int create_trace(const FIXTURE_VARIANT(pt) *variant, int flags)
{
	struct perf_event_attr *attr;
	struct request request;

	request_init(&request, NAME, flags);
	attr = request_add_aux(&request, variant->pmu);
	attr->config = variant->config;
	attr->exclude_kernel = hardware;
	request.attr.aux_size = TRACE_SIZE;
	request.attr.cpus = ptr_to_u64("1");
	return create(&request);
}

TEST_F(pt, newest_packets_come_last)
{
	struct records trace;

	create_trace(variant, 0);
	overfill();
	call_batch(marker);

	trace = take_trace();
	EXPECT_TRUE(trace.info.flags & PERF_IMAGE_RING_F_WRAPPED);
	ASSERT_EQ(TRACE_SIZE, trace.info.used);
	EXPECT_NE(NULL, memmem(trace.bytes, trace.info.used, psb, sizeof(psb)));
	EXPECT_EQ(1, marker_batches(&trace, TRACE_SIZE - TRACE_SIZE / 8));
}

TEST_F(pt, goes_on_after_a_snapshot)
{
	create_trace(variant, 0);
	for (int i = 1; i <= 3; i++) {
		call_batch(marker);
		EXPECT_EQ(i, saved_batches());
	}
}

TEST_F(pt, discard_keeps_the_oldest)
{
	create_trace(variant, PERF_RECORDER_F_DISCARD);
	call_batch(marker);
	overfill();
	call_batch(marker);
	EXPECT_EQ(1, saved_batches());
}

TEST_F(pt, stop_start_and_clear)
{
	int id = create_trace(variant, 0);

	call_batch(marker);
	control(id, PERF_EVENT_IOC_DISABLE, 0);
	call_batch(marker);
	control(id, PERF_EVENT_IOC_ENABLE, 0);
	call_batch(marker);
	EXPECT_EQ(2, saved_batches());

	control(id, PERF_EVENT_IOC_RESET, 0);
	call_batch(marker);
	EXPECT_EQ(1, saved_batches());
}

TEST_F(pt, gate_pauses_the_trace)
{
	int id = create_trace(variant, PERF_RECORDER_F_SOFT_DISABLE);

	call_batch(marker);
	EXPECT_EQ(0, saved_batches());

	/* On its own CPU a gate acts at once. */
	ASSERT_EQ(0, pin_to_cpu(CPU));
	control(id, PERF_EVENT_IOC_GATE, PERF_GATE_ON);
	call_batch(marker);
	EXPECT_EQ(1, saved_batches());
}

TEST_F(pt, survives_hotplug)
{
	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "needs CPU hotplug");

	create_trace(variant, 0);
	call_batch(marker);
	set_cpu1_online(false);
	EXPECT_EQ(1, saved_batches());
	set_cpu1_online(true);
	call_batch(marker);
	EXPECT_EQ(2, saved_batches());
}

TEST_HARNESS_MAIN

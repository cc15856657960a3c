// SPDX-License-Identifier: GPL-2.0
/* A recorder's gates, moved by a BPF program through attachments. */
#include "gate_helpers.h"
#include "recorder_read.h"

FIXTURE(gates) {};

FIXTURE_SETUP(gates)
{
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(gates)
{
	clear_slots();
	recorder_teardown(_metadata);
}

/* The map is then the attachment's only user. */
static void attach_to_slot(int id, int cpu, int flags, int slot)
{
	int fd = attach(id, cpu, flags);

	ASSERT_EQ(0, set_slot(slot, fd));
	ASSERT_EQ(0, close(fd));
}

/* This ends on CPU 1. */
static void fire_both(int count)
{
	fire(0, count, "");
	fire(1, count, "");
}

TEST_F(gates, one_gate_per_cpu)
{
	int id = create_plain(PERF_RECORDER_F_SOFT_DISABLE);
	struct counts counts;

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++)
		attach_to_slot(id, cpu, PERF_RECORDER_CONTROL, cpu);

	fire_both(10);
	ASSERT_EQ(0, gate(0, PERF_GATE_ON));
	fire_both(10);
	ASSERT_EQ(0, gate((__u32)BPF_F_CURRENT_CPU, PERF_GATE_ON));
	fire_both(10);
	ASSERT_EQ(0, gate(0, PERF_GATE_OFF | PERF_GATE_F_ALL));
	fire_both(10);

	EXPECT_HITS(data_snapshot(0), 0, 10, 30);
	EXPECT_HITS(data_snapshot(1), 1, 20, 30);
	counts = read_counts(attach(id, -1, 0));
	EXPECT_EQ(80, counts.hits);
	EXPECT_EQ(0, counts.lost);
}

TEST_F(gates, one_slot_for_all_cpus)
{
	attach_to_slot(create_plain(0), -1, PERF_RECORDER_CONTROL, 0);

	/* It starts with a depth of 1. */
	ASSERT_EQ(0, gate(0, PERF_GATE_ENTER));
	ASSERT_EQ(0, gate(0, PERF_GATE_LEAVE));
	fire_both(10);
	ASSERT_EQ(0, gate(0, PERF_GATE_LEAVE));
	fire_both(10);

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++)
		EXPECT_HITS(data_snapshot(cpu), cpu, 0, 10);
}

TEST_F(gates, closed_from_nmi_it_keeps_its_records)
{
	attach_to_slot(create_plain(0), -1, PERF_RECORDER_CONTROL, 0);
	ASSERT_NE(NULL, bpf_program__attach_raw_tracepoint(program("from_raw_tracepoint"),
							   "perf_test_alt"));
	*call = (struct gate_call) { .tid = gettid(), .flags = PERF_GATE_OFF, .result = 1 };

	fire_both(10);
	if (test_module_fire(1, "alt nmi") && errno == EOPNOTSUPP)
		SKIP(return, "the module cannot fire from an NMI");
	EXPECT_EQ(0, call->result);
	fire_both(2 * PLAIN_PER_RING);

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++)
		EXPECT_HITS(data_snapshot(cpu), cpu, 0, 10);
}

TEST_F(gates, its_events_share_the_gate)
{
	struct request request;
	struct records aux;

	request_init(&request, NAME, PERF_RECORDER_F_SOFT_DISABLE);
	request_add_aux(&request, "perf_test");
	attach_to_slot(create(&request), 0, PERF_RECORDER_CONTROL, 0);

	for (int phase = 0; phase < 3; phase++) {
		fire(0, 10, "");
		fire_aux(0, 64);
		ASSERT_EQ(0, gate(0, phase ? PERF_GATE_OFF : PERF_GATE_ON));
	}

	EXPECT_HITS(data_snapshot(0), 0, 10, 20);
	aux = snapshot(NAME, 0, PERF_RECORDER_RING_AUX);
	ASSERT_EQ(64, aux.info.used);
	EXPECT_EQ(64, aux_matches(aux.bytes, 64, 0, 64));
}

TEST_F(gates, aux_that_cannot_pause)
{
	struct request request;

	request_init(&request, NAME, 0);
	request_add_aux(&request, "perf_test_nopause");
	attach_to_slot(create(&request), 0, PERF_RECORDER_CONTROL, 0);

	EXPECT_EQ(-EOPNOTSUPP, gate(0, PERF_GATE_OFF));
	fire(0, 10, "");
	EXPECT_HITS(data_snapshot(0), 0, 0, 10);
}

TEST_F(gates, attachment_without_control)
{
	int id = create_plain(0);

	for (int cpu = -1; cpu <= 0; cpu++) {
		attach_to_slot(id, cpu, 0, 0);
		EXPECT_EQ(-EPERM, gate(0, PERF_GATE_OFF));
		EXPECT_EQ(-EPERM, gate(0, PERF_GATE_OFF | PERF_GATE_F_ALL));
		EXPECT_EQ(-EPERM, gate_ioctl(attach(id, cpu, 0), PERF_GATE_OFF));
	}
	fire(0, 10, "");
	EXPECT_HITS(data_snapshot(0), 0, 0, 10);
}

TEST_F(gates, removed_during_calls)
{
	int *successes = shared_memory(sizeof(*successes));
	pid_t caller = spawn();

	while (!caller) {
		pin_to_cpu(1);
		for (int i = 0; i < 1000; i++)
			__atomic_add_fetch(successes, !gate(0, i % 4), __ATOMIC_RELAXED);
	}

	for (int i = 0; i < 6; i++) {
		int id = create_plain(0);
		int before = __atomic_load_n(successes, __ATOMIC_RELAXED);

		attach_to_slot(id, i % 3 - 1, PERF_RECORDER_CONTROL, 0);
		ASSERT_TRUE(EVENTUALLY(__atomic_load_n(successes, __ATOMIC_RELAXED) > before + 1));
		remove_recorder(id);
		EXPECT_EQ(-ENODEV, gate(0, PERF_GATE_ON));
	}
	kill_child(caller);
}

int main(int argc, char **argv)
{
	return run_with_bpf(argc, argv);
}

// SPDX-License-Identifier: GPL-2.0
/* A recorder keeps its id, rings, mappings and state while a CPU is away. */
#define _GNU_SOURCE

#include "recorder_read.h"

FIXTURE(hotplug) {};

FIXTURE_SETUP(hotplug)
{
	if (access(CPU1_ONLINE, W_OK))
		SKIP(return, "needs CPU hotplug");
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(hotplug)
{
	recorder_teardown(_metadata);
}

static void cycle_cpu1(void)
{
	set_cpu1_online(false);
	set_cpu1_online(true);
}

TEST_F(hotplug, recording_goes_on)
{
	struct request request;
	struct records aux;
	struct ring ring;
	int id, fd;

	request_init(&request, NAME, 0);
	request_add_aux(&request, "perf_test");
	id = create(&request);
	fd = attach(id, 1, 0);
	ring = map_ring(fd, RING_SIZE, PROT_READ);

	for (int round = 1; round <= 3; round++) {
		fire(1, 10, "mixed");
		fire_aux(1, 800);
		EXPECT_EQ(POLLIN, poll_patiently(fd));

		set_cpu1_online(false);
		EXPECT_FALSE(poll_now(fd) & (POLLHUP | POLLERR));
		EXPECT_HITS(records_mapped(&ring, true), 1, 0, 10 * round);
		EXPECT_HITS(data_snapshot(1), 1, 0, 10 * round);
		aux = snapshot(NAME, 1, PERF_RECORDER_RING_AUX);
		EXPECT_EQ(800 * round, aux_matches(aux.bytes, aux.info.used, 1, 0));
		set_cpu1_online(true);
	}
	EXPECT_EQ(id, atoi(recorder_text("id")));
	EXPECT_STREQ("running", recorder_text("state"));
}

TEST_F(hotplug, attach_while_offline)
{
	int id = create_plain(PERF_RECORDER_F_DISCARD), fd;
	struct run run = { .cpu = 1 };
	struct ring ring;

	fire(1, 10, "");
	set_cpu1_online(false);
	fd = attach(id, 1, PERF_RECORDER_CONTROL);
	ring = map_ring(fd, RING_SIZE, PROT_READ | PROT_WRITE);
	EXPECT_EQ(POLLIN, poll_now(fd));
	EXPECT_EQ(10, read_counts(fd).hits);
	run_drain(&run, &ring);

	set_cpu1_online(true);
	fire(1, 5, "");
	EXPECT_EQ(POLLIN, poll_patiently(fd));
	run_drain(&run, &ring);
	EXPECT_EQ(15, run.read);
	EXPECT_EQ(15, read_counts(fd).hits);
}

TEST_F(hotplug, control_while_offline)
{
	static const struct {
		unsigned long	command, arg;
		int		recorded;
	} steps[] = {
		{ PERF_EVENT_IOC_DISABLE, 0, 0 },
		{ PERF_EVENT_IOC_ENABLE, 0, 10 },
		{ PERF_EVENT_IOC_GATE, PERF_GATE_OFF, 10 },
		{ PERF_EVENT_IOC_GATE, PERF_GATE_ON, 20 },
		{ PERF_EVENT_IOC_RESET, 0, 10 },
	};
	int id = create_plain(0);

	for (int i = 0; i < ARRAY_SIZE(steps); i++) {
		set_cpu1_online(false);
		control(id, steps[i].command, steps[i].arg);
		set_cpu1_online(true);
		fire(1, 10, "");
		EXPECT_EQ(steps[i].recorded, data_snapshot(1).count)
			TH_LOG("step %d", i);
	}

	set_cpu1_online(false);
	remove_recorder(id);
	set_cpu1_online(true);
	fire(1, 10, "");
}

TEST_F(hotplug, created_while_offline)
{
	struct request request;

	set_cpu1_online(false);
	request_init(&request, NAME, 0);
	request.events[0].filter = ptr_to_u64("seq >= 5");
	create(&request);
	set_cpu1_online(true);

	fire(1, 10, "");
	cycle_cpu1();
	fire(1, 10, "");
	EXPECT_HITS(data_snapshot(1), 1, 5, 20);
}

/* The writer is thrown from CPU to CPU, and no hit falls between two events. */
TEST_F(hotplug, no_hit_is_missed)
{
	int id = create_plain(0);
	pid_t writer = spawn();

	while (!writer) {
		pin_to_cpu(1);
		ASSERT_EQ(0, test_module_fire(20, "mixed"));
	}
	for (int round = 0; round < 4; round++) {
		long hits = test_module_hits(1);

		ASSERT_TRUE(EVENTUALLY(test_module_hits(1) > hits));
		cycle_cpu1();
	}
	kill_child(writer);

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		EXPECT_EQ(test_module_hits(cpu), read_counts(attach(id, cpu, 0)).hits);
		EXPECT_EQ(test_module_hits(cpu), run_of(data_snapshot(cpu), cpu).next);
	}
}

TEST_HARNESS_MAIN

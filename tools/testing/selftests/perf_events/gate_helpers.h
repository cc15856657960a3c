/* SPDX-License-Identifier: GPL-2.0 */
/* What the gate's tests have in common: gate.bpf.o, and events to aim it at. */
#ifndef SELFTESTS_PERF_EVENTS_GATE_HELPERS_H
#define SELFTESTS_PERF_EVENTS_GATE_HELPERS_H

#include <stdlib.h>
#include <sys/ioctl.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "gate_call.h"
#include "helpers.h"
#include "kselftest_harness.h"
#include "test_module.h"

/* For emulators, and kernels with every check on. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	300

#define GATE_RING_SIZE		(256 * 1024)

static struct bpf_object *object;
static struct gate_call *call;
static int gates_fd, control_fd;

static inline struct bpf_program *program(const char *name)
{
	return bpf_object__find_program_by_name(object, name);
}

/* Loading is slow, so all tests inherit one copy. */
static inline int run_with_bpf(int argc, char **argv)
{
	if (geteuid())
		ksft_exit_skip("needs root\n");

	object = bpf_object__open("gate.bpf.o");
	if (!object || bpf_object__load(object))
		ksft_exit_fail_perror("cannot load gate.bpf.o");

	gates_fd = bpf_object__find_map_fd_by_name(object, "gates");
	control_fd = bpf_program__fd(program("control"));
	call = mmap(NULL, sizeof(*call), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_object__find_map_fd_by_name(object, "calls"), 0);
	if (call == MAP_FAILED)
		ksft_exit_fail_perror("mmap");

	return test_harness_run(argc, argv);
}

/* Run a program here and now, for its result. */
static inline int run_program(int fd, enum gate_map map, __u32 index, __u32 flags)
{
	__u64 args[] = { map, index, flags };

	LIBBPF_OPTS(bpf_test_run_opts, opts, .ctx_in = args, .ctx_size_in = sizeof(args));

	if (bpf_prog_test_run_opts(fd, &opts))
		ksft_exit_fail_perror("BPF_PROG_TEST_RUN");
	return opts.retval;
}

/* bpf_perf_event_control(&gates, index, flags) */
static inline int gate(__u32 index, __u32 flags)
{
	return run_program(control_fd, MAP_GATES, index, flags);
}

/* 0 or a negative errno, like gate(). */
static inline int gate_ioctl(int fd, unsigned long flags)
{
	return ioctl(fd, PERF_EVENT_IOC_GATE, flags) ? -errno : 0;
}

static inline int set_slot(int index, int fd)
{
	return bpf_map_update_elem(gates_fd, &index, &fd, BPF_ANY);
}

/* The map outlives a test, and would keep its events open. */
static inline void clear_slots(void)
{
	for (int index = 0; index < NR_SLOTS; index++)
		bpf_map_delete_elem(gates_fd, &index);
}

/* Tests on two CPUs use these, and the slots of the same numbers. */
static inline bool have_cpus_0_and_1(void)
{
	return !pin_to_cpu(1) && !pin_to_cpu(0);
}

struct event {
	int		fd;
	struct ring	ring;
};

/* Open and map an event. The period is 1 unless @attr has one. */
static inline int event_open(struct event *event, struct perf_event_attr attr, pid_t pid, int cpu)
{
	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_LOST;
	attr.sample_period = attr.sample_period ?: 1;

	event->fd = sys_perf_event_open(&attr, pid, cpu, -1, 0);
	if (event->fd < 0)
		return -1;
	return ring_map(&event->ring, event->fd, GATE_RING_SIZE, PROT_READ | PROT_WRITE);
}

/* The same with a gate, which goes in a slot of the map. */
static inline int gated_open(struct event *event, struct perf_event_attr attr, pid_t pid, int cpu,
			     int slot)
{
	attr.soft_disable = 1;
	return event_open(event, attr, pid, cpu) ?: set_slot(slot, event->fd);
}

struct totals {
	__u64	count;
	__u64	lost;
};

static inline struct totals totals(int fd)
{
	struct totals totals;

	if (read(fd, &totals, sizeof(totals)) != sizeof(totals))
		ksft_exit_fail_perror("read");
	return totals;
}

static union record record;

/* Empty the ring, and count the records of one type. */
static inline int take(struct ring *ring, __u32 type)
{
	int count = 0;

	while (ring_read(ring, &record))
		count += record.header.type == type;
	return count;
}

static inline int take_samples(struct event *event)
{
	return take(&event->ring, PERF_RECORD_SAMPLE);
}

static inline struct perf_event_attr tracepoint_attr(const char *system, const char *name)
{
	return (struct perf_event_attr) {
		.type	= PERF_TYPE_TRACEPOINT,
		.config	= tracepoint_id(system, name),
	};
}

/* An event that nothing hits by accident ... */
static inline struct perf_event_attr getpgid_attr(void)
{
	return tracepoint_attr("syscalls", "sys_enter_getpgid");
}

/* ... and its hits. */
static inline void hit(int times)
{
	while (times--)
		syscall(__NR_getpgid, 0);
}

static inline int samples_of_hits(struct event *event, int times)
{
	hit(times);
	return take_samples(event);
}

#endif /* SELFTESTS_PERF_EVENTS_GATE_HELPERS_H */

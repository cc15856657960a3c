// SPDX-License-Identifier: GPL-2.0
/*
 * The cost of turning an event's output on and off once: by bpf, or by the gate,
 * pause or enable ioctls. With the option "recorder" it is a recorder's output.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bench.h"

#define STEPS	512

static int event_fd, program_fd;

static void flip_gate(void)
{
	must(ioctl(event_fd, PERF_EVENT_IOC_GATE, PERF_GATE_ON));
	must(ioctl(event_fd, PERF_EVENT_IOC_GATE, PERF_GATE_OFF));
}

static void flip_pause(void)
{
	must(ioctl(event_fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0));
	must(ioctl(event_fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
}

static void flip_enable(void)
{
	must(ioctl(event_fd, PERF_EVENT_IOC_ENABLE, 0));
	must(ioctl(event_fd, PERF_EVENT_IOC_DISABLE, 0));
}

static void run_program(void)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	must(bpf_prog_test_run_opts(program_fd, &run));
	if (run.retval)
		errx(1, "bpf_perf_event_control() returned %d", (int)run.retval);
}

/* What the two calls add to a program that is running anyway. */
static double measure_bpf(void)
{
	struct bpf_object *object = bpf_object__open_file("flip.bpf.o", NULL);
	double baseline;
	int cpu = 0;

	if (!object || bpf_object__load(object))
		errx(1, "cannot load flip.bpf.o");
	must(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "gates"),
				 &cpu, &event_fd, BPF_ANY));

	program_fd = bpf_program__fd(bpf_object__find_program_by_name(object, "nothing"));
	baseline = time_baseline(run_program, STEPS);
	program_fd = bpf_program__fd(bpf_object__find_program_by_name(object, "flip"));
	return (time_steps(run_program, STEPS) - baseline) / STEPS;
}

double measure_flip(const char *how)
{
	const struct source *source = find_source("signal_generate");

	event_fd = option("recorder") ? attach(create_recorder(source), 0, true) :
					open_record(source);

	if (!strcmp(how, "bpf"))
		return measure_bpf();
	if (!strcmp(how, "gate"))
		return time_steps(flip_gate, STEPS) / STEPS;
	if (!strcmp(how, "pause"))
		return time_steps(flip_pause, STEPS) / STEPS;
	if (!strcmp(how, "enable"))
		return time_steps(flip_enable, STEPS) / STEPS;
	errx(1, "no way to flip by '%s'", how);
}

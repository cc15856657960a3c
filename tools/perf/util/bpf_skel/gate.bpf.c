// SPDX-License-Identifier: GPL-2.0
/*
 * The programs behind --gate-on and --gate-off.
 *
 * Either a trigger flips every gate in the map, or it opens and closes a window
 * that belongs to the thread that hit it. A CPU's gates are then open while the
 * thread that runs on it is inside a window.
 */
#include "vmlinux.h"
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

/* With any other result, perf events on the trigger would not see the hit. */
#define KEEP_HIT	1

extern int bpf_perf_event_control(void *map, __u32 index, __u32 flags) __ksym;

struct pt_regs___gate {
	unsigned long sp;
} __attribute__((preserve_access_index));

struct window {
	__u32	depth;
	bool	closing;	/* off_syscall() ran, after_syscall() has yet to */
	__u64	frame;		/* user stack pointer of the outermost call, or 0 */
};

/* With windows, CPU n has the gates_per_cpu slots from n * gates_per_cpu. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(map_flags, BPF_F_PRESERVE_ELEMS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
	__uint(max_entries, 1);
} gates SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct window);
} windows SEC(".maps");

/* True while all gates of the CPU are known to be closed. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, bool);
	__uint(max_entries, 1);
} all_closed SEC(".maps");

const volatile __u32 gates_per_cpu;	/* 0: no windows */
const volatile __u32 first_depth;	/* of a thread that has hit no trigger */
const volatile bool one_function;	/* the triggers are its entry and return */

__u64 dropped;				/* hits that found no memory for a window */

static struct window *get_window(void)
{
	struct window first = { .depth = first_depth };
	struct window *window;

	window = bpf_task_storage_get(&windows, bpf_get_current_task_btf(), &first,
				      BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!window)
		__sync_fetch_and_add(&dropped, 1);
	return window;
}

static struct window *find_window(void)
{
	return bpf_task_storage_get(&windows, bpf_get_current_task_btf(), NULL, 0);
}

static bool *cpu_all_closed(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&all_closed, &zero);
}

static long set_gate(__u32 i, __u32 *flags)
{
	bpf_perf_event_control(&gates, bpf_get_smp_processor_id() * gates_per_cpu + i, *flags);
	return 0;
}

/* Triggers can be preempted, so all_closed is cleared first and set last. */
static void set_cpu_gates(__u32 flags)
{
	bool *closed = cpu_all_closed();

	if (!closed)
		return;

	if (flags == PERF_GATE_ON)
		*closed = false;
	bpf_loop(gates_per_cpu, set_gate, &flags, 0);
	if (flags == PERF_GATE_OFF)
		*closed = true;
}

/*
 * Counting is not enough for a user function: its return probe does not fire
 * past 64 levels of recursion, nor for frames that longjmp() skips. The stack
 * pointer tells when the outermost call is over. A thread has several kernel
 * stacks, so there it tells nothing.
 */
static __u64 user_frame(struct pt_regs___gate *regs)
{
	long sp;

	if (!one_function || !bpf_core_field_exists(regs->sp))
		return 0;

	sp = BPF_CORE_READ(regs, sp);
	return sp > 0 ? sp : 0;
}

static int gate_on(__u64 frame)
{
	struct window *window;

	if (!gates_per_cpu) {
		bpf_perf_event_control(&gates, 0, PERF_GATE_ON | PERF_GATE_F_ALL);
		return KEEP_HIT;
	}

	window = get_window();
	if (window && !window->depth++) {
		window->frame = frame;
		set_cpu_gates(PERF_GATE_ON);
	}
	return KEEP_HIT;
}

static int gate_off(__u64 frame)
{
	struct window *window;

	if (!gates_per_cpu) {
		bpf_perf_event_control(&gates, 0, PERF_GATE_OFF | PERF_GATE_F_ALL);
		return KEEP_HIT;
	}

	window = first_depth ? get_window() : find_window();
	if (!window || !window->depth)
		return KEEP_HIT;

	/* A return pops an address on x86. On arm64 it leaves what the entry saw. */
	window->depth = frame && frame >= window->frame ? 0 : window->depth - 1;
	if (!window->depth)
		set_cpu_gates(PERF_GATE_OFF);
	return KEEP_HIT;
}

/* A program on a perf event runs before the hit is recorded ... */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	return gate_on(0);
}

SEC("kprobe")
int on_probe(void *regs)
{
	return gate_on(user_frame(regs));
}

SEC("kprobe")
int off_probe(void *regs)
{
	return gate_off(user_frame(regs));
}

/* ... and a raw one, attached later, after it: the last record is the trigger. */
SEC("raw_tp")
int off_tracepoint(void *ctx)
{
	return gate_off(0);
}

/* All system calls share two raw tracepoints, so their triggers take two steps. */
SEC("tracepoint")
int off_syscall(void *ctx)
{
	struct window *window = get_window();

	if (window)
		window->closing = true;
	return KEEP_HIT;
}

SEC("raw_tp")
int after_syscall(void *ctx)
{
	struct window *window = find_window();

	if (!window || !window->closing)
		return 0;

	window->closing = false;
	return gate_off(0);
}

/*
 * The gates are closed during a context switch. To move them in one step would
 * let through samples of the thread on the other side of it.
 */
SEC("raw_tp/sched_switch")
int switch_out(void *ctx)
{
	bool *closed = cpu_all_closed();

	if (closed && !*closed)
		set_cpu_gates(PERF_GATE_OFF);
	return 0;
}

SEC("raw_tp/sched_exit_tp")
int switch_in(void *ctx)
{
	struct window *window = find_window();

	if (window ? window->depth : first_depth)
		set_cpu_gates(PERF_GATE_ON);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";

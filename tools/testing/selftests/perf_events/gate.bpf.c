// SPDX-License-Identifier: GPL-2.0
/* Callers of bpf_perf_event_control(), one of each program type. */
#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/perf_event.h>
#include <bpf/bpf_helpers.h>

#include "gate_call.h"

extern int bpf_perf_event_control(void *map, __u32 index, __u32 flags) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
	__uint(max_entries, NR_SLOTS);
} gates SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, int);
	__type(value, int);
	__uint(max_entries, 1);
} hash SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__type(key, int);
	__type(value, int);
	__uint(max_entries, 1);
} programs SEC(".maps");

struct inner {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
	__uint(max_entries, 1);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, int);
	__uint(max_entries, 1);
	__array(values, struct inner);
} outer SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, int);
	__type(value, struct gate_call);
	__uint(max_entries, 1);
} calls SEC(".maps");

/* For BPF_PROG_TEST_RUN. The arguments are an enum gate_map, an index and flags. */
SEC("raw_tp")
int control(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 index = ctx->args[1], flags = ctx->args[2];
	int zero = 0;
	void *inner;

	switch (ctx->args[0]) {
	case MAP_INNER:
		inner = bpf_map_lookup_elem(&outer, &zero);
		return inner ? bpf_perf_event_control(inner, index, flags) : -ENOENT;
	case MAP_ARRAY:
		return bpf_perf_event_control(&calls, index, flags);
	case MAP_HASH:
		return bpf_perf_event_control(&hash, index, flags);
	case MAP_PROGRAMS:
		return bpf_perf_event_control(&programs, index, flags);
	default:
		return bpf_perf_event_control(&gates, index, flags);
	}
}

/* For BPF_PROG_TEST_RUN: write a sample through the event in a slot. */
SEC("raw_tp")
int output(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 data = 0;

	return bpf_perf_event_output(ctx, &gates, (__u32)ctx->args[1], &data, sizeof(data));
}

static int make_call(void)
{
	struct gate_call *call;
	int zero = 0;

	call = bpf_map_lookup_elem(&calls, &zero);
	if (call && call->tid == (__u32)bpf_get_current_pid_tgid()) {
		call->result = bpf_perf_event_control(&gates, call->index, call->flags);
		call->runs++;
	}
	return 1;
}

SEC("tracepoint/task/task_rename")
int from_tracepoint(void *ctx)
{
	return make_call();
}

SEC("tracepoint/syscalls/sys_enter_prctl")
int from_syscall(void *ctx)
{
	return make_call();
}

SEC("raw_tp/task_rename")
int from_raw_tracepoint(void *ctx)
{
	make_call();
	return 0;
}

SEC("tp_btf/task_rename")
int from_btf_tracepoint(void *ctx)
{
	make_call();
	return 0;
}

SEC("kprobe/__set_task_comm")
int from_probe(void *ctx)
{
	return make_call();
}

SEC("fentry/__set_task_comm")
int from_fentry(void *ctx)
{
	make_call();
	return 0;
}

SEC("perf_event")
int from_overflow(void *ctx)
{
	return make_call();
}

char LICENSE[] SEC("license") = "GPL";

// SPDX-License-Identifier: GPL-2.0
/* The BPF half of gate.c: keep a gate open while a function runs. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <bpf/bpf_helpers.h>

extern int bpf_perf_event_control(void *map, __u32 index, __u32 flags) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
	__uint(max_entries, 1);
} gates SEC(".maps");

/* A result of 0 would hide the hit from perf events on the same probe. */
SEC("uprobe")
int enter(void *ctx)
{
	bpf_perf_event_control(&gates, 0, PERF_GATE_ENTER);
	return 1;
}

SEC("uretprobe")
int leave(void *ctx)
{
	bpf_perf_event_control(&gates, 0, PERF_GATE_LEAVE);
	return 1;
}

char LICENSE[] SEC("license") = "GPL";

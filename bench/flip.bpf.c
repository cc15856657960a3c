// SPDX-License-Identifier: GPL-2.0
#include <linux/bpf.h>
#include <linux/perf_event.h>

#include <bpf/bpf_helpers.h>

extern int bpf_perf_event_control(void *map, __u32 index, __u32 flags) __ksym;

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} gates SEC(".maps");

SEC("raw_tp")
int nothing(void *ctx)
{
	return 0;
}

SEC("raw_tp")
int flip(void *ctx)
{
	return bpf_perf_event_control(&gates, (__u32)BPF_F_CURRENT_CPU, PERF_GATE_ON) |
	       bpf_perf_event_control(&gates, (__u32)BPF_F_CURRENT_CPU, PERF_GATE_OFF);
}

char LICENSE[] SEC("license") = "GPL";

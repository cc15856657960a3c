// SPDX-License-Identifier: GPL-2.0
/* bpf_perf_event_control(): move gates from a BPF program. */

#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/perf_gate.h>

/* PERF_GATE_F_ALL may run in an NMI, and a map can have 2^29 slots. */
#define GATE_ALL_MAX_ENTRIES	65536

static __always_inline int gate_control_entry(struct bpf_event_entry *entry, u32 op)
{
	struct perf_gate_proxy *proxy;

	if (likely(entry->event))
		return perf_gate_control(entry->event->gate, op);

	proxy = entry->perf_file->private_data;
	return proxy->control(proxy, op);
}

static noinline int gate_control_all(struct bpf_array *array, u32 op)
{
	bool found = false;
	int first_err = 0;

	if (op > PERF_GATE_LEAVE)
		return -EINVAL;
	if (array->map.max_entries > GATE_ALL_MAX_ENTRIES)
		return -E2BIG;

	guard(preempt_notrace)();

	for (u32 i = 0; i < array->map.max_entries; i++) {
		struct bpf_event_entry *entry = READ_ONCE(array->ptrs[i]);
		int err;

		if (!entry)
			continue;

		found = true;
		err = gate_control_entry(entry, op);
		first_err = first_err ?: err;
	}

	return found ? first_err : -ENOENT;
}

__bpf_kfunc_start_defs();

/**
 * bpf_perf_event_control() - open or close the gate of a perf event
 * @map__map: a BPF_MAP_TYPE_PERF_EVENT_ARRAY
 * @index: the slot, or BPF_F_CURRENT_CPU
 * @flags: PERF_GATE_OFF, _ON, _ENTER or _LEAVE; with PERF_GATE_F_ALL, for every
 *	slot that is in use
 *
 * Return: 0, -EINVAL for the map's type or @flags, -E2BIG for @index, -ENOENT
 * for an empty slot, -EPERM if the slot gives no control of a gate, or
 * -EOPNOTSUPP if the gate cannot move. PERF_GATE_F_ALL moves all the gates that
 * it can, and returns the first error.
 */
__bpf_kfunc int bpf_perf_event_control(void *map__map, u32 index, u32 flags)
{
	struct bpf_array *array = container_of(map__map, struct bpf_array, map);
	struct bpf_event_entry *entry;

	/* The verifier checks that it is a map, but not of which type. */
	if (unlikely(array->map.map_type != BPF_MAP_TYPE_PERF_EVENT_ARRAY))
		return -EINVAL;

	if (unlikely(flags > PERF_GATE_LEAVE))
		return gate_control_all(array, flags ^ PERF_GATE_F_ALL);

	/* Entries are freed after a grace period, and some callers can be preempted. */
	guard(preempt_notrace)();

	if (index == (u32)BPF_F_CURRENT_CPU)
		index = smp_processor_id();
	if (unlikely(index >= array->map.max_entries))
		return -E2BIG;

	entry = READ_ONCE(array->ptrs[index]);
	if (unlikely(!entry))
		return -ENOENT;

	return gate_control_entry(entry, flags);
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(gate_kfunc_ids)
BTF_ID_FLAGS(func, bpf_perf_event_control)
BTF_KFUNCS_END(gate_kfunc_ids)

static const struct btf_kfunc_id_set gate_kfuncs = {
	.owner	= THIS_MODULE,
	.set	= &gate_kfunc_ids,
};

static int __init gate_bpf_init(void)
{
	/* The first also serves tracepoint, raw tracepoint and perf_event programs. */
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &gate_kfuncs) ?:
	       register_btf_kfunc_id_set(BPF_PROG_TYPE_KPROBE, &gate_kfuncs);
}
late_initcall(gate_bpf_init);

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The gate: turns an event's output on and off, from any context.
 *
 * See Documentation/userspace-api/perf_gate.rst.
 */
#ifndef _LINUX_PERF_GATE_H
#define _LINUX_PERF_GATE_H

#include <linux/perf_event.h>

enum {
	PERF_GATE_HAS_AUX,	/* one of its events has a trace to pause */
	PERF_GATE_STUCK,	/* its owner has an event that ignores it */
};

/**
 * struct perf_gate - the open or closed state of some events' output
 * @depth: open above 0
 * @flags: PERF_GATE_HAS_AUX and PERF_GATE_STUCK; never cleared
 * @aux_cpu: where @aux_event runs, or -1
 * @aux_event: the AUX event, while it is scheduled; only @aux_cpu may use it
 * @aux_work: carries a change to @aux_cpu
 * @ref: one for each event, and one for whoever allocated it
 * @rcu: probes may still look at it after their event is gone
 *
 * An event shares its gate with its inherited children. No lock protects it.
 */
struct perf_gate {
	atomic_t		depth;
	unsigned long		flags;
	int			aux_cpu;
	struct perf_event	*aux_event;
	struct irq_work		aux_work;
	refcount_t		ref;
	struct rcu_head		rcu;
};

/**
 * struct perf_gate_proxy - a file that is no event, but leads to gates
 * @control: applies one PERF_GATE_* operation; must be safe in any context
 *
 * The private_data of each file whose f_op is perf_gate_proxy_fops.
 */
struct perf_gate_proxy {
	int (*control)(struct perf_gate_proxy *proxy, u32 op);
};

static inline bool perf_gate_closed(const struct perf_gate *gate)
{
	return !atomic_read(&gate->depth);
}

#ifdef CONFIG_PERF_GATE

extern const struct file_operations *perf_gate_proxy_fops;

struct perf_gate *perf_gate_alloc(int node);
void perf_gate_put(struct perf_gate *gate);
void perf_gate_replace(struct perf_event *event, struct perf_gate *gate);
struct file *perf_gate_proxy_get(unsigned int fd);
int perf_gate_control_flagged(struct perf_gate *gate, u32 op);

/* Hooks for perf core. */
int perf_gate_event_init(struct perf_event *event);
void perf_gate_event_free(struct perf_event *event);
int perf_gate_ioctl(struct perf_event *event, unsigned long op);
void perf_gate_aux_started(struct perf_event *event);

static inline bool perf_event_gated(const struct perf_event *event)
{
	return unlikely(event->gate) && perf_gate_closed(event->gate);
}

static __always_inline void perf_gate_move(struct perf_gate *gate, u32 op)
{
	if (likely(op <= PERF_GATE_ON))
		atomic_set(&gate->depth, op);
	else if (op == PERF_GATE_ENTER)
		atomic_add_unless(&gate->depth, 1, INT_MAX);
	else
		atomic_add_unless(&gate->depth, -1, 0);
}

/* Apply @op, which is at most PERF_GATE_LEAVE. Safe in any context. */
static __always_inline int perf_gate_control(struct perf_gate *gate, u32 op)
{
	if (unlikely(!gate))
		return -EPERM;
	if (unlikely(READ_ONCE(gate->flags)))
		return perf_gate_control_flagged(gate, op);

	perf_gate_move(gate, op);
	return 0;
}

static inline bool perf_event_gates_aux(struct perf_event *event)
{
	return unlikely(event->gate) && has_aux(event);
}

static inline void perf_gate_prepare_sched_in(struct perf_event *event)
{
	if (perf_event_gates_aux(event))
		event->hw.aux_paused = perf_gate_closed(event->gate);
}

static inline void perf_gate_sched_in(struct perf_event *event)
{
	if (perf_event_gates_aux(event))
		perf_gate_aux_started(event);
}

static inline void perf_gate_sched_out(struct perf_event *event)
{
	if (perf_event_gates_aux(event)) {
		WRITE_ONCE(event->gate->aux_cpu, -1);
		/* From here on an NMI leaves the event alone. */
		barrier();
	}
}

#else /* !CONFIG_PERF_GATE */

static inline int perf_gate_event_init(struct perf_event *event)
{
	return event->attr.soft_disable ? -EOPNOTSUPP : 0;
}

static inline struct file *perf_gate_proxy_get(unsigned int fd) { return ERR_PTR(-EBADF); }
static inline void perf_gate_event_free(struct perf_event *event) { }
static inline int perf_gate_ioctl(struct perf_event *event, unsigned long op) { return -ENOTTY; }
static inline bool perf_event_gated(const struct perf_event *event) { return false; }
static inline void perf_gate_prepare_sched_in(struct perf_event *event) { }
static inline void perf_gate_sched_in(struct perf_event *event) { }
static inline void perf_gate_sched_out(struct perf_event *event) { }

#endif /* CONFIG_PERF_GATE */

#endif /* _LINUX_PERF_GATE_H */

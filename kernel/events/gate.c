// SPDX-License-Identifier: GPL-2.0
/*
 * The gate: its life cycle, and pausing AUX traces on its behalf.
 *
 * Samples test the gate as they are taken, so moving it is one store. An AUX
 * trace is written by hardware that only its own CPU can pause.
 */

#include <linux/file.h>
#include <linux/perf_gate.h>
#include <linux/slab.h>

#include "internal.h"

const struct file_operations *perf_gate_proxy_fops __ro_after_init;

/* On the AUX event's CPU, with interrupts off. */
static void gate_apply_aux(struct perf_gate *gate)
{
	bool closed;

	/* An NMI that moves the gate in here cannot pause; do it for it. */
	do {
		closed = perf_gate_closed(gate);
		perf_event_aux_pause(gate->aux_event, closed);
	} while (closed != perf_gate_closed(gate));
}

static void gate_update_aux(struct perf_gate *gate)
{
	int cpu;

	guard(irqsave)();

	/* Either we see the CPU or perf_gate_aux_started() sees the depth. */
	smp_mb();
	cpu = READ_ONCE(gate->aux_cpu);
	if (cpu < 0 || !cpu_online(cpu))
		return;

	if (cpu == smp_processor_id())
		gate_apply_aux(gate);
	else if (in_nmi())
		irq_work_queue(&gate->aux_work); /* to get out of the NMI first */
	else
		irq_work_queue_on(&gate->aux_work, cpu);
}

int perf_gate_control_flagged(struct perf_gate *gate, u32 op)
{
	if (test_bit(PERF_GATE_STUCK, &gate->flags))
		return -EOPNOTSUPP;

	perf_gate_move(gate, op);
	gate_update_aux(gate);
	return 0;
}

static void gate_aux_work(struct irq_work *work)
{
	gate_update_aux(container_of(work, struct perf_gate, aux_work));
}

void perf_gate_aux_started(struct perf_event *event)
{
	struct perf_gate *gate = event->gate;

	gate->aux_event = event;
	/* An NMI that sees the CPU uses the event. */
	barrier();
	WRITE_ONCE(gate->aux_cpu, smp_processor_id());
	/* Pairs with gate_update_aux(). */
	smp_mb();
	gate_apply_aux(gate);
}

/* Returns a closed gate, or NULL. */
struct perf_gate *perf_gate_alloc(int node)
{
	struct perf_gate *gate = kzalloc_node(sizeof(*gate), GFP_KERNEL, node);

	if (!gate)
		return NULL;

	gate->aux_cpu = -1;
	gate->aux_work = IRQ_WORK_INIT_HARD(gate_aux_work);
	refcount_set(&gate->ref, 1);
	return gate;
}

void perf_gate_put(struct perf_gate *gate)
{
	if (!gate || !refcount_dec_and_test(&gate->ref))
		return;

	irq_work_sync(&gate->aux_work);
	kfree_rcu(gate, rcu);
}

/* Takes over a reference to @gate. */
static void gate_join(struct perf_event *event, struct perf_gate *gate)
{
	event->gate = gate;
	if (has_aux(event))
		set_bit(PERF_GATE_HAS_AUX, &gate->flags);
}

/* Put a gated event that has never been enabled behind @gate instead. */
void perf_gate_replace(struct perf_event *event, struct perf_gate *gate)
{
	struct perf_gate *old = event->gate;

	refcount_inc(&gate->ref);
	gate_join(event, gate);
	perf_gate_put(old);
}

int perf_gate_event_init(struct perf_event *event)
{
	struct perf_gate *gate;

	if (!event->attr.soft_disable)
		return 0;

	/* The parent outlives its children, so no child drops the last reference. */
	if (event->parent) {
		event->gate = event->parent->gate;
		refcount_inc(&event->gate->ref);
		return 0;
	}

	if (event->attr.aux_start_paused)
		return -EINVAL;

	/* Hardware would write these past the gate. */
	if (event->attr.aux_output ||
	    (has_aux(event) && !(event->pmu->capabilities & PERF_PMU_CAP_AUX_PAUSE)))
		return -EOPNOTSUPP;

	gate = perf_gate_alloc(event->cpu < 0 ? NUMA_NO_NODE : cpu_to_node(event->cpu));
	if (!gate)
		return -ENOMEM;

	gate_join(event, gate);
	return 0;
}

void perf_gate_event_free(struct perf_event *event)
{
	perf_gate_put(event->gate);
}

int perf_gate_ioctl(struct perf_event *event, unsigned long op)
{
	if (op > PERF_GATE_LEAVE)
		return -EINVAL;

	return perf_gate_control(event->gate, op);
}

/* As perf_event_get(), for a file that has a struct perf_gate_proxy. */
struct file *perf_gate_proxy_get(unsigned int fd)
{
	struct file *file __free(fput) = fget(fd);

	if (!file || file->f_op != perf_gate_proxy_fops)
		return ERR_PTR(-EBADF);

	return_ptr(file);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Freezing: stop recording when the kernel crashes, before its last moments are
 * overwritten by the report of them.
 *
 * This runs in any context, on a kernel that may be in any state. It takes no
 * lock, and waits for nobody.
 */

#include <linux/panic_notifier.h>
#include <linux/perf_persistent.h>
#include <linux/sched/clock.h>
#include <linux/syscore_ops.h>

#include "recorder.h"

/* With interrupts off. RCU may not be watching, and lockdep need not know. */
#define for_each_recorder_lockless(rec)	list_for_each_entry_lockless(rec, &recorders, node)

static bool has_ended(struct recorder *rec)
{
	return READ_ONCE(rec->root->status.end) != PERF_RECORDER_END_NONE;
}

static struct perf_event *active_local_aux(struct recorder *rec)
{
	struct perf_event *event = READ_ONCE(rec->cpu[raw_smp_processor_id()].aux_event);

	return event && READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE ? event : NULL;
}

/* Only its own CPU can stop a trace, and only then is its head known. */
static void stop_local_aux(struct recorder *rec)
{
	struct perf_event *event = active_local_aux(rec);

	if (event)
		event->pmu->stop(event, PERF_EF_UPDATE);
}

/* For a CPU that is about to halt: stop the traces of frozen recorders here. */
void perf_persistent_stop_cpu(void)
{
	struct recorder *rec;

	guard(irqsave)();
	for_each_recorder_lockless(rec) {
		if (has_ended(rec))
			stop_local_aux(rec);
	}
}

static void stop_cpu_work(struct irq_work *work)
{
	perf_persistent_stop_cpu();
}

static DEFINE_PER_CPU(struct irq_work, stop_work) = IRQ_WORK_INIT_HARD(stop_cpu_work);

/* Other CPUs halt only after the report. An NMI cannot ask them any sooner. */
static void stop_remote_aux(struct recorder *rec)
{
	int cpu;

	if (in_nmi())
		return;

	for_each_cpu_and(cpu, rec->cpus, cpu_online_mask) {
		if (cpu != raw_smp_processor_id() && READ_ONCE(rec->cpu[cpu].aux_event))
			irq_work_queue_on(&per_cpu(stop_work, cpu), cpu);
	}
}

/* The kernel has lived on, so say what happened and stop paying for dropped records. */
static void settle_frozen(struct work_struct *work)
{
	struct recorder *rec;

	guard(mutex)(&recorders_run_mutex);

	list_for_each_entry(rec, &recorders, node) {
		if (recorder_state(rec) != PERF_RECORDER_FROZEN)
			continue;

		recorder_run(rec, false);
		recorder_mem_flush(&rec->region.mem);
		recorder_warn(rec, "frozen by an oops; save it, then 'perf persistent start %s'",
			      rec->info.name);
	}
}

static DECLARE_WORK(settle_work, settle_frozen);

static void queue_settle_work(struct irq_work *work)
{
	queue_work(system_dfl_wq, &settle_work);
}

static DEFINE_IRQ_WORK(settle_irq_work, queue_settle_work);

static void freeze_rings(struct recorder *rec)
{
	struct recorder_ring *ring;

	/* It writes a record as it stops, so it goes first. */
	stop_local_aux(rec);
	recorder_for_each_ring(ring, rec)
		WRITE_ONCE(ring->rb->paused, RING_BUFFER_FROZEN);
}

static void freeze(struct recorder *rec, enum perf_recorder_end why)
{
	struct perf_image_status *status = &rec->root->status;

	if (why == PERF_RECORDER_END_OOPS && (rec->info.flags & PERF_RECORDER_F_FREEZE_PANIC ||
					      recorder_state(rec) != PERF_RECORDER_RUNNING))
		return;

	/* The first cause stands. */
	if (cmpxchg(&status->end, PERF_RECORDER_END_NONE, why) != PERF_RECORDER_END_NONE)
		return;

	freeze_rings(rec);
	cmpxchg(&status->state, PERF_RECORDER_RUNNING,
		why == PERF_RECORDER_END_SHUTDOWN ? PERF_RECORDER_STOPPED : PERF_RECORDER_FROZEN);
	recorder_set_ref_time(status);
	status->end_time = status->ref_time;

	stop_remote_aux(rec);
}

static void abandon_writes(struct recorder *rec)
{
	for (int kind = 0; kind < PERF_RECORDER_RING_AUX; kind++) {
		struct recorder_ring *ring = recorder_ring(rec, smp_processor_id(), kind);

		if (ring)
			recorder_ring_abandon_write(rec, ring);
	}
}

static void flush_regions(void)
{
	struct recorder *rec;

	guard(irqsave)();
	for_each_recorder_lockless(rec)
		recorder_mem_flush(&rec->region.mem);
}

/**
 * perf_persistent_freeze() - stop the recorders, to keep the evidence
 * @why: what has happened
 *
 * Context: Any, and any number of times.
 */
void perf_persistent_freeze(enum perf_recorder_end why)
{
	struct recorder *rec;

	guard(irqsave)();

	for_each_recorder_lockless(rec) {
		/* An oops in an interrupt panics, and leaves the head short of the write. */
		if (why == PERF_RECORDER_END_OOPS && in_task())
			abandon_writes(rec);
		freeze(rec, why);
	}

	/* Another CPU may have been first, and this one may be the last to run. */
	perf_persistent_stop_cpu();

	if (why == PERF_RECORDER_END_OOPS)
		irq_work_queue(&settle_irq_work);
	else if (why == PERF_RECORDER_END_SHUTDOWN)
		flush_regions();
}

/* Keep what was recorded. The next boot sees a reset, whose cause is unknown. */
void perf_persistent_emergency_restart(void)
{
	struct recorder *rec;

	guard(irqsave)();
	for_each_recorder_lockless(rec)
		freeze_rings(rec);
	flush_regions();
}

/* By now the other CPUs have halted. */
static int flush_on_panic(struct notifier_block *nb, unsigned long unused, void *message)
{
	flush_regions();
	return NOTIFY_DONE;
}

static struct notifier_block panic_nb = { .notifier_call = flush_on_panic };

static void freeze_on_shutdown(void *unused)
{
	perf_persistent_freeze(PERF_RECORDER_END_SHUTDOWN);
}

/* The boot CPU never goes offline, but its trace hardware loses its state too. */
static int stop_aux_on_suspend(void *unused)
{
	struct recorder *rec;

	for_each_recorder_lockless(rec)
		stop_local_aux(rec);
	return 0;
}

static void start_aux_on_resume(void *unused)
{
	struct recorder *rec;

	for_each_recorder_lockless(rec) {
		struct perf_event *event = active_local_aux(rec);

		if (event && !has_ended(rec))
			event->pmu->start(event, 0);
	}
}

static const struct syscore_ops recorders_syscore_ops = {
	.suspend	= stop_aux_on_suspend,
	.resume		= start_aux_on_resume,
	.shutdown	= freeze_on_shutdown,
};

static struct syscore recorders_syscore = { .ops = &recorders_syscore_ops };

static int __init recorders_freeze_init(void)
{
	/* Registered early, so it is called late. */
	register_syscore(&recorders_syscore);
	return atomic_notifier_chain_register(&panic_notifier_list, &panic_nb);
}
pure_initcall(recorders_freeze_init);

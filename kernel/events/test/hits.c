// SPDX-License-Identifier: GPL-2.0
/* Numbered tracepoint hits, from task, interrupt and NMI context. */
#include <linux/irq_work.h>
#include <linux/panic.h>
#include <linux/smp.h>

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#define CREATE_TRACE_POINTS
#include "trace.h"

DEFINE_PER_CPU(unsigned long, perf_test_hits);

/* The hit that a context has been asked to fire, until it has. */
static DEFINE_PER_CPU(struct perf_test_hit *, requests[PERF_TEST_NMI + 1]);

static bool serve_request(enum perf_test_context context)
{
	struct perf_test_hit *hit = this_cpu_read(requests[context]);

	if (!hit)
		return false;

	perf_test_hit_here(*hit);
	this_cpu_write(requests[context], NULL);
	return true;
}

static void serve_irq(struct irq_work *work)
{
	serve_request(PERF_TEST_IRQ);
}

static DEFINE_PER_CPU(struct irq_work, hit_work) = IRQ_WORK_INIT_HARD(serve_irq);

#ifdef CONFIG_X86_LOCAL_APIC
static int serve_nmi(unsigned int type, struct pt_regs *regs)
{
	return serve_request(PERF_TEST_NMI) ? NMI_HANDLED : NMI_DONE;
}

static void raise_nmi(void)
{
	__apic_send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
}

int perf_test_hits_init(void)
{
	return register_nmi_handler(NMI_LOCAL, serve_nmi, 0, "perf_test");
}

static void release_nmi(void)
{
	unregister_nmi_handler(NMI_LOCAL, "perf_test");
}
#else
static void raise_nmi(void) { }
static void release_nmi(void) { }

int perf_test_hits_init(void)
{
	return 0;
}
#endif

void perf_test_hits_exit(void)
{
	int cpu;

	release_nmi();
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&hit_work, cpu));
}

/* Interrupt the caller, which must not migrate, with @hit and wait for it. */
static void request_hit(struct perf_test_hit hit)
{
	this_cpu_write(requests[hit.context], &hit);
	/* The handler reads @hit. */
	barrier();

	if (hit.context == PERF_TEST_IRQ)
		irq_work_queue(this_cpu_ptr(&hit_work));
	else
		raise_nmi();

	while (this_cpu_read(requests[hit.context]))
		cpu_relax();
}

/* A fault, as a bad pointer in a probe gives. */
static noinline __no_sanitize_address void oops(void)
{
	int *nowhere = NULL;

	OPTIMIZER_HIDE_VAR(nowhere);
	WRITE_ONCE(*nowhere, 0);
}

static void fire_nested(struct perf_test_hit *hit)
{
	struct perf_test_hit inner = *hit;

	if (hit->nested & BIT(PERF_TEST_IRQ) && !irqs_disabled())
		inner.context = PERF_TEST_IRQ;
	else if (hit->nested & BIT(PERF_TEST_NMI))
		inner.context = PERF_TEST_NMI;
	else
		return;

	/* The inner hit takes over the contexts above its own. */
	hit->nested &= BIT(inner.context) - 1;
	inner.nested &= ~GENMASK(inner.context, 0);
	inner.seq += inner.context - hit->context;
	inner.numbered = true;
	inner.oops = false;
	request_hit(inner);
}

/* Runs in the middle of a record, where interrupts may be off, and again after it. */
void perf_test_interrupt(struct perf_test_hit *hit)
{
	if (hit->panic) {
		this_cpu_dec(perf_test_hits);
		perf_test_log_counts();
		panic("perf_test: in the middle of a record");
	}

	fire_nested(hit);
	if (hit->oops)
		oops();
}

/* Fire @hit from the caller's context, with preemption off. */
void perf_test_hit_here(struct perf_test_hit hit)
{
	unsigned int count = 1 + hweight32(hit.nested);

	if (!hit.numbered)
		hit.seq = this_cpu_add_return(perf_test_hits, count) - count;
	if (hit.mixed)
		hit.size = (u32)hit.seq * 37 % 251;

	if (hit.alt)
		trace_perf_test_alt(hit.seq, &hit);
	else
		trace_perf_test_seq(hit.seq, &hit);

	/* The same hits happen, whatever records them. */
	perf_test_interrupt(&hit);
}

/* Fire @hit from the context that it names, for a task. */
int perf_test_hit(struct perf_test_hit hit)
{
	if (hit.context == PERF_TEST_NMI || hit.nested) {
		if (!IS_ENABLED(CONFIG_X86_LOCAL_APIC))
			return -EOPNOTSUPP;
	}
	if (hit.nested && hit.context != PERF_TEST_TASK)
		return -EINVAL;

	guard(preempt)();
	if (hit.context == PERF_TEST_TASK)
		perf_test_hit_here(hit);
	else
		request_hit(hit);
	return 0;
}

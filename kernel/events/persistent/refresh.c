// SPDX-License-Identifier: GPL-2.0
/* Keep recorders up with the machine: CPUs, PMUs, tracepoints and modules that come and go. */

#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/perf_persistent.h>
#include <linux/random.h>
#include <linux/suspend.h>
#include <linux/trace_events.h>

#include "recorder.h"

static void recorder_run_cpu(struct recorder *rec, int cpu)
{
	int err;

	if (recorder_state(rec) != PERF_RECORDER_RUNNING)
		return;

	err = recorder_events_run(rec, cpu, true);
	if (err)
		recorder_warn(rec, "an event cannot start on CPU %d: %pe", cpu, ERR_PTR(err));
}

/* Nobody could read the records of an event that the manifest lacks. */
static void abandon_undescribed(struct recorder *rec, int err)
{
	struct recorder_event *event;

	list_for_each_entry(event, &rec->events, node) {
		if (event->state == PERF_IMAGE_EVENT_OPEN && !event->described)
			recorder_event_abandon(rec, event, err, err == -ENOSPC ?
					       "its format does not fit in the manifest" :
					       "out of memory");
	}
}

static void recorder_refresh(struct recorder *rec)
{
	struct recorder_spec why;
	int cpu, err;

	/* In this order, a CPU that has events has been offered rings. */
	recorder_events_open(rec, NULL);
	if (recorder_add_cpus(rec, &why))
		recorder_warn(rec, "%s", why.error);
	recorder_events_connect(rec, NULL);

	err = recorder_update_manifest(rec);
	if (err) {
		abandon_undescribed(rec, err);
		err = recorder_update_manifest(rec);
	}
	if (err)
		recorder_warn(rec, "its manifest is out of date: %pe", ERR_PTR(err));

	guard(mutex)(&recorders_run_mutex);
	for_each_cpu(cpu, rec->cpus)
		recorder_run_cpu(rec, cpu);
}

static void refresh_all(struct work_struct *work)
{
	struct recorder *rec;

	guard(mutex)(&recorders_mutex);
	list_for_each_entry(rec, &recorders, node)
		recorder_refresh(rec);
}

/* A work item has the kernel's credentials, and none of its caller's locks. */
static DECLARE_WORK(refresh_work, refresh_all);

/* A PMU, tracepoint or CPU has come or gone. Safe under any mutex. */
void perf_persistent_retry(void)
{
	if (!list_empty(&recorders))
		queue_work(system_dfl_wq, &refresh_work);
}

/* The same, and wait until it has been tried. */
void recorders_refresh(void)
{
	perf_persistent_retry();
	flush_work(&refresh_work);
}

static int recorders_cpu_online(unsigned int cpu)
{
	struct recorder_event *event;
	struct recorder *rec;

	guard(mutex)(&recorders_run_mutex);

	list_for_each_entry(rec, &recorders, node) {
		if (!cpumask_test_cpu(cpu, rec->cpus))
			continue;

		recorder_run_cpu(rec, cpu);

		list_for_each_entry(event, &rec->events, node) {
			if (!event->on_cpu[cpu] || !event->on_cpu[cpu]->rb)
				perf_persistent_retry();
		}
	}
	return 0;
}

static bool is_modules_tracepoint(struct perf_event *instance, struct module *mod)
{
#ifdef CONFIG_EVENT_TRACING
	struct trace_event_call *call = instance ? instance->tp_event : NULL;

	return call && !(call->flags & TRACE_EVENT_FL_DYNAMIC) && call->module == mod;
#else
	return false;
#endif
}

/* An event pins its module, but one whose init function fails goes all the same. */
static void close_module_events(struct module *mod)
{
	struct recorder_event *event;
	struct recorder *rec;
	int cpu;

	guard(mutex)(&recorders_mutex);

	list_for_each_entry(rec, &recorders, node) {
		list_for_each_entry(event, &rec->events, node) {
			for_each_cpu(cpu, rec->cpus) {
				if (!is_modules_tracepoint(event->on_cpu[cpu], mod))
					continue;

				recorder_event_keep_format(event);
				recorder_event_abandon(rec, event, -ENODEV,
						       "its module failed to load");
			}
		}
	}
}

static int module_going(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_GOING)
		close_module_events(mod);
	return NOTIFY_OK;
}

/*
 * Its tracepoints record from its init function on, and its PMUs once it has loaded.
 * If it is going, its tracepoints have gone by now, so none is opened again.
 */
static int module_changed(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_GOING)
		perf_persistent_retry();
	else
		recorders_refresh();
	return NOTIFY_OK;
}

/* The manifest gains the boot id. */
static int rng_ready(struct notifier_block *nb, unsigned long unused, void *data)
{
	perf_persistent_retry();
	return NOTIFY_OK;
}

/* Its clock conversions have changed. A syscore resume is too early to wake a worker. */
static int resumed(struct notifier_block *nb, unsigned long action, void *unused)
{
	if (action == PM_POST_SUSPEND || action == PM_POST_HIBERNATION)
		perf_persistent_retry();
	return NOTIFY_OK;
}

/* Trace events come and go at priority 1. */
static struct notifier_block module_going_nb = { .notifier_call = module_going, .priority = 2 };
static struct notifier_block module_nb = { .notifier_call = module_changed, .priority = -1 };
static struct notifier_block rng_ready_nb = { .notifier_call = rng_ready };
static struct notifier_block resumed_nb = { .notifier_call = resumed };

static int __init recorders_refresh_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "perf/persistent:online",
					      recorders_cpu_online, NULL);

	register_module_notifier(&module_going_nb);
	register_module_notifier(&module_nb);
	register_pm_notifier(&resumed_nb);
	execute_with_initialized_rng(&rng_ready_nb);
	return min(state, 0);
}
pure_initcall(recorders_refresh_init);

// SPDX-License-Identifier: GPL-2.0
/*
 * A recorder's events: finding them, opening them on each CPU, running them.
 *
 * Opening and connecting do whatever is still to be done, so the same calls
 * serve a new recorder, a module that arrives and a CPU that is added. With
 * @strict they stop at the first failure and leave the cause there. Without,
 * they log it, mark the event as failed and go on.
 */

#include <linux/glob.h>
#include <linux/perf_direct.h>
#include <linux/perf_describe.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "recorder.h"

static bool is_revoked(struct perf_event *instance)
{
	return READ_ONCE(instance->state) == PERF_EVENT_STATE_REVOKED;
}

static struct recorder_event *event_add(struct recorder *rec)
{
	struct recorder_event *event;

	event = kzalloc(struct_size(event, on_cpu, nr_cpu_ids), GFP_KERNEL);
	if (!event)
		return NULL;

	event->id = ++rec->nr_events;
	event->state = PERF_IMAGE_EVENT_PENDING;

	guard(mutex)(&recorders_run_mutex);
	list_add_tail_rcu(&event->node, &rec->events);
	return event;
}

/* Take over the events of @spec, and add the sideband event. */
int recorder_events_init(struct recorder *rec, struct recorder_spec *spec)
{
	struct recorder_event *event;

	for (unsigned int i = 0; i < spec->nr_events; i++) {
		event = event_add(rec);
		if (!event)
			return -ENOMEM;
		swap(event->spec, spec->events[i]);
	}

	if (!rec->info.ring_size[PERF_RECORDER_RING_SIDEBAND])
		return 0;

	event = event_add(rec);
	if (!event)
		return -ENOMEM;

	recorder_sideband_attr(rec, &event->spec.attr);
	event->flags = PERF_IMAGE_EVENT_F_SIDEBAND;
	event->resolved = true;
	event->spec.name = kstrdup("dummy", GFP_KERNEL);
	return event->spec.name ? 0 : -ENOMEM;
}

/* Its rings keep what it wrote. Under recorders_mutex. */
void recorder_event_close(struct recorder *rec, struct recorder_event *event)
{
	bool aux = event->flags & PERF_IMAGE_EVENT_F_AUX && event->state == PERF_IMAGE_EVENT_OPEN;
	int cpu;

	for_each_cpu(cpu, rec->cpus) {
		struct perf_event *instance = event->on_cpu[cpu];

		if (!instance)
			continue;

		scoped_guard(mutex, &recorders_run_mutex) {
			WRITE_ONCE(event->on_cpu[cpu], NULL);
			if (aux)
				WRITE_ONCE(rec->cpu[cpu].aux_event, NULL);
		}

		/* A freeze that still sees it runs on its CPU, which this has to interrupt. */
		perf_event_release_kernel(instance);
	}
}

void recorder_events_free(struct recorder *rec)
{
	struct recorder_event *event, *next;

	list_for_each_entry_safe(event, next, &rec->events, node) {
		recorder_event_spec_free(&event->spec);
		kfree(event->format);
		kfree(event);
	}
}

/* The recorder goes on without @event. */
void recorder_event_abandon(struct recorder *rec, struct recorder_event *event, int err,
			    const char *cause)
{
	recorder_warn(rec, "'%*pE': %s", (int)strlen(event->spec.name), event->spec.name, cause);
	recorder_event_close(rec, event);
	event->state = PERF_IMAGE_EVENT_FAILED;
	event->error = err;
}

/* A late CPU's trouble is no reason to stop the others, but readers must learn of it. */
static void event_skip_cpu(struct recorder *rec, struct recorder_event *event, int err,
			   struct recorder_spec *why)
{
	recorder_warn(rec, "'%.96s': %s", event->spec.name, why->error);
	event->error = err;
}

/* @why has the cause. Returns what the caller should. */
static int event_fail(struct recorder *rec, struct recorder_event *event, int err,
		      struct recorder_spec *why, bool strict)
{
	if (strict)
		return recorder_spec_fail(why, err, "'%.96s': %s", event->spec.name, why->error);

	recorder_event_abandon(rec, event, err, why->error);
	return 0;
}

struct tracepoint_search {
	struct recorder		*rec;
	struct recorder_event	*event;
	char			name[NAME_MAX + 1];
};

static bool has_wildcard(const struct recorder_event *event)
{
	return event->spec.pattern && strpbrk(event->spec.pattern, "*?[");
}

/* The first match is the event itself. Each further one is a new event like it. */
static int match_tracepoint(const char *system, const char *name, int id, void *data)
{
	struct tracepoint_search *search = data;
	struct recorder_event *origin = search->event, *event;
	char *full_name __free(kfree) = NULL;

	/* Every tracepoint comes by here on each retry, so most must cost no allocation. */
	snprintf(search->name, sizeof(search->name), "%s:%s", system, name);
	if (!glob_match(origin->spec.pattern, search->name))
		return 0;

	full_name = kstrdup(search->name, GFP_KERNEL);
	if (!full_name)
		return -ENOMEM;

	list_for_each_entry(event, &search->rec->events, node) {
		if (event->origin == origin && !event->format &&
		    !strcmp(event->spec.name, full_name))
			return 0;
	}

	event = origin;
	if (origin->origin) {
		if (search->rec->nr_events >= PERF_RECORDER_MAX_EVENTS)
			return -E2BIG;
		event = event_add(search->rec);
		if (!event)
			return -ENOMEM;
		event->spec.attr = origin->spec.attr;
	}

	event->origin = origin;
	event->spec.attr.type = PERF_TYPE_TRACEPOINT;
	event->spec.attr.config = id;
	kfree(event->spec.name);
	event->spec.name = no_free_ptr(full_name);
	return 0;
}

static int event_search(struct recorder *rec, struct recorder_event *event,
			struct recorder_spec *why)
{
	struct tracepoint_search search = { .rec = rec, .event = event };
	int err;

	if (!event->spec.pattern || (event->origin && !has_wildcard(event) && !event->format))
		return 0;

	err = perf_trace_for_each_event(match_tracepoint, &search);
	if (err == -E2BIG)
		return recorder_spec_fail(why, err, "'%.96s': more than %d events",
					  event->spec.pattern, PERF_RECORDER_MAX_EVENTS);
	return err ? recorder_spec_fail(why, err, "out of memory") : 0;
}

static struct perf_event *create_gated(struct recorder *rec, struct recorder_event *event, int cpu)
{
	struct perf_gate *gate = rec->cpu[cpu].gate;
	struct perf_event_attr attr = event->spec.attr;
	struct perf_event *instance;

	if (event->flags & PERF_IMAGE_EVENT_F_SIDEBAND)
		return perf_event_create_parked(&attr, cpu);

	attr.soft_disable = 1;
	instance = perf_event_create_parked(&attr, cpu);
	if (!IS_ERR(instance))
		perf_gate_replace(instance, gate);
	if (instance != ERR_PTR(-EOPNOTSUPP) || perf_gate_closed(gate))
		return instance;

	/* Hardware that cannot pause still records, but then the gate must stay open. */
	attr.soft_disable = 0;
	instance = perf_event_create_parked(&attr, cpu);
	if (!IS_ERR(instance))
		set_bit(PERF_GATE_STUCK, &gate->flags);
	return instance;
}

static int set_filter(struct perf_event *instance, char *filter, struct recorder_spec *why)
{
	const char *cause = NULL;

#ifdef CONFIG_EVENT_TRACING
	int err = ftrace_profile_set_filter(instance, instance->attr.config, filter);

	if (!err)
		return 0;
	if (err == -ENOMEM)
		return recorder_spec_fail(why, err, "out of memory");
	cause = perf_trace_filter_error(instance, filter);
#endif
	return recorder_spec_fail(why, -EINVAL, "bad filter '%.96s': %s", filter,
				  cause ?: "this event cannot have it");
}

static int open_on_cpu(struct recorder *rec, struct recorder_event *event, int cpu,
		       struct recorder_spec *why)
{
	struct perf_event *instance = create_gated(rec, event, cpu);
	int err = PTR_ERR_OR_ZERO(instance);

	if (err == -EOPNOTSUPP && perf_gate_closed(rec->cpu[cpu].gate))
		return recorder_spec_fail(why, err, "not supported, or not with soft_disable");
	if (err)
		return recorder_spec_fail(why, err, "cannot be opened on CPU %d: %pe", cpu,
					  instance);

	if (is_sampling_event(instance) && instance->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT)
		err = recorder_spec_fail(why, -EOPNOTSUPP, "its PMU cannot sample");
	else if (event->spec.filter)
		err = set_filter(instance, event->spec.filter, why);
	if (err) {
		perf_event_release_kernel(instance);
		return err;
	}

	/* Records mean the same to every reader, whoever made the recorder. */
	instance->id = event->id;
	put_pid_ns(instance->ns);
	instance->ns = get_pid_ns(&init_pid_ns);

	if (instance->attr.type == PERF_TYPE_TRACEPOINT && instance->gate &&
	    instance->attr.sample_type == PERF_SAMPLE_DIRECT)
		instance->event_caps |= PERF_EV_CAP_DIRECT;
	if (is_software_event(instance) && !has_aux(instance))
		instance->event_caps |= PERF_EV_CAP_SHUTDOWN;

	guard(mutex)(&recorders_run_mutex);
	WRITE_ONCE(event->on_cpu[cpu], instance);
	return 0;
}

static int check_only_aux(struct recorder *rec, struct recorder_event *event,
			  struct recorder_spec *why)
{
	struct recorder_event *other;

	if (!(event->flags & PERF_IMAGE_EVENT_F_AUX))
		return 0;

	list_for_each_entry(other, &rec->events, node) {
		if (other != event && other->flags & PERF_IMAGE_EVENT_F_AUX)
			return recorder_spec_fail(why, -EINVAL,
						  "a recorder can have only one AUX event");
	}
	return 0;
}

static int event_open(struct recorder *rec, struct recorder_event *event,
		      struct recorder_spec *why)
{
	int cpu, err;

	if (event->state == PERF_IMAGE_EVENT_FAILED || (event->spec.pattern && !event->origin))
		return 0;

	if (!event->resolved) {
		err = recorder_event_resolve(rec, event, why) ?: check_only_aux(rec, event, why);
		if (err)
			return err == -ENOENT ? 0 : err;
	}

	for_each_cpu_and(cpu, rec->cpus, cpu_present_mask) {
		if (event->on_cpu[cpu] && is_revoked(event->on_cpu[cpu]))
			return recorder_spec_fail(why, -ENODEV, "its PMU has gone");
		if (event->on_cpu[cpu])
			continue;

		/* The driver may come later, or this CPU may be of another kind. */
		err = open_on_cpu(rec, event, cpu, why);
		if (err == -ENOENT)
			continue;

		if (err && event->described)
			event_skip_cpu(rec, event, err, why);
		else if (err)
			return err;
	}

	for_each_cpu(cpu, rec->cpus) {
		if (event->on_cpu[cpu])
			event->state = PERF_IMAGE_EVENT_OPEN;
	}
	return 0;
}

/* Open what can be opened by now. Under recorders_mutex. */
int recorder_events_open(struct recorder *rec, struct recorder_spec *strict)
{
	struct recorder_spec lenient, *why = strict ?: &lenient;
	struct recorder_event *event;
	int err;

	list_for_each_entry(event, &rec->events, node) {
		err = event_search(rec, event, why);
		if (err && strict)
			return err;
		if (err)
			recorder_warn(rec, "%s", why->error);

		err = event_open(rec, event, why);
		if (!err)
			continue;

		/* Wildcards also find the few tracepoints that perf may not sample. */
		err = event_fail(rec, event, err, why,
				 strict && !(event->origin && has_wildcard(event->origin) &&
					     err != -ENOMEM));
		if (err)
			return err;
	}
	return 0;
}

static int connect_aux(struct recorder *rec, struct perf_event *instance, struct recorder_spec *why)
{
	int err;

	/* Whoever revokes it needs this to take the PMU away. */
	guard(mutex)(&instance->mmap_mutex);

	if (is_revoked(instance))
		err = recorder_spec_fail(why, -ENODEV, "its PMU has gone");
	else
		err = recorder_add_aux(rec, instance, why);

	/* Without a ring nobody starts it, and the next call tries again. */
	if (err)
		ring_buffer_attach(instance, NULL);
	else
		WRITE_ONCE(rec->cpu[instance->cpu].aux_event, instance);
	return err;
}

static int event_connect(struct recorder *rec, struct recorder_event *event,
			 struct recorder_spec *why)
{
	int cpu, err;

	guard(mutex)(&recorders_run_mutex);

	for_each_cpu(cpu, rec->cpus) {
		struct recorder_ring *ring = rec->cpu[cpu].ring[recorder_event_ring(event)];
		struct perf_event *instance = event->on_cpu[cpu];

		if (!instance || instance->rb || is_revoked(instance))
			continue;
		if (!ring) {
			event->error = -ENOMEM;
			continue;
		}

		rb_attach_kernel(instance, ring->rb);
		if (!(event->flags & PERF_IMAGE_EVENT_F_AUX))
			continue;

		err = connect_aux(rec, instance, why);
		if (err && !event->described)
			return err;
		if (err)
			event_skip_cpu(rec, event, err, why);
	}
	return 0;
}

/* Give the open events their buffers. Under recorders_mutex. */
int recorder_events_connect(struct recorder *rec, struct recorder_spec *strict)
{
	struct recorder_spec lenient, *why = strict ?: &lenient;
	struct recorder_event *event;

	list_for_each_entry(event, &rec->events, node) {
		int err = event_connect(rec, event, why);

		if (err && event_fail(rec, event, err, why, strict))
			return err;
	}
	return 0;
}

/* Enable or disable all that is connected on @cpu. Returns the first error. */
int recorder_events_run(struct recorder *rec, int cpu, bool run)
{
	struct recorder_event *event;
	int first_err = 0;

	lockdep_assert_held(&recorders_run_mutex);

	list_for_each_entry(event, &rec->events, node) {
		struct perf_event *instance = event->on_cpu[cpu];
		int err = 0;

		if (!instance || !instance->rb || is_revoked(instance) ||
		    !READ_ONCE(event->described))
			continue;

		if (run)
			err = perf_event_unpark(instance);
		else
			perf_event_disable(instance);
		first_err = first_err ?: err;
	}
	return first_err;
}

/* What @cpu's events have counted since the last clear, recorded or not. */
u64 recorder_events_count(struct recorder *rec, int cpu)
{
	struct recorder_event *event;
	u64 count = 0, enabled, running;

	lockdep_assert_held(&recorders_run_mutex);

	list_for_each_entry(event, &rec->events, node) {
		if (event->on_cpu[cpu])
			count += perf_event_read_value(event->on_cpu[cpu], &enabled, &running);
	}
	return count;
}

/* Records lost to one of @cpu's rings since the last clear. */
u64 recorder_events_lost(struct recorder *rec, int cpu, int kind)
{
	struct recorder_event *event;
	u64 lost = 0;

	lockdep_assert_held(&recorders_run_mutex);

	list_for_each_entry(event, &rec->events, node) {
		if (event->on_cpu[cpu] && recorder_event_ring(event) == kind)
			lost += atomic64_read(&event->on_cpu[cpu]->lost_samples);
	}
	return lost;
}

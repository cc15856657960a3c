// SPDX-License-Identifier: GPL-2.0
/* Starting, stopping and clearing a recorder. */

#include "recorder.h"

/* Enable or disable all of its events. Returns the first error. */
int recorder_run(struct recorder *rec, bool run)
{
	int cpu, first_err = 0;

	for_each_cpu(cpu, rec->cpus) {
		int err = recorder_events_run(rec, cpu, run);

		first_err = first_err ?: err;
	}
	return first_err;
}

static void thaw(struct recorder *rec)
{
	struct perf_image_status *status = &rec->root->status;
	struct recorder_ring *ring;

	/* A trace that was stopped behind perf's back has to be scheduled anew. */
	recorder_run(rec, false);
	recorder_for_each_ring(ring, rec)
		WRITE_ONCE(ring->rb->paused, 0);

	status->end_time = 0;
	WRITE_ONCE(status->end, PERF_RECORDER_END_NONE);
}

/* Start or thaw it. If it runs, restart any trace that had filled its buffer. */
int recorder_start(struct recorder *rec)
{
	enum perf_recorder_state was;
	int err;

	guard(mutex)(&recorders_run_mutex);
	if (rec->removed)
		return -ENODEV;

	was = recorder_state(rec);
	/* An oops can freeze its rings just as it is being stopped. */
	if (READ_ONCE(rec->root->status.end))
		thaw(rec);
	if (was != PERF_RECORDER_RUNNING)
		WRITE_ONCE(rec->root->status.state, PERF_RECORDER_RUNNING);

	err = recorder_run(rec, true);
	if (was == PERF_RECORDER_RUNNING)
		return err;

	/* The sideband missed all that happened while it stood still. */
	err = err ?: recorder_names_update(rec);
	if (err) {
		recorder_run(rec, false);
		cmpxchg(&rec->root->status.state, PERF_RECORDER_RUNNING, PERF_RECORDER_STOPPED);
	}
	return err;
}

/* A frozen recorder stays frozen. */
int recorder_stop(struct recorder *rec)
{
	guard(mutex)(&recorders_run_mutex);
	if (rec->removed)
		return -ENODEV;

	recorder_run(rec, false);
	cmpxchg(&rec->root->status.state, PERF_RECORDER_RUNNING, PERF_RECORDER_STOPPED);
	return 0;
}

int recorder_clear(struct recorder *rec)
{
	struct recorder_event *event;
	struct recorder_ring *ring;
	int cpu;

	guard(mutex)(&recorders_run_mutex);
	if (rec->removed)
		return -ENODEV;

	recorder_run(rec, false);
	/* Writers of sideband can be interrupted after they have looked at the event. */
	synchronize_rcu_expedited();

	recorder_for_each_ring(ring, rec)
		recorder_ring_clear(ring);

	list_for_each_entry(event, &rec->events, node) {
		for_each_cpu(cpu, rec->cpus) {
			if (!event->on_cpu[cpu])
				continue;
			local64_set(&event->on_cpu[cpu]->count, 0);
			atomic64_set(&event->on_cpu[cpu]->lost_samples, 0);
		}
	}

	if (recorder_state(rec) != PERF_RECORDER_RUNNING)
		return 0;

	return recorder_run(rec, true) ?: recorder_names_update(rec);
}

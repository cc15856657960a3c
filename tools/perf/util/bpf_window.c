// SPDX-License-Identifier: GPL-2.0
/* perf record --gate-on and --gate-off: record a thread only inside its windows. */
#include <errno.h>
#include <inttypes.h>

#include <internal/xyarray.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>

#include "bpf_window.h"
#include "evlist.h"
#include "evsel.h"
#include "evsel_config.h"

/* An event has a descriptor, and so a gate, for each CPU and thread. */
static u32 count_gates_per_cpu(struct evlist *evlist)
{
	struct evsel *evsel;
	u32 count = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.soft_disable)
			count += perf_thread_map__nr(evsel->core.threads);
	}
	return count;
}

static bool gated_by_default(struct evsel *evsel)
{
	/* Dummy events carry only sideband; off-CPU samples are written by another task. */
	return !evsel__get_config_term(evsel, SOFT_DISABLE) &&
	       !evsel__is_dummy_event(evsel) && !evsel__is_offcpu_event(evsel);
}

int bpf_window__prepare(struct bpf_window *window, struct evlist *evlist)
{
	bool chosen = count_gates_per_cpu(evlist);
	struct evsel *evsel;

	if (!bpf_window__wanted(window))
		return 0;

	evlist__for_each_entry(evlist, evsel) {
		if (!chosen && gated_by_default(evsel))
			evsel->core.attr.soft_disable = 1;

		if (evsel->core.attr.soft_disable && perf_cpu_map__has_any_cpu(evsel->core.cpus)) {
			pr_err("--gate-on and --gate-off cannot be used with --per-thread.\n");
			return -EINVAL;
		}
	}
	return bpf_triggers__parse(&window->triggers, window->on, window->off);
}

/* The event's gates are those from @first among each CPU's. */
static int add_gates(struct bpf_window *window, struct evsel *evsel, u32 gates_per_cpu, u32 first)
{
	struct perf_cpu cpu;
	unsigned int idx;

	perf_cpu_map__for_each_cpu(cpu, idx, evsel->core.cpus) {
		for (int thread = 0; thread < perf_thread_map__nr(evsel->core.threads); thread++) {
			u32 slot = cpu.cpu * gates_per_cpu + first + thread;
			int *fd = xyarray__entry(evsel->core.fd, idx, thread);
			int err;

			if (!fd || *fd < 0)
				continue;

			err = bpf_triggers__add_gate(&window->triggers, slot, *fd);
			if (err)
				return err;
		}
	}
	return 0;
}

int bpf_window__start(struct bpf_window *window, struct evlist *evlist)
{
	u32 gates_per_cpu = count_gates_per_cpu(evlist), first = 0;
	struct evsel *evsel;
	int err;

	if (!bpf_window__wanted(window)) {
		if (gates_per_cpu)
			pr_warning("Without --gate-on, perf will not open the soft_disable gate.\n");
		return 0;
	}
	if (!gates_per_cpu) {
		pr_err("--gate-on and --gate-off have no event to gate.\n");
		return -EINVAL;
	}

	err = bpf_triggers__load(&window->triggers, gates_per_cpu);
	if (err)
		return err;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel->core.attr.soft_disable)
			continue;

		err = add_gates(window, evsel, gates_per_cpu, first);
		if (err)
			return err;
		first += perf_thread_map__nr(evsel->core.threads);

		/* Older tools refuse a file with this bit, and no reader needs it. */
		evsel->core.attr.soft_disable = 0;
	}
	return bpf_triggers__attach(&window->triggers);
}

void bpf_window__finish(struct bpf_window *window)
{
	u64 missed = bpf_triggers__missed(&window->triggers);

	if (missed)
		pr_warning("The gate missed %" PRIu64 " trigger hits: some windows are wrong.\n",
			   missed);
	bpf_triggers__exit(&window->triggers);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Recorders that go when the measurement ends. Besides the options in sinks.c:
 *
 *   discard, kb=N	the mode, and the size of the data ring
 *   many		with about a hundred more tracepoints, which are not hit
 *   tool		made by "perf persistent create", with its defaults
 */
#include <glob.h>

#include "bench.h"

#define MAX_EVENTS	256
#define QUIET_EVENTS	TRACEFS "/events/{writeback,vmscan,cgroup,xdp,tcp,filelock}/*/id"

static struct perf_event_attr attrs[MAX_EVENTS];
static struct perf_recorder_event events[MAX_EVENTS];
static long ids[2];
static int nr_ids;

int attach(long id, int cpu, bool control)
{
	static int type;
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.config		= id,
		.config2	= control ? PERF_RECORDER_CONTROL : 0,
	};

	type = type ?: must(pmu_type("persistent"));
	attr.type = type;
	return must(sys_perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

static void remove_recorders(void)
{
	while (nr_ids)
		ioctl(attach(ids[--nr_ids], -1, true), PERF_EVENT_IOC_REMOVE_RECORDER, 0);
}

static void add_event(struct perf_recorder_attr *recorder, const struct source *source)
{
	char *name = strdup(source->tracepoint ?: source->name), *slash = strchr(name, '/');
	int i = recorder->nr_events++;

	if (slash)
		*slash = ':';
	attrs[i] = source_attr(source);
	events[i] = (struct perf_recorder_event) {
		.attr	= (unsigned long)&attrs[i],
		.name	= (unsigned long)name,
		.filter	= option("filter") ? (unsigned long)BENCH_FILTER : 0,
	};
}

static void add_quiet_events(struct perf_recorder_attr *recorder)
{
	glob_t paths;

	if (glob(QUIET_EVENTS, GLOB_BRACE, NULL, &paths))
		errx(1, "no " QUIET_EVENTS);
	for (size_t i = 0; i < paths.gl_pathc && recorder->nr_events < MAX_EVENTS; i++) {
		char *name = paths.gl_pathv[i] + strlen(TRACEFS "/events/");
		struct source quiet = { .tracepoint = name };

		*strrchr(name, '/') = '\0';
		add_event(recorder, &quiet);
	}
	globfree(&paths);
}

/* The first is named "bench0". Returns the id. */
int create_recorder(const struct source *source)
{
	char error[256] = "";
	struct perf_recorder_attr recorder = {
		.size		= sizeof(recorder),
		.flags		= (option("discard") ? PERF_RECORDER_F_DISCARD : 0) |
				  (option("callchain") ? PERF_RECORDER_F_CALLCHAIN : 0) |
				  (option("gated") ? PERF_RECORDER_F_SOFT_DISABLE : 0),
		.data_size	= option_value("kb", 0) * KB,
		.events		= (unsigned long)events,
		.error		= (unsigned long)error,
		.error_size	= sizeof(error),
	};
	int id;

	snprintf(recorder.name, sizeof(recorder.name), "bench%d", nr_ids);
	add_event(&recorder, source);
	if (option("many"))
		add_quiet_events(&recorder);

	if (option("tool"))
		id = create_with_tool(recorder.name, (char *)(unsigned long)events[0].name);
	else
		id = ioctl(attach(0, -1, true), PERF_EVENT_IOC_CREATE_RECORDER, &recorder);
	if (id < 0)
		err(1, "cannot create a recorder: %s", error);
	ids[nr_ids++] = id;
	atexit(remove_recorders);
	return id;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A measurement is named SOURCE:SINK[+OPTION[=NUMBER]...]. The source is a
 * workload with an event that it hits, and the sink is what listens to it.
 */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <linux/perf_persistent.h>

#include "helpers.h"

#define KB			1024L
#define MB			(1024 * KB)
#define BENCH_FILTER		"common_pid != 0"

/* For calls that return a negative number and set errno. */
#define must(call) ({						\
	long result_ = (call);					\
								\
	if (result_ < 0)					\
		err(1, "%s", #call);				\
	result_;						\
})

struct source {
	const char		*name;
	void			(*step)(void);
	int			steps;		/* in a round */
	const char		*tracepoint;	/* system/name; else @attr is the event */
	void			(*setup)(void);
	struct perf_event_attr	attr;
};

/* What a sink has done so far. */
struct progress {
	long	hits;		/* counted, or -1 if it does not count */
	long	records;	/* written */
};

/* From the linker. */
extern char __executable_start[];

/* main.c */
extern bool wall_clock;
bool option(const char *name);
long option_value(const char *name, long otherwise);
void write_file(const char *path, const char *text);
double now(void);
double time_baseline(void (*step)(void), int steps);
double time_steps(void (*step)(void), int steps);

/* sources.c */
const struct source *find_source(const char *name);
struct perf_event_attr source_attr(const struct source *source);
void run_steps(void (*step)(void), int steps);
void start_sleepers(int count);

/* sinks.c */
int open_on_cpu(struct perf_event_attr *attr);
int open_record(const struct source *source);
void start_sink(const char *name, const struct source *source);
struct progress sink_progress(void);
long sink_record_overhead(void);

/* recorder.c */
int attach(long id, int cpu, bool control);
int create_recorder(const struct source *source);

/* flip.c, tool.c */
double measure_flip(const char *how);
double measure_tool(const char *what);
int create_with_tool(char *name, char *event);

#endif /* BENCH_H */

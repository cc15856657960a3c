/* SPDX-License-Identifier: GPL-2.0 */
/* What perf persistent's subcommands do. Each returns 0, -1 or PERSISTENT_DAMAGED. */
#ifndef PERF_UTIL_PERSISTENT_COMMANDS_H
#define PERF_UTIL_PERSISTENT_COMMANDS_H

#include "../time-utils.h"
#include "source.h"

/* The command did its job on the intact part of a damaged image. */
#define PERSISTENT_DAMAGED 2

struct evlist;
struct output;
struct writer;

struct save_options {
	struct perf_time_interval	time;		/* of the samples to keep */
	bool				follow;
	bool				standalone, standalone_set;
	bool				announce;	/* say where the samples went */
};

/* The texts are as the user gave them, or NULL. */
struct create_options {
	struct evlist	*evlist;
	const char	*cpus, *size, *aux_size, *sideband_size, *mode, *freeze;
	const char	*freq, *count;
	char		*gate_on, *gate_off;
	bool		callchain, disabled, soft_disable;
};

int persistent__list(const struct source *source, bool json);
int persistent__create(const char *name, const struct create_options *options);
int persistent__save(const struct source *source, struct output *out,
		     const struct save_options *options);
int persistent__archive(const char *dir);

/* For persistent__save() */
struct follow_stats {
	u64	nr_overruns;
	u64	nr_missed;	/* an estimate */
};

int follow__check(const struct image *image);
int follow__run(struct writer *writer, struct follow_stats *stats);

#endif /* PERF_UTIL_PERSISTENT_COMMANDS_H */

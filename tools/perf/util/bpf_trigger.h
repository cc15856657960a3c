/* SPDX-License-Identifier: GPL-2.0 */
/* Triggers: trace events that open and close the gates of other events. */
#ifndef PERF_UTIL_BPF_TRIGGER_H
#define PERF_UTIL_BPF_TRIGGER_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/types.h>
#include <subcmd/parse-options.h>
#include "debug.h"

struct bpf_link;
struct evlist;
struct gate_bpf;

struct bpf_triggers {
	struct evlist	*on, *off;
	struct gate_bpf	*skel;
	struct bpf_link	**links;
	size_t		nr_links, links_size;
};

/*
 * Call these in order, on a zeroed struct. Each returns 0, or a negative errno
 * after printing the cause.
 *
 * @on and @off are spelled as for -e, or NULL. With a @gates_per_cpu of 0 the
 * triggers flip all gates; otherwise each thread has its own window.
 */
int bpf_triggers__parse(struct bpf_triggers *triggers, const char *on, const char *off);
int bpf_triggers__load(struct bpf_triggers *triggers, u32 gates_per_cpu);
int bpf_triggers__add_gate(struct bpf_triggers *triggers, u32 slot, int fd);
int bpf_triggers__attach(struct bpf_triggers *triggers);

/* Hits for which a program did not run, or could not do its work. */
u64 bpf_triggers__missed(struct bpf_triggers *triggers);
/* Detaches what is not pinned. Safe after any of the steps, and before. */
void bpf_triggers__exit(struct bpf_triggers *triggers);

static inline int bpf_triggers__add_option(const struct option *opt, const char *arg, int unset)
{
	char **events = opt->value, *all = NULL;

	if (!unset && asprintf(&all, "%s%s%s", *events ?: "", *events ? "," : "", arg) < 0)
		return -ENOMEM;
	free(*events);
	*events = all;
	return 0;
}

/* An option that adds to the list in the allocated string *@events, as -e adds events. */
#define OPT_TRIGGERS(name, events, help) \
	OPT_CALLBACK(0, name, events, "event", help, bpf_triggers__add_option)

static inline int bpf_triggers__not_built(void)
{
	pr_err("--gate-on and --gate-off need a perf built with BUILD_BPF_SKEL=1.\n");
	return -EOPNOTSUPP;
}

#endif /* PERF_UTIL_BPF_TRIGGER_H */

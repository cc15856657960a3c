/* SPDX-License-Identifier: GPL-2.0 */
/* What a user asks for, from the command line or through the create ioctl. */
#ifndef _PERF_PERSISTENT_SPEC_H
#define _PERF_PERSISTENT_SPEC_H

#include <linux/perf_event.h>
#include <uapi/linux/perf_persistent.h>

#define RECORDER_ERROR_LEN	256
#define RECORDER_DEFAULT_FREQ	999

/* Quotes a user's word in an error, cut so that there is room for the cause. */
#define RECORDER_WORD		"'%.64s'"

/**
 * struct recorder_event_spec - one event as it was asked for
 * @attr: lacks its type if @pmu is set, and its config if @pattern is
 * @name: as the user wrote it
 * @filter: a tracepoint filter, or NULL
 * @pmu: the name of the PMU, or NULL if @attr has the type
 * @pattern: "system:event", perhaps with wildcards, or NULL
 *
 * An @attr with neither a period nor a frequency gets the default for its kind
 * of event when the PMU is known. The strings are kmalloc()ed and owned.
 */
struct recorder_event_spec {
	struct perf_event_attr	attr;
	char			*name;
	char			*filter;
	char			*pmu;
	char			*pattern;
};

/**
 * struct recorder_spec - a recorder as it was asked for; starts zeroed
 * @name: its name
 * @flags: PERF_RECORDER_F_*
 * @size: bytes per CPU, by enum perf_recorder_ring; 0 for the default
 * @cpus: a CPU list, or NULL for all; kmalloc()ed and owned
 * @mem_label: the reserve_mem= label in mem=, or NULL; kmalloc()ed and owned
 * @mem_addr: the address in mem=SIZE@ADDR
 * @mem_size: the size in mem=SIZE@ADDR, or 0
 * @events: kvmalloc()ed and owned
 * @nr_events: length of @events
 * @error: the word and the cause, after a failure
 */
struct recorder_spec {
	char				name[PERF_RECORDER_NAME_LEN];
	u32				flags;
	u64				size[PERF_RECORDER_NR_RINGS];
	char				*cpus;
	char				*mem_label;
	u64				mem_addr;
	u64				mem_size;
	struct recorder_event_spec	*events;
	unsigned int			nr_events;
	char				error[RECORDER_ERROR_LEN];
};

/* spec.c */
__printf(3, 4) int recorder_spec_fail(struct recorder_spec *spec, int err, const char *fmt, ...);
struct recorder_event_spec *recorder_spec_add_event(struct recorder_spec *spec);
int recorder_spec_check_name(struct recorder_spec *spec, const char *name);
int recorder_spec_check(struct recorder_spec *spec);
void recorder_event_spec_free(struct recorder_event_spec *event);
void recorder_spec_free(struct recorder_spec *spec);

/* param.c */
int recorder_spec_parse(struct recorder_spec *spec, const char *param);

#endif /* _PERF_PERSISTENT_SPEC_H */

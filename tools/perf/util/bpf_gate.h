/* SPDX-License-Identifier: GPL-2.0 */
/* perf persistent create --gate-on and --gate-off: a recorder's triggers. */
#ifndef PERF_UTIL_BPF_GATE_H
#define PERF_UTIL_BPF_GATE_H

#include <limits.h>
#include <linux/compiler.h>
#include <linux/types.h>
#include "bpf_trigger.h"

#ifdef HAVE_BPF_SKEL

/*
 * Let the events named @on and @off, either of which may be NULL, flip all
 * gates of a recorder until bpf_gate__unpin_recorder(). @control_fd is an
 * attachment to all its CPUs, with control; the caller may close it afterwards.
 * The caller creates the recorder with its gates closed if there is an @on.
 *
 * Returns 0, or a negative errno after printing the cause.
 */
int bpf_gate__pin_recorder(const char *name, __u64 id, int control_fd,
			   const char *on, const char *off);
/* Gives the @on or the @off that was pinned, or an empty string. */
void bpf_gate__read_triggers(const char *name, __u64 id, bool on, char events[PATH_MAX]);
/* Does nothing for a recorder without triggers. */
void bpf_gate__unpin_recorder(const char *name, __u64 id);

#else /* !HAVE_BPF_SKEL */

static inline int bpf_gate__pin_recorder(const char *name __maybe_unused,
					 __u64 id __maybe_unused,
					 int control_fd __maybe_unused,
					 const char *on __maybe_unused,
					 const char *off __maybe_unused)
{
	return bpf_triggers__not_built();
}

static inline void bpf_gate__read_triggers(const char *name __maybe_unused, __u64 id __maybe_unused,
					   bool on __maybe_unused, char events[PATH_MAX])
{
	events[0] = '\0';
}

static inline void bpf_gate__unpin_recorder(const char *name __maybe_unused,
					    __u64 id __maybe_unused)
{
}

#endif /* HAVE_BPF_SKEL */

#endif /* PERF_UTIL_BPF_GATE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* perf record --gate-on and --gate-off: record a thread only inside its windows. */
#ifndef PERF_UTIL_BPF_WINDOW_H
#define PERF_UTIL_BPF_WINDOW_H

#include <linux/compiler.h>
#include "bpf_trigger.h"

struct bpf_window {
	char			*on, *off;	/* the options; both may be NULL */
	struct bpf_triggers	triggers;
};

static inline bool bpf_window__wanted(const struct bpf_window *window)
{
	return window->on || window->off;
}

#ifdef HAVE_BPF_SKEL

/* Check the triggers and give the events gates, once they are configured. */
int bpf_window__prepare(struct bpf_window *window, struct evlist *evlist);
/* Hand the gates to the triggers, once the events are open. */
int bpf_window__start(struct bpf_window *window, struct evlist *evlist);
void bpf_window__finish(struct bpf_window *window);

#else /* !HAVE_BPF_SKEL */

static inline int bpf_window__prepare(struct bpf_window *window,
				      struct evlist *evlist __maybe_unused)
{
	return bpf_window__wanted(window) ? bpf_triggers__not_built() : 0;
}

static inline int bpf_window__start(struct bpf_window *window __maybe_unused,
				    struct evlist *evlist __maybe_unused)
{
	return 0;
}

static inline void bpf_window__finish(struct bpf_window *window __maybe_unused)
{
}

#endif /* HAVE_BPF_SKEL */

#endif /* PERF_UTIL_BPF_WINDOW_H */

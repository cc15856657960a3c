/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PERSISTENT_SOURCE_H
#define PERF_UTIL_PERSISTENT_SOURCE_H

#include "vmcore.h"

/* Where images come from: the running kernel, unless one of the three is set. */
struct source {
	const char	*name;
	bool		previous;
	const char	*image;
	const char	*vmcore;
	bool		force;
};

int source__with_image(const struct source *source, image_fn fn, void *arg);
int source__with_summaries(const struct source *source, image_fn fn, void *arg);

static inline bool source__is_live(const struct source *source)
{
	return !source->previous && !source->image && !source->vmcore;
}

#endif /* PERF_UTIL_PERSISTENT_SOURCE_H */

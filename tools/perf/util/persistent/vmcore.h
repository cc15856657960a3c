/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PERSISTENT_VMCORE_H
#define PERF_UTIL_PERSISTENT_VMCORE_H

#include "image.h"

typedef int (*image_fn)(struct image *image, void *arg);

#ifdef HAVE_LIBKDUMPFILE_SUPPORT
int vmcore__visit_images(const char *path, const char *name, bool just_one, unsigned int flags,
			 image_fn fn, void *arg);
int vmcore__parse_kallsyms(void *ctx, void *arg, image_symbol_fn fn);
#else
static inline int vmcore__visit_images(const char *path __maybe_unused,
				       const char *name __maybe_unused,
				       bool just_one __maybe_unused,
				       unsigned int flags __maybe_unused,
				       image_fn fn __maybe_unused, void *arg __maybe_unused)
{
	return persistent__error("--vmcore needs a perf that is built with libkdumpfile");
}
#endif

#endif /* PERF_UTIL_PERSISTENT_VMCORE_H */

// SPDX-License-Identifier: GPL-2.0
/* Open the images that the command line asks for. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include "recorder.h"
#include "source.h"

struct visit {
	const struct source	*source;
	const char		*live_file;
	image_fn		fn;
	void			*arg;
};

static int visit_image(const struct visit *visit, struct image *image)
{
	int ret = visit->fn(image, visit->arg);

	image__close(image);
	return ret;
}

static int visit_recorder(const char *name, void *arg)
{
	const struct visit *visit = arg;
	const char *file = visit->source->previous ? "previous" : visit->live_file;
	struct image image;
	int ret = recorder__open_image(name, file, &image);

	/* When going through all, one may have no such image, or just have been removed. */
	if (!visit->source->name && (ret == ENOENT || ret == ENODEV))
		return 0;
	if (ret)
		return ret < 0 ? -1 : recorder__open_error(name, file, ret);
	return visit_image(visit, &image);
}

static int visit_file(const struct visit *visit, unsigned int flags)
{
	const struct source *source = visit->source;
	struct image image;
	int ret = image__open(&image, source->image, flags);

	if (ret)
		return ret < 0 ? -1 : persistent__error("cannot open %s: %s", source->image,
							strerror(ret));
	if (source->name && strcmp(source->name, image.recorder.name)) {
		persistent__error("%s is an image of '%s', not of '%s'", source->image,
				  image.recorder.name, source->name);
		image__close(&image);
		return -1;
	}
	return visit_image(visit, &image);
}

static int visit_source(struct visit *visit, bool just_one)
{
	const struct source *source = visit->source;
	unsigned int flags = source->force ? IMAGE_FORCE : 0;
	struct recorder recorder;

	if (source->previous + !!source->image + !!source->vmcore > 1)
		return persistent__error("give only one of --previous, --image and --vmcore");
	if (source->image)
		return visit_file(visit, flags);
	if (source->vmcore)
		return vmcore__visit_images(source->vmcore, source->name, just_one, flags,
					    visit->fn, visit->arg);
	if (!source->name && just_one)
		return persistent__error("name a recorder; see 'perf persistent list'");
	if (!source->name)
		return recorder__for_each(visit_recorder, visit);
	if (strpbrk(source->name, "./") && !access(source->name, F_OK))
		return persistent__error("'%s' is a file: give it with --image or --vmcore",
					 source->name);
	return recorder__find(&recorder, source->name) ?: visit_recorder(source->name, visit);
}

/* Call @fn, once, with a whole image. */
int source__with_image(const struct source *source, image_fn fn, void *arg)
{
	return visit_source(&(struct visit) { source, "image", fn, arg }, true);
}

/* Call @fn for each recorder, or the named one. A live one's rings come without their bytes. */
int source__with_summaries(const struct source *source, image_fn fn, void *arg)
{
	return visit_source(&(struct visit) { source, "manifest", fn, arg }, false);
}

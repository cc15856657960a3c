// SPDX-License-Identifier: GPL-2.0
/* Move the previous boot's images from the kernel's memory to disk. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "commands.h"
#include "output.h"
#include "recorder.h"

static int copy_previous(const char *name, struct output *out)
{
	char path[PATH_MAX], buf[SZ_32K];
	ssize_t size;
	int fd;

	recorder__path(name, "previous", path);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return recorder__open_error(name, "previous", errno);
	while ((size = read(fd, buf, sizeof(buf))) > 0)
		output__write(out, buf, size);
	if (size)
		recorder__open_error(name, "previous", errno);
	close(fd);
	return size;
}

/* Read the copy back, and name it after its end and its boot. */
static int name_copy(const char *dir, const char *name, struct output *out)
{
	char date[32] = "unknown", boot_id[IMAGE_BOOT_ID_SIZE], path[PATH_MAX];
	struct image image;
	int len, ret;

	ret = image__open(&image, out->temp, IMAGE_PREVIOUS);
	if (ret)
		return ret < 0 ? -1 : persistent__error("cannot read %s back: %s", out->temp,
							strerror(ret));
	do {
		ret = image__next_ring(&image);
	} while (ret > 0);
	if (!ret && image.section.type != PERF_IMAGE_END)
		ret = persistent__error("the copy of the image of '%s' is cut short", name);
	image__format_time(&image, image__end_time(&image), "%Y%m%dT%H%M%SZ", date, sizeof(date));
	image__boot_id(&image, boot_id);
	image__close(&image);
	if (ret)
		return -1;

	len = scnprintf(path, sizeof(path), "%s/%s-%s-%.8s", dir, name, date,
			*boot_id ? boot_id : "unknown");
	scnprintf(path + len, sizeof(path) - len, ".img");
	for (int i = 2; !access(path, F_OK); i++)
		scnprintf(path + len, sizeof(path) - len, "-%d.img", i);
	free(out->path);
	out->path = strdup(path);
	return out->path ? 0 : persistent__nomem();
}

static int sync_path(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int ret = fd < 0 || fsync(fd) ? persistent__error("cannot sync %s: %m", path) : 0;

	if (fd >= 0)
		close(fd);
	return ret;
}

static int archive_previous(const char *name, void *arg)
{
	char path[PATH_MAX], *dir = arg;
	struct recorder recorder;
	struct output out;
	bool complete;

	if (!recorder__has(name, "previous"))
		return 0;
	if (mkdir(dir, 0700) && errno != EEXIST)
		return persistent__error("cannot create %s: %m", dir);
	scnprintf(path, sizeof(path), "%s/.%s", dir, name);
	if (recorder__find(&recorder, name) || output__open(&out, path, false))
		return -1;

	complete = out.temp && !copy_previous(name, &out) && !output__flush(&out) &&
		   !sync_path(out.temp) && !name_copy(dir, name, &out);
	if (complete)
		scnprintf(path, sizeof(path), "%s", out.path);
	if (output__close(&out, complete) || sync_path(dir))
		return -1;
	puts(path);
	return recorder__control(&recorder, "free the previous image of",
				 PERF_EVENT_IOC_DELETE_PREVIOUS, 0);
}

int persistent__archive(const char *dir)
{
	if (!*dir)
		return persistent__error("the directory's name is empty");
	output__catch_signals();
	return recorder__for_each(archive_previous, (void *)dir);
}

// SPDX-License-Identifier: GPL-2.0
/* Find, read and control the running kernel's recorders. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "../../perf-sys.h"
#include "recorder.h"

#define PMU_DIR "bus/event_source/devices/persistent"

int recorder__check_name(const char *name)
{
	size_t len = 0;

	while ((isalnum(name[len]) && isascii(name[len])) || name[len] == '_' || name[len] == '-')
		len++;
	if (!len || name[len] || len >= PERF_RECORDER_NAME_LEN)
		return persistent__error("bad recorder name '%s': use 1 to %d of A-Z a-z 0-9 _ -",
					 name, PERF_RECORDER_NAME_LEN - 1);
	return 0;
}

/* @path has PATH_MAX bytes. */
void recorder__path(const char *name, const char *file, char *path)
{
	scnprintf(path, PATH_MAX, "%s/" PMU_DIR "/recorders/%s/%s",
		  sysfs__mountpoint() ?: "/sys", name, file);
}

bool recorder__has(const char *name, const char *file)
{
	char path[PATH_MAX];

	recorder__path(name, file, path);
	return !access(path, F_OK);
}

bool recorder__is_running(const struct recorder *recorder)
{
	char path[PATH_MAX], *state;
	bool running;
	size_t size;

	recorder__path(recorder->name, "state", path);
	if (filename__read_str(path, &state, &size))
		return false;
	running = strstarts(state, "running");
	free(state);
	return running;
}

/* Without a name, this is the id 0 through which recorders are created. */
int recorder__find(struct recorder *recorder, const char *name)
{
	unsigned long long id = 0;
	char path[PATH_MAX];
	int type;

	if (name && recorder__check_name(name))
		return -1;
	if (sysfs__read_int(PMU_DIR "/type", &type))
		return persistent__error("this kernel has no recorders (CONFIG_PERF_PERSISTENT)");
	if (name) {
		recorder__path(name, "id", path);
		if (filename__read_ull(path, &id))
			return persistent__error("no recorder '%s'; see 'perf persistent list'",
						 name);
	}
	*recorder = (struct recorder) { .name = name, .pmu_type = type, .id = id };
	return 0;
}

static int is_recorder(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* One that fails does not keep @fn from the others. */
int recorder__for_each(int (*fn)(const char *name, void *arg), void *arg)
{
	struct dirent **entries;
	struct recorder none;
	char path[PATH_MAX];
	int nr, ret = 0;

	if (recorder__find(&none, NULL))
		return -1;
	recorder__path("", "", path);
	nr = scandir(path, &entries, is_recorder, alphasort);
	if (nr < 0)
		return persistent__error("cannot read %s: %m", path);

	for (int i = 0; i < nr; i++) {
		if (fn(entries[i]->d_name, arg))
			ret = -1;
		free(entries[i]);
	}
	free(entries);
	return ret;
}

static const char *denial_hint(int error, bool control)
{
	if (error == EACCES)
		return control ? " (needs CAP_SYS_ADMIN)" : " (needs CAP_PERFMON)";
	return error == EPERM ? " (is the kernel locked down?)" : "";
}

int recorder__open_error(const char *name, const char *file, int error)
{
	if (error == ENOENT && !strcmp(file, "previous"))
		return persistent__error("'%s' has no image from a previous boot", name);
	return persistent__error("cannot read '%s': %s%s", name, strerror(error),
				 denial_hint(error, false));
}

/* @file is "manifest", "image" or "previous". Returns as image__open() does. */
int recorder__open_image(const char *name, const char *file, struct image *image)
{
	unsigned int flags = IMAGE_TRUSTED;
	char path[PATH_MAX];

	if (!strcmp(file, "manifest"))
		flags |= IMAGE_MANIFEST;
	if (!strcmp(file, "previous"))
		flags |= IMAGE_PREVIOUS;
	recorder__path(name, file, path);
	return image__open(image, path, flags);
}

/* Returns a descriptor, or -1 with errno set and no message. */
int recorder__attach(const struct recorder *recorder, struct perf_event_attr *attr, int cpu)
{
	attr->size = sizeof(*attr);
	attr->type = recorder->pmu_type;
	attr->config = recorder->id;
	return sys_perf_event_open(attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int recorder__attach_error(const struct recorder *recorder, bool control)
{
	const char *hint = denial_hint(errno, control);

	if (!recorder->name)
		return persistent__error("cannot create recorders: %m%s", hint);
	return persistent__error("cannot %s '%s': %m%s", control ? "control" : "attach to",
				 recorder->name, hint);
}

int recorder__open_control(const struct recorder *recorder)
{
	struct perf_event_attr attr = { .config2 = PERF_RECORDER_CONTROL };
	int fd = recorder__attach(recorder, &attr, -1);

	return fd < 0 ? recorder__attach_error(recorder, true) : fd;
}

int recorder__control(const struct recorder *recorder, const char *verb,
		      unsigned long request, unsigned long arg)
{
	int ret, fd = recorder__open_control(recorder);

	if (fd < 0)
		return -1;
	ret = ioctl(fd, request, arg);
	if (ret && errno == ENOENT && request == PERF_EVENT_IOC_DELETE_PREVIOUS)
		recorder__open_error(recorder->name, "previous", ENOENT);
	else if (ret)
		persistent__error("cannot %s '%s': %m", verb, recorder->name);
	close(fd);
	return ret;
}

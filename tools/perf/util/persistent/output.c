// SPDX-License-Identifier: GPL-2.0
/* Write a file without risk to the one that it replaces. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include "../debug.h"
#include "../time-utils.h"
#include "output.h"

volatile sig_atomic_t output__interrupted;

static void interrupt(int sig __maybe_unused)
{
	output__interrupted = 1;
}

void output__catch_signal(int sig)
{
	struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_NOCLDSTOP };

	sigaction(sig, &action, NULL);
}

/* Turn what would kill the process, and leave a temporary file, into errors. */
void output__catch_signals(void)
{
	output__catch_signal(SIGINT);
	output__catch_signal(SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)	/* respect nohup */
		output__catch_signal(SIGHUP);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
}

/* Takes over @fd. */
int output__open_fd(struct output *out, int fd, const char *name, bool seekable)
{
	if (fd < 0)
		return persistent__error("cannot create %s: %m", name);

	*out = (struct output) {
		.fd		= fd,
		.path		= strdup(name),
		.seekable	= seekable,
		.buf		= malloc(OUTPUT_BUFFER_SIZE),
	};
	if (out->path && out->buf)
		return 0;
	output__close(out, false);
	return persistent__nomem();
}

static int open_temp(struct output *out, const char *path, bool partial)
{
	char *temp;
	int fd;

	if (asprintf(&temp, "%s.%s", path, partial ? "part" : "XXXXXX") < 0)
		return persistent__nomem();
	fd = partial ? open(temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
		       mkostemp(temp, O_CLOEXEC);
	if (fd < 0 && errno == EEXIST) {
		persistent__error("%s exists: it holds the records of a follower %s", temp,
				  "that still runs or was killed; rename or delete it");
	} else if (!output__open_fd(out, fd, path, true)) {
		out->temp = temp;
		return 0;
	} else if (fd >= 0) {
		unlink(temp);
	}
	free(temp);
	return -1;
}

/* With @partial, the temporary file has a name that users can find: PATH.part. */
int output__open(struct output *out, const char *path, bool partial)
{
	struct stat st;
	char *target;
	int ret;

	if (!strcmp(path, "-")) {
		if (isatty(STDOUT_FILENO))
			return persistent__error("standard output is a terminal");
		return output__open_fd(out, dup(STDOUT_FILENO), "standard output", false);
	}
	if (!*path)
		return persistent__error("the output file's name is empty");
	if (stat(path, &st))
		return open_temp(out, path, partial);
	if (!S_ISREG(st.st_mode))
		return output__open_fd(out, open(path, O_WRONLY | O_CLOEXEC), path, false);

	/* Replace what a link points to, and not the link. */
	if (lstat(path, &st) || !S_ISLNK(st.st_mode))
		return open_temp(out, path, partial);
	target = realpath(path, NULL);
	if (!target)
		return persistent__error("cannot follow %s: %m", path);
	ret = open_temp(out, target, partial);
	free(target);
	return ret;
}

/* A terminal sees it at once, and a log only if the save is slow. */
static void show_progress(struct output *out)
{
	u64 now = rdclock();
	bool terminal;

	if (now < out->next_progress)
		return;
	terminal = isatty(STDERR_FILENO);
	if (terminal || out->next_progress)
		fprintf(stderr, "Saving: %" PRIu64 " MB%c", out->flushed / SZ_1M,
			terminal ? '\r' : '\n');
	out->progress_shown = terminal;
	out->next_progress = now + (terminal ? NSEC_PER_SEC / 5 : 5 * NSEC_PER_SEC);
}

void output__end_progress(struct output *out)
{
	if (out->progress_shown)
		fputs("\033[K", stderr);
	out->progress_shown = false;
}

static int write_failed(struct output *out)
{
	int error = errno;

	output__end_progress(out);
	out->failed = true;
	return persistent__error("cannot write %s: %s", out->path, strerror(error));
}

int output__flush(struct output *out)
{
	if (!out->failed && out->used && writen(out->fd, out->buf, out->used) < 0)
		write_failed(out);
	out->flushed += out->used;
	out->used = 0;
	if (out->failed)
		return -1;
	if (out->progress)
		show_progress(out);
	return 0;
}

/* What has been written so far stays in the temporary file, even if the rest fails. */
int output__commit(struct output *out)
{
	if (output__flush(out))
		return -1;
	out->kept = out->flushed;
	return 0;
}

/* Records must not be consumed into a pipe whose reader gives up before it starts. */
int output__wait_for_reader(struct output *out)
{
	struct pollfd broken = { .fd = out->fd };
	struct stat st;
	int unread;

	if (output__flush(out))
		return -1;
	if (fstat(out->fd, &st) || !S_ISFIFO(st.st_mode))
		return 0;
	while (!ioctl(out->fd, FIONREAD, &unread) && unread) {
		if (poll(&broken, 1, 10) > 0 || output__interrupted)
			return persistent__error("the output's reader has not started");
	}
	return 0;
}

void output__write(struct output *out, const void *data, size_t size)
{
	for (size_t step; size; data += step, size -= step) {
		step = min_t(size_t, size, SZ_32K);
		memcpy(output__reserve(out, step), data, step);
	}
}

/* Pad to a multiple of 8 bytes. */
void output__write_padded(struct output *out, const void *data, size_t size)
{
	const u64 zero = 0;

	output__write(out, data, size);
	output__write(out, &zero, -size % sizeof(zero));
}

int output__overwrite_start(struct output *out, const void *data, size_t size)
{
	if (output__flush(out))
		return -1;
	return pwrite(out->fd, data, size, 0) == (ssize_t)size ? 0 : write_failed(out);
}

static int back_up(struct output *out)
{
	char old[PATH_MAX + sizeof(".4294967295")];
	unsigned int n = 0;
	struct stat st;

	if (!out->backup || stat(out->path, &st) || !st.st_size)
		return 0;

	scnprintf(old, sizeof(old), "%s.old", out->path);
	if (out->backup == OUTPUT_BACKUP_ALL) {
		do {
			scnprintf(old, sizeof(old), "%s.%u", out->path, ++n);
		} while (!lstat(old, &st));
	}
	if (rename(out->path, old))
		return persistent__error("cannot rename %s to %s: %m", out->path, old);
	if (n && !quiet)
		fprintf(stderr, "Renamed: the earlier %s to %s\n", out->path, old);
	return 0;
}

/* Returns 0 if the file is @complete and in place. */
int output__close(struct output *out, bool complete)
{
	complete = complete && !output__flush(out);
	output__end_progress(out);
	/* What came after is still in its ring, and would be saved twice. */
	if (out->temp && !complete && out->kept && ftruncate(out->fd, out->kept))
		write_failed(out);
	if (close(out->fd) && complete)
		complete = !write_failed(out);

	complete = complete && !(out->temp && back_up(out));
	if (out->temp && complete && rename(out->temp, out->path))
		complete = !write_failed(out);
	if (out->temp && !complete) {
		if (out->kept)
			persistent__error("the records so far are in %s", out->temp);
		else
			unlink(out->temp);
	}
	zfree(&out->temp);
	zfree(&out->path);
	zfree(&out->buf);
	return complete ? 0 : -1;
}

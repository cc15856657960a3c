/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A buffered output that replaces its file only once it is complete. After a
 * write has failed, further ones do nothing and output__flush() returns -1.
 */
#ifndef PERF_UTIL_PERSISTENT_OUTPUT_H
#define PERF_UTIL_PERSISTENT_OUTPUT_H

#include <signal.h>
#include <linux/sizes.h>
#include <linux/types.h>
#include "common.h"

#define OUTPUT_BUFFER_SIZE SZ_256K

/* What becomes of the file that is replaced. */
enum output_backup {
	OUTPUT_BACKUP_NONE,
	OUTPUT_BACKUP_LAST,	/* PATH.old, as with perf record */
	OUTPUT_BACKUP_ALL,	/* the first of PATH.1, PATH.2, ... that is free */
};

struct output {
	int		fd;
	char		*path;
	char		*temp;		/* what is written until then; may be NULL */
	u64		kept;		/* bytes of it that must outlast a failure */
	enum output_backup backup;
	bool		seekable;
	bool		failed;
	bool		progress;
	bool		progress_shown;
	u64		next_progress;
	u64		flushed;
	void		*buf;
	size_t		used;
};

/* Set by SIGINT, SIGTERM and SIGHUP once output__catch_signals() has been called. */
extern volatile sig_atomic_t output__interrupted;

void output__catch_signal(int sig);
void output__catch_signals(void);
int output__open(struct output *out, const char *path, bool partial);
int output__open_fd(struct output *out, int fd, const char *name, bool seekable);
int output__flush(struct output *out);
int output__commit(struct output *out);
int output__wait_for_reader(struct output *out);
void output__write(struct output *out, const void *data, size_t size);
void output__write_padded(struct output *out, const void *data, size_t size);
int output__overwrite_start(struct output *out, const void *data, size_t size);
void output__end_progress(struct output *out);
int output__close(struct output *out, bool complete);

static inline u64 output__pos(const struct output *out)
{
	return out->flushed + out->used;
}

/* Room for one record, which the caller fills. */
static inline void *output__reserve(struct output *out, u16 size)
{
	if (out->used + size > OUTPUT_BUFFER_SIZE)
		output__flush(out);
	out->used += size;
	return out->buf + out->used - size;
}

#endif /* PERF_UTIL_PERSISTENT_OUTPUT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the perf_events selftests have in common. A function that returns an int
 * returns -1, with errno set, when it fails.
 */
#ifndef SELFTESTS_PERF_EVENTS_HELPERS_H
#define SELFTESTS_PERF_EVENTS_HELPERS_H

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/limits.h>
#include <linux/perf_event.h>

#include "kselftest.h"

#define TRACEFS		"/sys/kernel/tracing"
#define PMU_DIR		"/sys/bus/event_source/devices"
#define NOBODY		65534

static inline int sys_perf_event_open(struct perf_event_attr *attr, pid_t pid, int cpu,
				      int group_fd, unsigned long flags)
{
	return syscall(__NR_perf_event_open, attr, pid, cpu, group_fd, flags);
}

/* The number that a file starts with, or -1. The path is a printf() format. */
static inline __printf(1, 2) long long read_number(const char *format, ...)
{
	char path[PATH_MAX];
	long long number;
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "%lld", &number) != 1) {
		number = -1;
		errno = EINVAL;
	}
	fclose(file);
	return number;
}

static inline int tracepoint_id(const char *system, const char *name)
{
	return read_number(TRACEFS "/events/%s/%s/id", system, name);
}

static inline int pmu_type(const char *name)
{
	return read_number(PMU_DIR "/%s/type", name);
}

static inline int pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

/* Turn root into an ordinary user, for good. */
static inline int become_user(uid_t uid)
{
	if (setgroups(0, NULL) || setresgid(uid, uid, uid) || setresuid(uid, uid, uid))
		return -1;
	/* The change of user cleared this, and with it the right to watch children. */
	return prctl(PR_SET_DUMPABLE, 1);
}

/* What poll() reports at this moment. This consumes a pending POLLIN. */
static inline int poll_now(int fd)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };

	return poll(&pfd, 1, 0) < 0 ? -1 : pfd.revents;
}

/* Room for the largest record. */
union record {
	struct perf_event_header	header;
	__u64				words[65536 / sizeof(__u64)];
};

/* A mapped data ring, and a reader's place in it. */
struct ring {
	struct perf_event_mmap_page	*page;
	char				*data;
	size_t				size;
	bool				writable;
	__u64				pos;	/* of the next record to read */
	__u64				end;	/* of a walk of a backward ring */
};

/* Map @size bytes of data. Without PROT_WRITE the kernel overwrites old records. */
static inline int ring_map(struct ring *ring, int fd, size_t size, int prot)
{
	char *base = mmap(NULL, getpagesize() + size, prot, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -1;
	*ring = (struct ring) {
		.page		= (struct perf_event_mmap_page *)base,
		.data		= base + getpagesize(),
		.size		= size,
		.writable	= prot & PROT_WRITE,
	};
	ring->pos = ring->page->data_tail;
	return 0;
}

static inline int ring_unmap(struct ring *ring)
{
	return munmap(ring->page, getpagesize() + ring->size);
}

static inline __u64 ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static inline void ring_copy(const struct ring *ring, __u64 pos, void *to, size_t len)
{
	size_t offset = pos & (ring->size - 1);
	size_t first = len < ring->size - offset ? len : ring->size - offset;

	memcpy(to, ring->data + offset, first);
	memcpy((char *)to + first, ring->data, len - first);
}

/* Copy the next record and step over it, if it is whole before @end. */
static inline bool ring_take(struct ring *ring, __u64 end, union record *record)
{
	if (end - ring->pos < sizeof(record->header))
		return false;
	ring_copy(ring, ring->pos, record, sizeof(record->header));
	if (record->header.size < sizeof(record->header) || record->header.size > end - ring->pos)
		return false;
	ring_copy(ring, ring->pos, record, record->header.size);
	ring->pos += record->header.size;
	return true;
}

/* Read the oldest unread record of a forward ring. A writable mapping consumes it. */
static inline bool ring_read(struct ring *ring, union record *record)
{
	if (!ring_take(ring, ring_head(ring), record))
		return false;
	if (ring->writable)
		__atomic_store_n(&ring->page->data_tail, ring->pos, __ATOMIC_RELEASE);
	return true;
}

/* Start a walk of a backward ring that is not being written. */
static inline void ring_rewind_backward(struct ring *ring)
{
	__u64 written;

	ring->pos = ring_head(ring);
	written = ring->page->data_tail - ring->pos;
	ring->end = ring->pos + (written < ring->size ? written : ring->size);
}

/* Read the next record of that walk, which goes from the newest to the oldest. */
static inline bool ring_read_backward(struct ring *ring, union record *record)
{
	return ring_take(ring, ring->end, record);
}

#endif /* SELFTESTS_PERF_EVENTS_HELPERS_H */

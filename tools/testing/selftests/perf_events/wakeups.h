/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A watch is an event with a ring and O_ASYNC, and a model of when it wakes.
 *
 * The scheduler and the page fault handler add records of their own, so what is
 * due is worked out from the records that are in the ring.
 */
#ifndef SELFTESTS_PERF_EVENTS_WAKEUPS_H
#define SELFTESTS_PERF_EVENTS_WAKEUPS_H

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <time.h>

#include "kselftest_harness.h"
#include "helpers.h"

/* No test that counts records fills half of this, which would be one more wakeup. */
#define RING_SIZE	(256 * 1024)
#define QUEUED_SIGNAL	(SIGRTMIN + 1)

enum {
	COUNT		= 1 << 0,	/* count_sb_events */
	SIGNAL		= 1 << 1,	/* signal_on_wakeup */
	BOTH		= COUNT | SIGNAL,
	INHERIT		= 1 << 2,
	BACKWARD	= 1 << 3,
	REDIRECT	= 1 << 4,	/* another event owns the ring */
	PLAIN_SIGIO	= 1 << 5,	/* no F_SETSIG */
	WATERMARK	= 1 << 6,
};

#define RECORD(name)	(1U << PERF_RECORD_##name)

struct watch {
	struct __test_metadata	*metadata;
	unsigned int		flags;
	unsigned int		batch;		/* wakeup_events */
	int			cpu;
	int			fd;
	int			ring_fd;
	struct ring		ring;
	unsigned int		counted;	/* records that count toward a wakeup */
	unsigned int		seen[PERF_RECORD_MAX];
};

struct tally {
	int	wakeups;
	int	signals;
};

struct signals {
	int	in;
	int	hup;
	int	last_fd;
};

static union record record;

static struct perf_event_attr make_attr(unsigned int records, unsigned int flags,
					unsigned int batch)
{
	bool samples = records & RECORD(SAMPLE);

	return (struct perf_event_attr) {
		.size			= sizeof(struct perf_event_attr),
		.type			= PERF_TYPE_SOFTWARE,
		.config			= samples ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_DUMMY,
		.sample_period		= samples,
		.sample_type		= PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID,
		.disabled		= 1,
		.exclude_kernel		= 1,
		.exclude_hv		= 1,
		.context_switch		= !!(records & RECORD(SWITCH)),
		.mmap			= !!(records & RECORD(MMAP)),
		.comm			= !!(records & RECORD(COMM)),
		.task			= !!(records & (RECORD(FORK) | RECORD(EXIT))),
		.inherit		= !!(flags & INHERIT),
		.write_backward		= !!(flags & BACKWARD),
		.watermark		= !!(flags & WATERMARK),
		.count_sb_events	= !!(flags & COUNT),
		.signal_on_wakeup	= !!(flags & SIGNAL),
		.wakeup_events		= batch,
	};
}

static sigset_t io_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	sigaddset(&set, QUEUED_SIGNAL);
	return set;
}

static int open_async(struct watch *watch, unsigned int records, pid_t pid)
{
	struct perf_event_attr attr = make_attr(records, watch->flags, watch->batch);
	struct __test_metadata *_metadata = watch->metadata;
	int fd;

	fd = sys_perf_event_open(&attr, pid, watch->cpu, -1, PERF_FLAG_FD_CLOEXEC);
	ASSERT_GE(fd, 0)
		TH_LOG("perf_event_open: %s", strerror(errno));
	ASSERT_EQ(fcntl(fd, F_SETOWN, getpid()), 0);
	ASSERT_EQ(fcntl(fd, F_SETSIG, watch->flags & PLAIN_SIGIO ? 0 : QUEUED_SIGNAL), 0);
	ASSERT_EQ(fcntl(fd, F_SETFL, O_ASYNC), 0);
	return fd;
}

/* Stay on one CPU, as an inherited event with a ring must, and let signals queue. */
static struct watch new_watch(struct __test_metadata *_metadata, unsigned int flags,
			      unsigned int batch)
{
	struct watch watch = {
		.metadata = _metadata, .flags = flags, .batch = batch, .cpu = sched_getcpu(),
	};
	sigset_t set = io_signals();

	ASSERT_EQ(pin_to_cpu(watch.cpu), 0);
	ASSERT_EQ(sigprocmask(SIG_BLOCK, &set, NULL), 0);
	return watch;
}

static void open_watch(struct watch *watch, unsigned int records, pid_t pid, size_t size)
{
	int prot = watch->flags & BACKWARD ? PROT_READ : PROT_READ | PROT_WRITE;
	struct perf_event_attr silent = make_attr(0, 0, 0);
	struct __test_metadata *_metadata = watch->metadata;

	watch->fd = open_async(watch, records, pid);
	watch->ring_fd = watch->fd;
	if (watch->flags & REDIRECT)
		watch->ring_fd = sys_perf_event_open(&silent, pid, watch->cpu, -1, 0);
	ASSERT_EQ(ring_map(&watch->ring, watch->ring_fd, size, prot), 0);
	if (watch->flags & REDIRECT)
		ASSERT_EQ(ioctl(watch->fd, PERF_EVENT_IOC_SET_OUTPUT, watch->ring_fd), 0);
}

static void set_enabled(struct watch *watch, bool on)
{
	struct __test_metadata *_metadata = watch->metadata;

	ASSERT_EQ(ioctl(watch->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0), 0);
}

/* Take the signals that wait for this thread. */
static struct signals take_signals(struct watch *watch)
{
	struct signals signals = { .last_fd = -1 };
	struct timespec now = {};
	sigset_t set = io_signals();
	struct __test_metadata *_metadata = watch->metadata;
	siginfo_t info;

	while (sigtimedwait(&set, &info, &now) > 0) {
		if (watch->flags & PLAIN_SIGIO) {
			ASSERT_EQ(info.si_signo, SIGIO);
			signals.in++;
			continue;
		}
		ASSERT_EQ(info.si_signo, QUEUED_SIGNAL);
		ASSERT_TRUE(info.si_code == POLL_IN || info.si_code == POLL_HUP);
		signals.in += info.si_code == POLL_IN;
		signals.hup += info.si_code == POLL_HUP;
		signals.last_fd = info.si_fd;
	}
	return signals;
}

/* The rules of Documentation/userspace-api/perf_wakeups.rst, for one record. */
static void account_record(struct watch *watch, struct tally *due)
{
	bool sample = record.header.type == PERF_RECORD_SAMPLE;
	bool inherited = sample && record.words[1] != record.words[2];
	bool overflow_signal = sample && !(watch->flags & SIGNAL);
	bool wakeup = (sample || watch->flags & COUNT) && ++watch->counted % watch->batch == 0;

	watch->seen[record.header.type]++;
	due->wakeups += wakeup;
	/* An overflow's signal is its event's, and a wakeup's is the parent event's. */
	due->signals += inherited ? overflow_signal + wakeup : overflow_signal || wakeup;
}

static struct tally read_records(struct watch *watch)
{
	struct ring *ring = &watch->ring;
	struct tally due = {};

	if (watch->flags & BACKWARD) {
		struct ring walk = *ring;

		walk.pos = ring_head(ring);
		while (ring_take(&walk, ring->pos, &record))
			account_record(watch, &due);
		ring->pos = ring_head(ring);
	} else {
		while (ring_read(ring, &record))
			account_record(watch, &due);
	}
	return due;
}

/* Check all that happened since the last call. Returns the fd of the last signal. */
static int expect_wakeups(struct watch *watch, struct tally due)
{
	struct signals signals = take_signals(watch);
	struct __test_metadata *_metadata = watch->metadata;

	if (watch->flags & PLAIN_SIGIO)
		due.signals = !!due.signals;

	ASSERT_EQ(poll_now(watch->ring_fd), due.wakeups ? POLLIN : 0)
		TH_LOG("after %u records", watch->counted);
	ASSERT_EQ(signals.in, due.signals)
		TH_LOG("after %u records", watch->counted);
	ASSERT_EQ(signals.hup, 0);
	return signals.last_fd;
}

#endif /* SELFTESTS_PERF_EVENTS_WAKEUPS_H */

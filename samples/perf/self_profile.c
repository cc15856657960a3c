// SPDX-License-Identifier: GPL-2.0
/*
 * A program that measures its own off-CPU time, with no second thread and no
 * privilege. The kernel writes a record at each context switch, and sends one
 * SIGIO for each batch of them.
 *
 * See Documentation/userspace-api/perf_wakeups.rst.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/perf_event.h>

/*
 * A switch out and back in is two records. With an even batch the signal
 * follows a switch in, so it does not wake the thread from a sleep.
 */
#define BATCH		8
#define DATA_PAGES	4

static struct perf_event_mmap_page *page;

static struct {
	unsigned long long ns;
	unsigned int times;
} blocked, preempted, *away;

static unsigned long long left_at, lost;
static unsigned int signals;

/* Records are made of aligned 64-bit words, so a word never wraps. */
static void *word_at(__u64 pos)
{
	return (char *)page + page->data_offset + pos % page->data_size;
}

static void read_records(void)
{
	__u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header *header;

	for (__u64 pos = page->data_tail; pos != head; pos += header->size) {
		__u64 time;

		header = word_at(pos);
		time = *(__u64 *)word_at(pos + header->size - 8);

		if (header->type == PERF_RECORD_LOST) {
			lost += *(__u64 *)word_at(pos + 16);
			away = NULL;
		} else if (header->misc & PERF_RECORD_MISC_SWITCH_OUT) {
			away = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ?
			       &preempted : &blocked;
			left_at = time;
		} else if (away) {
			away->ns += time - left_at;
			away->times++;
		}
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void on_sigio(int sig)
{
	signals++;
	read_records();
}

static int start_profile(void)
{
	struct perf_event_attr attr = {
		.size			= sizeof(attr),
		.type			= PERF_TYPE_SOFTWARE,
		.config			= PERF_COUNT_SW_DUMMY,
		.sample_type		= PERF_SAMPLE_TIME,
		.disabled		= 1,
		.exclude_kernel		= 1,
		.sample_id_all		= 1,
		.context_switch		= 1,
		.count_sb_events	= 1,
		.signal_on_wakeup	= 1,
		.wakeup_events		= BATCH,
	};
	struct sigaction action = { .sa_handler = on_sigio, .sa_flags = SA_RESTART };
	struct f_owner_ex owner = { .type = F_OWNER_TID, .pid = syscall(SYS_gettid) };
	int fd;

	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 && errno == EINVAL)
		errx(1, "this kernel has no count_sb_events or signal_on_wakeup");
	if (fd < 0)
		err(1, "perf_event_open (is kernel.perf_event_paranoid above 2?)");

	page = mmap(NULL, (1 + DATA_PAGES) * getpagesize(), PROT_READ | PROT_WRITE,
		    MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		err(1, "mmap");

	if (sigaction(SIGIO, &action, NULL) || fcntl(fd, F_SETOWN_EX, &owner) ||
	    fcntl(fd, F_SETFL, O_ASYNC))
		err(1, "cannot ask for SIGIO");
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		err(1, "PERF_EVENT_IOC_ENABLE");
	return fd;
}

static void stop_profile(int fd)
{
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	signal(SIGIO, SIG_IGN);
	read_records();		/* the last batch is not a whole one */
	close(fd);
}

/* Put your own code here. */
static void work(void)
{
	for (int i = 0; i < 20; i++) {
		struct timespec left = { .tv_nsec = 10 * 1000 * 1000 };

		while (nanosleep(&left, &left) && errno == EINTR)
			;
	}
}

int main(void)
{
	int fd = start_profile();

	work();
	stop_profile(fd);

	printf("blocked:   %8.3f ms in %u switches\n", blocked.ns / 1e6, blocked.times);
	printf("preempted: %8.3f ms in %u switches\n", preempted.ns / 1e6, preempted.times);
	printf("%u signals, %llu records lost\n", signals, lost);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program creates a recorder, attaches to it and reads its records.
 * It is built with nolibc, so it needs no 32-bit libraries.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/perf_event.h>
#include <linux/perf_persistent.h>

#include "kselftest.h"

#define RING_SIZE	(64 << 10)
#define NR_HITS		100
#define RECORD_SIZE	72
#define SEQ_OFFSET	44

static int persistent_type;

static int read_number(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[32] = {};

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		ksft_exit_skip("needs %s\n", path);
	close(fd);
	return atoi(text);
}

static void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		ksft_exit_fail_perror(path);
	close(fd);
}

static int attach(int id, int cpu)
{
	struct perf_event_attr attr = {
		.type		= persistent_type,
		.size		= sizeof(attr),
		.config		= id,
		.config2	= PERF_RECORDER_CONTROL,
	};
	int fd = syscall(__NR_perf_event_open, &attr, -1, cpu, -1, 0);

	if (fd < 0)
		ksft_exit_fail_perror("perf_event_open");
	return fd;
}

static int create(int tracepoint)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_TRACEPOINT,
		.size		= sizeof(attr),
		.config		= tracepoint,
		.sample_period	= 1,
	};
	struct perf_recorder_event event = {
		.attr		= (uintptr_t)&attr,
		.name		= (uintptr_t)"perf_test:perf_test_seq",
	};
	struct perf_recorder_attr recorder = {
		.size		= sizeof(recorder),
		.flags		= PERF_RECORDER_F_DISCARD,
		.name		= "kselftest-compat",
		.data_size	= RING_SIZE,
		.events		= (uintptr_t)&event,
		.nr_events	= 1,
	};

	return ioctl(attach(0, -1), PERF_EVENT_IOC_CREATE_RECORDER, &recorder);
}

static bool holds_hits(const struct perf_event_mmap_page *page)
{
	const char *record = (const char *)page + page->data_offset;

	for (__u64 seq = 0; seq < NR_HITS; seq++, record += RECORD_SIZE) {
		if (memcmp(record + SEQ_OFFSET, &seq, sizeof(seq)))
			return false;
	}
	return page->data_head == NR_HITS * RECORD_SIZE;
}

int main(void)
{
	struct perf_event_mmap_page *page;
	unsigned long cpu0 = 1;
	int tracepoint, id, fd;
	__u64 hits = 0;

	ksft_print_header();
	if (geteuid())
		ksft_exit_skip("needs root\n");
	persistent_type = read_number("/sys/bus/event_source/devices/persistent/type");
	tracepoint = read_number("/sys/kernel/tracing/events/perf_test/perf_test_seq/id");
	ksft_set_plan(4);

	id = create(tracepoint);
	ksft_test_result(id > 0, "create\n");

	fd = attach(id, 0);
	page = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (syscall(__NR_sched_setaffinity, 0, sizeof(cpu0), &cpu0))
		ksft_exit_fail_perror("sched_setaffinity");
	write_text("/sys/kernel/debug/perf_test/counts", "0");
	write_text("/sys/kernel/debug/perf_test/fire", "100");

	ksft_test_result(page != MAP_FAILED && holds_hits(page), "map\n");
	ksft_test_result(read(fd, &hits, sizeof(hits)) == sizeof(hits) && hits == NR_HITS,
			 "read\n");
	ksft_test_result(!ioctl(fd, PERF_EVENT_IOC_REMOVE_RECORDER, 0), "remove\n");
	ksft_finished();
}

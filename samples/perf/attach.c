// SPDX-License-Identifier: GPL-2.0
/*
 * attach NAME CPU: print what a recorder holds for one CPU, then each new record,
 * until the recorder is removed. This only reads, so any number may run at once.
 * It needs CAP_PERFMON.
 *
 *	perf persistent create demo -e sched:sched_process_exec
 *	attach demo 0
 */
#include <err.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

#define PMU "/sys/bus/event_source/devices/persistent"

static struct perf_event_mmap_page *page;

static const char *read_line(const char *path)
{
	FILE *file = fopen(path, "r");
	static char line[64];

	if (!file || !fgets(line, sizeof(line), file))
		err(1, "%s", path);
	fclose(file);
	return line;
}

static const char *property(const char *recorder, const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), PMU "/recorders/%s/%s", recorder, name);
	return read_line(path);
}

/* Records are made of aligned words, and may wrap between any two. */
static void *word_at(__u64 pos)
{
	return (char *)page + page->data_offset + (pos & (page->data_size - 1));
}

/* Print the whole records among @size bytes from @pos. */
static void print_records(__u64 pos, __u64 size)
{
	while (size) {
		struct perf_event_header header = *(struct perf_event_header *)word_at(pos);

		if (!header.size || header.size > size)
			break;
		/* A sample starts with the id of its event, as the manifest lists it. */
		if (header.type == PERF_RECORD_SAMPLE)
			printf("sample of event %llu, %u bytes\n", *(__u64 *)word_at(pos + 8),
			       header.size);
		else
			printf("record of type %u, %u bytes\n", header.type, header.size);
		pos += header.size;
		size -= header.size;
	}
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct pollfd attachment = { .events = POLLIN };
	bool backward;
	__u64 seen;
	char *end;
	long cpu;

	if (argc != 3)
		errx(2, "usage: attach NAME CPU");
	cpu = strtol(argv[2], &end, 10);
	if (*end || end == argv[2] || cpu < 0 || cpu != (int)cpu)
		errx(2, "not a CPU number: %s", argv[2]);

	attr.type = atoi(read_line(PMU "/type"));
	attr.config = atoll(property(argv[1], "id"));
	backward = !strcmp(property(argv[1], "mode"), "overwrite\n");

	attachment.fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (attachment.fd < 0)
		err(1, "cannot attach to %s on CPU %ld", argv[1], cpu);

	page = mmap(NULL, getpagesize() + atoll(property(argv[1], "data_size")), PROT_READ,
		    MAP_SHARED, attachment.fd, 0);
	if (page == MAP_FAILED)
		err(1, "cannot map %s", argv[1]);

	seen = page->data_tail;
	do {
		__u64 head, size;

		/* This returns at once if records wait. */
		if (poll(&attachment, 1, -1) < 0)
			err(1, "poll");

		/*
		 * An overwrite ring grows downward, so each batch is newest first.
		 * The writer does not wait: for a copy that cannot be torn, read
		 * the recorder's "image" file.
		 */
		head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
		size = backward ? seen - head : head - seen;
		if (size > page->data_size) {
			puts("older records were overwritten");
			seen = page->data_tail;
			size = backward ? page->data_size : head - seen;
		}
		print_records(backward ? head : seen, size);
		fflush(stdout);
		seen = head;
	} while (!(attachment.revents & POLLHUP));

	return 0;
}

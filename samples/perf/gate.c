// SPDX-License-Identifier: GPL-2.0
/*
 * Sample the page faults of one function, and only count the others.
 *
 * Run as root, with gate.bpf.o beside the program.
 * See Documentation/userspace-api/perf_gate.rst.
 */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/limits.h>
#include <linux/perf_event.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#define RING_PAGES	8

static void touch_pages(int count)
{
	size_t size = count * getpagesize();
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	madvise(pages, size, MADV_NOHUGEPAGE);
	for (int i = 0; i < count; i++)
		pages[i * getpagesize()] = 1;
}

/* Weak, so that the compiler keeps the function and the calls to it. */
void handle_request(void);
#pragma weak handle_request
void handle_request(void)
{
	touch_pages(10);
}

/* Give the event to the BPF programs, and attach them to handle_request(). */
static void attach(const char *self, int event)
{
	LIBBPF_OPTS(bpf_uprobe_opts, opts, .func_name = "handle_request");
	struct bpf_program *prog;
	struct bpf_object *obj;
	char path[PATH_MAX];
	int slot = 0;

	snprintf(path, sizeof(path), "%s.bpf.o", self);
	obj = bpf_object__open(path);
	if (!obj || bpf_object__load(obj))
		err(1, "cannot load %s", path);

	if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(obj, "gates"), &slot, &event, 0))
		err(1, "cannot put the event in the map");

	bpf_object__for_each_program(prog, obj) {
		opts.retprobe = prog == bpf_object__find_program_by_name(obj, "leave");
		if (!bpf_program__attach_uprobe_opts(prog, getpid(), self, 0, &opts))
			err(1, "cannot set up the probe for %s", bpf_program__name(prog));
	}
}

int main(void)
{
	struct perf_event_attr attr = {
		.size		= sizeof(attr),
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period	= 1,
		.sample_type	= PERF_SAMPLE_ADDR,
		.soft_disable	= 1,
	};
	struct {
		struct perf_event_header	header;
		__u64				addr;
	} *samples;
	struct perf_event_mmap_page *ring;
	char self[PATH_MAX] = "";
	unsigned long long count;
	size_t nr_samples;
	int event;

	event = syscall(__NR_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event < 0)
		err(1, "perf_event_open (does the kernel have CONFIG_PERF_GATE?)");
	ring = mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    event, 0);
	if (ring == MAP_FAILED)
		err(1, "cannot map the ring");
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(1, "/proc/self/exe");
	attach(self, event);

	touch_pages(1000);
	handle_request();
	touch_pages(1000);

	/* The ring holds only samples, and too few to wrap. */
	samples = (void *)ring + ring->data_offset;
	nr_samples = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) / sizeof(*samples);
	for (size_t i = 0; i < nr_samples; i++)
		printf("fault at %#llx\n", (unsigned long long)samples[i].addr);

	if (read(event, &count, sizeof(count)) != sizeof(count))
		err(1, "cannot read the count");
	printf("%zu of %llu page faults were in handle_request()\n", nr_samples, count);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * What listens to an event: ftrace, count, record (as "perf record -a" opens
 * it), self (a profiler driven by SIGIO) and recorder. The options are:
 *
 *   off		ftrace with tracing_on=0
 *   gated, paused	behind a closed gate; after PERF_EVENT_IOC_PAUSE_OUTPUT
 *   pass, drop		with a BPF program that returns 1 or 0
 *   filter		with a filter that every hit passes
 *   callchain
 *   twice		two of the sink
 *   counter		with a counting event on the same tracepoint
 *   batch=N		wakeup_events
 *   on_wakeup		signal_on_wakeup
 */
#include <signal.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "bench.h"

/* The ring and the counter of the sink that was started last. */
static struct ring ring;
static bool backward;
static int count_fd = -1;

static char instances[2][64];
static int nr_instances;

static union record record;

int open_on_cpu(struct perf_event_attr *attr)
{
	return must(sys_perf_event_open(attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC));
}

static void remove_instances(void)
{
	while (nr_instances)
		rmdir(instances[--nr_instances]);
}

static void start_ftrace(const struct source *source)
{
	char *dir = instances[nr_instances++], path[PATH_MAX];

	snprintf(dir, sizeof(instances[0]), TRACEFS "/instances/bench%d", nr_instances);
	must(mkdir(dir, 0700));
	atexit(remove_instances);

	snprintf(path, sizeof(path), "%s/events/%s/enable", dir, source->tracepoint);
	write_file(path, "1");
	snprintf(path, sizeof(path), "%s/tracing_on", dir);
	write_file(path, option("off") ? "0" : "1");
}

static long ftrace_records(void)
{
	char path[PATH_MAX];
	long entries, overrun;
	FILE *file;

	snprintf(path, sizeof(path), "%s/per_cpu/cpu0/stats", instances[0]);
	file = fopen(path, "r");
	if (!file || fscanf(file, "entries: %ld overrun: %ld", &entries, &overrun) != 2)
		errx(1, "cannot read %s", path);
	fclose(file);
	return entries + overrun;
}

static void start_count(const struct source *source)
{
	struct perf_event_attr attr = source_attr(source);

	attr.sample_period = 0;
	count_fd = open_on_cpu(&attr);
}

static void attach_program(int fd, int result)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = result },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int program = must(bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, NULL, "GPL", code,
					 ARRAY_SIZE(code), NULL));

	must(ioctl(fd, PERF_EVENT_IOC_SET_BPF, program));
}

static struct perf_event_attr record_attr(const struct source *source)
{
	struct perf_event_attr attr = source_attr(source);

	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			   PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	if (source->tracepoint)
		attr.sample_type |= PERF_SAMPLE_RAW;
	if (option("callchain"))
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.sample_id_all = 1;
	attr.soft_disable = option("gated");
	attr.signal_on_wakeup = option("on_wakeup");
	attr.wakeup_events = option_value("batch", 0);
	return attr;
}

int open_record(const struct source *source)
{
	struct perf_event_attr attr = record_attr(source);
	int fd = open_on_cpu(&attr);

	must(ring_map(&ring, fd, 512 * KB, PROT_READ | PROT_WRITE));
	return fd;
}

static void start_record(const struct source *source)
{
	count_fd = open_record(source);
	if (option("filter"))
		must(ioctl(count_fd, PERF_EVENT_IOC_SET_FILTER, BENCH_FILTER));
	if (option("paused"))
		must(ioctl(count_fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1));
}

/* The least that a profiler does: take each sample's address from the ring. */
static void on_sigio(int sig)
{
	static unsigned int histogram[1024];
	__u64 head = ring_head(&ring), pos = ring.page->data_tail;

	while (pos != head) {
		struct perf_event_header *header = (void *)ring.data + (pos & (ring.size - 1));
		__u64 *ip = (void *)ring.data + ((pos + sizeof(*header)) & (ring.size - 1));

		__atomic_store_n(&histogram[*ip % ARRAY_SIZE(histogram)],
				 histogram[*ip % ARRAY_SIZE(histogram)] + 1, __ATOMIC_RELAXED);
		pos += header->size;
	}
	__atomic_store_n(&ring.page->data_tail, pos, __ATOMIC_RELEASE);
}

static void start_self(const struct source *source)
{
	struct f_owner_ex owner = { .type = F_OWNER_TID, .pid = getpid() };
	struct perf_event_attr attr = record_attr(source);
	int fd;

	attr.sample_type = PERF_SAMPLE_IP;
	fd = must(sys_perf_event_open(&attr, 0, -1, -1, 0));
	must(ring_map(&ring, fd, 512 * KB, PROT_READ | PROT_WRITE));
	signal(SIGIO, on_sigio);
	must(fcntl(fd, F_SETOWN_EX, &owner));
	must(fcntl(fd, F_SETFL, O_ASYNC));
}

static void start_recorder(const struct source *source)
{
	count_fd = attach(create_recorder(source), 0, false);
	must(ring_map(&ring, count_fd, option_value("kb", 1024) * KB, PROT_READ));
	backward = !option("discard");
}

void start_sink(const char *name, const struct source *source)
{
	static const struct {
		const char *name;
		void (*start)(const struct source *source);
	} sinks[] = {
		{ "ftrace", start_ftrace },
		{ "count", start_count },
		{ "record", start_record },
		{ "self", start_self },
		{ "recorder", start_recorder },
	};
	size_t i = 0;

	while (strcmp(sinks[i].name, name)) {
		if (++i == ARRAY_SIZE(sinks))
			errx(1, "no sink '%s'", name);
	}

	if (option("counter"))
		start_count(source);
	if (option("twice"))
		sinks[i].start(source);
	sinks[i].start(source);

	/* A program filters for all events on its tracepoint, even from a disabled one. */
	if (option("pass") || option("drop")) {
		struct perf_event_attr attr = source_attr(source);

		attr.disabled = 1;
		attach_program(open_on_cpu(&attr), option("pass"));
	}
}

/* Count the records since the last call. Where the ring wrapped, go by those that are left. */
static long new_records(void)
{
	__u64 head = ring_head(&ring), bytes = backward ? ring.pos - head : head - ring.pos;
	struct ring walk = ring;
	long records = 0;
	__u64 start, end;

	ring.pos = head;
	if (ring.writable)
		ring.page->data_tail = head;

	start = backward ? head : walk.pos;
	end = start + (bytes < ring.size ? bytes : ring.size);
	for (walk.pos = start; ring_take(&walk, end, &record);)
		records++;
	return records ? records * bytes / (walk.pos - start) : 0;
}

struct progress sink_progress(void)
{
	static long records;
	__s64 hits = -1;

	if (nr_instances)
		return (struct progress) { hits, ftrace_records() };

	if (count_fd >= 0)
		must(read(count_fd, &hits, sizeof(hits)));
	if (ring.page)
		records += new_records();
	return (struct progress) { hits, records };
}

/* The bytes that a recorder's newest sample has besides the tracepoint's own. */
long sink_record_overhead(void)
{
	struct {
		struct perf_event_header header;
		__u64 id, tid, time;
		__u32 raw_size;
	} sample;

	ring_copy(&ring, ring_head(&ring), &sample, sizeof(sample));
	if (!backward || sample.header.type != PERF_RECORD_SAMPLE ||
	    sample.raw_size >= sample.header.size)
		errx(1, "no recorder sample");
	return sample.header.size - sample.raw_size;
}

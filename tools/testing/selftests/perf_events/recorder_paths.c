// SPDX-License-Identifier: GPL-2.0
/*
 * A plain tracepoint of a recorder takes a direct path into its ring. One with
 * a call chain, or an ordinary event, takes the general path. Run the same hits
 * through each, alone and together, and compare the records byte for byte.
 */
#define _GNU_SOURCE

#include "recorder_read.h"

#define KPROBE_EVENTS	TRACEFS "/kprobe_events"
#define NR_CALLS	200
/* In common_flags. Whether a task was due to be rescheduled is chance. */
#define RESCHED_FLAGS	(0x02 | 0x04 | 0x20)

enum path { DIRECT, SECOND_DIRECT, FILTER, CALLCHAIN, ORDINARY, NR_PATHS };

static const char * const path_names[] = { "direct", "direct2", "filter", "callchain", "ordinary" };

struct sink {
	enum path	path;
	bool		backward;
	int		id;
	int		fd;
	struct ring	ring;
};

static int edit_kprobes(const char *command)
{
	int fd = open(KPROBE_EVENTS, O_WRONLY | O_APPEND | O_CLOEXEC);
	int ret = dprintf(fd, "%s\n", command);

	close(fd);
	return ret < 0 ? -1 : 0;
}

FIXTURE(paths) {};

FIXTURE_SETUP(paths)
{
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(paths)
{
	recorder_teardown(_metadata);
	edit_kprobes("-:" NAME "/signal");
}

FIXTURE_VARIANT(paths) {
	bool backward;
};

FIXTURE_VARIANT_ADD(paths, overwrite) {
	.backward = true,
};

FIXTURE_VARIANT_ADD(paths, discard) {
	.backward = false,
};

static struct sink sink_open_for(int tracepoint, enum path path, bool backward, size_t size)
{
	struct sink sink = { .path = path, .backward = backward };
	struct perf_event_attr *attr;
	struct request request;
	char name[PERF_RECORDER_NAME_LEN];

	snprintf(name, sizeof(name), NAME "-%s", path_names[path]);
	request_init(&request, name, PERF_RECORDER_F_NO_SIDEBAND);
	request.attr.flags |= backward ? 0 : PERF_RECORDER_F_DISCARD;
	request.attr.flags |= path == CALLCHAIN ? PERF_RECORDER_F_CALLCHAIN : 0;
	request.attr.data_size = size;
	request.attrs[0].config = tracepoint;
	request.attr.cpus = ptr_to_u64("1");
	request.events[0].filter = path == FILTER ? ptr_to_u64("common_pid >= 0") : 0;

	if (path == ORDINARY) {
		attr = &request.attrs[0];
		attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				    PERF_SAMPLE_RAW;
		attr->read_format = PERF_FORMAT_LOST;
		attr->write_backward = backward;
		attr->sample_id_all = 1;
		sink.fd = open_event(attr, 1);
	} else {
		sink.id = create(&request);
		sink.fd = attach(sink.id, 1, PERF_RECORDER_CONTROL);
	}
	sink.ring = map_ring(sink.fd, size, backward ? PROT_READ : PROT_READ | PROT_WRITE);
	return sink;
}

static struct sink sink_open(enum path path, bool backward, size_t size)
{
	return sink_open_for(seq_id, path, backward, size);
}

static void sink_close(struct sink *sink)
{
	if (sink->id)
		remove_recorder(sink->id);
	ASSERT_EQ(0, ring_unmap(&sink->ring));
	close(sink->fd);
}

/* What a path made of some hits. */
struct result {
	enum path	path;
	struct records	records;
	struct counts	counts;
	__u64		head;
};

static struct result sink_result(struct sink *sink)
{
	return (struct result) {
		.path		= sink->path,
		.records	= records_mapped(&sink->ring, sink->backward),
		.counts		= read_counts(sink->fd),
		.head		= ring_head(&sink->ring),
	};
}

/* Only the id, the time and what comes with a call chain may differ. */
static void expect_same_record(const struct perf_event_header *want,
			       const struct perf_event_header *got, enum path path)
{
	const struct raw *want_raw, *got_raw;

	ASSERT_EQ(want->type, got->type);
	ASSERT_EQ(want->misc, got->misc);
	if (want->type == PERF_RECORD_LOST) {
		ASSERT_EQ(want->size, got->size);
		ASSERT_EQ(((const struct lost_record *)want)->lost,
			  ((const struct lost_record *)got)->lost);
		return;
	}

	want_raw = sample_raw(want, false);
	got_raw = sample_raw(got, path == CALLCHAIN);
	ASSERT_EQ(sample_of(want, false)->pid, sample_of(got, path == CALLCHAIN)->pid);
	ASSERT_EQ(want_raw->size, got_raw->size);
	ASSERT_EQ(0, memcmp(&want_raw->hit, &got_raw->hit, want_raw->size))
		TH_LOG("%s: hits %llu and %llu, flags %#x and %#x, preemption %#x and %#x",
		       path_names[path], want_raw->hit.seq, got_raw->hit.seq,
		       want_raw->hit.common_flags, got_raw->hit.common_flags,
		       want_raw->hit.common_preempt_count, got_raw->hit.common_preempt_count);
}

static void forget_chance(struct result *result)
{
	for (size_t i = 0; i < result->records.count; i++) {
		const struct perf_event_header *header = result->records.at[i];
		struct raw *raw;

		if (header->type != PERF_RECORD_SAMPLE)
			continue;
		raw = (struct raw *)sample_raw(header, result->path == CALLCHAIN);
		raw->hit.common_flags &= ~RESCHED_FLAGS;
		/* An interrupt also sees how far the path of the hit below it had got. */
		if (raw->hit.context)
			raw->hit.common_preempt_count = 0;
	}
}

static void expect_same(struct result *want, struct result *got)
{
	forget_chance(want);
	forget_chance(got);

	ASSERT_LT(0, want->records.count);
	ASSERT_EQ(want->records.count, got->records.count)
		TH_LOG("%s", path_names[got->path]);
	EXPECT_EQ(want->counts.hits, got->counts.hits);
	EXPECT_EQ(want->counts.lost, got->counts.lost);
	if (got->path != CALLCHAIN)
		EXPECT_EQ(want->head, got->head);
	for (size_t i = 0; i < want->records.count; i++)
		expect_same_record(want->records.at[i], got->records.at[i], got->path);
}

struct scenario {
	size_t		size;
	/* Fire hits, perhaps consuming from @sinks. */
	void		(*play)(struct sink *sinks, int count);
	/* Records with call chains are longer, so fewer would fit. */
	bool		fills;
	/* A path may place a record before or after one that interrupts it. */
	bool		nests;
};

static int by_seq(const void *a, const void *b, void *callchain)
{
	const struct perf_event_header * const *first = a, * const *second = b;

	return sample_raw(*first, callchain)->hit.seq - sample_raw(*second, callchain)->hit.seq;
}

static void play(const struct scenario *scenario, struct sink *sinks, struct result *results,
		 int count)
{
	ASSERT_EQ(0, test_module_reset());
	scenario->play(sinks, count);
	for (int i = 0; i < count; i++) {
		struct records *records = &results[i].records;

		results[i] = sink_result(&sinks[i]);
		if (scenario->nests)
			qsort_r(records->at, records->count, sizeof(*records->at), by_seq,
				sinks[i].path == CALLCHAIN ? records : NULL);
		sink_close(&sinks[i]);
	}
}

/* Returns what the ordinary event made of it, which all others match. */
static struct result compare(const struct scenario *scenario, bool backward)
{
	struct result want, results[NR_PATHS];
	struct sink sinks[NR_PATHS];
	int count = 0;

	sinks[0] = sink_open(ORDINARY, backward, scenario->size);
	play(scenario, sinks, &want, 1);

	for (enum path path = DIRECT; path < ORDINARY; path++) {
		if (path == SECOND_DIRECT || (path == CALLCHAIN && scenario->fills))
			continue;
		sinks[0] = sink_open(path, backward, scenario->size);
		play(scenario, sinks, results, 1);
		expect_same(&want, results);
	}

	/* Two plain recorders, then everything at once. */
	for (enum path last = SECOND_DIRECT; last <= ORDINARY; last += ORDINARY - SECOND_DIRECT) {
		count = 0;
		for (enum path path = DIRECT; path <= last; path++) {
			if (path != CALLCHAIN || !scenario->fills)
				sinks[count++] = sink_open(path, backward, scenario->size);
		}
		play(scenario, sinks, results, count);
		for (int i = 0; i < count; i++)
			expect_same(&want, &results[i]);
	}
	return want;
}

static void play_page_ends(struct sink *sinks, int count)
{
	/* 512 records of 72 bytes end at each multiple of 8 in a page of 4096. */
	fire(1, 520, "");
	fire(1, 260, "mixed");
	fire(1, 20, "size=1024");
	fire(1, 20, "size=0 irq");
}

TEST_F(paths, page_ends)
{
	struct scenario scenario = { .size = 8 * RING_SIZE, .play = play_page_ends };

	EXPECT_HITS(compare(&scenario, variant->backward).records, 1, 0, 820);
}

/* Several laps. A forward ring overflows in some, and writes LOST records. */
static void play_laps(struct sink *sinks, int count)
{
	for (int lap = 0; lap < 12; lap++) {
		for (int i = 0; i < count; i++) {
			if (!sinks[i].backward)
				sinks[i].ring.page->data_tail = ring_head(&sinks[i].ring);
		}
		fire(1, lap % 2 ? 50 : 1000 + lap, "mixed");
	}
}

TEST_F(paths, wrap)
{
	struct scenario scenario = { .size = RING_SIZE, .play = play_laps, .fills = true };
	struct run run = run_of(compare(&scenario, variant->backward).records, 1);

	EXPECT_EQ(test_module_hits(1), run.next);
	EXPECT_EQ(variant->backward, !run.lost);
}

static void play_nested(struct sink *sinks, int count)
{
	fire(1, 150, "mixed nested");
}

TEST_F(paths, nested)
{
	struct scenario scenario = { .size = 8 * RING_SIZE, .play = play_nested, .nests = true };
	struct records records;

	if (test_module_fire(1, "nested") && errno == EOPNOTSUPP)
		SKIP(return, "needs NMIs");

	records = compare(&scenario, variant->backward).records;
	ASSERT_EQ(450, records.count);
	for (size_t i = 0; i < records.count; i++) {
		ASSERT_EQ(i, sample_raw(records.at[i], false)->hit.seq);
		ASSERT_EQ(i % 3, sample_raw(records.at[i], false)->hit.context);
	}
}

/* The raw data of this task's hits of @tracepoint, from a fixed series of calls. */
static size_t record_calls(int tracepoint, enum path path, bool backward, char *to)
{
	struct sink sink = sink_open_for(tracepoint, path, backward, 8 * RING_SIZE);
	struct sink noise = sink_open_for(tracepoint_id("task", "task_rename"), ORDINARY, true,
					  RING_SIZE);
	pid_t self = getpid();
	struct records records;
	size_t size = 0;
	__u64 start, end;

	/* Leave this path's name in the kernel's scratch buffer, for a hole to show. */
	ASSERT_EQ(0, pin_to_cpu(1));
	ASSERT_EQ(0, prctl(PR_SET_NAME, path_names[path]));
	ASSERT_EQ(0, prctl(PR_SET_NAME, NAME));

	start = ring_head(&sink.ring);
	for (long i = 0; i < NR_CALLS; i++) {
		syscall(__NR_lseek, -1L, i, 0L, 0L, 0L, 0L);
		syscall(__NR_kill, (long)self, (long)SIGURG, 0L, 0L, 0L, 0L);
	}
	end = ring_head(&sink.ring);

	records = (struct records) { .bytes = sink.ring.data };
	records.bytes += (backward ? end : start) & (sink.ring.size - 1);
	records_index(&records, backward ? start - end : end - start, backward);
	for (size_t i = 0; i < records.count; i++) {
		const struct sample *sample = sample_of(records.at[i], false);
		struct raw *copy = (struct raw *)(to + size);
		const struct raw *raw = (const void *)sample->rest;

		if (sample->tid != self)
			continue;
		size += sizeof(raw->size) + raw->size;
		memcpy(copy, raw, sizeof(raw->size) + raw->size);
		copy->hit.common_flags &= ~RESCHED_FLAGS;
	}
	sink_close(&noise);
	sink_close(&sink);
	return size;
}

/* System calls and probes have their own code. Some of these records have holes. */
TEST_F(paths, other_tracepoints)
{
	static const char * const events[][2] = {
		{ "raw_syscalls", "sys_enter" }, { "raw_syscalls", "sys_exit" },
		{ "syscalls", "sys_enter_lseek" }, { "syscalls", "sys_exit_lseek" },
		{ "signal", "signal_generate" }, { NAME, "signal" },
	};
	static char want[RING_SIZE], got[RING_SIZE];

	if (tracepoint_id("syscalls", "sys_enter_lseek") < 0 ||
	    edit_kprobes("p:" NAME "/signal send_signal_locked sig=$arg1:u8 comm=$comm"))
		SKIP(return, "needs CONFIG_FTRACE_SYSCALLS and CONFIG_KPROBE_EVENTS");

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		int id = tracepoint_id(events[i][0], events[i][1]);
		size_t size = record_calls(id, ORDINARY, variant->backward, want), same = 0;

		EXPECT_LE(NR_CALLS * sizeof(__u64), size);
		EXPECT_EQ(size, record_calls(id, DIRECT, variant->backward, got));
		while (same < size && want[same] == got[same])
			same++;
		EXPECT_EQ(size, same)
			TH_LOG("%s:%s", events[i][0], events[i][1]);
	}
}

/* One that goes leaves whole records, and costs one that stays nothing. */
TEST_F(paths, removal)
{
	struct sink witness = sink_open(DIRECT, variant->backward, RING_SIZE);
	pid_t writer = spawn_writer(1, "mixed");
	struct result result;
	struct run run;

	for (int round = 0; round < 2 * (NR_PATHS - SECOND_DIRECT); round++) {
		enum path path = SECOND_DIRECT + round / 2;
		struct sink sink = sink_open(path, variant->backward, RING_SIZE);
		unsigned long end = sink.id ? PERF_EVENT_IOC_REMOVE_RECORDER :
					      PERF_EVENT_IOC_DISABLE;
		struct records records;
		long hits;
		__u64 head;

		ASSERT_TRUE(EVENTUALLY(ring_head(&sink.ring)));
		ASSERT_EQ(0, ioctl(sink.fd, end, 0));
		sink.id = 0;
		head = ring_head(&sink.ring);
		hits = test_module_hits(1);
		ASSERT_TRUE(EVENTUALLY(test_module_hits(1) > hits + 1));
		EXPECT_EQ(head, ring_head(&sink.ring));

		run = (struct run) { .cpu = 1, .callchain = path == CALLCHAIN };
		records = records_mapped(&sink.ring, sink.backward);
		for (size_t i = 0; i < records.count; i++)
			run_add(&run, records.at[i]);
		EXPECT_LT(0, run.read);
		sink_close(&sink);
	}
	kill_child(writer);

	result = sink_result(&witness);
	run = run_of(result.records, 1);
	EXPECT_EQ(test_module_hits(1), result.counts.hits);
	EXPECT_EQ(test_module_hits(1), run.first + run.read + result.counts.lost);
}

TEST_HARNESS_MAIN

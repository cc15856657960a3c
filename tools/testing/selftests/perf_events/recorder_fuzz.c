// SPDX-License-Identifier: GPL-2.0
/*
 * Feed the create ioctl damaged requests. With KCOV, those that reach new code
 * are damaged further. SEED and FUZZ_ROUNDS vary and lengthen the run.
 */
#define _GNU_SOURCE

#include <ctype.h>
#include <linux/kcov.h>

#include "recorder_whole.h"

#define KCOV_WORDS	(64 * 1024)
#define EDGE_SLOTS	(1024 * 1024)
#define MAX_CORPUS	2048
#define BAD_ADDRESS	8

#define ONE_OF(type, ...) ({				\
	type _all[] = { __VA_ARGS__ };			\
							\
	_all[random() % ARRAY_SIZE(_all)];		\
})

/* It is always at one address, so a copy keeps the pointers right. */
static struct input {
	struct request	request;
	char		name[16];
	char		cpus[16];
	char		filter[48];
} input, corpus[MAX_CORPUS];

static int corpus_size, aux_types[2];

/* Two pages of text without an end, and then no page. */
static char *endless;

static unsigned long *trace;
static bool edge_seen[EDGE_SLOTS];
static int nr_edges;

FIXTURE(fuzz) {
	struct request	last;
};

FIXTURE_SETUP(fuzz)
{
	recorder_setup(_metadata);
}

/* Coverage varies from run to run, so the seed alone may not bring a failure back. */
static void show_request(const struct request *request)
{
	const struct perf_recorder_attr *attr = &request->attr;

	printf("# last request: flags %#x, sizes %llu %llu %llu\n", attr->flags, attr->data_size,
	       attr->sideband_size, attr->aux_size);
	for (int i = 0; i < attr->nr_events && i < MAX_TEST_EVENTS; i++) {
		printf("# attr:");
		for (int word = 0; word < sizeof(request->attrs[i]) / sizeof(__u64); word++)
			printf(" %llx", ((const __u64 *)&request->attrs[i])[word]);
		printf("\n");
	}
	fflush(stdout);
}

FIXTURE_TEARDOWN_PARENT(fuzz)
{
	if (!__test_passed(_metadata))
		show_request(&self->last);
	recorder_teardown(_metadata);
}

static void trace_open(void)
{
	int fd = open("/sys/kernel/debug/kcov", O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return;
	ASSERT_EQ(0, ioctl(fd, KCOV_INIT_TRACE, KCOV_WORDS));
	trace = mmap(NULL, KCOV_WORDS * sizeof(*trace), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, trace);
	ASSERT_EQ(0, ioctl(fd, KCOV_ENABLE, KCOV_TRACE_PC));
}

/* The trace is a count, and that many addresses. */
static bool trace_has_news(void)
{
	unsigned long count = trace ? trace[0] : 0;
	int before = nr_edges;

	for (unsigned long i = 2; i <= count; i++) {
		bool *seen = &edge_seen[(trace[i - 1] * 4093 + trace[i]) % EDGE_SLOTS];

		nr_edges += !*seen;
		*seen = true;
	}
	return nr_edges > before;
}

static void flip_bit(void *memory, size_t size)
{
	((char *)memory)[random() % size] ^= 1 << random() % 8;
}

static __u64 any_number(void)
{
	return ONE_OF(__u64, 0, 1, random() % 16, 1ULL << random() % 20, 1ULL << random() % 64,
		      (1ULL << random() % 64) - 1, -1);
}

/* The kernel writes to some of them, so none may lead to our own state. */
static __u64 any_address(void)
{
	return ONE_OF(__u64, 0, BAD_ADDRESS, -1, ptr_to_u64(endless),
		      ptr_to_u64(endless + 2 * getpagesize() - random() % 128));
}

static void mutate_text(char *text, size_t size)
{
	const char *word = ONE_OF(const char *, "", "0", "1", "-", ",", ":", "/", "N", "all", "off",
				  "(", ")", "!", "\"", "&&", "||", "==", "~", "seq", "comm", "\n");
	size_t at = random() % (strnlen(text, size - 1) + 1);

	if (random() % 4)
		memcpy(text + at, word, strnlen(word, size - at) ?: 1);
	else
		flip_bit(text, size);
}

static void mutate_event(struct perf_recorder_event *event, struct perf_event_attr *attr)
{
	switch (random() % 12) {
	case 0:
		*ONE_OF(__u64 *, &event->attr, &event->name, &event->filter) = any_address();
		break;
	case 1:
		event->filter = event->filter ? 0 : ptr_to_u64(input.filter);
		break;
	case 2:
		attr->type = ONE_OF(int, random() % 16, aux_types[random() % 2], persistent_type);
		break;
	case 3:
		attr->config = ONE_OF(__u64, random() % 16, seq_id, alt_id, random() % 1024);
		break;
	case 4:
	case 5:
		attr->sample_type ^= 1ULL << random() % 26;
		break;
	case 6:
	case 7:
		/* The flags */
		flip_bit(&attr->read_format + 1, 6);
		break;
	case 8:
		attr->sample_period = any_number();
		break;
	case 9:
		((__u64 *)attr)[1 + random() % (sizeof(*attr) / sizeof(__u64) - 1)] = any_number();
		break;
	default:
		flip_bit(attr, sizeof(*attr));
	}
}

static void mutate(void)
{
	struct request *request = &input.request;
	struct perf_recorder_attr *attr = &request->attr;
	int i = random() % MAX_TEST_EVENTS;

	switch (random() % 20) {
	case 0:
		flip_bit(attr, offsetof(struct perf_recorder_attr, cpus));
		break;
	case 1:
	case 2:
		attr->flags ^= 1 << random() % 7;
		break;
	case 3:
		*ONE_OF(__u64 *, &attr->data_size, &attr->aux_size, &attr->sideband_size) =
			any_number();
		break;
	case 4:
		*ONE_OF(__u32 *, &attr->size, &attr->nr_events, &attr->error_size) =
			any_number();
		break;
	case 5:
		*ONE_OF(__u64 *, &attr->cpus, &attr->events, &attr->error) = any_address();
		break;
	case 6:
		mutate_text(attr->name, sizeof(attr->name));
		break;
	case 7:
		mutate_text(input.name, sizeof(input.name));
		break;
	case 8:
		mutate_text(input.cpus, sizeof(input.cpus));
		break;
	case 9:
		mutate_text(input.filter, sizeof(input.filter));
		break;
	case 10:
		request->attrs[random() % MAX_TEST_EVENTS] =
			corpus[random() % corpus_size].request.attrs[i];
		break;
	default:
		mutate_event(&request->events[i], &request->attrs[i]);
	}
}

static void add_seed(int flags, int nr_events)
{
	struct request *request = &input.request;

	request_init(request, NAME, flags);
	request_add(request, input.name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	request_add_aux(request, "perf_test");
	strcpy(input.name, "second");
	strcpy(input.cpus, "0-1");
	strcpy(input.filter, "seq > 1 && context != 2");
	request->events[0].filter = ptr_to_u64(input.filter);
	request->attr.cpus = ptr_to_u64(input.cpus);
	request->attr.nr_events = nr_events;
	request->attr.data_size = getpagesize();
	request->attr.aux_size = nr_events == MAX_TEST_EVENTS ? getpagesize() : 0;
	corpus[corpus_size++] = input;
}

/* A clock with a short period, or a busy tracepoint, would take the whole CPU. */
static bool is_quiet(const struct perf_event_attr *attr)
{
	return (attr->type == PERF_TYPE_TRACEPOINT && attr->config == seq_id) ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) ||
	       attr->type == aux_types[0] || attr->type == aux_types[1];
}

static void expect_cause(const struct request *request, int error)
{
	const struct perf_recorder_attr *attr = &request->attr;
	size_t len = strnlen(request->error, sizeof(request->error));

	ASSERT_TRUE(error > 0 && error <= EHWPOISON);
	if (attr->size != sizeof(*attr) || attr->error != ptr_to_u64(request->error) ||
	    attr->error_size < 2)
		return;

	ASSERT_LT(0, len);
	ASSERT_GT(attr->error_size, len);
	for (size_t i = 0; i < len; i++)
		ASSERT_TRUE(isprint(request->error[i]));
}

/* Whatever its samples hold, they are whole records. */
static void use_and_remove(int id)
{
	const struct perf_recorder_attr *attr = &input.request.attr;
	struct image image;

	fire(0, 3, "");
	image = image_read(attr->name, "image");
	remove_recorder(id);

	expect_whole(&image, attr);
	if (image_ring(&image, 0, PERF_RECORDER_RING_DATA)) {
		struct records records = records_of_image(&image, 0, PERF_RECORDER_RING_DATA);

		records_free(&records);
	}
	free(image.bytes);
}

/* Returns whether the request was good. */
static bool try_input(int fd)
{
	const struct input asked = input;
	struct request *request = &input.request;
	int id, error;

	for (int i = 0; i < request->attr.nr_events && i < MAX_TEST_EVENTS; i++) {
		if (!is_quiet(&request->attrs[i]))
			request->attr.flags |= PERF_RECORDER_F_DISABLED;
	}

	if (trace)
		trace[0] = 0;
	id = ioctl(fd, PERF_EVENT_IOC_CREATE_RECORDER, &request->attr);
	error = errno;
	if (trace_has_news() && corpus_size < MAX_CORPUS)
		corpus[corpus_size++] = asked;

	if (id < 0)
		expect_cause(request, error);
	else
		use_and_remove(id);
	return id >= 0;
}

static void map_endless(void)
{
	size_t size = 2 * getpagesize();

	endless = shared_memory(size + getpagesize());
	memset(endless, 'x', size);
	ASSERT_EQ(0, mprotect(endless, size, PROT_READ));
	ASSERT_EQ(0, mprotect(endless + size, getpagesize(), PROT_NONE));
}

TEST_F(fuzz, create)
{
	struct perf_event_attr counter = {
		.size	= sizeof(counter),
		.type	= PERF_TYPE_TRACEPOINT,
		.config	= seq_id,
	};
	unsigned long rounds = env_number("FUZZ_ROUNDS", 150), good = 0;
	int fd = attach(0, -1, PERF_RECORDER_CONTROL), nr_seeds, seed_edges;
	struct usage before;

	/* Registering the tracepoint each time would take longer than all the rest. */
	open_event(&counter, 0);
	before = usage_now();
	ASSERT_EQ(0, write_text(MAX_KB, "%ld", before.kb + (4 << 10)));
	aux_types[0] = pmu_type("perf_test");
	aux_types[1] = pmu_type("perf_test_nopause");
	map_endless();
	srandom(env_number("SEED", 1));

	add_seed(PERF_RECORDER_F_NO_SIDEBAND, 1);
	add_seed(PERF_RECORDER_F_NO_SIDEBAND | PERF_RECORDER_F_DISCARD, 2);
	add_seed(PERF_RECORDER_F_NO_SIDEBAND | PERF_RECORDER_F_CALLCHAIN, MAX_TEST_EVENTS);
	add_seed(0, MAX_TEST_EVENTS);
	nr_seeds = corpus_size;

	trace_open();
	for (int i = 0; i < nr_seeds; i++) {
		input = corpus[i];
		ASSERT_TRUE(try_input(fd))
			TH_LOG("%s", input.request.error);
	}
	corpus_size = nr_seeds;
	seed_edges = nr_edges;

	for (unsigned long round = 0; round < rounds; round++) {
		input = corpus[random() % 2 ? random() % corpus_size : random() % nr_seeds];
		for (int i = random() % 3; i >= 0; i--)
			mutate();
		self->last = input.request;
		good += try_input(fd);
		ASSERT_EQ(before.recorders, count_recorders())
			TH_LOG("round %lu", round);
	}
	expect_usage(before);

	TH_LOG("%lu of %lu requests were good", good, rounds);
	EXPECT_LT(0, good);
	EXPECT_GT(rounds, good);
	if (!trace) {
		TH_LOG("without CONFIG_KCOV, only the seeds were damaged");
		return;
	}
	TH_LOG("%d edges, %d of them from the seeds; %d inputs kept", nr_edges, seed_edges,
	       corpus_size - nr_seeds);
	EXPECT_LT(seed_edges, nr_edges);
}

TEST_HARNESS_MAIN

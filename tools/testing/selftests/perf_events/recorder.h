/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Creating and attaching to recorders, for the recorder_* tests. A try_*()
 * function returns -1 with errno set; the others fail the test.
 */
#ifndef SELFTESTS_PERF_EVENTS_RECORDER_H
#define SELFTESTS_PERF_EVENTS_RECORDER_H

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <linux/bpf.h>
#include <linux/perf_persistent.h>

#include "kselftest_harness.h"
#include "test_module.h"

/* These tests also run in emulators, on kernels with every check on. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	600
#define PATIENCE_MS		60000

#define RECORDERS		PMU_DIR "/persistent/recorders"
#define MAX_KB			"/proc/sys/kernel/perf_persistent_max_kb"
#define MAX_RECORDERS		"/proc/sys/kernel/perf_persistent_max_recorders"
#define CPU1_ONLINE		"/sys/devices/system/cpu/cpu1/online"

/* The tests own every recorder whose name starts with this. */
#define NAME			"kselftest"
#define NR_TEST_CPUS		2
#define RING_SIZE		(64 << 10)
#define MAX_TEST_EVENTS		3

#define EXPECT_ERRNO(error, call)	EXPECT_EQ(error, (long)(call) == -1 ? errno : 0)

/* Evaluates to @condition, once that is true or patience has run out. */
#define EVENTUALLY(condition) ({					\
	int _left = PATIENCE_MS / 10;					\
									\
	while (!(condition) && --_left)					\
		usleep(10000);						\
	_left > 0;							\
})

/* The running test, so that helpers can assert. */
static struct __test_metadata *_metadata;

static int persistent_type, seq_id, alt_id;
static long long saved_max_kb, saved_max_recorders;

static inline __u64 ptr_to_u64(const void *pointer)
{
	return (uintptr_t)pointer;
}

static inline struct perf_event_attr attachment_attr(int id, int ring, int flags)
{
	return (struct perf_event_attr) {
		.type		= persistent_type,
		.size		= sizeof(struct perf_event_attr),
		.config		= id,
		.config1	= ring,
		.config2	= flags,
		.read_format	= PERF_FORMAT_LOST,
	};
}

static inline int try_open(struct perf_event_attr *attr, int cpu)
{
	return sys_perf_event_open(attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline int open_event(struct perf_event_attr *attr, int cpu)
{
	int fd = try_open(attr, cpu);

	ASSERT_LE(0, fd)
		TH_LOG("perf_event_open: %m");
	return fd;
}

static inline int try_attach(int id, int cpu, int flags)
{
	struct perf_event_attr attr = attachment_attr(id, PERF_RECORDER_RING_DATA, flags);

	return try_open(&attr, cpu);
}

static inline int attach(int id, int cpu, int flags)
{
	struct perf_event_attr attr = attachment_attr(id, PERF_RECORDER_RING_DATA, flags);

	return open_event(&attr, cpu);
}

static inline int try_control(int id, unsigned long command, unsigned long arg)
{
	int fd = try_attach(id, -1, PERF_RECORDER_CONTROL);
	int ret;

	if (fd < 0)
		return -1;
	ret = ioctl(fd, command, arg);
	close(fd);
	return ret;
}

static inline void control(int id, unsigned long command, unsigned long arg)
{
	ASSERT_EQ(0, try_control(id, command, arg))
		TH_LOG("ioctl %#lx: %m", command);
}

static inline void remove_recorder(int id)
{
	control(id, PERF_EVENT_IOC_REMOVE_RECORDER, 0);
}

/* The argument of the create ioctl, with all that it points to. */
struct request {
	struct perf_recorder_attr	attr;
	struct perf_recorder_event	events[MAX_TEST_EVENTS];
	struct perf_event_attr		attrs[MAX_TEST_EVENTS];
	char				error[256];
};

static inline struct perf_event_attr *request_add(struct request *request, const char *name,
						  int type, __u64 config)
{
	int i = request->attr.nr_events++;

	request->attrs[i] = (struct perf_event_attr) {
		.size		= sizeof(struct perf_event_attr),
		.type		= type,
		.config		= config,
		.sample_period	= 1,
	};
	request->events[i] = (struct perf_recorder_event) {
		.attr	= ptr_to_u64(&request->attrs[i]),
		.name	= ptr_to_u64(name),
	};
	return &request->attrs[i];
}

static inline struct perf_event_attr *request_add_aux(struct request *request, const char *pmu)
{
	struct perf_event_attr *attr = request_add(request, pmu, pmu_type(pmu), 0);

	attr->sample_period = 0;
	request->attr.aux_size = RING_SIZE;
	return attr;
}

/* Ask for small rings that record perf_test_seq. */
static inline void request_init(struct request *request, const char *name, int flags)
{
	memset(request, 0, sizeof(*request));
	request->attr = (struct perf_recorder_attr) {
		.size		= sizeof(request->attr),
		.flags		= flags,
		.data_size	= RING_SIZE,
		.sideband_size	= flags & PERF_RECORDER_F_NO_SIDEBAND ? 0 : RING_SIZE,
		.events		= ptr_to_u64(request->events),
		.error		= ptr_to_u64(request->error),
		.error_size	= sizeof(request->error),
	};
	snprintf(request->attr.name, sizeof(request->attr.name), "%s", name);
	request_add(request, "perf_test:perf_test_seq", PERF_TYPE_TRACEPOINT, seq_id);
}

static inline int try_create(struct request *request)
{
	return try_control(0, PERF_EVENT_IOC_CREATE_RECORDER, (unsigned long)&request->attr);
}

static inline int create(struct request *request)
{
	int id = try_create(request);

	ASSERT_LT(0, id)
		TH_LOG("%m: %s", request->error);
	return id;
}

/* Most tests need no sideband, which takes the longest to set up. */
static inline int create_plain(int flags)
{
	struct request request;

	request_init(&request, NAME, flags | PERF_RECORDER_F_NO_SIDEBAND);
	return create(&request);
}

static inline int try_open_file(const char *name, const char *file)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), RECORDERS "/%s/%s", name, file);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* The first line of one of NAME's files, until the next call. */
static inline const char *recorder_text(const char *file)
{
	int fd = try_open_file(NAME, file);
	static char text[256];

	ASSERT_LE(0, fd);
	memset(text, 0, sizeof(text));
	ASSERT_LE(0, read(fd, text, sizeof(text) - 1));
	close(fd);
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static inline int count_recorders(void)
{
	DIR *dir = opendir(RECORDERS);
	struct dirent *entry;
	int count = 0;

	ASSERT_NE(NULL, dir);
	while ((entry = readdir(dir)))
		count += entry->d_name[0] != '.';
	closedir(dir);
	return count;
}

/* What read() gives for an attachment. */
struct counts {
	__u64	hits;
	__u64	lost;
};

static inline struct counts read_counts(int fd)
{
	struct counts counts;

	ASSERT_EQ(sizeof(counts), read(fd, &counts, sizeof(counts)));
	return counts;
}

static inline struct ring map_ring(int fd, size_t size, int prot)
{
	struct ring ring = {};

	ASSERT_EQ(0, ring_map(&ring, fd, size, prot))
		TH_LOG("mmap: %m");
	return ring;
}

static inline __u64 *map_aux(int fd, const struct ring *ring, int prot)
{
	void *aux = mmap(NULL, ring->page->aux_size, prot, MAP_SHARED, fd, ring->page->aux_offset);

	ASSERT_NE(MAP_FAILED, aux)
		TH_LOG("mmap: %m");
	return aux;
}

/* The caller stays on @cpu. */
static inline void fire(int cpu, unsigned long count, const char *how)
{
	ASSERT_EQ(0, pin_to_cpu(cpu));
	ASSERT_EQ(0, test_module_fire(count, how));
}

static inline void fire_aux(int cpu, size_t bytes)
{
	ASSERT_EQ(0, pin_to_cpu(cpu));
	ASSERT_EQ(0, test_module_fire_aux(bytes));
}

static inline void set_cpu1_online(bool online)
{
	ASSERT_EQ(0, write_text(CPU1_ONLINE, "%d", online));
}

/* What poll() reports once it reports anything. */
static inline int poll_patiently(int fd)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };

	return poll(&pfd, 1, PATIENCE_MS) < 0 ? -1 : pfd.revents;
}

/* fork(), for a child that does not outlive the test. */
static inline pid_t spawn(void)
{
	pid_t pid = fork();

	ASSERT_LE(0, pid);
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

/* The status of a child, as waitpid() gives it. */
static inline int reap(pid_t pid)
{
	int status;

	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	return status;
}

static inline void kill_child(pid_t pid)
{
	ASSERT_EQ(0, kill(pid, SIGKILL));
	ASSERT_EQ(SIGKILL, reap(pid));
}

/* A child that fires on @cpu until it is killed. */
static inline pid_t spawn_writer(int cpu, const char *how)
{
	pid_t pid = spawn();

	while (!pid)
		fire(cpu, 100, how);
	return pid;
}

static inline void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, memory);
	return memory;
}

/* The sum of the numbers that a scanf() format finds in the lines of a file. */
static inline long sum_lines(const char *path, const char *format)
{
	FILE *file = fopen(path, "re");
	long sum = 0, number;
	char line[256];

	ASSERT_NE(NULL, file);
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, format, &number) == 1)
			sum += number;
	}
	fclose(file);
	return sum;
}

/* Free memory, with the pages on per-CPU lists, once caches have been dropped. */
static inline long free_kb(void)
{
	ASSERT_EQ(0, write_text("/proc/sys/vm/drop_caches", "3"));
	return sum_lines("/proc/meminfo", "MemFree: %ld") +
	       sum_lines("/proc/zoneinfo", " count: %ld") * (getpagesize() / 1024);
}

/* A BPF perf event array whose one slot holds @fd. */
static inline int bpf_array_of(int fd)
{
	union bpf_attr attr;
	int map, key = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
	attr.key_size = sizeof(key);
	attr.value_size = sizeof(fd);
	attr.max_entries = 1;
	map = syscall(__NR_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
	ASSERT_LE(0, map);

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = ptr_to_u64(&key);
	attr.value = ptr_to_u64(&fd);
	ASSERT_EQ(0, syscall(__NR_bpf, BPF_MAP_UPDATE_ELEM, &attr, sizeof(attr)))
		TH_LOG("BPF_MAP_UPDATE_ELEM: %m");
	return map;
}

/* A number that the environment may replace, to vary or to lengthen a run. */
static inline unsigned long env_number(const char *name, unsigned long fallback)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 0) : fallback;
}

static inline void remove_test_recorders(void)
{
	DIR *dir = opendir(RECORDERS);
	struct dirent *entry;

	ASSERT_NE(NULL, dir);
	while ((entry = readdir(dir))) {
		if (!strncmp(entry->d_name, NAME, strlen(NAME)))
			remove_recorder(read_number(RECORDERS "/%s/id", entry->d_name));
	}
	closedir(dir);
}

/* Before the harness forks, so that a teardown in the parent knows them too. */
static void __attribute__((constructor)) find_recorders(void)
{
	persistent_type = pmu_type("persistent");
	saved_max_kb = read_number(MAX_KB);
	saved_max_recorders = read_number(MAX_RECORDERS);
}

/* The caller returns if this skips the test. */
static inline void recorder_setup(struct __test_metadata *test)
{
	_metadata = test;

	if (geteuid())
		SKIP(return, "needs root");
	if (persistent_type < 0)
		SKIP(return, "needs CONFIG_PERF_PERSISTENT");
	if (!test_module_load())
		SKIP(return, "needs CONFIG_PERF_TEST_PMU");
	if (pin_to_cpu(1) || pin_to_cpu(0))
		SKIP(return, "needs CPUs 0 and 1");

	seq_id = tracepoint_id("perf_test", "perf_test_seq");
	alt_id = tracepoint_id("perf_test", "perf_test_alt");
	ASSERT_LT(0, seq_id);
	ASSERT_EQ(0, test_module_reset());
	remove_test_recorders();
}

/* For FIXTURE_TEARDOWN_PARENT(), since a test may drop its rights or be killed. */
static inline void recorder_teardown(struct __test_metadata *test)
{
	_metadata = test;

	write_text(MAX_KB, "%lld", saved_max_kb);
	write_text(MAX_RECORDERS, "%lld", saved_max_recorders);
	write_text(CPU1_ONLINE, "1");
	test_module_reset();
	remove_test_recorders();
}

#endif /* SELFTESTS_PERF_EVENTS_RECORDER_H */

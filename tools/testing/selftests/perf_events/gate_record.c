// SPDX-License-Identifier: GPL-2.0
/*
 * perf record --gate-on and --gate-off around a function that recurses, sleeps
 * and migrates. Runs the perf on PATH, with this program as the workload.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "kselftest_harness.h"
#include "helpers.h"

#define PROBES		"gate_record"
#define PROBE		PROBES ":window=window"
#define TRIGGERS	"--gate-on " PROBES ":window --gate-off " PROBES ":window__return"
#define FIELDS		"-F sw:comm,cpu,ip,sym -F trace:comm,cpu,trace"
#define EVENTS		"-e cpu-clock/period=1000000/ -e syscalls:sys_enter_getpgid"

/* Return probes stop at 64 levels. */
#define DEPTH		70
#define ROUNDS		2

/* Where the workload is. Each place has a function of that name. */
enum place { BEFORE, CALLEE, AFTER, BYSTANDER, NR_PLACES };
static const char * const place_names[] = { "before", "callee", "after", "bystander" };

static long long cpu_time_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* One numbered hit of the tracepoint, and time for the clock to find the caller. */
static __always_inline void work(enum place place)
{
	long long end = cpu_time_ms() + 15;

	syscall(__NR_getpgid, place);
	do {
		for (int i = 0; i < 100000; i++)
			asm volatile("");
	} while (cpu_time_ms() < end);
}

static void before(void) { work(BEFORE); }
static void callee(void) { work(CALLEE); }
static void after(void) { work(AFTER); }

static pthread_barrier_t barrier;
static bool bystander_done;
static jmp_buf escape;

/* In each round, work on CPU 0 while the window sleeps there, and while it runs on CPU 1. */
static void *bystander(void *unused)
{
	pin_to_cpu(0);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		pthread_barrier_wait(&barrier);
		work(BYSTANDER);
		if (i % 2)
			__atomic_store_n(&bystander_done, true, __ATOMIC_RELEASE);
		else
			pthread_barrier_wait(&barrier);
	}
	return NULL;
}

/* Calls callee() twice on CPU 0 and three times on CPU 1. */
static void window(int depth, bool jump)
{
	if (depth == 1) {
		callee();
		if (!jump || !setjmp(escape))
			window(depth + 1, jump);
		callee();
		return;
	}
	if (depth < DEPTH) {
		window(depth + 1, jump);
		return;
	}

	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	callee();

	pin_to_cpu(1);
	callee();
	pthread_barrier_wait(&barrier);
	while (!__atomic_exchange_n(&bystander_done, false, __ATOMIC_ACQUIRE))
		;
	callee();
	if (jump)
		longjmp(escape, 1);
}

static void *worker(void *go)
{
	char byte;

	if (go && read(*(int *)go, &byte, 1) != 1)
		exit(1);

	prctl(PR_SET_NAME, "worker");
	for (int round = 0; round < ROUNDS; round++) {
		pin_to_cpu(0);
		before();
		window(1, round % 2);
		after();
	}
	return NULL;
}

/* With @go, the threads exist before a byte on that descriptor starts them. */
static int workload(int *go)
{
	pthread_t threads[2];

	pthread_barrier_init(&barrier, NULL, 2);
	return pthread_create(&threads[0], NULL, bystander, NULL) ||
	       pthread_create(&threads[1], NULL, worker, go) ||
	       pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
}

FIXTURE(record) {
	char data[32];
};

FIXTURE_VARIANT(record) {
	const char *command;	/* for the shell, which has $SELF, $PID and $DATA */
	bool started;		/* the workload is there before perf */
};

FIXTURE_VARIANT_ADD(record, command) { "-- \"$SELF\" --workload" };
FIXTURE_VARIANT_ADD(record, system_wide) { "-a -- \"$SELF\" --workload" };
FIXTURE_VARIANT_ADD(record, pid) { "-p $PID -- sh -c 'echo >&8; cat <&9'", true };

FIXTURE_SETUP(record)
{
	if (pin_to_cpu(1) || pin_to_cpu(0))
		SKIP(return, "needs CPUs 0 and 1");

	strcpy(self->data, "/tmp/gate_record.XXXXXX");
	ASSERT_EQ(0, close(mkstemp(self->data)));
	setenv("DATA", self->data, 1);
}

FIXTURE_TEARDOWN(record)
{
	unlink(self->data);
}

/* A byte on descriptor 8 starts it, and 9 ends when it does. */
static void start_workload(struct __test_metadata *_metadata)
{
	int go[2], done[2];
	char text[32];
	pid_t child;

	ASSERT_EQ(0, pipe(go));
	ASSERT_EQ(0, pipe(done));
	child = fork();
	if (!child) {
		close(go[1]);
		_exit(workload(&go[0]));
	}
	close(done[1]);

	/* Out of the way first: either may be 8 or 9 already. */
	go[1] = dup2(go[1], 20);
	done[0] = dup2(done[0], 21);
	ASSERT_EQ(8, dup2(go[1], 8));
	ASSERT_EQ(9, dup2(done[0], 9));

	snprintf(text, sizeof(text), "%d", child);
	setenv("PID", text, 1);
}

struct seen {
	int hits[NR_PLACES][2];		/* by CPU */
	int ticks[NR_PLACES][2];
	int strangers;			/* samples of other threads */
};

static void read_samples(struct __test_metadata *_metadata, struct seen *seen)
{
	FILE *script = popen("perf script -i $DATA " FIELDS, "r");
	char line[1024];
	unsigned int cpu, place;

	ASSERT_NE(NULL, script);
	while (fgets(line, sizeof(line), script)) {
		const char *argument = strstr(line, "pid: ");

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, " worker [%u]", &cpu) != 1 || cpu > 1) {
			TH_LOG("%s", line);
			seen->strangers++;
		} else if (argument) {
			place = strtoul(argument + strlen("pid: "), NULL, 0);
			ASSERT_LT(place, NR_PLACES);
			seen->hits[place][cpu]++;
		} else {
			for (place = 0; place < NR_PLACES; place++)
				seen->ticks[place][cpu] += !strcmp(strrchr(line, ' ') + 1,
								   place_names[place]);
		}
	}
	ASSERT_EQ(0, pclose(script));
}

TEST_F_TIMEOUT(record, only_the_window, 300)
{
	struct seen seen = {};
	char command[512];

	if (variant->started)
		start_workload(_metadata);

	snprintf(command, sizeof(command), "perf record -q -o $DATA %s %s %s %s",
		 "-B -N --no-bpf-event --sample-cpu", EVENTS, TRIGGERS, variant->command);
	ASSERT_EQ(0, system(command));
	read_samples(_metadata, &seen);

	EXPECT_EQ(0, seen.strangers);
	for (int cpu = 0; cpu < 2; cpu++) {
		EXPECT_EQ(ROUNDS * (2 + cpu), seen.hits[CALLEE][cpu]);
		EXPECT_LT(0, seen.ticks[CALLEE][cpu]);

		for (int place = 0; place < NR_PLACES; place++) {
			if (place == CALLEE)
				continue;
			EXPECT_EQ(0, seen.hits[place][cpu] + seen.ticks[place][cpu])
				TH_LOG("samples in %s() on CPU %d", place_names[place], cpu);
		}
	}
}

int main(int argc, char **argv)
{
	char *path;
	int status;

	if (argc == 2 && !strcmp(argv[1], "--workload"))
		return workload(NULL);

	if (geteuid())
		ksft_exit_skip("needs root\n");
	if (system("perf record -h 2>&1 | grep -q -e --gate-on"))
		ksft_exit_skip("needs a perf with --gate-on on PATH\n");

	path = realpath("/proc/self/exe", NULL);
	setenv("SELF", path, 1);
	free(path);
	if (system("perf probe -q -x \"$SELF\" -a " PROBE " -a " PROBE "%return"))
		ksft_exit_fail_msg("perf probe failed\n");

	/* The harness exits when it is done. */
	if (!fork())
		return test_harness_run(argc, argv);
	wait(&status);

	if (system("perf probe -q -d '" PROBES ":*'") || !WIFEXITED(status))
		return KSFT_FAIL;
	return WEXITSTATUS(status);
}

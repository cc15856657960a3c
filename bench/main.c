// SPDX-License-Identifier: GPL-2.0
/*
 * measure icount|wall <NAMES
 *
 * Prints "NAME VALUE HITS" for each, or "NAME failed". A value is in nanoseconds,
 * which under "scripts/vm --icount" are instructions. Run it only in the guest.
 */
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "bench.h"
#include "marks.h"

/* The first round warms up. The shortest of the rest has the fewest timer ticks in it. */
#define ROUNDS	(wall_clock ? 16 : 5)

bool wall_clock;
static const char *options;
static double hits_per_round = 1;

static const char *find_option(const char *name)
{
	size_t len = strlen(name);

	for (const char *at = options; (at = strchr(at, '+')); at++) {
		if (!strncmp(at + 1, name, len) && strchr("+=", at[1 + len]))
			return at + 1 + len;
	}
	return NULL;
}

bool option(const char *name)
{
	return find_option(name);
}

long option_value(const char *name, long otherwise)
{
	const char *at = find_option(name);

	return at && *at == '=' ? atol(at + 1) : otherwise;
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "cannot write '%s' to %s", text, path);
	close(fd);
}

static double read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

double now(void)
{
	return read_clock(CLOCK_MONOTONIC_RAW);
}

static double time_round(void (*step)(void), int steps, bool baseline)
{
	double start = now();

	mark(MARK_START);
	run_steps(step, steps);
	if (baseline)
		mark(MARK_END_BASELINE);
	else
		mark(MARK_END);
	return now() - start;
}

static double best_round(void (*step)(void), int steps, bool baseline)
{
	double best = INFINITY;

	run_steps(step, steps);
	for (int i = 1; i < ROUNDS; i++)
		best = fmin(best, time_round(step, steps, baseline));
	return best;
}

double time_baseline(void (*step)(void), int steps)
{
	return best_round(step, steps, true);
}

double time_steps(void (*step)(void), int steps)
{
	hits_per_round = steps;
	return best_round(step, steps, false);
}

/* How often a round hits the event, as a counter of its own sees it. */
static long count_hits(const struct source *source)
{
	struct perf_event_attr attr = source_attr(source);
	__u64 before, after;
	int fd;

	if (!source->tracepoint)
		return source->steps;

	attr.sample_period = 0;
	fd = open_on_cpu(&attr);
	must(read(fd, &before, sizeof(before)));
	run_steps(source->step, source->steps);
	must(read(fd, &after, sizeof(after)));
	close(fd);
	if (after - before < source->steps)
		errx(1, "the workload does not hit %s", source->tracepoint);
	return after - before;
}

/*
 * A sink that is cheap because it does not do its job is an error. The rest of
 * the machine adds a few hits, and more when the host stalls the guest.
 */
static void check_total(const char *what, long got, long wanted)
{
	if (labs(got - wanted) > wanted / (wall_clock ? 2 : 20))
		errx(1, "%ld %s in a round, not %ld", got, what, wanted);
}

static double measure_hit(const struct source *source, const char *sink)
{
	bool silent = option("off") || option("gated") || option("paused") || option("drop") ||
		      !strcmp(sink, "count");
	bool clock = source->attr.sample_period;
	double baseline, best = INFINITY;
	long hits;

	hits = count_hits(source);
	baseline = wall_clock ? 0 : time_baseline(source->step, source->steps);
	start_sink(sink, source);

	run_steps(source->step, source->steps);
	for (int i = 1; i < ROUNDS; i++) {
		struct progress before = sink_progress(), after;
		double time = time_round(source->step, source->steps, false);

		after = sink_progress();
		if (clock)
			hits = after.records - before.records;
		/* In real time the timer can miss a whole round, which then measures nothing. */
		if (!hits && clock && wall_clock)
			continue;
		if (!hits)
			errx(1, "no samples");
		check_total("records", after.records - before.records, silent ? 0 : hits);
		if (after.hits >= 0 && source->tracepoint && !option("drop"))
			check_total("hits counted", after.hits - before.hits, hits);

		/* Real times vary too much for the difference of two to mean anything. */
		time = wall_clock ? time / source->steps : (time - baseline) / hits;
		if (time < best) {
			best = time;
			hits_per_round = hits;
		}
	}
	if (isinf(best))
		errx(1, "no samples in any round");
	return option("bytes") ? sink_record_overhead() : best;
}

/* The thousandths of the CPU that other tasks take while the source runs background=N rounds. */
static double measure_background(const struct source *source, const char *sink)
{
	double all, own;

	start_sink(sink, source);
	all = -now();
	own = -read_clock(CLOCK_THREAD_CPUTIME_ID);
	run_steps(source->step, source->steps * option_value("background", 1));
	own += read_clock(CLOCK_THREAD_CPUTIME_ID);
	all += now();
	return 1000 * (all - own) / all;
}

static double measure(const char *name)
{
	char source_name[32], sink[32];
	const struct source *source;

	if (sscanf(name, "%31[^:]:%31[^+]", source_name, sink) != 2)
		errx(1, "'%s' is not SOURCE:SINK", name);
	options = name;

	start_sleepers(option_value("tasks", 0));
	if (!strcmp(source_name, "tool"))
		return measure_tool(sink);
	must(pin_to_cpu(0));
	if (!strcmp(source_name, "flip"))
		return measure_flip(sink);

	source = find_source(source_name);
	if (source->setup)
		source->setup();
	if (option("background"))
		return measure_background(source, sink);
	if (!strcmp(sink, "alone"))
		return time_steps(source->step, source->steps) / source->steps;
	return measure_hit(source, sink);
}

/* Each runs in a process group of its own, so that it leaves nothing behind. */
static bool measure_apart(const char *name)
{
	pid_t pid = must(fork());
	int status;

	if (!pid) {
		double value;

		must(setpgid(0, 0));
		program_invocation_short_name = (char *)name;
		value = measure(name);
		printf("%s %.2f %.0f\n", name, value, hits_per_round);
		exit(0);
	}

	must(waitpid(pid, &status, 0));
	kill(-pid, SIGKILL);
	while (wait(NULL) > 0)
		;
	return !status;
}

int main(int argc, char **argv)
{
	char name[128];
	int status = 0;

	if (argc != 2 || !getenv("VM_KERNEL"))
		errx(2, "this changes the machine's tracing state: use 'make bench'");
	wall_clock = !strcmp(argv[1], "wall");
	must(prctl(PR_SET_CHILD_SUBREAPER, 1));
	setlinebuf(stdout);

	/* Unbuffered, or a child's exit() would seek back in it. */
	setbuf(stdin, NULL);
	while (fgets(name, sizeof(name), stdin)) {
		name[strcspn(name, "\n")] = '\0';
		mark(MARK_MEASUREMENT);
		if (!measure_apart(name)) {
			printf("%s failed\n", name);
			status = 1;
		}
	}
	return status;
}

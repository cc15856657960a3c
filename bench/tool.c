// SPDX-License-Identifier: GPL-2.0
/*
 * The cost of managing a recorder that holds fill=N KiB of samples on each CPU.
 * For "memory" and "kernel_memory" the value is in KiB.
 */
#include <math.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "bench.h"
#include "marks.h"

#define IMAGE	PMU_DIR "/persistent/recorders/bench0/image"
#define SAVED	"/run/bench.data"
#define COPY	"/run/bench.copy"
#define ROUNDS	(wall_clock ? 4 : 2)

#define COMMAND(words...)	((char *[]) { words, NULL })
#define PERF(words...)		COMMAND("perf", "persistent", words)
#define SAVE			PERF("save", "bench0", "-o", SAVED)

static struct rusage usage;
static long id;

/* Instructions are the command's CPU time: the emulated clock leaps while the guest idles. */
static double run(char **argv)
{
	posix_spawn_file_actions_t quiet;
	double start = now();
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, 1, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&quiet, 1, 2);
	errno = posix_spawnp(&pid, argv[0], &quiet, NULL, argv, environ);
	if (errno)
		err(1, "%s", argv[0]);
	posix_spawn_file_actions_destroy(&quiet);
	must(wait4(pid, &status, 0, &usage));
	if (status)
		errx(1, "'%s %s %s' failed", argv[0], argv[1], argv[2]);

	if (wall_clock)
		return now() - start;
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

static double best_run(char **argv, char **undo)
{
	double best = INFINITY;

	for (int i = 0; i < ROUNDS; i++) {
		mark(MARK_START);
		best = fmin(best, run(argv));
		mark(MARK_END);
		if (undo)
			run(undo);
	}
	return best;
}

/* Returns the id. */
int create_with_tool(char *name, char *event)
{
	run(PERF("create", name, "-e", event));
	return must(read_number(PMU_DIR "/persistent/recorders/%s/id", name));
}

static void fill_recorder(void)
{
	const struct source *source = find_source("sys_enter");
	long bytes = option_value("fill", 0) * KB;

	id = create_recorder(source);
	for (int cpu = 0; cpu < get_nprocs(); cpu++) {
		struct ring ring;

		must(pin_to_cpu(cpu));
		must(ring_map(&ring, attach(id, cpu, false), 0, PROT_READ));
		while (labs((long)ring_head(&ring)) < bytes)
			run_steps(source->step, 16);
	}
	must(ioctl(attach(id, -1, true), PERF_EVENT_IOC_DISABLE, 0));
}

static void attach_and_map(void)
{
	int fd = attach(id, 0, false);
	struct ring ring;

	must(ring_map(&ring, fd, option_value("kb", 1024) * KB, PROT_READ));
	must(ring_unmap(&ring));
	close(fd);
}

static long free_kb(void)
{
	struct sysinfo info;

	must(sysinfo(&info));
	return info.freeram * info.mem_unit / KB;
}

/* The most that the kernel holds while it streams an image. */
static long image_memory(void)
{
	static char buffer[64 * KB];
	long before = free_kb(), most = 0;
	int fd = must(open(IMAGE, O_RDONLY));

	while (must(read(fd, buffer, sizeof(buffer))))
		most = fmax(most, before - free_kb());
	close(fd);
	return most;
}

static void remove_files(void)
{
	unlink(SAVED);
	unlink(COPY);
}

double measure_tool(const char *what)
{
	char size[32];

	snprintf(size, sizeof(size), "%ldK", option_value("kb", 1024));
	if (!strcmp(what, "create"))
		return best_run(PERF("create", "bench0", "--size", size,
				     "-e", "sched:sched_switch"),
				PERF("remove", "bench0"));

	fill_recorder();
	atexit(remove_files);

	if (!strcmp(what, "list"))
		return best_run(PERF("list"), NULL);
	if (!strcmp(what, "attach"))
		return time_steps(attach_and_map, 1);
	if (!strcmp(what, "save"))
		return best_run(SAVE, COMMAND("rm", "--", SAVED));
	if (!strcmp(what, "read"))
		return best_run(COMMAND("dd", "if=" IMAGE, "of=" COPY, "bs=128K"),
				COMMAND("rm", "--", COPY));
	if (!strcmp(what, "kernel_memory"))
		return image_memory();

	run(SAVE);
	if (!strcmp(what, "memory"))
		return usage.ru_maxrss;
	if (!strcmp(what, "copy"))
		return best_run(COMMAND("dd", "if=" SAVED, "of=" COPY, "bs=128K"),
				COMMAND("rm", "--", COPY));
	errx(1, "no tool measurement '%s'", what);
}

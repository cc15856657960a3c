// SPDX-License-Identifier: GPL-2.0
/* The workloads, and the event that each one hits. */
#include <signal.h>
#include <sys/wait.h>

#include "bench.h"

/* Static, and put in memory by run.sh: exec must wait for no loader and no host. */
#define SMALL_PROGRAM	"busybox"

static int ping[2], pong[2];
static pid_t self;
static char *page;

void run_steps(void (*step)(void), int steps)
{
	while (steps--)
		step();
}

static void call_getppid(void)
{
	syscall(SYS_getppid);
}

static void call_lseek(void)
{
	syscall(SYS_lseek, -1, 0, SEEK_SET);
}

static void call_access(void)
{
	syscall(SYS_access, "/", F_OK);
}

static struct perf_event_attr tracepoint_attr(const char *tracepoint)
{
	long id = read_number(TRACEFS "/events/%s/id", tracepoint);

	if (id < 0)
		err(1, "tracepoint %s", tracepoint);
	return (struct perf_event_attr) {
		.size		= sizeof(struct perf_event_attr),
		.type		= PERF_TYPE_TRACEPOINT,
		.config		= id,
		.sample_period	= 1,
	};
}

/* Any syscall tracepoint puts all syscalls on the slow path. Have that in the baseline. */
static void enter_slow_path(void)
{
	struct perf_event_attr attr = tracepoint_attr("syscalls/sys_exit_reboot");

	open_on_cpu(&attr);
}

/* Two real-time tasks switch at the same points, whatever a switch costs. */
static void start_partner(void)
{
	struct sched_param param = { .sched_priority = 1 };
	char byte;

	must(pipe(ping));
	must(pipe(pong));
	must(sched_setscheduler(0, SCHED_FIFO, &param));
	if (must(fork()))
		return;
	while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
		;
	_exit(0);
}

static void ping_pong(void)
{
	char byte = 0;

	must(write(ping[1], &byte, 1));
	must(read(pong[0], &byte, 1));
}

static void ignore_signal(void)
{
	signal(SIGUSR1, SIG_IGN);
	self = getpid();
}

static void send_signal(void)
{
	kill(self, SIGUSR1);
}

static void map_page(void)
{
	page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void fault(void)
{
	__atomic_load_n(page, __ATOMIC_RELAXED);
	madvise(page, 1, MADV_DONTNEED);
}

/* Make each getppid() raise one interrupt: the wakeup of another event's ring. */
static void interrupt_on_getppid(void)
{
	struct perf_event_attr attr = tracepoint_attr("syscalls/sys_exit_getppid");
	struct ring ring;

	attr.wakeup_events = 1;
	must(ring_map(&ring, open_on_cpu(&attr), 4 * MB, PROT_READ));
}

static void add_kprobe(void)
{
	if (read_number(TRACEFS "/events/bench/kprobe/id") < 0)
		write_file(TRACEFS "/kprobe_events", "p:bench/kprobe __x64_sys_getppid arg=%di");
}

/* It starts with a push, which the kernel emulates and need not single-step. */
static __attribute__((noipa)) void probed(void)
{
	asm volatile("" : : "r" (__builtin_frame_address(0)));
}

static void add_uprobe(void)
{
	char line[PATH_MAX];

	/* The code of a program lies as far into its mapping as into its file. */
	snprintf(line, sizeof(line), "p:bench/uprobe /proc/self/exe:%#lx arg=%%di",
		 (char *)probed - __executable_start);
	if (read_number(TRACEFS "/events/bench/uprobe/id") < 0)
		write_file(TRACEFS "/uprobe_events", line);
}

/* 100,000 instructions. */
static void spin(void)
{
	int count = 50000;

	asm volatile("1: dec %0; jnz 1b" : "+r" (count));
}

static void rename_self(void)
{
	prctl(PR_SET_NAME, "renamed");
}

static void fork_and_wait(void)
{
	pid_t pid = must(fork());

	if (!pid)
		_exit(0);
	must(waitpid(pid, NULL, 0));
}

static void exec_and_wait(void)
{
	pid_t pid = must(fork());
	int status;

	if (!pid)
		_exit(execl(SMALL_PROGRAM, "true", NULL));
	must(waitpid(pid, &status, 0));
	if (status)
		errx(1, "cannot run " SMALL_PROGRAM);
}

void start_sleepers(int count)
{
	if (!count)
		return;
	while (count--) {
		if (!must(fork()))
			_exit(pause());
	}
	/* Let them all reach pause(). */
	usleep(100 * 1000);
}

#define SOFTWARE(event, fields...) \
	.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##event, fields }

static const struct source sources[] = {
	{ "sys_enter", call_getppid, 512, "raw_syscalls/sys_enter", enter_slow_path },
	{ "sys_enter_lseek", call_lseek, 512, "syscalls/sys_enter_lseek", enter_slow_path },
	{ "sched_switch", ping_pong, 128, "sched/sched_switch", start_partner },
	{ "sched_waking", ping_pong, 128, "sched/sched_waking", start_partner },
	{ "signal_generate", send_signal, 512, "signal/signal_generate", ignore_signal },
	{ "page_fault_user", fault, 256, "exceptions/page_fault_user", map_page },
	{ "kmem_cache_alloc", call_access, 512, "kmem/kmem_cache_alloc" },
	{ "irq_work_entry", call_getppid, 256, "irq_vectors/irq_work_entry", interrupt_on_getppid },
	{ "kprobe", call_getppid, 512, "bench/kprobe", add_kprobe },
	{ "uprobe", probed, 256, "bench/uprobe", add_uprobe },
	{ "clock", spin, 256, SOFTWARE(CPU_CLOCK, .sample_period = 200 * 1000) },
	{ "comm", rename_self, 512, SOFTWARE(DUMMY, .comm = 1) },
	{ "syscall", call_getppid, 512 },
	{ "switch", ping_pong, 128, .setup = start_partner },
	{ "fork", fork_and_wait, 32 },
	{ "exec", exec_and_wait, 16 },
	{ "spin", spin, 16 },
};

const struct source *find_source(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (!strcmp(sources[i].name, name))
			return &sources[i];
	}
	errx(1, "no source '%s'", name);
}

struct perf_event_attr source_attr(const struct source *source)
{
	struct perf_event_attr attr = source->attr;

	attr.size = sizeof(attr);
	return source->tracepoint ? tracepoint_attr(source->tracepoint) : attr;
}

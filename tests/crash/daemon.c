// SPDX-License-Identifier: GPL-2.0
/*
 * A process whose names a recorder must not forget.
 *
 * daemon	loads a BPF program and stops. When continued, it runs in
 *		daemon_spin(), in that program and in the perf_test module, and
 *		stops again.
 * daemon N	starts N processes that exit at once.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BUSY_TIME	(CLOCKS_PER_SEC / 4)

static int program, fire;

static int bpf(int command, union bpf_attr *attr)
{
	int ret = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (ret < 0)
		err(1, "bpf command %d", command);
	return ret;
}

static int load_program(void)
{
	static const struct bpf_insn count_down[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1000 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.prog_name = "daemon_filter",
		.insn_cnt = sizeof(count_down) / sizeof(count_down[0]),
	};

	attr.insns = (unsigned long)count_down;
	attr.license = (unsigned long)"GPL";
	return bpf(BPF_PROG_LOAD, &attr);
}

static void daemon_spin(void)
{
	for (int i = 0; i < 1000000; i++)
		asm volatile("");
}

static void run_program(void)
{
	static union bpf_attr attr;
	static char packet[64];

	attr.test.prog_fd = program;
	attr.test.data_in = (unsigned long)packet;
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = 1000;
	bpf(BPF_PROG_TEST_RUN, &attr);
}

static void run_module(void)
{
	static const char command[] = "10000 alt";

	if (write(fire, command, sizeof(command) - 1) < 0)
		err(1, "fire");
}

static void keep_busy(void (*work)(void))
{
	clock_t end = clock() + BUSY_TIME;

	while (clock() < end)
		work();
}

static void fork_many(long count)
{
	while (count--) {
		pid_t child = vfork();

		if (!child)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			err(1, "vfork");
	}
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		fork_many(atol(argv[1]));
		return 0;
	}

	fire = open("/sys/kernel/debug/perf_test/fire", O_WRONLY);
	if (fire < 0)
		err(1, "fire");
	program = load_program();
	raise(SIGSTOP);

	keep_busy(daemon_spin);
	keep_busy(run_program);
	keep_busy(run_module);
	raise(SIGSTOP);
	return 0;
}

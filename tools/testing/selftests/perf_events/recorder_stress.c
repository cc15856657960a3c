// SPDX-License-Identifier: GPL-2.0
/*
 * Workers race every operation on a few recorders against each other, CPU
 * hotplug, module loading, fork storms and being killed. Meanwhile one recorder
 * keeps a ledger: each hit must be read from it, or be reported lost, once.
 *
 * SEED and STRESS_OPS in the environment vary and lengthen the run.
 */
#define _GNU_SOURCE

#include "recorder_read.h"

#define NR_WORKERS	3
#define NR_SLOTS	3
#define NR_HELD		4
#define OPS_PER_UPSET	150
/* Any module that no recorder pins. Manifests list modules. */
#define CYCLE_MODULE	"modprobe -q lkdtm && modprobe -qr lkdtm"
/* Slabs and page tables that the run leaves behind */
#define SLACK_KB	(4 << 10)

FIXTURE(stress) {};

FIXTURE_SETUP(stress)
{
	recorder_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(stress)
{
	recorder_teardown(_metadata);
}

/* An attachment that a worker keeps for a while, perhaps past the recorder's end. */
struct held {
	int		fd;
	int		bpf_map;
	struct ring	ring;
};

struct worker {
	char		name[PERF_RECORDER_NAME_LEN];
	int		id;
	struct held	*held;
};

/* A recorder may go, or come, between any two steps. */
static bool raced(long ret)
{
	if (ret >= 0)
		return false;
	ASSERT_TRUE(errno == ENOENT || errno == ENODEV || errno == EEXIST || errno == EBUSY)
		TH_LOG("%m");
	return true;
}

static void op_create(struct worker *worker)
{
	struct request request;
	int flags = random() & (PERF_RECORDER_F_DISCARD | PERF_RECORDER_F_CALLCHAIN |
				PERF_RECORDER_F_SOFT_DISABLE | PERF_RECORDER_F_NO_SIDEBAND);

	request_init(&request, worker->name, flags);
	if (random() % 3 == 0)
		request.events[0].filter = ptr_to_u64("seq & 1");
	if (random() % 3 == 0)
		request_add(&request, "perf_test:perf_test_alt", PERF_TYPE_TRACEPOINT, alt_id);
	if (random() % 3 == 0)
		request_add_aux(&request, "perf_test");
	raced(try_create(&request));
}

static void op_remove(struct worker *worker)
{
	raced(try_control(worker->id, PERF_EVENT_IOC_REMOVE_RECORDER, 0));
}

static void op_control(struct worker *worker)
{
	static const unsigned long commands[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_RESET,
	};

	raced(try_control(worker->id, commands[random() % ARRAY_SIZE(commands)], 0));
}

static void op_gate(struct worker *worker)
{
	if (worker->held->fd)
		raced(ioctl(worker->held->fd, PERF_EVENT_IOC_GATE, random() % 4));
}

static void op_detach(struct worker *worker)
{
	struct held *held = worker->held;

	if (held->fd)
		close(held->fd);
	if (held->bpf_map)
		close(held->bpf_map);
	if (held->ring.page)
		ASSERT_EQ(0, ring_unmap(&held->ring));
	*held = (struct held) {};
}

static void op_attach(struct worker *worker)
{
	int fd = try_attach(worker->id, random() % NR_TEST_CPUS, PERF_RECORDER_CONTROL);
	struct held *held = worker->held;

	op_detach(worker);
	if (raced(fd))
		return;

	held->fd = fd;
	if (ring_map(&held->ring, fd, RING_SIZE, PROT_READ | PROT_WRITE))
		raced(ring_map(&held->ring, fd, RING_SIZE, PROT_READ));
	if (random() % 8 == 0)
		held->bpf_map = bpf_array_of(fd);
}

static void op_follow(struct worker *worker)
{
	struct held *held = worker->held;
	struct perf_event_mmap_page *page = held->ring.page;
	void *aux;

	if (!page)
		return;

	ASSERT_LE(0, poll_now(held->fd));
	if (held->ring.writable)
		page->data_tail = ring_head(&held->ring);
	if (!page->aux_size)
		return;

	aux = mmap(NULL, RING_SIZE, PROT_READ, MAP_SHARED, held->fd, page->aux_offset);
	if (!raced(aux == MAP_FAILED ? -1 : 0))
		ASSERT_EQ(0, munmap(aux, RING_SIZE));
}

/* Gates and filters leave gaps, but each record is whole and they are in order. */
static void check_image(const struct image *image, int cpu)
{
	const struct perf_image_recorder *recorder = image_find(image, PERF_IMAGE_RECORDER);
	const struct perf_image_ring *ring = image_ring(image, cpu, PERF_RECORDER_RING_DATA);
	struct records records;
	__u64 next = 0;

	/* A consumer that moves the tail during a clear may have put it anywhere. */
	if (!ring || ((recorder->flags & PERF_RECORDER_F_DISCARD) &&
		      (ring->flags & PERF_IMAGE_RING_F_DAMAGED)))
		return;

	records = records_of_image(image, cpu, PERF_RECORDER_RING_DATA);
	for (size_t i = 0; i < records.count; i++) {
		const struct raw *raw;

		if (records.at[i]->type != PERF_RECORD_SAMPLE)
			continue;
		raw = sample_raw(records.at[i], recorder->flags & PERF_RECORDER_F_CALLCHAIN);
		ASSERT_EQ(cpu, raw->hit.cpu);
		ASSERT_LE(next, raw->hit.seq);
		next = raw->hit.seq + 1;
	}
	records_free(&records);
}

static void op_snapshot(struct worker *worker)
{
	struct image image;

	if (raced(try_image_read(&image, worker->name, "image")))
		return;
	check_image(&image, random() % NR_TEST_CPUS);
	free(image.bytes);
}

static void op_fire(struct worker *worker)
{
	/* This fails while the CPU is offline. */
	pin_to_cpu(random() % NR_TEST_CPUS);
	ASSERT_EQ(0, test_module_fire(random() % 100, random() % 4 ? "mixed" : "mixed alt irq"));
	ASSERT_EQ(0, test_module_fire_aux(random() % 512 * 8));
}

static void op_forks(struct worker *worker)
{
	pid_t pids[4];

	for (int i = 0; i < ARRAY_SIZE(pids); i++) {
		pids[i] = spawn();
		if (!pids[i])
			_exit(0);
	}
	for (int i = 0; i < ARRAY_SIZE(pids); i++)
		reap(pids[i]);
}

static const struct {
	void	(*run)(struct worker *worker);
	int	weight;
} operations[] = {
	{ op_create, 4 }, { op_remove, 1 }, { op_control, 8 }, { op_gate, 20 },
	{ op_attach, 15 }, { op_detach, 5 }, { op_follow, 25 }, { op_snapshot, 3 },
	{ op_fire, 18 }, { op_forks, 1 },
};

/* Workers stay close to the upsets, so that a run has as many on any machine. */
struct progress {
	unsigned long	done;
	unsigned long	allowed;
};

static bool is_past(struct progress *progress, const unsigned long *mark)
{
	return __atomic_load_n(&progress->done, __ATOMIC_RELAXED) >=
	       __atomic_load_n(mark, __ATOMIC_RELAXED);
}

static pid_t spawn_worker(struct progress *progress)
{
	struct held held[NR_HELD] = {};
	unsigned int seed = random();
	pid_t pid = spawn();

	if (pid)
		return pid;

	for (srandom(seed);; __atomic_fetch_add(&progress->done, 1, __ATOMIC_RELAXED)) {
		struct worker worker = { .held = &held[random() % NR_HELD] };
		int pick = random() % 100, i = 0;

		while (is_past(progress, &progress->allowed))
			usleep(5000);

		snprintf(worker.name, sizeof(worker.name), NAME "-%ld", random() % NR_SLOTS);
		worker.id = read_number(RECORDERS "/%s/id", worker.name);
		while ((pick -= operations[i].weight) >= 0)
			i++;
		operations[i].run(&worker);
	}
}

struct ledger {
	struct ring	ring;
	struct run	run;
};

static void upset(unsigned long nth)
{
	if (nth % 8 == 1)
		set_cpu1_online(false);
	else if (nth % 8 == 2)
		set_cpu1_online(true);
	else if (nth % 16 == 3)
		ASSERT_EQ(0, system(CYCLE_MODULE));
}

static void run_stress(struct ledger *ledgers, unsigned long goal)
{
	struct progress *progress = shared_memory(sizeof(*progress));
	unsigned long mark = 0, upsets = 0;
	pid_t workers[NR_WORKERS];

	for (int i = 0; i < NR_WORKERS; i++)
		workers[i] = spawn_worker(progress);

	while (!is_past(progress, &goal)) {
		int victim = random() % NR_WORKERS;

		mark += OPS_PER_UPSET;
		__atomic_store_n(&progress->allowed, mark + OPS_PER_UPSET, __ATOMIC_RELAXED);
		kill_child(workers[victim]);
		workers[victim] = spawn_worker(progress);
		upset(upsets++);

		do {
			for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++)
				run_drain(&ledgers[cpu].run, &ledgers[cpu].ring);
			ASSERT_EQ(0, waitpid(-1, NULL, WNOHANG))
				TH_LOG("a worker has failed");
			usleep(10000);
		} while (!is_past(progress, &mark));
	}

	for (int i = 0; i < NR_WORKERS; i++)
		kill_child(workers[i]);
	set_cpu1_online(true);
	TH_LOG("%lu operations, %lu killed workers", progress->done, upsets);
}

/* STRESS_OPS sets the length, so the harness must not. */
TEST_F_TIMEOUT(stress, ledger_balances, 24 * 60 * 60)
{
	struct ledger ledgers[NR_TEST_CPUS];
	struct request request;
	int id, fds[NR_TEST_CPUS];
	long before;

	if (access(CPU1_ONLINE, W_OK) || system(CYCLE_MODULE))
		SKIP(return, "needs CPU hotplug and CONFIG_LKDTM=m");
	srandom(env_number("SEED", 1));
	before = free_kb();

	request_init(&request, NAME, PERF_RECORDER_F_DISCARD);
	request_add(&request, "perf_test:perf_test_alt", PERF_TYPE_TRACEPOINT, alt_id);
	id = create(&request);
	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		fds[cpu] = attach(id, cpu, PERF_RECORDER_CONTROL);
		ledgers[cpu] = (struct ledger) {
			.ring		= map_ring(fds[cpu], RING_SIZE, PROT_READ | PROT_WRITE),
			.run.cpu	= cpu,
		};
	}

	run_stress(ledgers, env_number("STRESS_OPS", 5000));

	for (int cpu = 0; cpu < NR_TEST_CPUS; cpu++) {
		struct ledger *ledger = &ledgers[cpu];

		/* One more hit brings out the last LOST record. */
		run_drain(&ledger->run, &ledger->ring);
		fire(cpu, 1, "");
		run_drain(&ledger->run, &ledger->ring);
		TH_LOG("CPU %d: %llu read, %llu lost", cpu, ledger->run.read, ledger->run.lost);
		EXPECT_EQ(test_module_hits(cpu), ledger->run.read + ledger->run.lost);
		EXPECT_EQ(ledger->run.lost, read_counts(fds[cpu]).lost);
		ASSERT_EQ(0, ring_unmap(&ledger->ring));
		close(fds[cpu]);
	}

	remove_test_recorders();
	EXPECT_TRUE(EVENTUALLY(free_kb() > before - SLACK_KB));
	TH_LOG("%ld kB less are free", before - free_kb());
	/* A leaked event would pin the module. */
	EXPECT_TRUE(EVENTUALLY(read_number("/sys/module/perf_test/refcnt") <= 0));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * Sideband records for what is alive now. They stand in for those that were
 * written before a recorder started, or that its sideband ring has overwritten.
 */

#include <linux/buildid.h>
#include <linux/cleanup.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/hugetlb_inline.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/oom.h>
#include <linux/perf_event.h>
#include <linux/perf_describe.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "describe.h"

/* How often to sleep for a busy mmap lock: at one attempt, and in a whole walk */
#define NAPS_PER_LOCK	4
#define NAPS_PER_WALK	128

/**
 * struct task_walk - the state of describe_tasks()
 * @m: the output
 * @path: PATH_MAX bytes for a mapping's name, or NULL if there was no memory
 * @omitted: the number of records left out
 * @naps: the number of sleeps so far
 * @full: a record did not fit, so the rest are only counted
 */
struct task_walk {
	struct seq_file	*m;
	char		*path;
	u64		omitted;
	unsigned int	naps;
	bool		full;
};

struct comm_record {
	struct perf_event_header	header;
	u32				pid;
	u32				tid;
};

struct ksymbol_record {
	struct perf_event_header	header;
	u64				addr;
	u32				len;
	u16				ksym_type;
	u16				flags;
};

struct mmap2_record {
	struct perf_event_header	header;
	u32				pid;
	u32				tid;
	u64				addr;
	u64				len;
	u64				pgoff;
	union {
		struct {
			u32		maj;
			u32		min;
			u64		ino;
			u64		ino_generation;
		};
		struct {
			u8		build_id_size;
			u8		reserved[3];
			u8		build_id[BUILD_ID_SIZE_MAX];
		};
	};
	u32				prot;
	u32				flags;
};

/* Appends the @size bytes of a record and then @name, or nothing at all. */
static void put_record(struct task_walk *walk, void *record, size_t size, const char *name)
{
	struct perf_event_header *header = record;
	size_t len = strlen(name);
	char *to;

	header->size = size + ALIGN(len + 1, sizeof(u64));

	/* A seq_file with no byte to spare counts as overflowed. */
	if (walk->full || header->size >= seq_get_buf(walk->m, &to)) {
		walk->full = true;
		walk->omitted++;
		return;
	}

	memcpy(to, record, size);
	memcpy_and_pad(to + size, header->size - size, name, len, 0);
	seq_commit(walk->m, header->size);
}

static void describe_comm(struct task_walk *walk, struct task_struct *task, pid_t nr)
{
	struct comm_record record = {
		.header.type	= PERF_RECORD_COMM,
		.pid		= task_tgid_nr(task),
		.tid		= nr,
	};
	char comm[TASK_COMM_LEN];

	get_task_comm(comm, task);
	put_record(walk, &record, sizeof(record), comm);
}

static void describe_bpf_symbol(const char *name, unsigned long start, unsigned long end,
				void *walk)
{
	struct ksymbol_record record = {
		.header.type	= PERF_RECORD_KSYMBOL,
		.addr		= start,
		.len		= end - start,
		.ksym_type	= PERF_RECORD_KSYMBOL_TYPE_BPF,
	};

	put_record(walk, &record, sizeof(record), name);
}

/* The tool knows these names from perf_event_mmap_event(). */
static const char *mapping_name(struct vm_area_struct *vma, char *path)
{
	const char *name = NULL;

	if (vma->vm_file) {
		name = d_path(file_user_path(vma->vm_file), path, PATH_MAX - sizeof(u64));
		return IS_ERR(name) ? "//toolong" : name;
	}

	if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	if (!name)
		name = arch_vma_name(vma);
	if (name)
		return name;
	if (vma_is_initial_heap(vma))
		return "[heap]";
	return vma_is_initial_stack(vma) ? "[stack]" : "//anon";
}

static void identify_file(struct mmap2_record *record, struct vm_area_struct *vma)
{
	const struct inode *inode = file_user_inode(vma->vm_file);
	u32 size;

	if (!build_id_parse_nofault(vma, record->build_id, &size)) {
		record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record->build_id_size = size;
		return;
	}

	record->maj = MAJOR(inode->i_sb->s_dev);
	record->min = MINOR(inode->i_sb->s_dev);
	record->ino = inode->i_ino;
	record->ino_generation = inode->i_generation;
}

static void describe_mapping(struct task_walk *walk, struct vm_area_struct *vma, pid_t pid)
{
	struct mmap2_record record = {
		.header.type	= PERF_RECORD_MMAP2,
		.header.misc	= PERF_RECORD_MISC_USER,
		.pid		= pid,
		.tid		= pid,
		.addr		= vma->vm_start,
		.len		= vma->vm_end - vma->vm_start,
		.pgoff		= (u64)vma_start_pgoff(vma) << PAGE_SHIFT,
		.prot		= PROT_EXEC |
				  (vma->vm_flags & VM_READ ? PROT_READ : 0) |
				  (vma->vm_flags & VM_WRITE ? PROT_WRITE : 0),
		.flags		= (vma->vm_flags & VM_MAYSHARE ? MAP_SHARED : MAP_PRIVATE) |
				  (vma->vm_flags & VM_LOCKED ? MAP_LOCKED : 0) |
				  (is_vm_hugetlb_page(vma) ? MAP_HUGETLB : 0),
	};

	if (walk->full || !walk->path) {
		walk->omitted++;
		return;
	}

	if (vma->vm_file)
		identify_file(&record, vma);
	put_record(walk, &record, sizeof(record), mapping_name(vma, walk->path));
}

/* The owner may be stuck with the lock held, and that may be what is being recorded. */
static bool try_lock_mm(struct task_walk *walk, struct mm_struct *mm)
{
	for (int naps = 0; !mmap_read_trylock(mm); naps++) {
		if (naps == NAPS_PER_LOCK || walk->naps == NAPS_PER_WALK)
			return false;
		walk->naps++;
		fsleep(USEC_PER_MSEC);
	}
	return true;
}

/*
 * Describes the mappings from *@addr on. Returns false, with *@addr where to go
 * on, if it stopped to let a writer have the lock.
 */
static bool describe_some_mappings(struct task_walk *walk, struct mm_struct *mm, pid_t pid,
				   unsigned long *addr)
{
	struct vm_area_struct *vma;
	unsigned int seen = 0;

	VMA_ITERATOR(vmi, mm, *addr);

	for_each_vma(vmi, vma) {
		if (vma->vm_flags & VM_EXEC)
			describe_mapping(walk, vma, pid);

		/* Most processes are done by then, and could lose the lock for good. */
		if (++seen % 1024)
			continue;
		if (mmap_lock_is_contended(mm)) {
			*addr = vma->vm_end;
			return false;
		}
		cond_resched();
	}
	return true;
}

/* A leader that has exited has no mm, but its threads still do. */
static struct mm_struct *get_process_mm(struct task_struct *leader)
{
	struct task_struct *thread;
	struct mm_struct *mm;

	if (leader->flags & PF_KTHREAD)
		return NULL;

	thread = find_lock_task_mm(leader);
	if (!thread)
		return NULL;
	mm = thread->mm;
	mmget(mm);
	task_unlock(thread);
	return mm;
}

static void describe_process(struct task_walk *walk, struct task_struct *leader, pid_t pid)
{
	struct mm_struct *mm = get_process_mm(leader);
	unsigned long addr = 0;
	bool done = false;

	if (!mm)
		return;

	while (!done && try_lock_mm(walk, mm)) {
		done = describe_some_mappings(walk, mm, pid, &addr);
		mmap_read_unlock(mm);
	}
	if (!done)
		walk->omitted++;

	/* The last user unmaps everything, which must not happen under the caller's locks. */
	mmput_async(mm);
}

/* Going by number needs no lock between tasks, and ends however fast they fork. */
static void walk_tasks(struct task_walk *walk, enum pid_type type,
		       void (*describe)(struct task_walk *, struct task_struct *, pid_t))
{
	for (pid_t nr = 1; ; nr++) {
		struct task_struct *task;

		scoped_guard(rcu) {
			struct pid *pid = find_ge_pid(nr, &init_pid_ns);

			if (!pid)
				return;
			nr = pid_nr(pid);
			task = get_pid_task(pid, type);
		}

		if (task) {
			describe(walk, task, nr);
			put_task_struct(task);
		}
		cond_resched();
	}
}

/**
 * describe_tasks() - write records for the live tasks, BPF code and mappings
 * @m: takes as many whole records as fit, and does not overflow
 *
 * The records have no sample_id, and the initial namespace's pids. Names come
 * first and mappings last, since the names say most for their size.
 *
 * Return: the number of records left out. A process whose mmap lock stayed busy
 * counts as one.
 */
u64 describe_tasks(struct seq_file *m)
{
	char *path __free(kfree) = kmalloc(PATH_MAX, GFP_KERNEL);
	struct task_walk walk = { .m = m, .path = path };

	walk_tasks(&walk, PIDTYPE_PID, describe_comm);
	bpf_ksym_for_each(describe_bpf_symbol, &walk);
	walk_tasks(&walk, PIDTYPE_TGID, describe_process);
	return walk.omitted;
}

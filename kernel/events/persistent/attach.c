// SPDX-License-Identifier: GPL-2.0
/*
 * Attachments: file descriptors for recorders.
 *
 * They come from perf_event_open() and behave like its descriptors, but there is
 * no event behind them. So nothing that takes a perf descriptor can reach a
 * recorder's events through one, and closing one cannot affect the recorder.
 */

#include <linux/anon_inodes.h>
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/perf_persistent.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "recorder.h"

/* How often to look whether a reader has taken its last signal. */
#define SIGNAL_RECHECK	(HZ / 10)

/**
 * struct attachment - one open file
 * @proxy: the file's private data, for BPF maps
 * @file: the file
 * @rec: holds a reference; NULL for id 0
 * @ring: NULL if @cpu is -1
 * @cpu: or -1 for the whole recorder
 * @kind: which ring
 * @control: it may change the recorder
 * @read_lost: read() gives the lost count as well
 * @ready: @poll_watch has fired, and poll() has not reported it yet
 * @waitq: for poll()
 * @poll_watch: sets @ready
 * @signal_lock: serialises turning signals on and off
 * @fasync: who wants signals
 * @signal_watch: sends one; on the ring's list while @fasync is set
 * @signal_work: lets @signal_watch fire again once that signal has been taken
 */
struct attachment {
	struct perf_gate_proxy	proxy;
	struct file		*file;
	struct recorder		*rec;
	struct recorder_ring	*ring;
	int			cpu;
	int			kind;
	bool			control;
	bool			read_lost;
	atomic_t		ready;
	wait_queue_head_t	waitq;
	struct ring_watch	poll_watch;
	struct mutex		signal_lock; /* see above */
	struct fasync_struct	*fasync;
	struct ring_watch	signal_watch;
	struct delayed_work	signal_work;
};

static struct attachment *to_attachment(struct file *file)
{
	return container_of(file->private_data, struct attachment, proxy);
}

static enum ring_watch_state poll_due(struct ring_watch *watch)
{
	struct attachment *att = container_of(watch, struct attachment, poll_watch);

	atomic_set(&att->ready, 1);
	wake_up_all(&att->waitq);
	return RING_WATCH_IDLE;
}

/* epoll polls a file as it adds it, and reports only what a second poll finds. */
static bool is_epoll_insert(struct file *file, poll_table *wait)
{
#ifdef CONFIG_EPOLL
	return wait && wait->_qproc && READ_ONCE(file->f_ep);
#else
	return false;
#endif
}

static __poll_t attachment_poll(struct file *file, poll_table *wait)
{
	struct attachment *att = to_attachment(file);

	if (!att->rec)
		return 0;

	poll_wait(file, &att->rec->hangup, wait);
	poll_wait(file, &att->waitq, wait);

	if (READ_ONCE(att->rec->removed))
		return EPOLLHUP;
	if (!atomic_read(&att->ready))
		return 0;

	if (!is_epoll_insert(file, wait) && atomic_xchg(&att->ready, 0))
		ring_watch_restart(&att->poll_watch);
	return EPOLLIN | EPOLLRDNORM;
}

static enum ring_watch_state signal_due(struct ring_watch *watch)
{
	struct attachment *att = container_of(watch, struct attachment, signal_watch);

	kill_fasync(&att->fasync, SIGIO, POLL_IN);
	queue_delayed_work(system_dfl_wq, &att->signal_work, 1);
	return RING_WATCH_COUNTING;
}

static bool signal_is_pending(struct file *file)
{
	struct fown_struct *owner = file_f_owner(file);
	struct task_struct *task;
	int signum;

	if (!owner)
		return false;

	guard(rcu)();
	guard(read_lock_irqsave)(&owner->lock);

	signum = READ_ONCE(owner->signum) ?: SIGIO;
	task = pid_task(owner->pid, owner->pid_type);
	/* No siglock: the answer could change as soon as that was dropped. */
	return task && data_race(sigismember(&task->pending.signal, signum) ||
				 sigismember(&task->signal->shared_pending.signal, signum));
}

/* Nothing tells us that a signal has been taken, so look. */
static void signal_work(struct work_struct *work)
{
	struct attachment *att = container_of(work, struct attachment, signal_work.work);

	if (signal_is_pending(att->file)) {
		ring_watch_suspend(&att->signal_watch);
		queue_delayed_work(system_dfl_wq, &att->signal_work, SIGNAL_RECHECK);
	} else {
		ring_watch_resume(&att->signal_watch);
	}
}

static void stop_signals(struct attachment *att)
{
	disable_delayed_work_sync(&att->signal_work);
	ring_watch_del(&att->signal_watch);
	enable_delayed_work(&att->signal_work);
}

static int attachment_fasync(int fd, struct file *file, int on)
{
	struct attachment *att = to_attachment(file);
	int err;

	if (!att->rec)
		return 0;

	guard(mutex)(&att->signal_lock);

	err = fasync_helper(fd, file, on, &att->rec->hangup_fasync);
	if (err >= 0)
		err = fasync_helper(fd, file, on, &att->fasync);
	if (err < 0) {
		fasync_helper(fd, file, 0, &att->rec->hangup_fasync);
		return err;
	}

	if (!on)
		stop_signals(att);
	else if (att->ring && !att->signal_watch.ring)
		ring_watch_add(&att->signal_watch, att->ring, true);
	return 0;
}

/* Only the user page can be written, and only by the consumer. */
static vm_fault_t attachment_pfn_mkwrite(struct vm_fault *vmf)
{
	return vmf->pgoff ? VM_FAULT_SIGBUS : 0;
}

static const struct vm_operations_struct attachment_vm_ops = {
	.pfn_mkwrite	= attachment_pfn_mkwrite,
};

static const struct recorder_mem *mapped_mem(struct recorder_ring *ring,
					     struct vm_area_struct *vma)
{
	unsigned long size = vma->vm_end - vma->vm_start;
	unsigned long ring_end = PAGE_SIZE + perf_data_size(ring->rb);

	if (!vma_start_pgoff(vma))
		return size == PAGE_SIZE || size == ring_end ? &ring->mem : NULL;

	/* Pairs with recorder_add_aux(). */
	if (vma_start_pgoff(vma) != ring_end >> PAGE_SHIFT || !smp_load_acquire(&ring->has_aux))
		return NULL;

	return size == ring->aux.size ? &ring->aux : NULL;
}

/* The mapping holds the file, and that the memory, so there is nothing to undo. */
static int attachment_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct attachment *att = to_attachment(file);
	const struct recorder_mem *mem;
	void *consumer;

	if (!att->ring || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (READ_ONCE(att->rec->removed))
		return -ENODEV;

	mem = mapped_mem(att->ring, vma);
	if (!mem)
		return -EINVAL;

	if (vma->vm_flags & VM_WRITE) {
		if (!att->control || recorder_overwrites(att->rec))
			return -EACCES;

		consumer = cmpxchg(&att->ring->consumer, NULL, att);
		if (consumer && consumer != att)
			return -EBUSY;
	} else {
		vm_flags_clear(vma, VM_MAYWRITE);
	}

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &attachment_vm_ops;

	for (unsigned long offset = 0; offset < vma->vm_end - vma->vm_start; offset += PAGE_SIZE) {
		int err = remap_pfn_range(vma, vma->vm_start + offset,
					  PHYS_PFN(recorder_mem_phys(mem, offset)), PAGE_SIZE,
					  vm_get_page_prot(vma->vm_flags & ~VM_SHARED));

		if (err)
			return err;
	}
	return 0;
}

static ssize_t attachment_read(struct file *file, char __user *buf, size_t count, loff_t *ppos)
{
	struct attachment *att = to_attachment(file);
	size_t size = (1 + att->read_lost) * sizeof(u64);
	struct recorder *rec = att->rec;
	u64 values[2] = {};
	int cpu;

	if (!rec)
		return -EINVAL;
	if (count < size)
		return -ENOSPC;

	scoped_guard(mutex, &recorders_run_mutex) {
		if (rec->removed)
			return -ENODEV;

		for_each_cpu(cpu, att->ring ? cpumask_of(att->cpu) : rec->cpus) {
			values[0] += recorder_events_count(rec, cpu);
			values[1] += recorder_events_lost(rec, cpu, att->kind);
		}
	}

	return copy_to_user(buf, values, size) ? -EFAULT : size;
}

/* Any context. */
static __always_inline int move_gates(struct attachment *att, u32 op, bool all)
{
	struct recorder *rec = att->rec;
	int err = 0;

	if (!att->control || !rec)
		return -EPERM;
	if (READ_ONCE(rec->removed))
		return -ENODEV;
	if (!all)
		return perf_gate_control(rec->cpu[att->cpu].gate, op);

	for (int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		if (rec->cpu[cpu].gate)
			err = perf_gate_control(rec->cpu[cpu].gate, op) ?: err;
	}
	return err;
}

static int attachment_gate_control(struct perf_gate_proxy *proxy, u32 op)
{
	struct attachment *att = container_of(proxy, struct attachment, proxy);

	return move_gates(att, op, !att->ring);
}

static long attachment_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct attachment *att = to_attachment(file);
	int (*action)(struct recorder *rec);

	switch (cmd) {
	case PERF_EVENT_IOC_CREATE_RECORDER:
		if (!att->control)
			return -EPERM;
		return att->rec ? -EINVAL : recorder_create_from_user((void __user *)arg);
	case PERF_EVENT_IOC_GATE:
		if ((arg & ~(unsigned long)PERF_GATE_F_ALL) > PERF_GATE_LEAVE)
			return -EINVAL;
		return move_gates(att, arg & ~PERF_GATE_F_ALL, !att->ring || arg & PERF_GATE_F_ALL);
	case PERF_EVENT_IOC_ENABLE:
		action = recorder_start;
		break;
	case PERF_EVENT_IOC_DISABLE:
		action = recorder_stop;
		break;
	case PERF_EVENT_IOC_RESET:
		action = recorder_clear;
		break;
	case PERF_EVENT_IOC_REMOVE_RECORDER:
		action = recorder_remove;
		break;
	case PERF_EVENT_IOC_DELETE_PREVIOUS:
		action = recorder_delete_previous;
		break;
	default:
		return -ENOTTY;
	}

	if (!att->control)
		return -EPERM;
	return att->rec ? action(att->rec) : -EINVAL;
}

static void attachment_free(struct attachment *att)
{
	if (att->ring) {
		ring_watch_del(&att->poll_watch);
		stop_signals(att);
		cmpxchg(&att->ring->consumer, att, NULL);
	}
	if (att->rec)
		kobject_put(&att->rec->kobj);
	kfree(att);
}

DEFINE_FREE(attachment, struct attachment *, if (_T) attachment_free(_T))

static int attachment_release(struct inode *inode, struct file *file)
{
	attachment_free(to_attachment(file));
	return 0;
}

static const struct file_operations attachment_fops = {
	.release	= attachment_release,
	.read		= attachment_read,
	.poll		= attachment_poll,
	.unlocked_ioctl	= attachment_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.mmap		= attachment_mmap,
	.fasync		= attachment_fasync,
};

/* The recorder decides the rest. A tool that does not know that would misread it. */
static bool asks_only_to_attach(const struct perf_event_attr *attr)
{
	struct perf_event_attr rest = *attr;

	rest.type = 0;
	rest.size = 0;
	rest.config = 0;
	rest.config1 = 0;
	rest.config2 &= ~(u64)PERF_RECORDER_CONTROL;
	rest.read_format &= ~(u64)PERF_FORMAT_LOST;
	rest.watermark = 0;
	rest.wakeup_events = 0;
	rest.disabled = 0;
	rest.exclude_guest = 0;
	/* perf_copy_attr() fills this in. */
	rest.sample_max_stack = 0;

	return mem_is_zero(&rest, sizeof(rest)) && attr->config1 <= PERF_RECORDER_RING_SIDEBAND;
}

static int attachment_find_ring(struct attachment *att, u64 id)
{
	if (!id)
		return att->control && att->cpu == -1 ? 0 : -EINVAL;

	att->rec = recorder_get(id);
	if (!att->rec)
		return -ENOENT;
	if (att->cpu == -1)
		return 0;

	att->ring = recorder_ring(att->rec, att->cpu, att->kind);
	return att->ring ? 0 : -ENODEV;
}

/* perf_event_open() for an attr of our type. */
int perf_persistent_attach(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
			   unsigned long flags)
{
	struct attachment *att __free(attachment) = NULL;
	bool control = attr->config2 & PERF_RECORDER_CONTROL;
	int err = recorder_allow_read();

	if (err)
		return err;
	if (control && !capable(CAP_SYS_ADMIN))
		return -EACCES;
	if (!asks_only_to_attach(attr) || pid != -1 || group_fd != -1 ||
	    flags & ~PERF_FLAG_FD_CLOEXEC || cpu < -1 || cpu >= (int)nr_cpu_ids)
		return -EINVAL;

	att = kzalloc_obj(*att, GFP_KERNEL_ACCOUNT);
	if (!att)
		return -ENOMEM;

	att->proxy.control = attachment_gate_control;
	att->cpu = cpu;
	att->kind = attr->config1;
	att->control = control;
	att->read_lost = attr->read_format;
	init_waitqueue_head(&att->waitq);
	mutex_init(&att->signal_lock);
	INIT_DELAYED_WORK(&att->signal_work, signal_work);

	if (attr->watermark)
		att->poll_watch.bytes = attr->wakeup_watermark;
	else
		att->poll_watch.records = attr->wakeup_events;
	att->signal_watch = att->poll_watch;
	att->poll_watch.fire = poll_due;
	att->signal_watch.fire = signal_due;

	err = attachment_find_ring(att, attr->config);
	if (err)
		return err;
	if (att->ring)
		ring_watch_add(&att->poll_watch, att->ring, true);

	FD_PREPARE(fdf, flags & PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0,
		   anon_inode_getfile("[perf_recorder]", &attachment_fops, &att->proxy, O_RDWR));
	if (fdf.err)
		return fdf.err;

	no_free_ptr(att)->file = fd_prepare_file(fdf);
	return fd_publish(fdf);
}

static int persistent_event_init(struct perf_event *event)
{
	return -ENOENT;
}

/* It only supplies a type number, and a place in sysfs. */
static struct pmu persistent_pmu = {
	.task_ctx_nr	= perf_invalid_context,
	.event_init	= persistent_event_init,
};

bool perf_persistent_owns(const struct perf_event_attr *attr)
{
	return attr->type == persistent_pmu.type && persistent_pmu.dev;
}

static int __init persistent_pmu_init(void)
{
	int err = perf_pmu_register(&persistent_pmu, "persistent", -1);

	if (err)
		return err;

	perf_gate_proxy_fops = &attachment_fops;
	return persistent_pmu.dev ? recorders_sysfs_init(&persistent_pmu.dev->kobj) : -ENODEV;
}
late_initcall(persistent_pmu_init);

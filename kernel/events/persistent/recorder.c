// SPDX-License-Identifier: GPL-2.0

/**
 * DOC: Life cycle and locking
 *
 * A recorder is made from a struct recorder_spec, which comes from the command
 * line or the create ioctl. It has an event for each present CPU, online or not.
 * Those of an offline CPU are parked, so the hotplug callback only has to put
 * them back. Events whose PMU or tracepoint is missing, and CPUs that are added,
 * are caught up with by a work item.
 *
 * Removing a recorder closes its events at once. Its rings and gates stay until
 * the last attachment, mapping or BPF map lets go of it.
 *
 * Locks, outermost first:
 *
 * ``recorders_mutex``
 *   Creating, changing and removing recorders. Opening and closing an event
 *   take the CPU hotplug lock inside it. Removing sysfs files waits for their
 *   readers inside it, so those never take it.
 *
 * ``recorders_run_mutex``
 *   Starting, stopping, clearing and copying. The hotplug callback takes it, so
 *   no event is opened or closed under it. Perf's own locks nest inside.
 *
 * ``recorder_blob::lock`` and ``recorder_ring::lock``
 *   Leaves.
 *
 * Writers, gates and freezing take no lock.
 */

#include <linux/io.h>
#include <linux/mm.h>
#include <linux/security.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <linux/vmalloc.h>

#include "../../rcu/rcu.h"
#include "recorder.h"

#define DEFAULT_DATA_SIZE	SZ_1M
#define DEFAULT_SIDEBAND_SIZE	SZ_256K
#define DEFAULT_AUX_SIZE	SZ_4M

LIST_HEAD(recorders);
/* For the list, and for what each recorder consists of. */
DEFINE_MUTEX(recorders_mutex);
/* For starting and stopping. */
DEFINE_MUTEX(recorders_run_mutex);

/* What VMCOREINFO points to. Under recorders_mutex. */
struct perf_image_directory recorders_directory = {
	.header = { .magic = PERF_IMAGE_DIRECTORY_MAGIC, .version = PERF_IMAGE_VERSION },
};

static unsigned int max_recorders = 64;
static int last_id;

/* The checks of a perf_event_open() that sees everything on a CPU. */
int recorder_allow_read(void)
{
	if (!perfmon_capable())
		return -EACCES;

	return security_perf_event_open(PERF_SECURITY_OPEN) ?:
	       security_perf_event_open(PERF_SECURITY_CPU) ?:
	       security_perf_event_open(PERF_SECURITY_KERNEL) ?:
	       security_perf_event_open(PERF_SECURITY_TRACEPOINT) ?:
	       security_locked_down(LOCKDOWN_PERF);
}

static phys_addr_t root_phys(struct recorder *rec)
{
	return rec->region.mem.phys ?: virt_to_phys(rec->root);
}

static void directory_replace(u64 old, u64 new)
{
	for (int i = 0; i < PERF_IMAGE_MAX_RECORDERS; i++) {
		if (recorders_directory.root[i] == old) {
			WRITE_ONCE(recorders_directory.root[i], new);
			return;
		}
	}
}

/* The last reference is gone, and so are the events. */
void recorder_release(struct kobject *kobj)
{
	struct recorder *rec = container_of(kobj, struct recorder, kobj);
	struct recorder_ring *ring;

	recorder_for_each_ring(ring, rec)
		recorder_ring_free(ring);
	for (int cpu = 0; cpu < nr_cpu_ids; cpu++)
		perf_gate_put(rec->cpu[cpu].gate);

	recorder_events_free(rec);
	recorder_blob_free(&rec->manifest);
	recorder_blob_free(&rec->names);
	if (rec->root && !rec->region.mem.addr)
		free_pages_exact(rec->root, recorder_root_size());
	recorder_region_unclaim(rec);
	free_cpumask_var(rec->cpus);
	kvfree(rec);
}

/* Undo as much of recorder_create() as has been done, and drop its reference. */
static void recorder_destroy(struct recorder *rec)
{
	struct recorder_event *event;

	lockdep_assert_held(&recorders_mutex);

	/* Closing a tracepoint is slow; the others must not go on recording that. */
	scoped_guard(mutex, &recorders_run_mutex) {
		WRITE_ONCE(rec->removed, true);
		list_del_rcu(&rec->node);
		recorder_run(rec, false);
	}

	if (rec->root) {
		directory_replace(root_phys(rec), 0);
		WRITE_ONCE(rec->root->header.magic, 0);
	}
	if (rec->kobj.state_in_sysfs)
		kobject_del(&rec->kobj);
	kvfree(no_free_ptr(rec->previous));

	recorder_names_stop(rec);

	/* Each tracepoint waits for grace periods, and a wildcard may have found thousands. */
	rcu_expedite_gp();
	list_for_each_entry(event, &rec->events, node)
		recorder_event_close(rec, event);
	/* For writers of sideband, and for a freeze. */
	synchronize_rcu();
	rcu_unexpedite_gp();

	wake_up_all(&rec->hangup);
	kill_fasync(&rec->hangup_fasync, SIGIO, POLL_HUP);
	kobject_put(&rec->kobj);
}

static struct recorder *recorder_alloc(struct recorder_spec *spec)
{
	struct recorder *rec = kvzalloc(struct_size(rec, cpu, nr_cpu_ids), GFP_KERNEL);

	if (!rec || !zalloc_cpumask_var(&rec->cpus, GFP_KERNEL)) {
		kvfree(rec);
		return NULL;
	}

	kobject_init(&rec->kobj, &recorder_ktype);
	INIT_LIST_HEAD(&rec->node);
	INIT_LIST_HEAD(&rec->events);
	init_waitqueue_head(&rec->hangup);
	recorder_names_init(rec);

	strscpy(rec->info.name, spec->name);
	rec->info.flags = spec->flags;
	rec->info.cpu_limit = nr_cpu_ids;

	cpumask_setall(rec->cpus);
	if (spec->cpus)
		cpulist_parse(spec->cpus, rec->cpus);
	cpumask_and(rec->cpus, rec->cpus, cpu_possible_mask);
	return rec;
}

static int check_room(struct recorder_spec *spec)
{
	unsigned int max = READ_ONCE(max_recorders);
	struct recorder *other;

	list_for_each_entry(other, &recorders, node) {
		if (!strcmp(other->info.name, spec->name))
			return recorder_spec_fail(spec, -EEXIST,
						  "'%s': a recorder of this name already exists",
						  spec->name);
	}

	if (list_count_nodes(&recorders) >= max || last_id == INT_MAX)
		return recorder_spec_fail(spec, -ENOSPC,
					  "past the limit kernel.perf_persistent_max_recorders=%u",
					  max);
	return 0;
}

/* Only the boot parameter has mem=, so the init text is still there for that. */
static noinline int __ref set_sizes(struct recorder *rec, struct recorder_spec *spec)
{
	u64 *size = rec->info.ring_size, per_cpu;

	size[PERF_RECORDER_RING_DATA] = spec->size[PERF_RECORDER_RING_DATA] ?: DEFAULT_DATA_SIZE;
	if (!(spec->flags & PERF_RECORDER_F_NO_SIDEBAND))
		size[PERF_RECORDER_RING_SIDEBAND] = spec->size[PERF_RECORDER_RING_SIDEBAND] ?:
						    DEFAULT_SIDEBAND_SIZE;

	for (unsigned int i = 0; i < spec->nr_events; i++) {
		if (recorder_event_may_be_aux(&spec->events[i]))
			rec->aux_size = spec->size[PERF_RECORDER_RING_AUX] ?: DEFAULT_AUX_SIZE;
	}
	if (spec->size[PERF_RECORDER_RING_AUX] && !rec->aux_size)
		return recorder_spec_fail(spec, -EINVAL, "aux_size: there is no AUX event");

	if (spec->mem_label || spec->mem_size)
		return recorder_region_claim(rec, spec);

	per_cpu = size[PERF_RECORDER_RING_DATA] + size[PERF_RECORDER_RING_SIDEBAND] + rec->aux_size;
	return recorder_mem_check(spec, per_cpu * cpumask_weight_and(rec->cpus, cpu_present_mask));
}

static int add_gates(struct recorder *rec)
{
	int cpu;

	for_each_cpu(cpu, rec->cpus) {
		rec->cpu[cpu].gate = perf_gate_alloc(cpu_to_node(cpu));
		if (!rec->cpu[cpu].gate)
			return -ENOMEM;
		if (!(rec->info.flags & PERF_RECORDER_F_SOFT_DISABLE))
			perf_gate_control(rec->cpu[cpu].gate, PERF_GATE_ON);
	}
	return 0;
}

static int check_none_pending(struct recorder *rec, struct recorder_spec *spec)
{
	struct recorder_event *event;

	if (!cpumask_intersects(rec->cpus, cpu_present_mask))
		return 0;

	list_for_each_entry(event, &rec->events, node) {
		if (event->state == PERF_IMAGE_EVENT_PENDING)
			return recorder_spec_fail(spec, -ENOENT,
						  "'%.96s': this machine has no such event (type %u, config %#llx)",
						  event->spec.name, event->spec.attr.type,
						  event->spec.attr.config);
	}
	return 0;
}

/* __ref, as set_sizes() is. */
static noinline int __ref add_root(struct recorder *rec)
{
	struct perf_image_root *root;

	if (rec->region.mem.addr)
		recorder_region_reuse(rec);
	else
		rec->root = alloc_pages_exact(recorder_root_size(), GFP_KERNEL | __GFP_ZERO);

	root = rec->root;
	if (!root)
		return -ENOMEM;

	root->header.version = PERF_IMAGE_VERSION;
	root->addr = root_phys(rec);
	root->flags = rec->info.flags;
	root->cpu_limit = nr_cpu_ids;
	root->page_size = PAGE_SIZE;
	root->long_size = sizeof(long);
	root->status.state = PERF_RECORDER_STOPPED;
	recorder_blob_init(&rec->manifest, &root->manifest);
	recorder_blob_init(&rec->names, &root->tasks);
	return 0;
}

/* Give rings to the present CPUs that have none. Under recorders_mutex. */
int recorder_add_cpus(struct recorder *rec, struct recorder_spec *why)
{
	int cpu, err;

	for_each_cpu_and(cpu, rec->cpus, cpu_present_mask) {
		err = recorder_add_rings(rec, cpu, why);
		if (err)
			return err;
		recorder_names_watch(rec, cpu);
	}
	return 0;
}

static int recorder_publish(struct recorder *rec, struct recorder_spec *spec)
{
	int err = recorder_update_manifest(rec);

	if (err == -ENOSPC)
		return recorder_spec_fail(spec, err, "its manifest does not fit in %s",
					  rec->region.mem.addr ? "mem=" : "the limit of 16M");
	if (err)
		return err;

	WRITE_ONCE(rec->root->header.magic, PERF_IMAGE_ROOT_MAGIC);
	recorder_mem_flush(&rec->region.mem);
	directory_replace(0, root_phys(rec));

	scoped_guard(mutex, &recorders_run_mutex)
		list_add_tail_rcu(&rec->node, &recorders);

	if (!(rec->info.flags & PERF_RECORDER_F_DISABLED))
		err = recorder_start(rec);
	if (err == -EBUSY)
		return recorder_spec_fail(spec, err, "another event has its PMU to itself");

	return err ?: recorder_sysfs_add(rec);
}

/**
 * recorder_create() - make a recorder
 * @spec: what to make; it loses its events, and gets the cause of a failure
 * @may_wait: events that this machine does not have yet are left pending
 *
 * Return: its id, or a negative errno with nothing left behind.
 */
int recorder_create(struct recorder_spec *spec, bool may_wait)
{
	struct recorder *rec;
	int err;

	guard(mutex)(&recorders_mutex);

	err = recorder_spec_check(spec) ?: check_room(spec);
	if (err)
		return err;

	rec = recorder_alloc(spec);
	if (!rec)
		return recorder_spec_fail(spec, -ENOMEM, "out of memory");
	rec->info.id = last_id + 1;

	err = set_sizes(rec, spec) ?:
	      add_gates(rec) ?:
	      recorder_events_init(rec, spec) ?:
	      recorder_events_open(rec, spec) ?:
	      (may_wait ? 0 : check_none_pending(rec, spec));
	if (!err) {
		spec->error[0] = '\0';
		err = add_root(rec) ?:
		      recorder_add_cpus(rec, spec) ?:
		      recorder_events_connect(rec, spec) ?:
		      recorder_publish(rec, spec);
	}
	if (!err) {
		vfree(no_free_ptr(rec->region.backup));
		return ++last_id;
	}

	recorder_destroy(rec);
	if (!spec->error[0])
		recorder_spec_fail(spec, err, err == -ENOMEM ? "out of memory" : "it cannot start");
	return err;
}

/* Returns a reference for kobject_put(), or NULL. */
struct recorder *recorder_get(u64 id)
{
	struct recorder *rec;

	guard(mutex)(&recorders_mutex);

	list_for_each_entry(rec, &recorders, node) {
		if (rec->info.id == id) {
			kobject_get(&rec->kobj);
			return rec;
		}
	}
	return NULL;
}

int recorder_remove(struct recorder *rec)
{
	guard(mutex)(&recorders_mutex);
	if (rec->removed)
		return -ENODEV;

	recorder_destroy(rec);
	return 0;
}

int recorder_delete_previous(struct recorder *rec)
{
	guard(mutex)(&recorders_mutex);
	if (rec->removed)
		return -ENODEV;
	if (!rec->previous)
		return -ENOENT;

	/* This waits for those who are reading it. */
	kernfs_remove_by_name(rec->kobj.sd, "previous");
	kvfree(no_free_ptr(rec->previous));
	return 0;
}

static const unsigned int max_max_recorders = PERF_IMAGE_MAX_RECORDERS;

static const struct ctl_table recorder_sysctls[] = {
	{
		.procname	= "perf_persistent_max_recorders",
		.data		= &max_recorders,
		.maxlen		= sizeof(max_recorders),
		.mode		= 0644,
		.proc_handler	= proc_douintvec_minmax,
		.extra2		= (void *)&max_max_recorders,
	},
	{
		.procname	= "perf_persistent_max_kb",
		.data		= &recorders_max_kb,
		.maxlen		= sizeof(recorders_max_kb),
		.mode		= 0644,
		.proc_handler	= proc_doulongvec_minmax,
	},
};

static int __init recorder_limits_init(void)
{
	recorders_max_kb = totalram_pages() / 4 * (PAGE_SIZE / SZ_1K);
	register_sysctl_init("kernel", recorder_sysctls);
	return 0;
}
pure_initcall(recorder_limits_init);

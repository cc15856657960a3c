/* SPDX-License-Identifier: GPL-2.0 */
/* Recorders' internals. recorder.c describes their life cycle and lock order. */
#ifndef _PERF_PERSISTENT_RECORDER_H
#define _PERF_PERSISTENT_RECORDER_H

#include <linux/kobject.h>
#include <linux/perf_gate.h>
#include <linux/seq_file.h>
#include <linux/util_macros.h>

#include "../internal.h"
#include "spec.h"

/**
 * struct recorder_mem - memory that is contiguous here, and that a dump can find
 * @addr: where it is mapped, or NULL
 * @size: a multiple of the page size
 * @phys: its address if it is part of a mem= region, or 0
 * @pages: otherwise the address of each page; not in a slab
 */
struct recorder_mem {
	void		*addr;
	size_t		size;
	phys_addr_t	phys;
	u64		*pages;
};

/**
 * struct recorder_region - the memory that mem= names
 * @mem: all of it; no address without mem=
 * @used: how much has been handed out, from the start
 * @blob_size: what each copy of a blob gets
 * @backup: what it held, until the recorder has been made
 * @not_system_ram: so dumps and hibernation images would leave it out
 */
struct recorder_region {
	struct recorder_mem	mem;
	size_t			used;
	size_t			blob_size;
	void			*backup;
	bool			not_system_ram;
};

/**
 * struct recorder_ring - one CPU's data or sideband ring; lives as long as its recorder
 * @owner: how @rb's writers reach us
 * @rb: inside @mem
 * @cpu: the only CPU that writes it
 * @mem: the user page, the ring and @rb
 * @aux: the AUX buffer; set once, under recorders_run_mutex
 * @has_aux: says so, with release ordering
 * @consumer: the attachment that may move the tails, or NULL; by cmpxchg()
 * @lock: protects @watches, their state, and stores to the wake_* fields
 * @watches: list of struct ring_watch
 * @wake_bytes: a watch is due when this many bytes have been written
 * @wake_records: or this many records
 * @wake_aux: or when the AUX watermark has moved from here
 * @wake_work: fires the watches that are due, on @cpu if that is online
 * @rt_work: does that for it with PREEMPT_RT
 */
struct recorder_ring {
	struct perf_buffer_owner	owner;
	struct perf_buffer		*rb;
	unsigned int			cpu;
	struct recorder_mem		mem;
	struct recorder_mem		aux;
	bool				has_aux;
	void				*consumer;
	spinlock_t			lock; /* see above */
	struct list_head		watches;
	unsigned long			wake_bytes;
	unsigned long			wake_records;
	long				wake_aux;
	struct irq_work			wake_work;
	struct work_struct		rt_work;
};

enum ring_watch_state {
	RING_WATCH_IDLE,	/* costs the writer nothing */
	RING_WATCH_COUNTING,	/* records are counted, but it does not fire */
	RING_WATCH_ARMED,
};

/**
 * struct ring_watch - somebody who waits for records
 * @fire: called under the ring's lock, in any context that may take it;
 *	returns the next state
 * @bytes: fire after this many bytes, or 0
 * @records: or else after this many records
 * @ring: the ring, while the watch is on its list
 * @node: on that list
 * @state: under the ring's lock, as are the marks
 * @bytes_mark: where counting began
 * @records_mark: the same, in records
 * @aux_mark: the same, for AUX data
 */
struct ring_watch {
	enum ring_watch_state	(*fire)(struct ring_watch *watch);
	unsigned long		bytes;
	unsigned long		records;
	struct recorder_ring	*ring;
	struct list_head	node;
	enum ring_watch_state	state;
	unsigned long		bytes_mark;
	unsigned long		records_mark;
	long			aux_mark;
};

/**
 * struct ring_view - a ring or AUX buffer to read, of this boot or an earlier one
 * @bytes: its contents
 * @size: a power of two
 * @user_page: its head and tail
 * @reserved: the head with writes in progress included; not for AUX
 * @overwrite: it keeps the newest data
 * @live: writers may be running
 *
 * Nothing that these point to is trusted.
 */
struct ring_view {
	const void				*bytes;
	size_t					size;
	const struct perf_event_mmap_page	*user_page;
	const unsigned long			*reserved;
	bool					overwrite;
	bool					live;
};

/**
 * struct recorder_blob - sections that are replaced as a whole
 * @lock: protects the rest and *@ref; nothing nests inside it
 * @ref: how a dump finds them
 * @copy: the memory behind each of @ref's copies
 * @size_hint: the buffer that was large enough last time
 */
struct recorder_blob {
	struct mutex		lock; /* see above */
	struct perf_image_blob	*ref;
	struct recorder_mem	copy[2];
	size_t			size_hint;
};

/**
 * struct recorder_event - one event of a recorder, on all its CPUs
 * @node: on the recorder's list, in the order of @id
 * @spec: what was asked for, completed as it becomes known
 * @origin: the event whose wildcards found it, or NULL
 * @id: in its records
 * @state: what the manifest says
 * @flags: PERF_IMAGE_EVENT_F_*
 * @error: why it failed; if it is open, why a CPU has been without it
 * @format: of a tracepoint that has gone, for the records that it left
 * @resolved: @spec.attr is complete
 * @described: the manifest has it as open, so it may record
 * @on_cpu: by CPU number; parked until it has a ring
 *
 * Under recorders_mutex. Changing the list or @on_cpu needs recorders_run_mutex
 * as well, so either is enough to read them. The list only grows, and a freeze
 * walks it with no lock.
 */
struct recorder_event {
	struct list_head		node;
	struct recorder_event_spec	spec;
	struct recorder_event		*origin;
	u64				id;
	enum perf_image_event_state	state;
	u32				flags;
	int				error;
	char				*format;
	bool				resolved;
	bool				described;
	struct perf_event		*on_cpu[];
};

/**
 * struct recorder_cpu - what a recorder has on one CPU
 * @ring: the data and sideband rings, once the CPU is present; each is set once,
 *	with release ordering
 * @gate: shared by the events here; NULL if the CPU is not the recorder's
 * @aux_event: the AUX event here, once it has its buffer; RCU-sched
 * @names_watch: waits for the sideband ring to be half rewritten
 * @recorder: for @names_watch
 */
struct recorder_cpu {
	struct recorder_ring	*ring[PERF_RECORDER_RING_AUX];
	struct perf_gate	*gate;
	struct perf_event	*aux_event;
	struct ring_watch	names_watch;
	struct recorder		*recorder;
};

/**
 * struct recorder - a named set of kernel-owned events, and their rings
 * @kobj: its sysfs directory, and its references: the list's and each attachment's
 * @node: on recorders; changes need both mutexes, and freezing needs neither
 * @info: its name, id, flags and sizes; only the AUX size ever changes
 * @aux_size: what an AUX event gets
 * @cpus: the possible CPUs that it records on
 * @events: list of struct recorder_event
 * @nr_events: its length
 * @root: what a dump finds; its status is the recorder's state, which changes
 *	under recorders_run_mutex, or by freezing
 * @region: where everything is with mem=
 * @manifest: its description
 * @names: what was alive when the sideband rings last needed that
 * @names_work: renews @names
 * @names_after: not before this many jiffies
 * @previous: the image of the last boot, or NULL; under recorders_mutex
 * @previous_size: its size
 * @removed: set once, under both mutexes
 * @hangup: woken when it is removed
 * @hangup_fasync: signalled then
 * @cpu: by CPU number
 */
struct recorder {
	struct kobject			kobj;
	struct list_head		node;
	struct perf_image_recorder	info;
	size_t				aux_size;
	cpumask_var_t			cpus;
	struct list_head		events;
	unsigned int			nr_events;
	struct perf_image_root		*root;
	struct recorder_region		region;
	struct recorder_blob		manifest;
	struct recorder_blob		names;
	struct delayed_work		names_work;
	unsigned long			names_after;
	void				*previous;
	size_t				previous_size;
	bool				removed;
	wait_queue_head_t		hangup;
	struct fasync_struct		*hangup_fasync;
	struct recorder_cpu		cpu[];
};

#define recorder_log(level, name, fmt, ...) \
	printk(level "perf_persistent: %s: " fmt "\n", name, ##__VA_ARGS__)
#define recorder_warn(rec, ...)	recorder_log(KERN_WARNING, (rec)->info.name, __VA_ARGS__)
#define recorder_info(rec, ...)	recorder_log(KERN_INFO, (rec)->info.name, __VA_ARGS__)

static inline size_t recorder_root_size(void)
{
	return struct_size_t(struct perf_image_root, cpu, nr_cpu_ids);
}

static inline bool recorder_overwrites(const struct recorder *rec)
{
	return !(rec->info.flags & PERF_RECORDER_F_DISCARD);
}

static inline enum perf_recorder_state recorder_state(const struct recorder *rec)
{
	return READ_ONCE(rec->root->status.state);
}

static inline struct recorder_ring *recorder_ring(const struct recorder *rec, int cpu, int kind)
{
	/* Pairs with recorder_add_rings(). */
	return smp_load_acquire(&rec->cpu[cpu].ring[kind]);
}

/* Every ring of @rec, in no useful order. */
#define recorder_for_each_ring(ring, rec)						\
	for (int __i = 0; __i < nr_cpu_ids * PERF_RECORDER_RING_AUX; __i++)		\
		for_each_if((ring = recorder_ring(rec, __i / PERF_RECORDER_RING_AUX,	\
						  __i % PERF_RECORDER_RING_AUX)))

static inline int recorder_event_ring(const struct recorder_event *event)
{
	return event->flags & PERF_IMAGE_EVENT_F_SIDEBAND ? PERF_RECORDER_RING_SIDEBAND :
							    PERF_RECORDER_RING_DATA;
}

/* memory.c */
extern unsigned long recorders_max_kb;
int recorder_mem_check(struct recorder_spec *spec, u64 size);
void recorder_mem_charge(long size);
int recorder_mem_alloc(struct recorder_mem *mem, struct recorder_region *region,
		       size_t size, int node);
int recorder_mem_map(struct recorder_mem *mem, void **pages, unsigned long nr_pages);
void recorder_mem_free(struct recorder_mem *mem);
phys_addr_t recorder_mem_phys(const struct recorder_mem *mem, size_t offset);
void recorder_mem_describe(const struct recorder_mem *mem, size_t offset, size_t size,
			   struct perf_image_extent *extent);
void recorder_mem_flush(const struct recorder_mem *mem);

/* ring.c */
size_t recorder_ring_footprint(size_t size);
int recorder_add_rings(struct recorder *rec, int cpu, struct recorder_spec *why);
int recorder_add_aux(struct recorder *rec, struct perf_event *event, struct recorder_spec *why);
void recorder_ring_clear(struct recorder_ring *ring);
void recorder_ring_abandon_write(struct recorder *rec, struct recorder_ring *ring);
void recorder_ring_free(struct recorder_ring *ring);

/* watch.c */
void recorder_ring_init_watches(struct recorder_ring *ring);
void recorder_ring_sync_watches(struct recorder_ring *ring);
void ring_watch_add(struct ring_watch *watch, struct recorder_ring *ring, bool fire_if_used);
void ring_watch_restart(struct ring_watch *watch);
void ring_watch_resume(struct ring_watch *watch);
void ring_watch_suspend(struct ring_watch *watch);
void ring_watch_del(struct ring_watch *watch);

/* snapshot.c */
void snapshot_ring(struct seq_file *m, const struct ring_view *view,
		   struct perf_image_ring info, bool with_bytes);
void snapshot_begin(struct seq_file *m);
struct perf_image_ring snapshot_nth_ring(unsigned int n);

/* blob.c */
void recorder_blob_init(struct recorder_blob *blob, struct perf_image_blob *ref);
int recorder_blob_update(struct recorder *rec, struct recorder_blob *blob,
			 bool (*fill)(struct seq_file *m, struct recorder *rec));
void recorder_blob_show(struct recorder_blob *blob, struct seq_file *m);
void recorder_blob_free(struct recorder_blob *blob);

/* manifest.c */
void recorder_set_ref_time(struct perf_image_status *status);
void recorder_event_keep_format(struct recorder_event *event);
int recorder_update_manifest(struct recorder *rec);

/* names.c */
void recorder_names_init(struct recorder *rec);
int recorder_names_update(struct recorder *rec);
void recorder_names_watch(struct recorder *rec, int cpu);
void recorder_names_stop(struct recorder *rec);

/* region.c */
int recorder_region_claim(struct recorder *rec, struct recorder_spec *spec);
void recorder_region_reuse(struct recorder *rec);
void recorder_region_unclaim(struct recorder *rec);

/* previous.c */
void recorder_save_previous(struct recorder *rec);

/* attr.c */
int recorder_event_resolve(struct recorder *rec, struct recorder_event *event,
			   struct recorder_spec *why);
bool recorder_event_may_be_aux(const struct recorder_event_spec *spec);
void recorder_sideband_attr(struct recorder *rec, struct perf_event_attr *attr);

/* events.c */
int recorder_events_init(struct recorder *rec, struct recorder_spec *spec);
int recorder_events_open(struct recorder *rec, struct recorder_spec *strict);
int recorder_events_connect(struct recorder *rec, struct recorder_spec *strict);
int recorder_events_run(struct recorder *rec, int cpu, bool run);
void recorder_event_close(struct recorder *rec, struct recorder_event *event);
void recorder_event_abandon(struct recorder *rec, struct recorder_event *event, int err,
			    const char *cause);
void recorder_events_free(struct recorder *rec);
u64 recorder_events_count(struct recorder *rec, int cpu);
u64 recorder_events_lost(struct recorder *rec, int cpu, int kind);

/* recorder.c */
extern struct list_head recorders;
extern struct mutex recorders_mutex;
extern struct mutex recorders_run_mutex;
extern struct perf_image_directory recorders_directory;
int recorder_allow_read(void);
int recorder_create(struct recorder_spec *spec, bool may_wait);
struct recorder *recorder_get(u64 id);
int recorder_add_cpus(struct recorder *rec, struct recorder_spec *why);
int recorder_remove(struct recorder *rec);
int recorder_delete_previous(struct recorder *rec);
void recorder_release(struct kobject *kobj);

/* control.c */
int recorder_run(struct recorder *rec, bool run);
int recorder_start(struct recorder *rec);
int recorder_stop(struct recorder *rec);
int recorder_clear(struct recorder *rec);

/* sysfs.c */
extern const struct kobj_type recorder_ktype;
int recorder_sysfs_add(struct recorder *rec);
int recorders_sysfs_init(struct kobject *parent);

/* image.c */
int recorder_add_image_files(struct recorder *rec);

/* refresh.c */
void recorders_refresh(void);

/* create.c */
int recorder_create_from_user(struct perf_recorder_attr __user *uattr);

#endif /* _PERF_PERSISTENT_RECORDER_H */

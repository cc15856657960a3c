// SPDX-License-Identifier: GPL-2.0
/*
 * The files manifest, image and previous.
 *
 * Each is a seq_file. The records of the first two are the description, each
 * ring, and the end mark, so a reader costs the memory of one ring. sysfs has no
 * per-open state for binary files; kernfs has.
 */

#include <linux/kernfs.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "describe.h"
#include "recorder.h"

#define PREVIOUS_CHUNK	SZ_256K

static struct recorder *file_recorder(struct seq_file *m)
{
	struct kernfs_open_file *of = m->private;

	return of->kn->priv;
}

static void mark_aux_gap(void *event)
{
	struct perf_buffer *rb = ((struct perf_event *)event)->rb;

	perf_event_aux_event(event, rb->aux_head, 0, PERF_AUX_FLAG_TRUNCATED);
}

/* Hardware publishes its head only when it stops. */
static void show_aux(struct seq_file *m, struct recorder *rec, struct ring_view *view,
		     struct perf_image_ring info, bool with_bytes)
{
	struct perf_event *event = rec->cpu[info.cpu].aux_event;
	bool stop = with_bytes && event && READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE;

	/* seq_file also tries what is left of its buffer. That is not worth a gap. */
	if (stop && m->size - m->count < view->size + SZ_1K)
		return seq_commit(m, -1);

	if (stop)
		perf_event_disable(event);

	snapshot_ring(m, view, info, with_bytes);

	if (stop && recorder_state(rec) == PERF_RECORDER_RUNNING) {
		smp_call_function_single(info.cpu, mark_aux_gap, event, true);
		perf_event_unpark(event);
	}
}

static void show_ring(struct seq_file *m, struct recorder *rec, struct perf_image_ring info,
		      bool with_bytes)
{
	bool aux = info.kind == PERF_RECORDER_RING_AUX;
	struct recorder_ring *ring;
	struct ring_view view;

	ring = recorder_ring(rec, info.cpu, aux ? PERF_RECORDER_RING_DATA : info.kind);
	if (!ring)
		return;

	view = (struct ring_view){
		.bytes		= ring->mem.addr + PAGE_SIZE,
		.size		= perf_data_size(ring->rb),
		.user_page	= ring->rb->user_page,
		.reserved	= (unsigned long *)&ring->rb->head,
		.overwrite	= recorder_overwrites(rec),
		.live		= true,
	};
	if (info.kind != PERF_RECORDER_RING_SIDEBAND && perf_gate_closed(rec->cpu[info.cpu].gate))
		info.flags |= PERF_IMAGE_RING_F_GATE_CLOSED;

	guard(mutex)(&recorders_run_mutex);

	if (!aux) {
		info.lost = local_read(&ring->rb->lost);
		info.total_lost = recorder_events_lost(rec, info.cpu, info.kind);
		snapshot_ring(m, &view, info, with_bytes);
	} else if (ring->aux.addr) {
		view.bytes = ring->aux.addr;
		view.size = ring->aux.size;
		show_aux(m, rec, &view, info, with_bytes);
	}
}

static void show_description(struct seq_file *m, struct recorder *rec, bool with_names)
{
	/* Freezing changes it without a lock. */
	struct perf_image_status status = data_race(rec->root->status);

	if (!status.end)
		recorder_set_ref_time(&status);

	snapshot_begin(m);
	recorder_blob_show(&rec->manifest, m);
	image_section_put(m, PERF_IMAGE_STATUS, &status, sizeof(status));
	if (with_names)
		recorder_blob_show(&rec->names, m);
}

static loff_t end_index(void)
{
	return 1 + nr_cpu_ids * PERF_RECORDER_NR_RINGS;
}

static int show_part(struct seq_file *m, loff_t index, bool whole)
{
	struct recorder *rec = file_recorder(m);

	if (!index)
		show_description(m, rec, whole);
	else if (index < end_index())
		show_ring(m, rec, snapshot_nth_ring(index - 1), whole);
	else
		image_section_put(m, PERF_IMAGE_END, NULL, 0);
	return 0;
}

static int manifest_show(struct seq_file *m, void *pos)
{
	return show_part(m, *(loff_t *)pos, false);
}

static int image_show(struct seq_file *m, void *pos)
{
	return show_part(m, *(loff_t *)pos, true);
}

static void *part_start(struct seq_file *m, loff_t *pos)
{
	return *pos <= end_index() ? pos : NULL;
}

static void *part_next(struct seq_file *m, void *v, loff_t *pos)
{
	++*pos;
	return part_start(m, pos);
}

static int previous_show(struct seq_file *m, void *pos)
{
	struct recorder *rec = file_recorder(m);
	size_t offset = *(loff_t *)pos * PREVIOUS_CHUNK;

	seq_write(m, rec->previous + offset,
		  min_t(size_t, rec->previous_size - offset, PREVIOUS_CHUNK));
	return 0;
}

static void *previous_start(struct seq_file *m, loff_t *pos)
{
	return *pos * PREVIOUS_CHUNK < file_recorder(m)->previous_size ? pos : NULL;
}

static void *previous_next(struct seq_file *m, void *v, loff_t *pos)
{
	++*pos;
	return previous_start(m, pos);
}

/* Going back would make a new snapshot, which does not go with the old one. */
static int stream_open_checked(struct kernfs_open_file *of)
{
	of->file->f_mode &= ~(FMODE_LSEEK | FMODE_PREAD);
	return recorder_allow_read();
}

/* seq_file would double its way up to twice the size, stopping any trace each time. */
static int image_open(struct kernfs_open_file *of)
{
	struct recorder *rec = of->kn->priv;
	struct seq_file *m = of->seq_file;
	size_t size;
	int err;

	err = stream_open_checked(of);
	if (err)
		return err;

	size = PAGE_SIZE + max_array(rec->info.ring_size, PERF_RECORDER_NR_RINGS);
	m->buf = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!m->buf)
		return -ENOMEM;

	m->size = size;
	return 0;
}

static const struct kernfs_ops manifest_ops = {
	.open		= stream_open_checked,
	.seq_start	= part_start,
	.seq_next	= part_next,
	.seq_show	= manifest_show,
};

static const struct kernfs_ops image_ops = {
	.open		= image_open,
	.seq_start	= part_start,
	.seq_next	= part_next,
	.seq_show	= image_show,
};

static const struct kernfs_ops previous_ops = {
	.open		= stream_open_checked,
	.seq_start	= previous_start,
	.seq_next	= previous_next,
	.seq_show	= previous_show,
};

/* kernfs calls no operation of a file once it is removed, which is before @rec goes. */
static int add_file(struct recorder *rec, const char *name, const struct kernfs_ops *ops)
{
	static struct lock_class_key key;

	return PTR_ERR_OR_ZERO(__kernfs_create_file(rec->kobj.sd, name, 0444, GLOBAL_ROOT_UID,
						    GLOBAL_ROOT_GID, 0, ops, rec, NULL, &key));
}

int recorder_add_image_files(struct recorder *rec)
{
	return add_file(rec, "manifest", &manifest_ops) ?:
	       add_file(rec, "image", &image_ops) ?:
	       (rec->previous ? add_file(rec, "previous", &previous_ops) : 0);
}

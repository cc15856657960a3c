// SPDX-License-Identifier: GPL-2.0
/*
 * A recorder's rings: ordinary perf buffers, in memory that the recorder owns.
 *
 * A ring is one piece: the user page, the records, and the struct perf_buffer.
 * The last is there because only it says how far a writer got before a crash.
 */

#include <linux/cred.h>
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/sched/user.h>
#include <linux/slab.h>

#include "recorder.h"

/* What a ring of @size bytes takes. */
size_t recorder_ring_footprint(size_t size)
{
	if (!size)
		return 0;

	return PAGE_SIZE + size +
	       PAGE_ALIGN(struct_size_t(struct perf_buffer, data_pages, size >> PAGE_SHIFT));
}

static struct recorder_ring *ring_alloc(struct recorder *rec, int cpu, size_t size)
{
	struct recorder_ring *ring = kzalloc_node(sizeof(*ring), GFP_KERNEL, cpu_to_node(cpu));
	struct perf_buffer *rb;

	if (!ring)
		return NULL;

	if (recorder_mem_alloc(&ring->mem, &rec->region, recorder_ring_footprint(size),
			       cpu_to_node(cpu))) {
		kfree(ring);
		return NULL;
	}

	rb = ring->mem.addr + PAGE_SIZE + size;
	if (ring->mem.phys)
		kmemleak_alloc(rb, sizeof(*rb), 0, GFP_KERNEL);
	else
		recorder_mem_charge(size);

	rb->user_page = ring->mem.addr;
	rb->nr_pages = size >> PAGE_SHIFT;
	for (int i = 0; i < rb->nr_pages; i++)
		rb->data_pages[i] = ring->mem.addr + (i + 1) * PAGE_SIZE;

	/* We keep this first reference, so perf core never frees the buffer. */
	ring_buffer_init(rb, 0, recorder_overwrites(rec) ? 0 : RING_BUFFER_WRITABLE);
	rb->owner = &ring->owner;
	rb->user_page->data_offset = PAGE_SIZE;
	rb->user_page->data_size = size;

	ring->rb = rb;
	ring->cpu = cpu;
	recorder_ring_init_watches(ring);
	return ring;
}

/* The address of a field of the ring's struct perf_buffer. */
static phys_addr_t field_phys(struct recorder_ring *ring, const void *field)
{
	return recorder_mem_phys(&ring->mem, field - ring->mem.addr);
}

static void ring_describe(struct recorder_ring *ring, struct perf_image_ring_ref *ref)
{
	ref->user_page = recorder_mem_phys(&ring->mem, 0);
	ref->reserved = field_phys(ring, &ring->rb->head);
	ref->lost = field_phys(ring, &ring->rb->lost);
	recorder_mem_describe(&ring->mem, PAGE_SIZE, perf_data_size(ring->rb), &ref->bytes);
}

/* Give @cpu the rings that it lacks. Under recorders_mutex. */
int recorder_add_rings(struct recorder *rec, int cpu, struct recorder_spec *why)
{
	/* The data ring comes last: whoever sees it sees both. */
	for (int kind = PERF_RECORDER_RING_SIDEBAND; kind >= 0; kind--) {
		size_t size = rec->info.ring_size[kind];
		struct recorder_ring *ring;

		if (!size || rec->cpu[cpu].ring[kind])
			continue;

		if (!rec->region.mem.addr && recorder_mem_check(why, size))
			return -ENOMEM;

		ring = ring_alloc(rec, cpu, size);
		if (!ring)
			return recorder_spec_fail(why, -ENOMEM,
						  "no memory for a ring of %zu KiB on CPU %d",
						  size / SZ_1K, cpu);

		ring_describe(ring, &rec->root->cpu[cpu].ring[kind]);
		/* Pairs with recorder_ring(). */
		smp_store_release(&rec->cpu[cpu].ring[kind], ring);
	}
	return 0;
}

/* A driver hands its hardware struct pages, which a hole in the memory map may lack. */
static bool has_struct_pages(const struct recorder_mem *mem)
{
	for (size_t offset = 0; offset < mem->size; offset += PAGE_SIZE) {
		if (!pfn_valid(PHYS_PFN(mem->phys + offset)))
			return false;
	}
	return true;
}

static int aux_from_region(struct recorder *rec, struct perf_event *event,
			   struct recorder_mem *aux, struct recorder_spec *why)
{
	if (event->pmu->capabilities & PERF_PMU_CAP_AUX_NO_SG)
		return recorder_spec_fail(why, -EOPNOTSUPP, "its hardware cannot write to mem=");
	if (recorder_mem_alloc(aux, &rec->region, rec->aux_size, NUMA_NO_NODE))
		return recorder_spec_fail(why, -ENOSPC, "aux_size does not fit in mem=");
	if (!has_struct_pages(aux))
		return recorder_spec_fail(why, -EOPNOTSUPP,
					  "mem= has no page structures; use reserve_mem=");

	rb_owner(event->rb)->aux_pfn = PHYS_PFN(aux->phys);
	return 0;
}

static int aux_alloc(struct recorder *rec, struct perf_event *event, struct recorder_mem *aux,
		     struct recorder_spec *why)
{
	struct perf_buffer *rb = event->rb;
	int err;

	if (rec->region.mem.addr)
		err = aux_from_region(rec, event, aux, why);
	else
		err = recorder_mem_check(why, rec->aux_size);
	if (err)
		return err;

	err = rb_alloc_aux_kernel(event, rec->aux_size);
	if (!err && !aux->addr) {
		err = recorder_mem_map(aux, rb->aux_pages, rb->aux_nr_pages);
		if (err) {
			rb_release_aux_kernel(event, rb);
			rb_free_aux(rb);
		}
	}
	if (err)
		return recorder_spec_fail(why, err, "no AUX buffer of %zu KiB on CPU %d: %pe",
					  rec->aux_size / SZ_1K, event->cpu, ERR_PTR(err));
	return 0;
}

/* Give @event, which has its ring, its AUX buffer. Under both mutexes and its mmap_mutex. */
int recorder_add_aux(struct recorder *rec, struct perf_event *event, struct recorder_spec *why)
{
	struct recorder_ring *ring = rec->cpu[event->cpu].ring[PERF_RECORDER_RING_DATA];
	struct perf_image_ring_ref *ref = &rec->root->cpu[event->cpu].ring[PERF_RECORDER_RING_AUX];
	size_t used = rec->region.used;
	struct recorder_mem aux = {};
	int err;

	err = aux_alloc(rec, event, &aux, why);
	if (err) {
		rec->region.used = used;
		return err;
	}

	if (!aux.phys)
		recorder_mem_charge(aux.size);
	ring->aux = aux;
	/* Pairs with mmap(), which cannot take our mutexes. */
	smp_store_release(&ring->has_aux, true);
	ref->user_page = recorder_mem_phys(&ring->mem, 0);
	ref->reserved = field_phys(ring, &ring->rb->aux_nest);
	recorder_mem_describe(&aux, 0, aux.size, &ref->bytes);
	WRITE_ONCE(rec->info.ring_size[PERF_RECORDER_RING_AUX], aux.size);
	return 0;
}

/* No writer may be running. The head stays, so that readers' positions stay valid. */
void recorder_ring_clear(struct recorder_ring *ring)
{
	struct perf_buffer *rb = ring->rb;
	struct perf_event_mmap_page *page = rb->user_page;

	local_set(&rb->lost, 0);
	/* A consumer may have written anything to this page. */
	WRITE_ONCE(page->data_head, (unsigned long)local_read(&rb->head));
	WRITE_ONCE(page->data_tail, (unsigned long)local_read(&rb->head));

	/* A reader of an overwrite ring's mapping stops at the first zero. */
	memset(ring->mem.addr + PAGE_SIZE, 0, perf_data_size(rb));

	if (!ring->aux.addr)
		return;

	if (rb->overwrite) {
		rb->aux_head = 0;
		memset(ring->aux.addr, 0, ring->aux.size);
	}
	WRITE_ONCE(page->aux_head, rb->aux_head);
	WRITE_ONCE(page->aux_tail, rb->aux_head);
}

/* The outermost of the records that are reserved but not published, if it is in one piece. */
static struct perf_event_header *unfinished_record(struct recorder_ring *ring)
{
	struct perf_buffer *rb = ring->rb;
	unsigned long published = READ_ONCE(rb->user_page->data_head);
	unsigned long head = local_read(&rb->head), size = perf_data_size(rb);
	unsigned long pos = rb->overwrite ? head : published;
	unsigned long left = rb->overwrite ? published - head : head - published;

	while (left && left <= size && IS_ALIGNED(pos, sizeof(u64))) {
		size_t offset = pos & (size - 1);
		struct perf_event_header *header = ring->mem.addr + PAGE_SIZE + offset;

		if (!header->size || header->size > left)
			break;
		/* Those that interrupted it are in front of it in a backward ring. */
		if (!rb->overwrite || header->size == left)
			return offset + header->size <= size ? header : NULL;

		pos += header->size;
		left -= header->size;
	}
	return NULL;
}

/* Make a sample whose fields were never filled in a LOST record of the same size. */
static void lose_sample(struct recorder *rec, struct perf_event_header *header)
{
	struct { u64 id, lost; } *body = (void *)(header + 1);
	struct { u32 pid, tid; u64 time, id; } *trailer;
	struct recorder_event *event;

	if (header->type != PERF_RECORD_SAMPLE ||
	    header->size < sizeof(*header) + sizeof(*body) + sizeof(*trailer))
		return;

	/* A recorder's samples start with the id, too. */
	header->type = PERF_RECORD_LOST;
	header->misc = 0;
	body->lost = 1;
	trailer = (void *)header + header->size - sizeof(*trailer);
	*trailer = (typeof(*trailer)){ current->tgid, current->pid, local_clock(), body->id };

	list_for_each_entry_lockless(event, &rec->events, node) {
		struct perf_event *instance = READ_ONCE(event->on_cpu[smp_processor_id()]);

		if (instance && event->id == body->id)
			atomic64_inc(&instance->lost_samples);
	}
}

/*
 * This task has oopsed on @ring's CPU. If that was in a probe that builds its record
 * in the ring, nobody else will end the write. Interrupts are off.
 */
void recorder_ring_abandon_write(struct recorder *rec, struct recorder_ring *ring)
{
	struct perf_buffer *rb = ring->rb;
	struct perf_event_header *header;

	if (!READ_ONCE(rb->nest))
		return;

	header = unfinished_record(ring);
	if (header)
		lose_sample(rec, header);

	smp_wmb(); /* the records before the head */
	WRITE_ONCE(rb->user_page->data_head, (unsigned long)local_read(&rb->head));
	WRITE_ONCE(rb->nest, 0);
}

/* Its events went at least a grace period ago. */
void recorder_ring_free(struct recorder_ring *ring)
{
	struct perf_buffer *rb = ring->rb;

	recorder_ring_sync_watches(ring);

	if (!ring->aux.phys)
		recorder_mem_charge(-ring->aux.size);
	recorder_mem_free(&ring->aux);
	if (rb_has_aux(rb))
		rb_free_aux(rb);
	free_uid(rb->mmap_user);

	if (ring->mem.phys)
		kmemleak_free(rb);
	else
		recorder_mem_charge(-perf_data_size(rb));
	recorder_mem_free(&ring->mem);
	kfree(ring);
}

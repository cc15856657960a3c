// SPDX-License-Identifier: GPL-2.0
/*
 * Turn a ring's records into those that perf record would have written.
 *
 * A recorder saves space by leaving out what its ring and its attrs imply. The
 * tools expect it, so every record gets its CPU back, and every sample a period
 * and an IP. Rings are written one after another, and perf sorts them by time.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "../strbuf.h"
#include "records.h"
#include "ksyms.h"
#include "tasks.h"
#include "writer.h"

/* struct record_id, with the CPU */
struct file_record_id {
	u32	pid, tid;
	u64	time;
	u32	cpu, reserved;
	u64	id;
};

union word {
	u64				value;
	u32				half[2];
	struct perf_event_header	header;
};

static void *write_record(struct writer *writer, const struct perf_event_header *record,
			  size_t size, const struct file_record_id *id)
{
	struct perf_event_header *copy = output__reserve(writer->out, size + sizeof(*id));

	memcpy(copy, record, size);
	memcpy((void *)copy + size, id, sizeof(*id));
	copy->size = size + sizeof(*id);
	return copy;
}

/* Write a record that has no sample id. Perf reads one with time 0 ahead of all others. */
void writer__synthesize(struct writer *writer, const struct perf_event_header *record,
			unsigned int cpu, u64 time)
{
	const struct file_record_id id = { .time = time, .cpu = cpu };

	if (record->size + sizeof(id) <= UINT16_MAX)
		write_record(writer, record, record->size, &id);
}

void writer__lost(struct writer *writer, unsigned int cpu, u64 lost, u64 time)
{
	const struct perf_record_lost record = {
		.header	= { .type = PERF_RECORD_LOST, .size = sizeof(record) },
		.lost	= lost,
	};

	writer__synthesize(writer, &record.header, cpu, time);
}

void writer__round(struct writer *writer)
{
	const struct perf_event_header record = {
		.type = PERF_RECORD_FINISHED_ROUND,
		.size = sizeof(record),
	};

	output__write(writer->out, &record, sizeof(record));
}

static u64 first_frame(const struct sample_tail *tail)
{
	for (u64 i = 0; i < tail->nr_chain; i++) {
		if (tail->chain[i] < PERF_CONTEXT_MAX)
			return tail->chain[i];
	}
	return 0;
}

/* A ring's records, from the oldest to the newest. */
struct walk {
	const void	*bytes;
	const u32	*offsets;
	ssize_t		next, end, step;
	u32		cpu;
	u64		time;		/* of the last record written */
	u64		nr_too_big;
};

static const union word *walk__record(const struct walk *walk, ssize_t i)
{
	return walk->bytes + walk->offsets[i];
}

/* What needs the call chain or the raw data. Sets the IP of a sample that has none. */
static int inspect_sample(struct writer *writer, const struct image_event *event,
			  const union word *in, union word *out)
{
	u64 *ip = &out[2].value;
	struct sample_tail tail;

	record__sample_tail(event, &in->header, &tail);
	if (!(event->attr.sample_type & PERF_SAMPLE_IP))
		*ip = first_frame(&tail);
	if (writer->ksyms->embedding && ksyms__note_sample(writer->ksyms, *ip, &tail))
		return -1;
	if (!*ip || ksyms__find_object(writer->ksyms, *ip))
		return 0;
	return tasks__note_address(writer->tasks, out[3].half[0], out[3].half[1], *ip,
				   in->header.misc);
}

/*
 * Convert the run of samples that are of one event and one task. This is where
 * a save spends its time, so whatever the run shares is done once.
 */
static int convert_samples(struct writer *writer, struct walk *walk)
{
	const union word *in = walk__record(walk, walk->next);
	const u64 id = in[1].value;
	const struct image_event *event = image__event(writer->image, id);
	const u64 type = event->attr.sample_type, period = event->attr.sample_period;
	const bool has_ip = type & PERF_SAMPLE_IP, has_period = type & PERF_SAMPLE_PERIOD;
	const bool inspect = has_ip || (type & PERF_SAMPLE_CALLCHAIN) || writer->ksyms->embedding;
	const size_t growth = (1 + !has_ip + !has_period) * sizeof(u64);
	const union word task = in[2 + has_ip], cpu = { .half = { walk->cpu, 0 } };
	const u64 start = writer->from, span = writer->to - start;
	u64 first = writer->first_time, last = writer->last_time, time = walk->time, count = 0;
	ssize_t i = walk->next;

	do {
		const union word *from = in + 3 + has_ip;
		size_t size = in->header.size;
		union word *out, *to;

		time = from++->value;
		if (time - start > span)
			goto next;
		if (size + growth > UINT16_MAX) {
			walk->nr_too_big++;
			goto next;
		}
		out = output__reserve(writer->out, size + growth);
		out[0] = in[0];
		out[0].header.size = size + growth;
		out[1].value = id;
		out[2].value = has_ip ? in[2].value : 0;
		out[3] = task;
		out[4].value = time;
		to = out + 5;
		if (type & PERF_SAMPLE_ADDR)
			*to++ = *from++;
		*to++ = cpu;
		if (!has_period)
			to++->value = period;
		memcpy(to, from, size - (from - in) * sizeof(*in));

		count++;
		first = min(first, time);
		last = max(last, time);
		if (inspect && inspect_sample(writer, event, in, out))
			return -1;
next:
		i += walk->step;
		if (i == walk->end)
			break;
		in = walk__record(walk, i);
	} while (in->header.type == PERF_RECORD_SAMPLE && in[1].value == id &&
		 in[2 + has_ip].value == task.value);

	walk->next = i;
	walk->time = time;
	writer->first_time = first;
	writer->last_time = last;
	writer->nr_samples += count;
	return tasks__note_samples(writer->tasks, task.half[0], task.half[1], count);
}

static int convert_other(struct writer *writer, struct walk *walk)
{
	const struct perf_event_header *header = &walk__record(walk, walk->next)->header;
	const struct record_id *in = record__id(header);
	const struct file_record_id id = {
		.pid = in->pid, .tid = in->tid, .time = in->time, .cpu = walk->cpu, .id = in->id,
	};
	size_t size = header->size - sizeof(*in);
	union perf_event *event;

	walk->next += walk->step;
	if (size + sizeof(id) > UINT16_MAX) {
		walk->nr_too_big++;
		return 0;
	}
	event = write_record(writer, header, size, &id);
	walk->time = id.time;

	if (header->type == PERF_RECORD_LOST)
		event->lost.id = id.id;
	else if (header->type == PERF_RECORD_LOST_SAMPLES)
		writer->nr_lost += event->lost_samples.lost;
	else if (header->type == PERF_RECORD_AUX && (event->aux.flags & PERF_AUX_FLAG_TRUNCATED))
		writer->nr_aux_full++;
	return tasks__note_record(writer->tasks, event, id.time);
}

static void end_ring(struct writer *writer, const struct image_ring *ring, u64 unreported, u64 time)
{
	u64 lost = unreported + ring->reported_lost;

	if (unreported)
		writer__lost(writer, ring->info.cpu, unreported, time);
	writer->nr_lost += lost;
	if (ring->info.kind != PERF_RECORDER_RING_DATA)
		return;

	writer->nr_lost_data += lost;
	if (ring->info.flags & PERF_IMAGE_RING_F_GATE_CLOSED)
		__set_bit(ring->info.cpu, writer->gate_closed);
	else
		__clear_bit(ring->info.cpu, writer->gate_closed);
}

/* Of a manifest's @ring: its gate, and what it has lost since its last record. */
void writer__ring_state(struct writer *writer, const struct image_ring *ring, u64 time)
{
	end_ring(writer, ring, ring->info.lost, time);
}

/* Write the records that image__index_ring() found, the oldest first. */
int writer__ring(struct writer *writer, const struct image_ring *ring)
{
	const struct perf_image_ring *info = &ring->info;
	bool backward = info->flags & PERF_IMAGE_RING_F_BACKWARD;
	ssize_t nr = ring->nr_records;
	struct walk walk = {
		.bytes		= ring->bytes,
		.offsets	= ring->offsets,
		.next		= backward ? nr - 1 : 0,
		.end		= backward ? -1 : nr,
		.step		= backward ? -1 : 1,
		.cpu		= info->cpu,
		.time		= writer->image->last_time,
	};

	if (info->flags & PERF_IMAGE_RING_F_WRAPPED)
		__set_bit(info->cpu, writer->wrapped[info->kind]);
	if (info->kind == PERF_RECORDER_RING_AUX)
		return aux_trace__write(writer, ring);

	if (nr && info->kind == PERF_RECORDER_RING_DATA &&
	    (info->flags & PERF_IMAGE_RING_F_WRAPPED)) {
		u64 oldest = record__time(writer->image, &walk__record(&walk, walk.next)->header);

		writer->complete_from = max(writer->complete_from, oldest);
	}

	while (walk.next != walk.end) {
		bool sample = walk__record(&walk, walk.next)->header.type == PERF_RECORD_SAMPLE;

		if (sample ? convert_samples(writer, &walk) : convert_other(writer, &walk))
			return -1;
	}

	end_ring(writer, ring, info->lost + walk.nr_too_big, walk.time);
	return writer->out->failed ? -1 : 0;
}

/* Text such as "data on CPU 0-1; aux on CPU 1", which is empty if no ring wrapped. */
char *writer__wrapped(const struct writer *writer)
{
	unsigned int nr_cpus = writer->image->recorder.cpu_limit;
	struct strbuf text = STRBUF_INIT;
	int err = strbuf_setlen(&text, 0);

	for (int kind = 0; !err && kind < PERF_RECORDER_NR_RINGS; kind++) {
		char *cpus = persistent__cpu_list(writer->wrapped[kind], nr_cpus);

		err = !cpus || (*cpus && strbuf_addf(&text, "%s%s on CPU %s", text.len ? "; " : "",
						     image__ring_name(kind), cpus));
		free(cpus);
	}
	if (!err)
		return strbuf_detach(&text, NULL);
	strbuf_release(&text);
	persistent__nomem();
	return NULL;
}

/* A @stream can be read at any time. writer__exit() must follow, whatever this returns. */
int writer__start(struct writer *writer, struct image *image, struct output *out,
		  bool stream, enum standalone standalone)
{
	*writer = (struct writer) {
		.image		= image,
		.out		= out,
		.pipe_format	= stream || !out->seekable,
		.to		= UINT64_MAX,
		.first_time	= UINT64_MAX,
	};
	for (int kind = 0; kind < PERF_RECORDER_NR_RINGS; kind++) {
		writer->wrapped[kind] = bitmap_zalloc(image->recorder.cpu_limit);
		if (!writer->wrapped[kind])
			return persistent__nomem();
	}
	writer->gate_closed = bitmap_zalloc(image->recorder.cpu_limit);
	if (!writer->gate_closed)
		return persistent__nomem();
	writer->tasks = tasks__new();
	writer->ksyms = ksyms__new(image, stream ? STANDALONE_NEVER : standalone);
	if (!writer->tasks || !writer->ksyms || file_header__start(writer))
		return -1;

	aux_trace__write_info(writer);
	ksyms__write_maps(writer->ksyms, writer);
	return 0;
}

/* Perf report takes its total from this. Which event lost them is not known. */
static void write_lost_samples(struct writer *writer)
{
	const struct perf_record_lost_samples record = {
		.header	= { .type = PERF_RECORD_LOST_SAMPLES, .size = sizeof(record) },
		.lost	= writer->nr_lost_data,
	};

	if (record.lost)
		writer__synthesize(writer, &record.header, 0, writer->image->last_time);
}

int writer__finish(struct writer *writer)
{
	write_lost_samples(writer);
	if (tasks__write(writer->tasks, writer) || ksyms__write(writer->ksyms, writer) ||
	    file_header__finish(writer))
		return -1;
	return output__flush(writer->out);
}

void writer__exit(struct writer *writer)
{
	for (int kind = 0; kind < PERF_RECORDER_NR_RINGS; kind++)
		bitmap_free(writer->wrapped[kind]);
	bitmap_free(writer->gate_closed);
	tasks__delete(writer->tasks);
	ksyms__delete(writer->ksyms);
	free(writer->aux_index);
}

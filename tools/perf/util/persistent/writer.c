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

/* Returns the sample's time, through @time, and 1 if it has grown too big for a record. */
static int convert_sample(struct writer *writer, const union word *in, u32 cpu, u64 *time)
{
	const struct image_event *event = image__event(writer->image, in[1].value);
	const u64 type = event->attr.sample_type;
	const union word *end = (const void *)in + in->header.size, *from = in + 2;
	size_t size = in->header.size + sizeof(u64) *
		      (1 + !(type & PERF_SAMPLE_IP) + !(type & PERF_SAMPLE_PERIOD));
	struct sample_tail tail;
	union word *out, *to;

	if (size > UINT16_MAX)
		return 1;
	record__sample_tail(event, &in->header, &tail);

	out = output__reserve(writer->out, size);
	out[0] = in[0];
	out[0].header.size = size;
	out[1] = in[1];
	out[2].value = type & PERF_SAMPLE_IP ? from++->value : first_frame(&tail);
	out[3] = *from++;	/* pid, tid */
	out[4] = *from++;	/* time */
	to = out + 5;
	if (type & PERF_SAMPLE_ADDR)
		*to++ = *from++;
	*to++ = (union word) { .half = { cpu, 0 } };
	if (!(type & PERF_SAMPLE_PERIOD))
		to++->value = event->attr.sample_period;
	memcpy(to, from, (end - from) * sizeof(*from));

	*time = out[4].value;
	writer->nr_samples++;
	writer->first_time = min(writer->first_time, *time);
	writer->last_time = max(writer->last_time, *time);

	if (ksyms__embedding(writer->ksyms) &&
	    ksyms__note_sample(writer->ksyms, out[2].value, &tail))
		return -1;
	return tasks__note_sample(writer->tasks, out[3].half[0], out[3].half[1],
				  ksyms__covers(writer->ksyms, out[2].value) ? 0 : out[2].value,
				  in->header.misc);
}

static int convert_other(struct writer *writer, const struct perf_event_header *header,
			 u32 cpu, u64 *time)
{
	const struct record_id *in = record__id(header);
	const struct file_record_id id = {
		.pid = in->pid, .tid = in->tid, .time = in->time, .cpu = cpu, .id = in->id,
	};
	size_t size = header->size - sizeof(*in);
	union perf_event *event;

	if (size + sizeof(id) > UINT16_MAX)
		return 1;
	event = write_record(writer, header, size, &id);
	*time = id.time;

	if (header->type == PERF_RECORD_LOST)
		event->lost.id = id.id;
	else if (header->type == PERF_RECORD_LOST_SAMPLES)
		writer->nr_lost += event->lost_samples.lost;
	else if (header->type == PERF_RECORD_AUX && (event->aux.flags & PERF_AUX_FLAG_TRUNCATED))
		writer->nr_aux_full++;
	return tasks__note_record(writer->tasks, event, id.time);
}

/* Write the records that image__index_ring() found, the oldest first. */
int writer__ring(struct writer *writer, const struct image_ring *ring)
{
	const struct perf_image_ring *info = &ring->info;
	bool backward = info->flags & PERF_IMAGE_RING_F_BACKWARD;
	u64 lost = info->lost, time = writer->image->last_time;

	if (info->flags & PERF_IMAGE_RING_F_WRAPPED)
		__set_bit(info->cpu, writer->wrapped[info->kind]);
	if (info->kind == PERF_RECORDER_RING_AUX)
		return aux_trace__write(writer, ring);

	for (size_t i = 0; i < ring->nr_records; i++) {
		const union word *record = ring->bytes +
					   ring->offsets[backward ? ring->nr_records - 1 - i : i];
		int ret = record->header.type == PERF_RECORD_SAMPLE ?
			  convert_sample(writer, record, info->cpu, &time) :
			  convert_other(writer, &record->header, info->cpu, &time);

		if (ret < 0)
			return -1;
		lost += ret;
	}

	if (lost)
		writer__lost(writer, info->cpu, lost, time);
	writer->nr_lost += lost + ring->reported_lost;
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
		.first_time	= UINT64_MAX,
	};
	for (int kind = 0; kind < PERF_RECORDER_NR_RINGS; kind++) {
		writer->wrapped[kind] = bitmap_zalloc(image->recorder.cpu_limit);
		if (!writer->wrapped[kind])
			return persistent__nomem();
	}
	writer->tasks = tasks__new();
	writer->ksyms = ksyms__new(image, stream ? STANDALONE_NEVER : standalone);
	if (!writer->tasks || !writer->ksyms || file_header__start(writer))
		return -1;

	aux_trace__write_info(writer);
	ksyms__write_maps(writer->ksyms, writer);
	return 0;
}

int writer__finish(struct writer *writer)
{
	if (tasks__write(writer->tasks, writer) || ksyms__write(writer->ksyms, writer) ||
	    file_header__finish(writer))
		return -1;
	return output__flush(writer->out);
}

void writer__exit(struct writer *writer)
{
	for (int kind = 0; kind < PERF_RECORDER_NR_RINGS; kind++)
		bitmap_free(writer->wrapped[kind]);
	tasks__delete(writer->tasks);
	ksyms__delete(writer->ksyms);
	free(writer->aux_index);
}

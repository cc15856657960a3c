// SPDX-License-Identifier: GPL-2.0
/* Find the records in a ring, and check them so that nothing later has to. */
#include <stdlib.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "records.h"

#define SAMPLE_ALWAYS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define SAMPLE_NEVER	(PERF_SAMPLE_CPU | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define SAMPLE_WORDS	(SAMPLE_ALWAYS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)

/* The words before a sample's call chain, with the header; 0 if no recorder has such an attr. */
unsigned int record__fixed_words(const struct perf_event_attr *attr)
{
	unsigned int words = 1 + hweight64(attr->sample_type & SAMPLE_WORDS);

	if ((attr->sample_type & (SAMPLE_ALWAYS | SAMPLE_NEVER)) != SAMPLE_ALWAYS ||
	    (attr->read_format & PERF_FORMAT_GROUP))
		return 0;
	if (attr->sample_type & PERF_SAMPLE_READ)
		words += 1 + hweight64(attr->read_format);
	return words;
}

static bool header_valid(const struct perf_event_header *header)
{
	return header->type && header->type < PERF_RECORD_USER_TYPE_START &&
	       header->size > sizeof(*header) && !(header->size % sizeof(u64));
}

static bool has_string(const void *record, size_t size, size_t offset)
{
	return size > offset && memchr(record + offset, '\0', size - offset);
}

/* Check a record other than a sample. @size does not include its sample id. */
static bool body_valid(const struct perf_event_header *header, size_t size)
{
	const union perf_event *event = (const void *)header;

	switch (header->type) {
	case PERF_RECORD_COMM:
		return has_string(event, size, offsetof(struct perf_record_comm, comm));
	case PERF_RECORD_MMAP2:
		return has_string(event, size, offsetof(struct perf_record_mmap2, filename)) &&
		       size <= sizeof(event->mmap2) &&
		       (!(header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
			event->mmap2.build_id_size <= sizeof(event->mmap2.build_id));
	case PERF_RECORD_KSYMBOL:
		return has_string(event, size, offsetof(struct perf_record_ksymbol, name));
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return size >= sizeof(event->fork);
	case PERF_RECORD_LOST:
		return size >= sizeof(event->lost);
	case PERF_RECORD_LOST_SAMPLES:
		return size >= sizeof(event->lost_samples);
	case PERF_RECORD_AUX:
		return size >= sizeof(event->aux);
	case PERF_RECORD_TEXT_POKE:
		return size >= sizeof(event->text_poke) &&
		       size >= offsetof(struct perf_record_text_poke_event, bytes) +
			       event->text_poke.old_len + event->text_poke.new_len;
	default:
		return header->type < PERF_RECORD_MAX;
	}
}

/* Returns how many bytes of a TASKS section's records are good. */
size_t record__check_descriptions(const void *records, size_t size)
{
	const struct perf_event_header *header;
	size_t pos;

	for (pos = 0; size - pos >= sizeof(*header); pos += header->size) {
		header = records + pos;
		if (!header_valid(header) || header->size > size - pos ||
		    !body_valid(header, header->size))
			break;
	}
	return pos;
}

static bool record_valid(const struct image *image, const struct perf_event_header *header)
{
	const u64 *words = (const void *)header;
	const struct image_event *event;
	struct sample_tail tail;

	if (header->type != PERF_RECORD_SAMPLE) {
		if (header->size < sizeof(*header) + sizeof(struct record_id))
			return false;
		event = image__event(image, record__id(header)->id);
		if (!body_valid(header, header->size - sizeof(struct record_id)))
			return false;
	} else {
		event = image__event(image, words[1]);
		if (!event || !event->fixed_words || !record__sample_tail(event, header, &tail))
			return false;
	}
	return event && image_event__has_records(event);
}

static int grow_offsets(struct image_ring *ring)
{
	size_t nr = max_t(size_t, 2 * ring->nr_offsets, 1024);
	u32 *offsets = realloc(ring->offsets, nr * sizeof(*offsets));

	if (!offsets)
		return persistent__nomem();
	ring->offsets = offsets;
	ring->nr_offsets = nr;
	return 0;
}

/*
 * Most records have the header, event and raw size of the valid sample before
 * them, and so are valid too. Take all that do; returns the position after them.
 */
static size_t index_repeats(struct image *image, struct image_ring *ring, size_t pos)
{
	const u64 *model = ring->bytes + pos;
	const size_t size = ((const struct perf_event_header *)model)->size;
	const struct image_event *event = image__event(image, model[1]);
	const u64 type = event->attr.sample_type;
	const size_t time = type & PERF_SAMPLE_IP ? 4 : 3;
	const size_t raw = type & PERF_SAMPLE_RAW ? event->fixed_words : 0;
	size_t room = min((ring->size - pos) / size - 1, ring->nr_offsets - ring->nr_records);
	u32 *offset = ring->offsets + ring->nr_records;
	const u64 *words = (const void *)model + size;
	u64 last_time = image->last_time;

	pos += size;
	if (type & PERF_SAMPLE_CALLCHAIN)
		return pos;
	while (room-- && words[0] == model[0] && words[1] == model[1] &&
	       *(const u32 *)(words + raw) == *(const u32 *)(model + raw)) {
		last_time = max(last_time, words[time]);
		*offset++ = pos;
		pos += size;
		words = (const void *)words + size;
	}
	ring->nr_records = offset - ring->offsets;
	image->last_time = last_time;
	return pos;
}

/*
 * A bad header ends the ring, since nothing shows where the next record starts.
 * A record with bad contents is skipped.
 */
int image__index_ring(struct image *image, struct image_ring *ring)
{
	const struct perf_event_header *header;
	size_t pos, next;

	ring->nr_records = 0;
	ring->nr_bad = 0;
	ring->reported_lost = 0;
	ring->end = ring->size;
	if (ring->info.kind == PERF_RECORDER_RING_AUX)
		return 0;

	for (pos = 0; ring->size - pos >= sizeof(*header); pos = next) {
		header = ring->bytes + pos;
		if (!header_valid(header)) {
			ring->cut = false;
			break;
		}
		if (header->size > ring->size - pos)
			break;
		next = pos + header->size;
		if (!record_valid(image, header)) {
			ring->nr_bad++;
			continue;
		}
		if (ring->nr_records == ring->nr_offsets && grow_offsets(ring))
			return -1;
		ring->offsets[ring->nr_records++] = pos;
		image->last_time = max(image->last_time, record__time(image, header));
		if (header->type == PERF_RECORD_SAMPLE)
			next = index_repeats(image, ring, pos);
		else if (header->type == PERF_RECORD_LOST)
			ring->reported_lost += ((const struct perf_record_lost *)header)->lost;
	}
	ring->end = pos;
	return 0;
}

/* Report the damage that image__index_ring() found. */
void image__report_ring(struct image *image, struct image_ring *ring)
{
	const char *name = image__ring_name(ring->info.kind);
	bool broken = ring->end < ring->size && !ring->cut;

	if (ring->nr_bad)
		image__damage(image, "%zu bad records in CPU %u's %s ring are left out",
			      ring->nr_bad, ring->info.cpu, name);
	if (broken)
		image__damage(image, "CPU %u's %s ring is cut at a bad record, at byte %zu of %zu",
			      ring->info.cpu, name, ring->end, ring->size);
	if (ring->nr_bad || broken)
		ring->info.flags |= PERF_IMAGE_RING_F_DAMAGED;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of the records in a recorder's rings. */
#ifndef PERF_UTIL_PERSISTENT_RECORDS_H
#define PERF_UTIL_PERSISTENT_RECORDS_H

#include "image.h"

/* What ends every record other than a sample. */
struct record_id {
	u32	pid, tid;
	u64	time;
	u64	id;
};

static inline const struct record_id *record__id(const struct perf_event_header *header)
{
	return (const void *)header + header->size - sizeof(struct record_id);
}

static inline u64 record__time(const struct image *image, const struct perf_event_header *header)
{
	const u64 *words = (const void *)header;

	if (header->type != PERF_RECORD_SAMPLE)
		return record__id(header)->time;
	return words[image__event(image, words[1])->attr.sample_type & PERF_SAMPLE_IP ? 4 : 3];
}

/* The parts of a sample that vary in size. */
struct sample_tail {
	const u64	*chain;
	u64		nr_chain;
	const void	*raw;
	u32		raw_size;
};

/* Returns false if they do not fit in the record. */
static inline bool record__sample_tail(const struct image_event *event,
				       const struct perf_event_header *header,
				       struct sample_tail *tail)
{
	const u64 *words = (const void *)header;
	size_t nr = header->size / sizeof(u64), pos = event->fixed_words;

	*tail = (struct sample_tail) {};
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		if (pos >= nr || words[pos] >= nr - pos)
			return false;
		tail->nr_chain = words[pos++];
		tail->chain = words + pos;
		pos += tail->nr_chain;
	}
	if (event->attr.sample_type & PERF_SAMPLE_RAW) {
		const u32 *size = (const void *)(words + pos);

		if (pos >= nr || *size > (nr - pos) * sizeof(u64) - sizeof(*size))
			return false;
		tail->raw_size = *size;
		tail->raw = size + 1;
	}
	return pos <= nr;
}

unsigned int record__fixed_words(const struct perf_event_attr *attr);
size_t record__check_descriptions(const void *records, size_t size);
int image__index_ring(struct image *image, struct image_ring *ring);
void image__report_ring(struct image *image, struct image_ring *ring);

#endif /* PERF_UTIL_PERSISTENT_RECORDS_H */

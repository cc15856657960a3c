/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a recorder's rings, from a mapping or an image, and checking their records. */
#ifndef SELFTESTS_PERF_EVENTS_RECORDER_READ_H
#define SELFTESTS_PERF_EVENTS_RECORDER_READ_H

#include "recorder.h"

/* A sample of a default hit, and how many of them a ring holds. */
#define PLAIN_SIZE		72
#define PLAIN_PER_RING		(RING_SIZE / PLAIN_SIZE)

/* What follows a sample's id and, if it has a call chain, its address. */
struct sample {
	__u32	pid;
	__u32	tid;
	__u64	time;
	/* With a call chain, a period and that chain come before the raw data. */
	__u64	rest[];
};

struct raw {
	__u32		size;
	struct numbered	hit;
};

struct lost_record {
	struct perf_event_header	header;
	__u64				id;
	__u64				lost;
};

static inline bool all_zero(const void *memory, size_t size)
{
	const char *bytes = memory;

	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

static inline __u64 sample_id(const struct perf_event_header *header)
{
	return *(const __u64 *)(header + 1);
}

static inline const struct sample *sample_of(const struct perf_event_header *header, bool callchain)
{
	return (const void *)((const __u64 *)(header + 1) + 1 + callchain);
}

/* The raw data of a sample, once it has been found whole. */
static inline const struct raw *sample_raw(const struct perf_event_header *header, bool callchain)
{
	const struct sample *sample = sample_of(header, callchain);
	const struct raw *raw = (const void *)&sample->rest[callchain ? 2 + sample->rest[1] : 0];
	const struct numbered *hit = &raw->hit;
	int i = 0;

	ASSERT_EQ(PERF_RECORD_SAMPLE, header->type);
	ASSERT_EQ(header->size, (const char *)hit + raw->size - (const char *)header);
	ASSERT_EQ(sizeof(*hit), hit->payload_offset);
	ASSERT_GE(raw->size, sizeof(*hit) + hit->payload_size);
	ASSERT_EQ(sample->tid, hit->common_pid);
	while (i < hit->payload_size && hit->payload[i] == (__u8)(hit->seq + i))
		i++;
	ASSERT_EQ(hit->payload_size, i)
		TH_LOG("hit %llu is torn", hit->seq);
	return raw;
}

/* The records of one ring, oldest first. */
struct records {
	const struct perf_event_header	**at;
	size_t				count;
	void				*bytes;
	struct perf_image_ring		info;	/* from an image only */
};

/* Find the whole records among @size bytes, and return how many bytes they take. */
static inline size_t records_index(struct records *records, size_t size, bool backward)
{
	const struct perf_event_header *header;
	size_t used = 0;

	records->at = calloc(size / sizeof(*header) + 1, sizeof(*records->at));
	ASSERT_NE(NULL, records->at);
	for (; used < size; used += header->size) {
		header = records->bytes + used;
		ASSERT_TRUE(header->size && !(header->size % sizeof(__u64)))
			TH_LOG("a record of %u bytes at %zu of %zu", header->size, used, size);
		if (header->size > size - used)
			break;
		records->at[records->count++] = header;
	}

	for (size_t i = 0; backward && i < records->count / 2; i++) {
		header = records->at[i];
		records->at[i] = records->at[records->count - 1 - i];
		records->at[records->count - 1 - i] = header;
	}
	return used;
}

static inline void records_free(struct records *records)
{
	free(records->at);
	free(records->bytes);
}

/* What a mapped ring holds. A backward ring must be quiet. */
static inline struct records records_mapped(struct ring *ring, bool backward)
{
	struct records records = {};
	size_t size;

	if (backward) {
		ring_rewind_backward(ring);
	} else {
		ring->pos = ring->page->data_tail;
		ring->end = ring_head(ring);
	}
	size = ring->end - ring->pos;
	ASSERT_GE(ring->size, size);

	records.bytes = malloc(size + 1);
	ASSERT_NE(NULL, records.bytes);
	ring_copy(ring, ring->pos, records.bytes, size);
	records_index(&records, size, backward);
	return records;
}

struct image {
	void	*bytes;
	size_t	size;
};

/* Read one of a recorder's image files. */
static inline int try_image_read(struct image *image, const char *name, const char *file)
{
	int fd = try_open_file(name, file);
	size_t room = 0;
	ssize_t got;

	*image = (struct image) {};
	if (fd < 0)
		return -1;
	do {
		if (image->size == room) {
			room = room * 2 ?: 8 * RING_SIZE;
			image->bytes = realloc(image->bytes, room);
			ASSERT_NE(NULL, image->bytes);
		}
		got = read(fd, image->bytes + image->size, room - image->size);
		image->size += got;
	} while (got > 0);
	close(fd);
	if (got)
		free(image->bytes);
	return got;
}

static inline struct image image_read(const char *name, const char *file)
{
	struct image image;

	ASSERT_EQ(0, try_image_read(&image, name, file))
		TH_LOG("%s/%s: %m", name, file);
	return image;
}

static inline const void *payload(const struct perf_image_section *section)
{
	return section + 1;
}

/* The section after @section, or the first for NULL, or NULL at the end. */
static inline const struct perf_image_section *image_next(const struct image *image,
							  const struct perf_image_section *section)
{
	const struct perf_image_header *header = image->bytes;
	size_t offset = sizeof(*header);

	ASSERT_LE(sizeof(*header), image->size);
	ASSERT_EQ(PERF_IMAGE_MAGIC, header->magic);
	ASSERT_EQ(PERF_IMAGE_VERSION, header->version);

	if (section) {
		size_t padding = -section->size % sizeof(__u64);

		ASSERT_TRUE(all_zero(payload(section) + section->size, padding));
		offset = payload(section) + section->size + padding - image->bytes;
	}

	ASSERT_LE(offset + sizeof(*section), image->size);
	section = image->bytes + offset;
	ASSERT_LE(section->size, image->size - offset - sizeof(*section));
	if (section->type != PERF_IMAGE_END)
		return section;

	ASSERT_EQ(image->size, offset + sizeof(*section));
	return NULL;
}

static inline const void *image_find(const struct image *image, int type)
{
	const struct perf_image_section *section = NULL;

	do {
		section = image_next(image, section);
		ASSERT_NE(NULL, section)
			TH_LOG("no section of type %d", type);
	} while (section->type != type);
	return payload(section);
}

/* One of an image's rings, or NULL. Its bytes follow it. */
static inline const struct perf_image_ring *image_ring(const struct image *image, int cpu, int kind)
{
	const struct perf_image_section *section = NULL;

	while ((section = image_next(image, section))) {
		const struct perf_image_ring *ring = payload(section);

		if (section->type == PERF_IMAGE_RING && ring->cpu == cpu && ring->kind == kind)
			return ring;
	}
	return NULL;
}

static inline struct records records_of_image(const struct image *image, int cpu, int kind)
{
	const struct perf_image_ring *ring = image_ring(image, cpu, kind);
	struct records records = {};

	ASSERT_NE(NULL, ring);
	ASSERT_FALSE(ring->flags & PERF_IMAGE_RING_F_DAMAGED);
	ASSERT_EQ(sizeof(*ring) + ring->used, ((const struct perf_image_section *)ring)[-1].size);
	records.info = *ring;
	records.bytes = malloc(ring->used + 1);
	ASSERT_NE(NULL, records.bytes);
	memcpy(records.bytes, ring + 1, ring->used);
	if (kind != PERF_RECORDER_RING_AUX) {
		bool backward = ring->flags & PERF_IMAGE_RING_F_BACKWARD;

		ASSERT_EQ(ring->used, records_index(&records, ring->used, backward));
	}
	return records;
}

/* One ring of a new image of a recorder. */
static inline struct records snapshot(const char *name, int cpu, int kind)
{
	struct image image = image_read(name, "image");
	struct records records = records_of_image(&image, cpu, kind);

	free(image.bytes);
	return records;
}

/* A run of hits on one CPU, in which each gap has a LOST record of its length. */
struct run {
	int	cpu;
	bool	callchain;
	__u64	first;	/* sequence numbers */
	__u64	next;
	__u64	read;
	__u64	lost;
	__u64	time;
};

static inline void run_add(struct run *run, const struct perf_event_header *header)
{
	const struct sample *sample = sample_of(header, run->callchain);
	const struct numbered *hit;

	if (header->type == PERF_RECORD_LOST) {
		run->lost += ((const struct lost_record *)header)->lost;
		run->next += ((const struct lost_record *)header)->lost;
	}
	if (header->type != PERF_RECORD_SAMPLE)
		return;

	hit = &sample_raw(header, run->callchain)->hit;
	if (!run->read++) {
		run->first = hit->seq - run->lost;
		run->next = hit->seq;
	}
	ASSERT_EQ(run->cpu, hit->cpu);
	ASSERT_EQ(run->next, hit->seq);
	ASSERT_LE(run->time, sample->time);
	run->time = sample->time;
	run->next++;
}

/* Check that @records are one run, and free them. */
static inline struct run run_of(struct records records, int cpu)
{
	struct run run = { .cpu = cpu };

	for (size_t i = 0; i < records.count; i++)
		run_add(&run, records.at[i]);
	records_free(&records);
	return run;
}

/* Add all that a forward ring has to @run. */
static inline void run_drain(struct run *run, struct ring *ring)
{
	static union record record;

	while (ring_read(ring, &record))
		run_add(run, &record.header);
}

/* @records are the hits from @from up to, but without, @to, and none is lost. */
#define EXPECT_HITS(records, cpu, from, to) do {			\
	struct run _run = run_of(records, cpu);				\
	__u64 _from = (from), _to = (to);				\
									\
	EXPECT_EQ(_to - _from, _run.read);				\
	EXPECT_EQ(_to == _from ? 0 : _from, _run.first);		\
	EXPECT_EQ(0, _run.lost);					\
} while (0)

static inline struct records data_snapshot(int cpu)
{
	return snapshot(NAME, cpu, PERF_RECORDER_RING_DATA);
}

/* How many of the @size bytes at @words continue the AUX pattern from @offset. */
static inline size_t aux_matches(const __u64 *words, size_t size, int cpu, __u64 offset)
{
	size_t matched = 0;

	while (matched < size && *words++ == aux_word(cpu, offset + matched))
		matched += sizeof(*words);
	return matched;
}

#endif /* SELFTESTS_PERF_EVENTS_RECORDER_READ_H */

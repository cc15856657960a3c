/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader of recorder images. Opening one reads all that comes before the
 * rings; the rings then come one at a time, through one buffer.
 *
 * Nothing in an image is trusted. What makes it useless is an error. Any other
 * damage is printed and counted, and the reader goes on with what is intact.
 */
#ifndef PERF_UTIL_PERSISTENT_IMAGE_H
#define PERF_UTIL_PERSISTENT_IMAGE_H

#include <stdio.h>
#include <linux/bits.h>
#include <linux/types.h>
#include <linux/perf_event.h>
#include <linux/perf_persistent.h>
#include "common.h"

#define IMAGE_MAX_CPUS		16384
#define IMAGE_BOOT_ID_SIZE	37

/* Flags for opening */
#define IMAGE_TRUSTED	BIT(0)	/* straight from the kernel: skip the checksums */
#define IMAGE_FORCE	BIT(1)	/* use sections with a wrong checksum */
#define IMAGE_MANIFEST	BIT(2)	/* the rings have no bytes */
#define IMAGE_PREVIOUS	BIT(3)	/* its boot is known to have ended */

struct image_event {
	struct perf_image_event	info;
	struct perf_event_attr	attr;
	char			*name;		/* owns the other two */
	const char		*filter;
	const char		*format;
	unsigned int		fixed_words;	/* of a sample, up to its call chain */
};

struct image_tasks {
	struct perf_image_tasks	info;
	void			*records;
	size_t			size;
};

struct image_ring {
	struct perf_image_ring	info;
	void			*bytes;
	size_t			size;
	bool			cut;		/* the last record may be partial */

	/* Set by image__index_ring() */
	u32			*offsets;	/* of the good records, in ring order */
	size_t			nr_records;
	size_t			nr_offsets;
	size_t			end;		/* of the last whole record */
	size_t			nr_bad;
	u64			reported_lost;	/* by its LOST records */
};

struct image_memory;

typedef int (*image_symbol_fn)(void *arg, const char *name, char type, u64 start);

struct image {
	char				*path;
	unsigned int			flags;
	unsigned int			nr_damaged;

	struct perf_image_recorder	recorder;
	struct perf_image_kernel	kernel;
	struct perf_image_status	status;
	struct perf_image_module	*modules;
	size_t				nr_modules;
	struct image_event		**events;	/* by id; has holes */
	size_t				nr_ids;
	struct image_tasks		*tasks;
	size_t				nr_tasks;
	struct perf_image_aux_pmu	aux_pmu;
	char				*aux_files;
	char				*strings;
	char				*cpu_id;
	u64				last_time;	/* of the records read so far */

	struct image_ring		ring;

	/* A crash dump also has the kernel's symbol table. */
	void				*dump;
	int				(*parse_kallsyms)(void *dump, void *arg,
							  image_symbol_fn fn);

	/* The source is a stream of sections, or memory that starts at a root. */
	FILE				*file;
	struct image_memory		*memory;
	u64				region_addr;	/* of a file that is memory */
	struct perf_image_section	section;
	bool				section_waits;	/* its header has been read */
	bool				ended;
	void				*buf;
	size_t				buf_size;
};

int image__open(struct image *image, const char *path, unsigned int flags);
void image__close(struct image *image);
int image__next_ring(struct image *image);

void image__damage(struct image *image, const char *fmt, ...) __printf(2, 3);
const char *image__ring_name(unsigned int kind);
const char *image__state_name(const struct image *image);
const char *image__mode_name(const struct image *image);
const char *image__end_name(const struct image *image);
u64 image__end_time(const struct image *image);
int image__format_time(const struct image *image, u64 time, const char *format,
		       char *buf, size_t size);
void image__boot_id(const struct image *image, char *buf);
bool image__is_this_boot(const struct image *image);
struct image_event *image__next_event(const struct image *image, const struct image_event *prev);

#define image__for_each_event(image, event) \
	for (event = image__next_event(image, NULL); event; event = image__next_event(image, event))

static inline struct image_event *image__event(const struct image *image, u64 id)
{
	return id < image->nr_ids ? image->events[id] : NULL;
}

/* Whether enough is known about an event to read its records. */
static inline bool image_event__has_records(const struct image_event *event)
{
	return event->info.state != PERF_IMAGE_EVENT_PENDING && event->fixed_words &&
	       (event->attr.type != PERF_TYPE_TRACEPOINT || *event->format);
}

/* For the sources */
int image__init(struct image *image, const char *path, unsigned int flags);
int image__check_header(const struct image *image, const struct perf_image_header *header,
			u64 magic);
int image__reserve(struct image *image, size_t size);
int image__reserve_event(struct image *image, u64 id);
int image__read_sections(struct image *image, FILE *file);
int image__check_manifest(struct image *image);

#endif /* PERF_UTIL_PERSISTENT_IMAGE_H */

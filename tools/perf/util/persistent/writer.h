/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The writer of perf.data for recorder images.
 *
 * perf_session's writer cannot serve here: it describes the machine that it
 * runs on, takes tracepoint formats from tracefs, and writes attrs of a size
 * that older releases of perf refuse.
 */
#ifndef PERF_UTIL_PERSISTENT_WRITER_H
#define PERF_UTIL_PERSISTENT_WRITER_H

#include "image.h"
#include "ksyms.h"
#include "output.h"

struct auxtrace_index_entry;
struct tasks;

struct writer {
	struct image			*image;
	struct output			*out;
	struct tasks			*tasks;
	struct ksyms			*ksyms;

	bool				pipe_format;
	bool				late_events;	/* were announced among the data */
	bool				aux_described;
	u64				data_offset;
	u64				from, to;	/* the samples to keep */
	struct auxtrace_index_entry	*aux_index;
	size_t				nr_aux_index;

	/* For the report */
	unsigned long			*wrapped[PERF_RECORDER_NR_RINGS];	/* CPUs */
	unsigned long			*gate_closed;				/* CPUs */
	u64				nr_samples;
	u64				nr_lost;
	u64				nr_lost_data;	/* of those, by data rings */
	u64				aux_bytes;
	u64				nr_aux_full;
	u64				first_time, last_time;			/* of samples */
	u64				complete_from;	/* nothing later was overwritten */
};

/* writer.c */
int writer__start(struct writer *writer, struct image *image, struct output *out,
		  bool stream, enum standalone standalone);
int writer__ring(struct writer *writer, const struct image_ring *ring);
void writer__ring_state(struct writer *writer, const struct image_ring *ring, u64 time);
void writer__lost(struct writer *writer, unsigned int cpu, u64 lost, u64 time);
void writer__synthesize(struct writer *writer, const struct perf_event_header *record,
			unsigned int cpu, u64 time);
void writer__round(struct writer *writer);
int writer__finish(struct writer *writer);
void writer__exit(struct writer *writer);
char *writer__wrapped(const struct writer *writer);

/* file-header.c */
int file_header__start(struct writer *writer);
int file_header__add_event(struct writer *writer, const struct image_event *event);
int file_header__finish(struct writer *writer);

/* tracing-data.c */
bool tracing_data__needed(const struct image *image);
void tracing_data__build(const struct image *image, FILE *file);

/* aux-trace.c */
void aux_trace__write_info(struct writer *writer);
int aux_trace__write(struct writer *writer, const struct image_ring *ring);

#endif /* PERF_UTIL_PERSISTENT_WRITER_H */

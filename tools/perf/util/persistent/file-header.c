// SPDX-License-Identifier: GPL-2.0
/*
 * What describes the data in a perf.data: the attrs and the features.
 *
 * In the file format both follow the data, so they can be written last. In the
 * pipe format they are records that come first. A stream that goes to a file
 * starts in the pipe format, of which every prefix is readable, and becomes an
 * ordinary file at its end, when the file header overwrites those records.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/event.h>
#include "../auxtrace.h"
#include "../header.h"
#include "writer.h"

#define PERF_FILE_MAGIC 0x32454c4946524550ULL	/* "PERFILE2" */

#define put(file, value) fwrite(&(value), sizeof(value), 1, file)

/* Stands in if no event has opened: perf cannot read a file without one. */
static const struct image_event no_event = {
	.info		= { .id = 1 },
	.attr		= {
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_DUMMY,
		.sample_type	= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	},
	.name		= (char *)"dummy",
};

static const struct image_event *next_event(const struct image *image,
					    const struct image_event *prev)
{
	const struct image_event *event = prev;

	if (prev == &no_event)
		return NULL;
	do {
		event = image__next_event(image, event);
	} while (event && !image_event__has_records(event));
	return event || prev ? event : &no_event;
}

#define for_each_file_event(image, event) \
	for (event = next_event(image, NULL); event; event = next_event(image, event))

/* Perf refuses attrs that are longer than its own, so write no more than is in use. */
static u32 attr_size(const struct image *image)
{
	const struct image_event *event;
	u32 size = PERF_ATTR_SIZE_VER7;

	for_each_file_event(image, event) {
		while (memchr_inv((const void *)&event->attr + size, 0, sizeof(event->attr) - size))
			size += sizeof(u64);
	}
	return size;
}

static struct perf_event_attr file_attr(const struct image_event *event, u32 size)
{
	struct perf_event_attr attr = event->attr;

	attr.size = size;
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	attr.sample_id_all = 1;
	attr.write_backward = 0;
	attr.soft_disable = 0;
	attr.signal_on_wakeup = 0;
	attr.count_sb_events = 0;
	/* Perf wants it to be the same for all events. */
	if (!(attr.sample_type & PERF_SAMPLE_READ))
		attr.read_format = 0;
	return attr;
}

static void put_string(FILE *file, const char *text)
{
	static const char zeros[NAME_ALIGN];
	u32 len = strlen(text), size = round_up(len + 1, NAME_ALIGN);

	put(file, size);
	fputs(text, file);
	fwrite(zeros, size - len, 1, file);
}

/* A wrapped ring has lost an unknown number of records, which only this can tell. */
static int put_command_line(const struct writer *writer, FILE *file)
{
	const struct image *image = writer->image;
	char *wrapped = writer__wrapped(writer);
	const char *words[5];
	u32 nr = 0;

	if (!wrapped)
		return -1;
	words[nr++] = "perf persistent save";
	words[nr++] = image->recorder.name;
	if (image->nr_damaged)
		words[nr++] = "# damaged";
	if (*wrapped) {
		words[nr++] = "# wrapped:";
		words[nr++] = wrapped;
	}
	put(file, nr);
	for (u32 i = 0; i < nr; i++)
		put_string(file, words[i]);
	free(wrapped);
	return 0;
}

static void put_event_names(const struct image *image, FILE *file)
{
	u32 nr = 0, size = attr_size(image), nr_ids = 1;
	const struct image_event *event;

	for_each_file_event(image, event)
		nr++;
	put(file, nr);
	put(file, size);
	for_each_file_event(image, event) {
		struct perf_event_attr attr = file_attr(event, size);

		fwrite(&attr, size, 1, file);
		put(file, nr_ids);
		put_string(file, event->name);
		put(file, event->info.id);
	}
}

/* Writes nothing for a feature that the file is not to have. */
static int put_feature(const struct writer *writer, int feature, FILE *file)
{
	const struct image *image = writer->image;
	const u32 one = 1, no_clock_id = -1;
	const u64 nr_aux_index = writer->nr_aux_index;

	switch (feature) {
	case HEADER_TRACING_DATA:
		if (tracing_data__needed(image))
			tracing_data__build(image, file);
		break;
	case HEADER_HOSTNAME:
		put_string(file, image->kernel.hostname);
		break;
	case HEADER_OSRELEASE:
		put_string(file, image->kernel.release);
		break;
	case HEADER_VERSION:
		put_string(file, perf_version_string);
		break;
	case HEADER_ARCH:
		put_string(file, image->kernel.machine);
		break;
	case HEADER_NRCPUS:
		put(file, image->recorder.cpu_limit);
		put(file, image->recorder.cpu_limit);
		break;
	case HEADER_CPUID:
		if (image->cpu_id)
			put_string(file, image->cpu_id);
		break;
	case HEADER_CMDLINE:
		return put_command_line(writer, file);
	case HEADER_EVENT_DESC:
		put_event_names(image, file);
		break;
	case HEADER_PMU_MAPPINGS:
		if (!image->aux_files)
			break;
		put(file, one);
		put(file, image->aux_pmu.type);
		put_string(file, image->aux_pmu.name);
		break;
	case HEADER_AUXTRACE:
		if (!nr_aux_index)
			break;
		put(file, nr_aux_index);
		fwrite(writer->aux_index, sizeof(*writer->aux_index), nr_aux_index, file);
		break;
	case HEADER_SAMPLE_TIME:
		if (!writer->nr_samples)
			break;
		put(file, writer->first_time);
		put(file, writer->last_time);
		break;
	case HEADER_CLOCK_DATA:
		if (!image->status.ref_realtime)
			break;
		put(file, one);		/* the feature's version */
		put(file, no_clock_id);
		put(file, image->status.ref_realtime);
		put(file, image->status.ref_time);
		break;
	default:
		break;
	}
	return 0;
}

struct feature {
	char	*data;
	size_t	size;
};

/* The caller frees the data, also after an error. */
static int build_feature(const struct writer *writer, int id, struct feature *feature)
{
	FILE *file = open_memstream(&feature->data, &feature->size);
	bool failed;
	int ret;

	if (!file)
		return persistent__nomem();
	ret = put_feature(writer, id, file);
	failed = ferror(file);
	return fclose(file) || failed ? persistent__nomem() : ret;
}

/* Write a record that is @head followed by @tail. */
static void write_record(struct output *out, u32 type, void *head, size_t head_size,
			 const void *tail, size_t tail_size)
{
	struct perf_event_header *header = head;

	header->type = type;
	header->size = head_size + round_up(tail_size, sizeof(u64));
	output__write(out, head, head_size);
	output__write_padded(out, tail, tail_size);
}

static int stream_feature(struct writer *writer, int id)
{
	struct feature feature = {};
	int ret = build_feature(writer, id, &feature);

	if (!ret && feature.size && id == HEADER_TRACING_DATA) {
		struct perf_record_header_tracing_data record = {
			.size = round_up(feature.size, sizeof(u64)),
		};

		write_record(writer->out, PERF_RECORD_HEADER_TRACING_DATA, &record, sizeof(record),
			     NULL, 0);
		output__write_padded(writer->out, feature.data, feature.size);
	} else if (!ret && feature.size) {
		struct perf_record_header_feature record = { .feat_id = id };

		write_record(writer->out, PERF_RECORD_HEADER_FEATURE, &record, sizeof(record),
			     feature.data, feature.size);
	}
	free(feature.data);
	return ret;
}

static void stream_event(struct writer *writer, const struct image_event *event, u32 size)
{
	struct perf_record_header_attr attr = { .attr = file_attr(event, size) };
	struct perf_record_event_update update = {
		.type	= PERF_EVENT_UPDATE__NAME,
		.id	= event->info.id,
	};
	char name[PATH_MAX];

	write_record(writer->out, PERF_RECORD_HEADER_ATTR, &attr, sizeof(attr.header) + size,
		     &event->info.id, sizeof(event->info.id));
	write_record(writer->out, PERF_RECORD_EVENT_UPDATE, &update, offsetof(typeof(update), name),
		     name, scnprintf(name, sizeof(name), "%s", event->name) + 1);
}

static int start_stream(struct writer *writer)
{
	const struct perf_pipe_file_header header = { PERF_FILE_MAGIC, sizeof(header) };
	u32 size = attr_size(writer->image);
	const struct image_event *event;

	output__write(writer->out, &header, sizeof(header));
	for_each_file_event(writer->image, event)
		stream_event(writer, event, size);
	for (int id = HEADER_FIRST_FEATURE; id < HEADER_LAST_FEATURE; id++) {
		if (id != HEADER_EVENT_DESC && stream_feature(writer, id))
			return -1;
	}
	return 0;
}

int file_header__start(struct writer *writer)
{
	const struct perf_file_header blank = {};

	if (!writer->pipe_format)
		output__write(writer->out, &blank, sizeof(blank));
	else if (start_stream(writer))
		return -1;
	writer->data_offset = output__pos(writer->out);
	return 0;
}

/* Announce, in a stream, an event that was pending when the stream started. */
int file_header__add_event(struct writer *writer, const struct image_event *event)
{
	writer->late_events = true;
	stream_event(writer, event, attr_size(writer->image));
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		return stream_feature(writer, HEADER_TRACING_DATA);
	return 0;
}

/* A table of where each feature is, and then the features. */
static int write_features(struct writer *writer, struct perf_file_header *header)
{
	struct feature features[HEADER_LAST_FEATURE] = {};
	struct perf_file_section section = { .offset = output__pos(writer->out) };
	int id, ret = 0;

	for (id = HEADER_FIRST_FEATURE; !ret && id < HEADER_LAST_FEATURE; id++) {
		ret = build_feature(writer, id, &features[id]);
		if (!ret && features[id].size) {
			__set_bit(id, header->adds_features);
			section.offset += sizeof(section);
		}
	}
	for_each_set_bit(id, header->adds_features, HEADER_LAST_FEATURE) {
		section.size = features[id].size;
		output__write(writer->out, &section, sizeof(section));
		section.offset += round_up(section.size, sizeof(u64));
	}
	for (id = HEADER_FIRST_FEATURE; id < HEADER_LAST_FEATURE; id++) {
		if (test_bit(id, header->adds_features))
			output__write_padded(writer->out, features[id].data, features[id].size);
		free(features[id].data);
	}
	return ret;
}

/* The ids, and then for each event its attr and where its id is. */
static void write_attrs(struct writer *writer, struct perf_file_header *header)
{
	struct perf_file_section ids = { output__pos(writer->out), sizeof(u64) };
	u32 size = attr_size(writer->image);
	const struct image_event *event;

	for_each_file_event(writer->image, event)
		output__write(writer->out, &event->info.id, sizeof(u64));

	header->attr_size = size + sizeof(ids);
	header->attrs.offset = output__pos(writer->out);
	for_each_file_event(writer->image, event) {
		struct perf_event_attr attr = file_attr(event, size);

		output__write(writer->out, &attr, size);
		output__write(writer->out, &ids, sizeof(ids));
		ids.offset += ids.size;
		header->attrs.size += header->attr_size;
	}
}

int file_header__finish(struct writer *writer)
{
	struct perf_file_header header = {
		.magic	= PERF_FILE_MAGIC,
		.size	= sizeof(header),
		.data	= { writer->data_offset, output__pos(writer->out) - writer->data_offset },
	};

	/* Only the pipe format allows attrs among the data. */
	if (!writer->out->seekable || writer->late_events)
		return 0;
	if (write_features(writer, &header))
		return -1;
	write_attrs(writer, &header);
	return output__overwrite_start(writer->out, &header, sizeof(header));
}

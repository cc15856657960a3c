// SPDX-License-Identifier: GPL-2.0
/* Write AUX traces, and what their decoder needs to know of the machine that made them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <perf/event.h>
#include "../auxtrace.h"
#include "../intel-pt.h"
#include "../tsc.h"
#include "writer.h"

static const struct image_event *find_aux_event(const struct image *image)
{
	const struct image_event *event;

	image__for_each_event(image, event) {
		if ((event->info.flags & PERF_IMAGE_EVENT_F_AUX) && image_event__has_records(event))
			return event;
	}
	return NULL;
}

/* The contents of one of the PMU's sysfs files, followed by the rest of the lines. */
static const char *pmu_file(const struct image *image, const char *name)
{
	size_t len = strlen(name);

	for (const char *line = image->aux_files; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncmp(line, name, len) && line[len] == '=')
			return line + len + 1;
	}
	return "";
}

static u64 pmu_number(const struct image *image, const char *name)
{
	return strtoull(pmu_file(image, name), NULL, 10);
}

static u64 format_bits(const struct image *image, const char *name)
{
	unsigned int low, high;
	int found = sscanf(pmu_file(image, name), "config:%u-%u", &low, &high);

	if (found == 1)
		high = low;
	return found >= 1 && low <= high && high < 64 ? GENMASK_ULL(high, low) : 0;
}

static bool is_intel_pt(const struct image *image)
{
	return !strcmp(image->aux_pmu.name, INTEL_PT_PMU_NAME);
}

/* The decoder divides by the multiplier. */
static bool has_tsc(const struct perf_image_aux_pmu *pmu)
{
	return pmu->cap_user_time_zero && pmu->time_mult && pmu->time_shift <= 32;
}

static void write_info(struct writer *writer, u32 type, const u64 *priv, size_t size)
{
	const struct perf_record_auxtrace_info info = {
		.header	= { .type = PERF_RECORD_AUXTRACE_INFO, .size = sizeof(info) + size },
		.type	= type,
	};

	output__write(writer->out, &info, sizeof(info));
	output__write(writer->out, priv, size);
}

/* The counterpart of intel_pt_info_fill(), which asks the machine that it runs on. */
static void write_intel_pt_info(struct writer *writer, const struct image_event *event)
{
	const struct image *image = writer->image;
	const struct perf_image_aux_pmu *pmu = &image->aux_pmu;
	bool overwrite = !(image->recorder.flags & PERF_RECORDER_F_DISCARD);
	const char *ratio = pmu_file(image, "tsc_art_ratio");
	size_t len = strnlen(event->filter, PATH_MAX), nr = INTEL_PT_AUXTRACE_PRIV_MAX;
	u64 priv[INTEL_PT_AUXTRACE_PRIV_MAX + PATH_MAX / sizeof(u64) + 2] = {
		[INTEL_PT_PMU_TYPE]		= event->attr.type,
		[INTEL_PT_TSC_BIT]		= format_bits(image, "format/tsc"),
		[INTEL_PT_NORETCOMP_BIT]	= format_bits(image, "format/noretcomp"),
		/* 3 stands for switch records from all tasks on the CPU. */
		[INTEL_PT_HAVE_SCHED_SWITCH]	= event->attr.context_switch ? 3 : 0,
		[INTEL_PT_SNAPSHOT_MODE]	= overwrite,
		[INTEL_PT_PER_CPU_MMAPS]	= true,
		[INTEL_PT_MTC_BIT]		= format_bits(image, "format/mtc"),
		[INTEL_PT_MTC_FREQ_BITS]	= format_bits(image, "format/mtc_period"),
		[INTEL_PT_CYC_BIT]		= format_bits(image, "format/cyc"),
		[INTEL_PT_MAX_NONTURBO_RATIO]	= pmu_number(image, "max_nonturbo_ratio"),
		[INTEL_PT_FILTER_STR_LEN]	= len,
	};
	unsigned int numerator, denominator;

	if (has_tsc(pmu)) {
		priv[INTEL_PT_TIME_SHIFT] = pmu->time_shift;
		priv[INTEL_PT_TIME_MULT] = pmu->time_mult;
		priv[INTEL_PT_TIME_ZERO] = pmu->time_zero;
		priv[INTEL_PT_CAP_USER_TIME_ZERO] = true;
	}
	if (sscanf(ratio, "%u:%u", &numerator, &denominator) == 2) {
		priv[INTEL_PT_TSC_CTC_N] = numerator;
		priv[INTEL_PT_TSC_CTC_D] = denominator;
	}
	if (len) {
		memcpy(priv + nr, event->filter, len);
		nr += DIV_ROUND_UP(len + 1, sizeof(u64));
	}
	priv[nr++] = pmu_number(image, "caps/event_trace");
	write_info(writer, PERF_AUXTRACE_INTEL_PT, priv, nr * sizeof(u64));
}

/* An event has the same id on all CPUs, so the index ties it to none. */
static void write_id_index(struct writer *writer, const struct image_event *event)
{
	const struct id_index_entry entry = { .id = event->info.id, .cpu = -1, .tid = -1 };
	const struct perf_record_id_index index = {
		.header	= { .type = PERF_RECORD_ID_INDEX, .size = sizeof(index) + sizeof(entry) },
		.nr	= 1,
	};

	output__write(writer->out, &index, sizeof(index));
	output__write(writer->out, &entry, sizeof(entry));
}

void aux_trace__write_info(struct writer *writer)
{
	const struct image_event *event = find_aux_event(writer->image);
	u64 type;

	if (!event || writer->aux_described)
		return;
	writer->aux_described = true;
	write_id_index(writer, event);
	if (is_intel_pt(writer->image)) {
		write_intel_pt_info(writer, event);
		return;
	}

	/*
	 * Perf refuses a whole file whose trace has no decoder. That of HiSilicon's
	 * PTT makes no samples and only dumps the bytes, so it can carry any trace.
	 */
	type = event->attr.type;
	write_info(writer, PERF_AUXTRACE_HISI_PTT, &type, sizeof(type));
}

/* A time stamp counter value near the trace's, for the byte that a TSC packet lacks. */
static u64 reference(const struct image *image)
{
	const struct perf_image_aux_pmu *pmu = &image->aux_pmu;
	struct perf_tsc_conversion conversion = {
		.time_shift	= pmu->time_shift,
		.time_mult	= pmu->time_mult,
		.time_zero	= pmu->time_zero,
	};
	u64 time = image__end_time(image);

	for (size_t i = 0; i < image->nr_tasks; i++)
		time = max_t(u64, time, image->tasks[i].info.time);
	return has_tsc(pmu) ? perf_time_to_tsc(time, &conversion) : 0;
}

int aux_trace__write(struct writer *writer, const struct image_ring *ring)
{
	const struct perf_image_ring *info = &ring->info;
	struct perf_record_auxtrace record = {
		.header		= { .type = PERF_RECORD_AUXTRACE, .size = sizeof(record) },
		.size		= round_up(ring->size, PERF_AUXTRACE_RECORD_ALIGNMENT),
		.offset		= info->head - info->used,
		.reference	= reference(writer->image),
		.idx		= info->cpu,
		.tid		= -1,
		.cpu		= info->cpu,
	};
	struct auxtrace_index_entry *entry;

	if (!ring->size)
		return 0;
	if (!writer->aux_described) {
		image__damage(writer->image, "CPU %u's AUX trace has no event, and is left out",
			      info->cpu);
		return 0;
	}
	/* A head that is kept modulo the size has gone round at least once. */
	if (info->head < info->used)
		record.offset += writer->image->recorder.ring_size[PERF_RECORDER_RING_AUX];

	entry = array_append(&writer->aux_index, &writer->nr_aux_index);
	if (!entry)
		return -1;
	entry->file_offset = output__pos(writer->out);
	entry->sz = sizeof(record);

	output__write(writer->out, &record, sizeof(record));
	output__write_padded(writer->out, ring->bytes, ring->size);
	writer->aux_bytes += ring->size;
	return writer->out->failed ? -1 : 0;
}

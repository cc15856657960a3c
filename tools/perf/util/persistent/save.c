// SPDX-License-Identifier: GPL-2.0
/* Write an image as perf.data, and tell what the file has and lacks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/time64.h>
#include "../build-id.h"
#include "../debug.h"
#include "commands.h"
#include "ksyms.h"
#include "tasks.h"
#include "writer.h"

struct save {
	const struct save_options	*options;
	struct output			*out;
	struct writer			writer;
	struct follow_stats		follow;
};

static void report_end(const struct image *image)
{
	bool known = image->status.end != PERF_RECORDER_END_NONE;
	u64 time = image__end_time(image);
	char date[64];

	if (!known && image__is_this_boot(image))
		return;
	fprintf(stderr, "Ended: %s",
		known || (image->flags & IMAGE_PREVIOUS) ? image__end_name(image) :
							   "reset or snapshot");
	if (!image__format_time(image, time, "%F %T UTC", date, sizeof(date)))
		fprintf(stderr, " at %s", date);
	fprintf(stderr, " (%" PRIu64 ".%06" PRIu64 " s after boot)%s\n", (u64)(time / NSEC_PER_SEC),
		(u64)(time % NSEC_PER_SEC / NSEC_PER_USEC), known ? "" : ", or later");
}

static void report_origin(const struct image *image)
{
	char boot_id[IMAGE_BOOT_ID_SIZE];

	image__boot_id(image, boot_id);
	fprintf(stderr, "Recorder: %s (%s, %s)\n", image->recorder.name, image__state_name(image),
		image__mode_name(image));
	fprintf(stderr, "Boot: %s (%s boot), Linux %s on %s\n", *boot_id ? boot_id : "unknown",
		image__is_this_boot(image) ? "this" : "another", image->kernel.release,
		image->kernel.hostname);
	report_end(image);
}

static void report_span(const struct writer *writer)
{
	char *closed = persistent__cpu_list(writer->gate_closed, writer->image->recorder.cpu_limit);
	char from[32], to[32];

	if (closed && *closed)
		fprintf(stderr, "Gate: closed on CPU %s\n", closed);
	free(closed);
	if (!writer->nr_samples)
		return;

	timestamp__scnprintf_usec(writer->first_time, from, sizeof(from));
	timestamp__scnprintf_usec(writer->last_time, to, sizeof(to));
	fprintf(stderr, "Samples: from %s to %s s after boot\n", from, to);
	if (writer->complete_from > writer->first_time) {
		timestamp__scnprintf_nsec(writer->complete_from, from, sizeof(from));
		fprintf(stderr, "Uneven: some CPUs start later; for latencies use --time %s,\n",
			from);
	}
}

static void report_gaps(const struct save *save)
{
	const struct writer *writer = &save->writer;
	char *wrapped = writer__wrapped(writer);
	const struct image_event *event;

	fprintf(stderr, "Lost: %" PRIu64 " records\n", writer->nr_lost);
	if (wrapped && *wrapped)
		fprintf(stderr, "Wrapped: %s\n", wrapped);
	free(wrapped);
	if (save->follow.nr_overruns)
		fprintf(stderr, "Overrun: %" PRIu64 " times, by about %" PRIu64 " records\n",
			save->follow.nr_overruns, save->follow.nr_missed);
	if (writer->aux_bytes)
		fprintf(stderr, "AUX: %" PRIu64 " bytes\n", writer->aux_bytes);
	if (writer->nr_aux_full)
		fprintf(stderr, "Truncated: the AUX trace, %" PRIu64 " times\n",
			writer->nr_aux_full);

	image__for_each_event(writer->image, event) {
		if (event->info.state == PERF_IMAGE_EVENT_PENDING)
			fprintf(stderr, "Pending: %s\n", event->name);
		if (event->info.state == PERF_IMAGE_EVENT_FAILED)
			fprintf(stderr, "Failed: %s: %s\n", event->name,
				strerror(event->info.error));
		else if (event->info.error)
			fprintf(stderr, "Incomplete: %s missed an added CPU: %s\n", event->name,
				strerror(event->info.error));
	}
}

static void report_symbols(const struct writer *writer)
{
	const struct image *image = writer->image;
	bool sideband = image->recorder.ring_size[PERF_RECORDER_RING_SIDEBAND];
	char text[SBUILD_ID_SIZE];
	struct build_id build_id;
	u64 omitted = 0;

	for (size_t i = 0; i < image->nr_tasks; i++)
		omitted += image->tasks[i].info.omitted;
	if (omitted)
		fprintf(stderr, "Omitted: %" PRIu64 " names and mappings of live tasks\n", omitted);

	if (writer->ksyms->from_dump) {
		fputs("Symbols: the kernel's are from the dump\n", stderr);
	} else if (!writer->ksyms->same_kernel && !image__is_this_boot(image)) {
		build_id__init(&build_id, image->kernel.build_id, sizeof(image->kernel.build_id));
		build_id__snprintf(&build_id, text, sizeof(text));
		fprintf(stderr,
			"Symbols: another kernel is running; perf needs (-k) the vmlinux with build id %s\n",
			text);
	}
	fprintf(stderr, "Unresolved: %" PRIu64 " of %" PRIu64 " samples%s\n",
		tasks__count_unresolved(writer->tasks), writer->nr_samples,
		sideband ? "" : " (a recorder without sideband has no task names)");
}

static int write_rings(struct writer *writer)
{
	int ret;

	writer->out->progress = !quiet;
	while ((ret = image__next_ring(writer->image)) > 0) {
		if (writer__ring(writer, &writer->image->ring))
			return -1;
		if (output__interrupted)
			return persistent__error("interrupted");
	}
	return ret;
}

static int write_image(struct save *save, struct image *image)
{
	const struct save_options *options = save->options;
	enum standalone standalone = options->standalone ? STANDALONE_YES : STANDALONE_NO;
	struct writer *writer = &save->writer;

	if (!options->standalone_set)
		standalone = STANDALONE_IF_NEEDED;
	if (options->follow && follow__check(image))
		return -1;
	if (writer__start(writer, image, save->out, options->follow, standalone))
		return -1;
	writer->from = options->time.start;
	writer->to = options->time.end ?: writer->to;
	if (options->follow ? follow__run(writer, &save->follow) : write_rings(writer))
		return -1;
	return writer__finish(writer);
}

static int save_image(struct image *image, void *arg)
{
	struct save *save = arg;
	char *path = strdupa(save->out->path);
	int ret = output__close(save->out, !write_image(save, image));

	save->out = NULL;
	if (!ret && !quiet) {
		report_origin(image);
		report_span(&save->writer);
		report_gaps(save);
		report_symbols(&save->writer);
		if (save->options->announce)
			fprintf(stderr, "Saved %" PRIu64 " samples to %s\n",
				save->writer.nr_samples, path);
	}
	writer__exit(&save->writer);
	return ret ?: image->nr_damaged ? PERSISTENT_DAMAGED : 0;
}

/* Closes @out. */
int persistent__save(const struct source *source, struct output *out,
		     const struct save_options *options)
{
	struct save save = { .options = options, .out = out };
	int ret = source__with_image(source, save_image, &save);

	if (save.out)
		output__close(out, false);
	return ret;
}

// SPDX-License-Identifier: GPL-2.0
/* Show recorders, as a table or as JSON. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include "../bpf_gate.h"
#include "../units.h"
#include "commands.h"
#include "recorder.h"

struct listing {
	bool		json;
	bool		live;
	bool		damaged;
	unsigned int	count;
};

struct summary {
	struct image		*image;
	struct perf_image_ring	*rings;		/* @lost is all that each has lost */
	size_t			nr_rings;
	char			*cpus;
	u64			lost;
	unsigned int		fill;		/* percent, of the fullest data or AUX ring */
	unsigned int		flags;		/* of any ring */
	bool			previous;
	char			gate_on[PATH_MAX], gate_off[PATH_MAX];
};

static int add_ring(struct summary *summary, const struct image_ring *ring, unsigned long *cpus)
{
	struct perf_image_ring *info = array_append(&summary->rings, &summary->nr_rings);
	u64 size = summary->image->recorder.ring_size[ring->info.kind];

	if (!info)
		return -1;
	*info = ring->info;
	info->lost = max_t(u64, info->total_lost, info->lost + ring->reported_lost);
	summary->lost += info->lost;
	summary->flags |= info->flags;
	__set_bit(info->cpu, cpus);

	if (info->kind == PERF_RECORDER_RING_SIDEBAND || !size)
		return 0;
	if ((info->flags & PERF_IMAGE_RING_F_WRAPPED) || info->used >= size)
		summary->fill = 100;
	else
		summary->fill = max_t(u64, summary->fill, DIV_ROUND_UP(info->used * 100, size));
	return 0;
}

static int summarize(struct summary *summary)
{
	struct image *image = summary->image;
	unsigned long *cpus = bitmap_zalloc(image->recorder.cpu_limit);
	int ret;

	if (!cpus)
		return persistent__nomem();
	do {
		ret = image__next_ring(image);
	} while (ret > 0 && !add_ring(summary, &image->ring, cpus));

	summary->cpus = persistent__cpu_list(cpus, image->recorder.cpu_limit);
	bitmap_free(cpus);
	if (ret)
		return -1;
	return summary->cpus ? 0 : persistent__nomem();
}

/* The user did not ask for the event that writes the sideband. */
static const struct image_event *next_event(const struct image *image,
					    const struct image_event *event)
{
	do {
		event = image__next_event(image, event);
	} while (event && (event->info.flags & PERF_IMAGE_EVENT_F_SIDEBAND));
	return event;
}

/* The length of the UTF-8 sequence of several bytes at @s, or 0 if it is not valid. */
static size_t utf8_length(const unsigned char *s)
{
	size_t len = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;
	u32 code = *s & (0x7f >> len);

	for (size_t i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	if (*s < 0xc2 || *s > 0xf4 || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return 0;
	return code >= (len == 4 ? 0x10000 : len == 3 ? 0x800 : 0x80) ? len : 0;
}

/* @key comes with whatever punctuation precedes the value. */
static void json_string(const char *key, const char *text)
{
	printf("%s\"", key);
	for (const unsigned char *s = (const void *)text; *s;) {
		size_t len = *s < 0x80 ? 1 : utf8_length(s);

		if (*s == '"' || *s == '\\')
			printf("\\%c", *s);
		else if (*s < ' ' || !len)
			printf("\\u%04x", len ? *s : 0xfffd);
		else
			fwrite(s, len, 1, stdout);
		s += len ?: 1;
	}
	putchar('"');
}

static const char *json_bool(bool value)
{
	return value ? "true" : "false";
}

static const char *event_state(const struct image_event *event)
{
	if (event->info.state == PERF_IMAGE_EVENT_OPEN)
		return "open";
	return event->info.state == PERF_IMAGE_EVENT_PENDING ? "pending" : "failed";
}

static const char *event_error(const struct image_event *event)
{
	return event->info.error ? strerror(event->info.error) : "";
}

static void json_events(const struct image *image)
{
	const struct image_event *event = NULL;
	const char *comma = "";

	printf(",\n    \"events\": [");
	while ((event = next_event(image, event))) {
		printf("%s\n      ", comma);
		json_string("{ \"name\": ", event->name);
		json_string(", \"state\": ", event_state(event));
		json_string(", \"filter\": ", event->filter);
		json_string(", \"error\": ", event_error(event));
		printf(" }");
		comma = ",";
	}
	printf("\n    ]");
}

static void json_rings(const struct summary *summary)
{
	printf(",\n    \"rings\": [");
	for (size_t i = 0; i < summary->nr_rings; i++) {
		const struct perf_image_ring *ring = &summary->rings[i];

		printf("%s\n      { \"cpu\": %u, \"kind\": \"%s\"", i ? "," : "", ring->cpu,
		       image__ring_name(ring->kind));
		printf(", \"used\": %" PRIu64 ", \"lost\": %" PRIu64, (u64)ring->used,
		       (u64)ring->lost);
		printf(", \"wrapped\": %s, \"damaged\": %s, \"gate\": \"%s\" }",
		       json_bool(ring->flags & PERF_IMAGE_RING_F_WRAPPED),
		       json_bool(ring->flags & PERF_IMAGE_RING_F_DAMAGED),
		       ring->flags & PERF_IMAGE_RING_F_GATE_CLOSED ? "closed" : "open");
	}
	printf("\n    ]");
}

static void print_json(const struct summary *summary)
{
	const struct image *image = summary->image;
	const struct perf_image_recorder *recorder = &image->recorder;
	char boot_id[IMAGE_BOOT_ID_SIZE];

	json_string("  {\n    \"name\": ", recorder->name);
	printf(", \"id\": %" PRIu64, (u64)recorder->id);
	json_string(", \"state\": ", image__state_name(image));
	json_string(", \"mode\": ", image__mode_name(image));
	json_string(",\n    \"freeze\": ",
		    recorder->flags & PERF_RECORDER_F_FREEZE_PANIC ? "panic" : "oops");
	printf(", \"callchain\": %s", json_bool(recorder->flags & PERF_RECORDER_F_CALLCHAIN));
	json_string(", \"cpus\": ", summary->cpus);
	printf(", \"previous\": %s", json_bool(summary->previous));
	json_string(",\n    \"gate_on\": ", summary->gate_on);
	json_string(", \"gate_off\": ", summary->gate_off);
	for (int kind = 0; kind < PERF_RECORDER_NR_RINGS; kind++)
		printf(",%s\"%s_size\": %" PRIu64, kind ? " " : "\n    ", image__ring_name(kind),
		       (u64)recorder->ring_size[kind]);

	image__boot_id(image, boot_id);
	json_string(",\n    \"boot_id\": ", boot_id);
	printf(", \"this_boot\": %s", json_bool(image__is_this_boot(image)));
	json_string(",\n    \"release\": ", image->kernel.release);
	json_string(", \"hostname\": ", image->kernel.hostname);
	json_string(", \"end\": ", image__end_name(image));
	printf(", \"end_time\": %" PRIu64, (u64)image->status.end_time);
	printf(",\n    \"lost\": %" PRIu64 ", \"wrapped\": %s, \"damaged\": %s", summary->lost,
	       json_bool(summary->flags & PERF_IMAGE_RING_F_WRAPPED), json_bool(image->nr_damaged));
	json_events(image);
	json_rings(summary);
	printf("\n  }");
}

static void print_notes(const struct summary *summary)
{
	const struct image *image = summary->image;
	const char * const notes[] = {
		summary->flags & PERF_IMAGE_RING_F_WRAPPED ? "wrapped" : NULL,
		summary->flags & PERF_IMAGE_RING_F_GATE_CLOSED ? "gate closed" : NULL,
		summary->previous ? "previous" : NULL,
		image->nr_damaged ? "damaged" : NULL,
		strcmp(image__end_name(image), "none") ? image__end_name(image) : NULL,
	};
	const char *separator = "  ";

	for (size_t i = 0; i < ARRAY_SIZE(notes); i++) {
		if (notes[i]) {
			printf("%s%s", separator, notes[i]);
			separator = ", ";
		}
	}
	putchar('\n');
}

/* Prints nothing for an empty @text, and keeps any other on one line. */
static void print_text(const char *before, const char *text, const char *after)
{
	if (!*text)
		return;
	fputs(before, stdout);
	for (; *text; text++)
		putchar((unsigned char)*text < ' ' ? ' ' : *text);
	fputs(after, stdout);
}

#define COLUMNS "%-16s %-8s %-10s %-8s %8s"

static void print_row(const struct summary *summary)
{
	const struct image *image = summary->image;
	u64 data = image->recorder.ring_size[PERF_RECORDER_RING_DATA];
	u64 aux = image->recorder.ring_size[PERF_RECORDER_RING_AUX];
	const struct image_event *event = NULL;
	char size[64];
	int len;

	len = unit_number__scnprintf(size, sizeof(size), data);
	if (aux) {
		size[len++] = '+';
		unit_number__scnprintf(size + len, sizeof(size) - len, aux);
	}
	printf(COLUMNS " %4u%% %10" PRIu64, image->recorder.name, image__state_name(image),
	       image__mode_name(image), *summary->cpus ? summary->cpus : "-", size, summary->fill,
	       summary->lost);
	print_notes(summary);

	while ((event = next_event(image, event))) {
		printf("    %s", event->name);
		print_text(" if ", event->filter, "");
		if (event->info.state != PERF_IMAGE_EVENT_OPEN || event->info.error)
			printf(" (%s%s%s)", event_state(event), *event_error(event) ? ": " : "",
			       event_error(event));
		putchar('\n');
	}
	print_text("    gate on at ", summary->gate_on, "\n");
	print_text("    gate off at ", summary->gate_off, "\n");
}

static int list_image(struct image *image, void *arg)
{
	struct listing *listing = arg;
	const struct perf_image_recorder *recorder = &image->recorder;
	struct summary summary = { .image = image };
	int ret = summarize(&summary);

	if (listing->live) {
		summary.previous = recorder__has(recorder->name, "previous");
		bpf_gate__read_triggers(recorder->name, recorder->id, true, summary.gate_on);
		bpf_gate__read_triggers(recorder->name, recorder->id, false, summary.gate_off);
	}

	if (!ret && listing->json) {
		fputs(listing->count++ ? ",\n" : "[\n", stdout);
		print_json(&summary);
	} else if (!ret) {
		if (!listing->count++)
			printf(COLUMNS " %5s %10s  %s\n", "NAME", "STATE", "MODE", "CPUS", "SIZE",
			       "FILL", "LOST", "NOTES");
		print_row(&summary);
	}
	listing->damaged |= !!image->nr_damaged;
	free(summary.rings);
	free(summary.cpus);
	return ret;
}

int persistent__list(const struct source *source, bool json)
{
	struct listing listing = { .json = json, .live = source__is_live(source) };
	int ret = source__with_summaries(source, list_image, &listing);

	if (json && listing.count)
		puts("\n]");
	else if (!ret && !listing.count)
		puts(json ? "[]" : source->previous ? "No previous images." : "No recorders.");
	return ret ?: listing.damaged ? PERSISTENT_DAMAGED : 0;
}

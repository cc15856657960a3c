// SPDX-License-Identifier: GPL-2.0
/* Make, from an image's tracepoint formats, the tracing data that trace_report() reads. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "../util.h"
#include "writer.h"

static bool is_tracepoint(const struct image_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && image_event__has_records(event);
}

static u32 count_tracepoints(const struct image *image)
{
	const struct image_event *event;
	u32 nr = 0;

	image__for_each_event(image, event)
		nr += is_tracepoint(event);
	return nr;
}

bool tracing_data__needed(const struct image *image)
{
	return count_tracepoints(image);
}

static void put_u32(FILE *file, u32 value)
{
	fwrite(&value, sizeof(value), 1, file);
}

static void put_name(FILE *file, const char *name, size_t len)
{
	fwrite(name, len, 1, file);
	fputc('\0', file);
}

static void put_file(FILE *file, const char *text)
{
	u64 size = strlen(text);

	fwrite(&size, sizeof(size), 1, file);
	fputs(text, file);
}

/* There are no ftrace pages here, but readers take the size of a long from their layout. */
static void put_page_layout(FILE *file, u32 long_size)
{
	static const char page[] = "header_page", event[] = "header_event";
	char text[256];

	scnprintf(text, sizeof(text),
		  "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		  "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		  "\tfield: char data;\toffset:%u;\tsize:0;\tsigned:0;\n",
		  long_size, 8 + long_size);
	put_name(file, page, strlen(page));
	put_file(file, text);
	put_name(file, event, strlen(event));
	put_file(file, "");
}

/* Readers do not survive a line that is not "ADDRESS : TEXT". */
static void put_strings(FILE *file, const char *strings)
{
	const char *line, *end;

	for (line = strings ?: ""; (end = strchr(line, '\n')); line = end + 1) {
		const char *colon = memchr(line, ':', end - line);

		if (!colon || colon == line || end - colon < 4)
			break;
	}
	put_u32(file, strings ? line - strings : 0);
	if (strings)
		fwrite(strings, line - strings, 1, file);
}

void tracing_data__build(const struct image *image, FILE *file)
{
	static const char magic[] = "\027\010\104tracing0.6";
	const struct image_event *event;

	put_name(file, magic, strlen(magic));
	fputc(host_is_bigendian(), file);
	fputc(image->kernel.long_size, file);
	put_u32(file, image->kernel.page_size);
	put_page_layout(file, image->kernel.long_size);
	put_u32(file, 0);	/* ftrace's own events */

	/* A system may appear more than once, so each event comes with its own. */
	put_u32(file, count_tracepoints(image));
	image__for_each_event(image, event) {
		if (!is_tracepoint(event))
			continue;
		put_name(file, event->name, min_t(size_t, strcspn(event->name, ":"), NAME_MAX));
		put_u32(file, 1);
		put_file(file, event->format);
	}

	put_u32(file, 0);	/* kallsyms */
	put_strings(file, image->strings);
	put_file(file, "");	/* saved command lines */
}

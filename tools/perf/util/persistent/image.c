// SPDX-License-Identifier: GPL-2.0
/* Read an image's sections. */
#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zlib.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/time64.h>
#include "image.h"
#include "memory.h"
#include "records.h"

#define MAX_EVENT_ID		65535
#define MAX_DAMAGE_LINES	20

void image__damage(struct image *image, const char *fmt, ...)
{
	va_list args;

	if (image->nr_damaged++ == MAX_DAMAGE_LINES)
		fputs("Damaged: more, which is not shown\n", stderr);
	if (image->nr_damaged > MAX_DAMAGE_LINES)
		return;

	fputs("Damaged: ", stderr);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
}

int image__check_header(const struct image *image, const struct perf_image_header *header,
			u64 magic)
{
	if (header->magic == bswap_64(magic))
		return persistent__error("%s: from a machine of the other byte order", image->path);
	if (header->magic != magic)
		return persistent__error("%s: not a recorder image", image->path);
	if (header->version != PERF_IMAGE_VERSION)
		return persistent__error("%s: unknown image version %u; this perf reads version %u",
					 image->path, header->version, PERF_IMAGE_VERSION);
	return 0;
}

int image__reserve(struct image *image, size_t size)
{
	void *buf;

	if (size <= image->buf_size)
		return 0;
	buf = realloc(image->buf, size);
	if (!buf)
		return persistent__nomem();
	image->buf = buf;
	image->buf_size = size;
	return 0;
}

/* Make sure that image->events has a slot for @id. */
int image__reserve_event(struct image *image, u64 id)
{
	while (image->nr_ids <= id) {
		if (!array_append(&image->events, &image->nr_ids))
			return -1;
	}
	return 0;
}

/* Names end up on terminals. */
static void make_printable(char *text, size_t size)
{
	text[size - 1] = '\0';
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == '\x7f')
			*text = '?';
	}
}

static int keep_text(char **text, const char *payload, size_t size)
{
	free(*text);
	*text = strndup(payload, size);
	return *text ? 0 : persistent__nomem();
}

/* The parsers return 0, -1 after an error, or MALFORMED. */
#define MALFORMED 1

static int parse_recorder(struct image *image, const void *payload, size_t size __maybe_unused)
{
	const struct perf_image_recorder *recorder = payload;

	if (image->recorder.cpu_limit || !recorder->cpu_limit ||
	    recorder->cpu_limit > IMAGE_MAX_CPUS)
		return MALFORMED;
	image->recorder = *recorder;
	make_printable(image->recorder.name, sizeof(recorder->name));
	return 0;
}

static int parse_kernel(struct image *image, const void *payload, size_t size __maybe_unused)
{
	const struct perf_image_kernel *in = payload;
	struct perf_image_kernel *kernel = &image->kernel;

	if ((in->long_size != 4 && in->long_size != 8) || !is_power_of_2(in->page_size) ||
	    in->text > in->end)
		return MALFORMED;
	*kernel = *in;
	make_printable(kernel->release, sizeof(kernel->release));
	make_printable(kernel->version, sizeof(kernel->version));
	make_printable(kernel->machine, sizeof(kernel->machine));
	make_printable(kernel->hostname, sizeof(kernel->hostname));
	return 0;
}

static int parse_module(struct image *image, const void *payload, size_t size __maybe_unused)
{
	struct perf_image_module *module = array_append(&image->modules, &image->nr_modules);

	if (!module)
		return -1;
	memcpy(module, payload, sizeof(*module));
	make_printable(module->name, sizeof(module->name));
	return 0;
}

static int parse_event_section(struct image *image, const void *payload, size_t size)
{
	const struct perf_image_event *info = payload;
	struct image_event event = { .info = *info };
	const char *text, *end = payload + size, *next;
	size_t len;

	if (!info->id || info->id > MAX_EVENT_ID || image__event(image, info->id) ||
	    info->attr_size < PERF_ATTR_SIZE_VER0 || info->attr_size > size - sizeof(*info))
		return MALFORMED;

	memcpy(&event.attr, info + 1, min_t(size_t, info->attr_size, sizeof(event.attr)));
	event.fixed_words = record__fixed_words(&event.attr);
	if (!event.fixed_words && info->state == PERF_IMAGE_EVENT_OPEN)
		return MALFORMED;

	text = (const char *)(info + 1) + info->attr_size;
	next = text;
	for (int i = 0; i < 3; i++) {
		next = memchr(next, '\0', end - next);
		if (!next)
			return MALFORMED;
		next++;
	}

	if (image__reserve_event(image, info->id))
		return -1;
	event.name = memdup(text, next - text);
	if (!event.name)
		return persistent__nomem();
	len = strlen(event.name) + 1;
	make_printable(event.name, len);
	event.filter = event.name + len;
	event.format = event.filter + strlen(event.filter) + 1;

	image->events[info->id] = memdup(&event, sizeof(event));
	if (!image->events[info->id]) {
		free(event.name);
		return persistent__nomem();
	}
	return 0;
}

static int parse_strings(struct image *image, const void *payload, size_t size)
{
	return keep_text(&image->strings, payload, size);
}

static int parse_aux_pmu(struct image *image, const void *payload, size_t size)
{
	struct perf_image_aux_pmu *pmu = &image->aux_pmu;

	memcpy(pmu, payload, sizeof(*pmu));
	make_printable(pmu->name, sizeof(pmu->name));
	return keep_text(&image->aux_files, payload + sizeof(*pmu), size - sizeof(*pmu));
}

static int parse_cpu_id(struct image *image, const void *payload, size_t size)
{
	return keep_text(&image->cpu_id, payload, min_t(size_t, size, 256));
}

static int parse_status(struct image *image, const void *payload, size_t size __maybe_unused)
{
	memcpy(&image->status, payload, sizeof(image->status));
	return 0;
}

static int parse_tasks(struct image *image, const void *payload, size_t size)
{
	struct image_tasks *tasks = array_append(&image->tasks, &image->nr_tasks);
	const void *records = payload + sizeof(tasks->info);

	if (!tasks)
		return -1;
	memcpy(&tasks->info, payload, sizeof(tasks->info));
	size -= sizeof(tasks->info);
	tasks->size = record__check_descriptions(records, size);
	tasks->records = memdup(records, tasks->size + 1);
	if (!tasks->records)
		return persistent__nomem();
	return tasks->size == size ? 0 : MALFORMED;
}

static const struct section_type {
	const char	*name;
	size_t		min_size;
	int		(*parse)(struct image *image, const void *payload, size_t size);
} section_types[] = {
	[PERF_IMAGE_RECORDER] = { "recorder", sizeof(struct perf_image_recorder), parse_recorder },
	[PERF_IMAGE_KERNEL]   = { "kernel", sizeof(struct perf_image_kernel), parse_kernel },
	[PERF_IMAGE_MODULE]   = { "module", sizeof(struct perf_image_module), parse_module },
	[PERF_IMAGE_EVENT]    = { "event", sizeof(struct perf_image_event), parse_event_section },
	[PERF_IMAGE_STRINGS]  = { "strings", 0, parse_strings },
	[PERF_IMAGE_AUX_PMU]  = { "AUX PMU", sizeof(struct perf_image_aux_pmu), parse_aux_pmu },
	[PERF_IMAGE_CPU_ID]   = { "CPU id", 0, parse_cpu_id },
	[PERF_IMAGE_STATUS]   = { "status", sizeof(struct perf_image_status), parse_status },
	[PERF_IMAGE_TASKS]    = { "tasks", sizeof(struct perf_image_tasks), parse_tasks },
	[PERF_IMAGE_RING]     = { "ring", sizeof(struct perf_image_ring), NULL },
	[PERF_IMAGE_END]      = { "end", 0, NULL },
};

static const struct section_type *section_type(const struct image *image)
{
	static const struct section_type unknown = { .name = "unknown" };
	u32 type = image->section.type;

	return type && type < ARRAY_SIZE(section_types) ? &section_types[type] : &unknown;
}

/* Returns the number of bytes read, which is short at the end of the file. */
static ssize_t read_bytes(struct image *image, FILE *file, void *buf, size_t size)
{
	size_t got = fread(buf, 1, size, file);

	if (ferror(file))
		return persistent__error("cannot read %s: %m", image->path);
	return got;
}

/* Returns 1 if there is another section. */
static int read_section_header(struct image *image, FILE *file)
{
	struct perf_image_section *section = &image->section;
	ssize_t got;

	if (image->section_waits) {
		image->section_waits = false;
		return 1;
	}
	got = read_bytes(image, file, section, sizeof(*section));
	if (got != sizeof(*section))
		return got < 0 ? -1 : 0;

	if (!section->type || section->size > PERF_RECORDER_MAX_RING_SIZE + SZ_1M) {
		image__damage(image, "a section header makes no sense; nothing after it is used");
		image->ended = true;
		return 0;
	}
	return 1;
}

/* The buffer grows as bytes arrive, and not to the size that the section claims. */
static ssize_t read_payload(struct image *image, FILE *file)
{
	size_t size = round_up(image->section.size, 8), done = 0, step;
	ssize_t got;

	do {
		step = min(size - done, max_t(size_t, done, SZ_1M));
		if (image__reserve(image, done + step + 1))
			return -1;
		got = read_bytes(image, file, image->buf + done, step);
		if (got < 0)
			return -1;
		done += got;
	} while ((size_t)got == step && done < size);

	return min_t(size_t, done, image->section.size);
}

static bool checksum_matches(const struct image *image)
{
	struct perf_image_section section = image->section;
	unsigned long crc;

	if (image->flags & IMAGE_TRUSTED)
		return true;
	section.crc = 0;
	crc = crc32(0, (void *)&section, sizeof(section));
	return crc32(crc, image->buf, section.size) == image->section.crc;
}

/* Whether to use the @size bytes that were read of the current section. */
static bool payload_usable(struct image *image, size_t size)
{
	const struct section_type *type = section_type(image);

	if (size < image->section.size) {
		image__damage(image, "cut short in a section (%s)", type->name);
		image->ended = true;
		return image->section.type == PERF_IMAGE_RING && size >= type->min_size;
	}
	if (!checksum_matches(image)) {
		image__damage(image, "wrong checksum in a section (%s); %s", type->name,
			      image->flags & IMAGE_FORCE ? "used all the same" :
							   "left out, unless --force is given");
		if (!(image->flags & IMAGE_FORCE))
			return false;
	}
	if (size < type->min_size)
		image__damage(image, "a section is too small (%s)", type->name);
	return size >= type->min_size;
}

/* Read up to the first ring, or to the end. */
int image__read_sections(struct image *image, FILE *file)
{
	const struct section_type *type;
	ssize_t size;
	int ret;

	while (!image->ended) {
		ret = read_section_header(image, file);
		if (ret <= 0)
			return ret;
		if (image->section.type == PERF_IMAGE_RING ||
		    image->section.type == PERF_IMAGE_END) {
			image->section_waits = true;
			break;
		}

		size = read_payload(image, file);
		if (size < 0)
			return -1;
		type = section_type(image);
		if (!payload_usable(image, size) || !type->parse)
			continue;
		ret = type->parse(image, image->buf, size);
		if (ret < 0)
			return -1;
		if (ret == MALFORMED)
			image__damage(image, "a section is malformed (%s)", type->name);
	}
	return 0;
}

int image__check_manifest(struct image *image)
{
	if (!image->recorder.cpu_limit || !image->kernel.long_size)
		return persistent__error("%s: the image's manifest is damaged beyond use",
					 image->path);
	return 0;
}

static bool parse_ring(struct image *image, size_t size)
{
	struct image_ring *ring = &image->ring;
	u64 used;

	memcpy(&ring->info, image->buf, sizeof(ring->info));
	used = image->flags & IMAGE_MANIFEST ? 0 : ring->info.used;
	if (ring->info.cpu >= image->recorder.cpu_limit ||
	    used > image->section.size - sizeof(ring->info)) {
		image__damage(image, "a section is malformed (ring)");
		return false;
	}
	/* A kind from a later release is skipped, like a section's type. */
	if (ring->info.kind >= PERF_RECORDER_NR_RINGS)
		return false;

	ring->bytes = image->buf + sizeof(ring->info);
	ring->size = min_t(u64, used, size - sizeof(ring->info));
	ring->cut = ring->size < used;
	if (ring->info.flags & PERF_IMAGE_RING_F_DAMAGED)
		image__damage(image, "the kernel recovered only part of CPU %u's %s ring",
			      ring->info.cpu, image__ring_name(ring->info.kind));
	if (ring->cut)
		ring->info.flags |= PERF_IMAGE_RING_F_DAMAGED;
	return true;
}

static int next_ring_section(struct image *image)
{
	ssize_t size;
	int ret;

	while (!image->ended) {
		ret = read_section_header(image, image->file);
		if (!ret && !image->ended)
			image__damage(image, "cut short: the image has no end mark");
		if (ret <= 0)
			return ret;

		size = read_payload(image, image->file);
		if (size < 0)
			return -1;
		if (!payload_usable(image, size))
			continue;
		if (image->section.type == PERF_IMAGE_END)
			image->ended = true;
		if (image->section.type == PERF_IMAGE_RING && parse_ring(image, size))
			return 1;
	}
	return 0;
}

/* Put the next ring in image->ring and return 1, or return 0 after the last. */
int image__next_ring(struct image *image)
{
	int ret = image->memory ? image_memory__next_ring(image) : next_ring_section(image);

	if (ret <= 0)
		return ret;
	if (image__index_ring(image, &image->ring))
		return -1;
	image__report_ring(image, &image->ring);
	return 1;
}

int image__init(struct image *image, const char *path, unsigned int flags)
{
	*image = (struct image) { .path = strdup(path), .flags = flags };
	return image->path ? 0 : persistent__nomem();
}

static int read_start(struct image *image)
{
	struct perf_image_header header = {};
	ssize_t got = read_bytes(image, image->file, &header, sizeof(header));

	if (got < 0)
		return -1;
	if (got != sizeof(header))
		return persistent__error("%s: too short for a recorder image", image->path);
	if (header.magic == PERF_IMAGE_ROOT_MAGIC)
		return image_memory__open_region(image);
	if (image__check_header(image, &header, PERF_IMAGE_MAGIC) ||
	    image__read_sections(image, image->file))
		return -1;
	return image__check_manifest(image);
}

/*
 * Open an image, or a copy of a mem= region. A file that cannot be opened gives
 * a positive errno and no message, since the caller knows what that means.
 */
int image__open(struct image *image, const char *path, unsigned int flags)
{
	int ret;

	if (image__init(image, path, flags))
		return -1;
	image->file = fopen(path, "re");
	ret = image->file ? read_start(image) : errno;
	if (ret)
		image__close(image);
	return ret;
}

void image__close(struct image *image)
{
	for (size_t i = 0; i < image->nr_ids; i++) {
		if (image->events[i])
			free(image->events[i]->name);
		free(image->events[i]);
	}
	for (size_t i = 0; i < image->nr_tasks; i++)
		free(image->tasks[i].records);
	if (image->file)
		fclose(image->file);
	image_memory__close(image);
	free(image->events);
	free(image->tasks);
	free(image->modules);
	free(image->aux_files);
	free(image->strings);
	free(image->cpu_id);
	free(image->ring.offsets);
	free(image->buf);
	free(image->path);
	memset(image, 0, sizeof(*image));
}

struct image_event *image__next_event(const struct image *image, const struct image_event *prev)
{
	for (size_t id = prev ? prev->info.id + 1 : 1; id < image->nr_ids; id++) {
		if (image->events[id])
			return image->events[id];
	}
	return NULL;
}

static const char *name_of(unsigned int value, const char * const *names, size_t nr)
{
	return value < nr ? names[value] : "unknown";
}

const char *image__ring_name(unsigned int kind)
{
	static const char * const names[] = { "data", "sideband", "aux" };

	return name_of(kind, names, ARRAY_SIZE(names));
}

const char *image__state_name(const struct image *image)
{
	static const char * const names[] = { "running", "stopped", "frozen" };

	return name_of(image->status.state, names, ARRAY_SIZE(names));
}

const char *image__mode_name(const struct image *image)
{
	return image->recorder.flags & PERF_RECORDER_F_DISCARD ? "discard" : "overwrite";
}

const char *image__end_name(const struct image *image)
{
	static const char * const names[] = {
		"none", "oops", "lockup", "panic", "crash kexec", "shutdown",
	};

	if (image->status.end == PERF_RECORDER_END_NONE && (image->flags & IMAGE_PREVIOUS))
		return "reset";
	return name_of(image->status.end, names, ARRAY_SIZE(names));
}

/* A reset leaves no time behind: the best guess is the last one that was seen. */
u64 image__end_time(const struct image *image)
{
	u64 time = max_t(u64, image->last_time, image->status.ref_time);

	return image->status.end_time ?: time;
}

/* strftime() in UTC, for a time on the records' clock. Returns -1 if the date is not known. */
int image__format_time(const struct image *image, u64 time, const char *format,
		       char *buf, size_t size)
{
	time_t wall = (image->status.ref_realtime + time - image->status.ref_time) / NSEC_PER_SEC;
	struct tm tm;

	if (!image->status.ref_realtime || !gmtime_r(&wall, &tm))
		return -1;
	return strftime(buf, size, format, &tm) ? 0 : -1;
}

/* As /proc shows it, or empty if the boot had none. */
void image__boot_id(const struct image *image, char *buf)
{
	const u8 *id = image->kernel.boot_id;

	*buf = '\0';
	if (!memchr_inv(id, 0, sizeof(image->kernel.boot_id)))
		return;
	for (size_t i = 0; i < sizeof(image->kernel.boot_id); i++)
		buf += sprintf(buf, "%s%02x", i >= 4 && i <= 10 && !(i % 2) ? "-" : "", id[i]);
}

bool image__is_this_boot(const struct image *image)
{
	char id[IMAGE_BOOT_ID_SIZE], *running;
	size_t size;
	bool same;

	if (image->flags & IMAGE_TRUSTED)
		return !(image->flags & IMAGE_PREVIOUS);
	if (procfs__read_str("sys/kernel/random/boot_id", &running, &size))
		return false;
	image__boot_id(image, id);
	same = *id && strstarts(running, id);
	free(running);
	return same;
}

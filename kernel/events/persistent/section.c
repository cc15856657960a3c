// SPDX-License-Identifier: GPL-2.0
/* The framing of an image's sections. */

#include <linux/align.h>
#include <linux/crc32.h>

#include "describe.h"

/* What the crc of @section, which its payload follows, should be */
u32 image_section_crc(const struct perf_image_section *section)
{
	struct perf_image_section header = { .type = section->type, .size = section->size };
	u32 crc = crc32_le(~0, &header, sizeof(header));

	return ~crc32_le(crc, section + 1, section->size);
}

/* Returns the offset that image_section_end() needs once the payload is written. */
size_t image_section_begin(struct seq_file *m, u32 type)
{
	struct perf_image_section section = { .type = type };
	size_t start = m->count;

	seq_write(m, &section, sizeof(section));
	return start;
}

void image_section_end(struct seq_file *m, size_t start)
{
	static const u64 padding;
	struct perf_image_section *section;

	if (seq_has_overflowed(m))
		return;

	section = (void *)m->buf + start;
	section->size = m->count - start - sizeof(*section);
	section->crc = image_section_crc(section);
	seq_write(m, &padding, ALIGN(section->size, sizeof(padding)) - section->size);
}

void image_section_put(struct seq_file *m, u32 type, const void *payload, size_t size)
{
	size_t start = image_section_begin(m, type);

	if (size)
		seq_write(m, payload, size);
	image_section_end(m, start);
}

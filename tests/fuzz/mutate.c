// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer's mutator for images, regions and dumps. They are mostly zeros and
 * records, and full of offsets, so it changes words in place, near those that
 * are in use. Sections that had the right checksum mostly keep it.
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <linux/perf_persistent.h>

#define PAGE_WORDS	512
#define MAX_SECTIONS	256

size_t LLVMFuzzerMutate(__u8 *data, size_t size, size_t max_size);

static __u64 *words;
static size_t nr_words;
static unsigned int seed;

static size_t below(size_t limit)
{
	return rand_r(&seed) % limit;
}

static bool section_fits(const struct perf_image_section *section)
{
	return section->size <= (char *)(words + nr_words) - (char *)(section + 1);
}

static __u32 section_crc(const struct perf_image_section *section)
{
	struct perf_image_section header = { .type = section->type, .size = section->size };

	return crc32(crc32(0, (void *)&header, sizeof(header)), (void *)(section + 1),
		     section->size);
}

static size_t find_sections(struct perf_image_section **sections)
{
	size_t nr = 0;

	for (size_t i = 0; i + 2 <= nr_words && nr < MAX_SECTIONS; i++) {
		struct perf_image_section *section = (void *)&words[i];

		if (section->type && section->type < 128 && section->crc &&
		    section_fits(section) && section->crc == section_crc(section))
			sections[nr++] = section;
	}
	return nr;
}

/* Every page gets the same attention, however few words it uses. Headers come first in one. */
static size_t pick_word(void)
{
	size_t start = below((nr_words + PAGE_WORDS - 1) / PAGE_WORDS) * PAGE_WORDS;
	size_t span = below(3) ? PAGE_WORDS : 32, used = 0, picked = start;

	for (size_t i = start; i < start + span && i < nr_words; i++) {
		if (words[i] && !below(++used))
			picked = i;
	}
	return (picked + (below(3) ? 0 : below(8))) % nr_words;
}

static __u64 new_value(__u64 old)
{
	switch (below(6)) {
	case 0:
		return old ^ 1ULL << below(64);
	case 1:
		return (1ULL << below(33)) - below(2);
	case 2:
		return old + 8 * (below(17) - 8);
	case 3:
		return words[pick_word()];
	case 4:
		return (old & ~0xffULL) | below(24);
	default:
		return below(3) - 1;
	}
}

static void mutate_word(size_t at)
{
	__u64 old = words[at], new = new_value(old);

	switch (below(8)) {
	case 0:
		/* A size is often in two places, which have to agree. */
		for (size_t i = 0; old && i < nr_words; i++) {
			if (words[i] == old)
				words[i] = new;
		}
		break;
	case 1:
		words[at] = new_value(old >> 32) << 32 | (__u32)old;
		break;
	case 2:
	case 3:
		/* libFuzzer knows which values the target compares with. */
		LLVMFuzzerMutate((void *)&words[at], sizeof(old), sizeof(old));
		break;
	default:
		words[at] = new;
	}
}

size_t LLVMFuzzerCustomMutator(__u8 *data, size_t size, size_t max_size, unsigned int from)
{
	struct perf_image_section *sections[MAX_SECTIONS];
	size_t nr;

	words = (void *)data;
	nr_words = size / sizeof(*words);
	seed = from;
	if (!nr_words)
		return LLVMFuzzerMutate(data, size, max_size);
	if (!below(64))
		return 1 + below(size);

	/* The fields of a section's struct count for more than the records that follow. */
	nr = below(16) ? find_sections(sections) : 0;
	if (nr && below(2))
		mutate_word(((__u64 *)sections[below(nr)] - words + 1 + below(6)) % nr_words);
	else
		mutate_word(pick_word());

	while (nr--) {
		if (section_fits(sections[nr]))
			sections[nr]->crc = section_crc(sections[nr]);
	}
	return size;
}

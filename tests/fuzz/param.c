// SPDX-License-Identifier: GPL-2.0
/*
 * A libFuzzer target for the perf_persistent= parser. It is built against the
 * kernel's own headers and lib/, so only the allocator and a few string
 * functions come from the C library.
 *
 * An input's first byte says which allocation fails, if any. The rest is the
 * parameter.
 */

#include <linux/cpumask.h>

#include "spec.h"

#include "kernel.h"

unsigned int nr_cpu_ids = 4;
struct cpumask __cpu_possible_mask = { { 0xf } };

char *kstrdup(const char *text, gfp_t gfp)
{
	return may_allocate() ? strdup(text) : NULL;
}

char *kasprintf(gfp_t gfp, const char *fmt, ...)
{
	char *text = NULL;
	va_list args;

	va_start(args, fmt);
	if (may_allocate())
		expect(vasprintf(&text, fmt, args) >= 0);
	va_end(args);
	return text;
}

void *kvrealloc_node_align_noprof(const void *p, size_t size, unsigned long align, gfp_t gfp,
				  int node)
{
	return may_allocate() ? realloc((void *)p, size) : NULL;
}

unsigned long long simple_strtoull(const char *text, char **end, unsigned int base)
{
	return strtoull(text, end, base);
}

ssize_t sized_strscpy(char *to, const char *from, size_t size)
{
	size_t len = snprintf(to, size, "%s", from);

	return len < size ? len : -E2BIG;
}

static void expect_one_line(const char *text, size_t size)
{
	expect(strnlen(text, size) < size);
	for (; *text; text++)
		expect(*text >= ' ' && *text <= '~');
}

static void expect_usable(const struct recorder_spec *spec)
{
	expect(spec->nr_events && *spec->name);
	expect(!spec->mem_label || !spec->mem_size);
	expect(spec->mem_addr + spec->mem_size >= spec->mem_addr);

	for (int ring = 0; ring < PERF_RECORDER_NR_RINGS; ring++) {
		u64 size = spec->size[ring];

		expect(!size || (is_power_of_2(size) && size >= PAGE_SIZE));
		expect(size <= PERF_RECORDER_MAX_RING_SIZE);
	}

	for (int i = 0; i < spec->nr_events; i++) {
		const struct recorder_event_spec *event = &spec->events[i];

		expect(*event->name);
		expect(!event->pmu || !event->pattern);
		expect(!event->attr.freq || event->attr.sample_freq);
		expect(!event->attr.exclude_user || !event->attr.exclude_kernel);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct recorder_spec spec = {};
	char *param;
	int err;

	if (!size)
		return 0;

	fail_allocation_after(data[0] < 32 ? data[0] : -1);
	param = strndup(data + 1, size - 1);

	err = recorder_spec_parse(&spec, param) ?: recorder_spec_check(&spec);
	expect((err < 0) == !!*spec.error);
	expect((err == -ENOMEM) == allocation_failed);
	expect_one_line(spec.name, sizeof(spec.name));
	expect_one_line(spec.error, sizeof(spec.error));
	if (!err)
		expect_usable(&spec);

	recorder_spec_free(&spec);
	free(param);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Building and checking a request for a recorder, wherever it came from. */

#include <linux/cleanup.h>
#include <linux/cpumask.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/string_helpers.h>

#include "spec.h"

#define RECORDER_FLAGS	(PERF_RECORDER_F_DISCARD | PERF_RECORDER_F_CALLCHAIN |		\
			 PERF_RECORDER_F_DISABLED | PERF_RECORDER_F_SOFT_DISABLE |	\
			 PERF_RECORDER_F_FREEZE_PANIC | PERF_RECORDER_F_NO_SIDEBAND)

#define NAME_CHARS	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/**
 * recorder_spec_fail() - say why a request cannot be met
 * @spec: the request; its error becomes one line of printable ASCII
 * @err: a negative errno
 * @fmt: the cause; the arguments may include the error so far
 *
 * Return: @err
 */
int recorder_spec_fail(struct recorder_spec *spec, int err, const char *fmt, ...)
{
	char text[RECORDER_ERROR_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	memset(spec->error, 0, sizeof(spec->error));
	string_escape_str(text, spec->error, sizeof(spec->error) - 1,
			  ESCAPE_NAP | ESCAPE_HEX, NULL);
	return err;
}

/**
 * recorder_spec_add_event() - make room for one more event
 * @spec: the request
 *
 * Return: an entry that is zero but for attr.size and is valid until the next
 * call, or an ERR_PTR() with the cause in @spec.
 */
struct recorder_event_spec *recorder_spec_add_event(struct recorder_spec *spec)
{
	struct recorder_event_spec *events = spec->events;
	unsigned int nr = spec->nr_events;

	if (nr >= PERF_RECORDER_MAX_EVENTS)
		return ERR_PTR(recorder_spec_fail(spec, -E2BIG, "more than %d events",
						  PERF_RECORDER_MAX_EVENTS));

	/* The array doubles, so it is full at each power of two. */
	if (!nr || is_power_of_2(nr)) {
		events = kvrealloc(events, array_size(nr ? 2 * nr : 1, sizeof(*events)),
				   GFP_KERNEL);
		if (!events)
			return ERR_PTR(recorder_spec_fail(spec, -ENOMEM, "out of memory"));
		spec->events = events;
	}

	memset(&events[nr], 0, sizeof(*events));
	events[nr].attr.size = sizeof(events->attr);
	spec->nr_events++;
	return &events[nr];
}

/**
 * recorder_spec_check_name() - check that a recorder may have a name
 * @spec: takes the cause of a failure
 * @name: the name; no more than PERF_RECORDER_NAME_LEN bytes are read
 *
 * Return: 0 or -EINVAL
 */
int recorder_spec_check_name(struct recorder_spec *spec, const char *name)
{
	int len = strnlen(name, PERF_RECORDER_NAME_LEN);

	if (!len)
		return recorder_spec_fail(spec, -EINVAL, "the recorder has no name");
	if (len == PERF_RECORDER_NAME_LEN)
		return recorder_spec_fail(spec, -EINVAL,
					  "'%.*s': a name has at most %d characters",
					  len, name, len - 1);
	if (strspn(name, NAME_CHARS) != len)
		return recorder_spec_fail(spec, -EINVAL,
					  "'%s': a name has only letters, digits, '_' and '-'",
					  name);
	if (!strcasecmp(name, "off"))
		return recorder_spec_fail(spec, -EINVAL, "'%s': this name is reserved", name);
	return 0;
}

static int check_sizes(struct recorder_spec *spec)
{
	static const char * const option[PERF_RECORDER_NR_RINGS] = {
		[PERF_RECORDER_RING_DATA]	= "size",
		[PERF_RECORDER_RING_SIDEBAND]	= "sideband_size",
		[PERF_RECORDER_RING_AUX]	= "aux_size",
	};

	if ((spec->flags & PERF_RECORDER_F_NO_SIDEBAND) && spec->size[PERF_RECORDER_RING_SIDEBAND])
		return recorder_spec_fail(spec, -EINVAL,
					  "sideband_size is set, but there is no sideband ring");

	for (int ring = 0; ring < PERF_RECORDER_NR_RINGS; ring++) {
		u64 size = spec->size[ring];

		if (size > PERF_RECORDER_MAX_RING_SIZE)
			return recorder_spec_fail(spec, -E2BIG, "%s=%llu: over the limit of %lluG",
						  option[ring], size,
						  PERF_RECORDER_MAX_RING_SIZE / SZ_1G);
		if (size)
			spec->size[ring] = roundup_pow_of_two(PAGE_ALIGN(size));
	}
	return 0;
}

static int check_cpus(struct recorder_spec *spec)
{
	cpumask_var_t cpus __free(free_cpumask_var) = CPUMASK_VAR_NULL;
	int err;

	if (!spec->cpus)
		return 0;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return recorder_spec_fail(spec, -ENOMEM, "out of memory");

	err = cpulist_parse(spec->cpus, cpus);
	if (err == -ERANGE || err == -EOVERFLOW)
		return recorder_spec_fail(spec, -EINVAL,
					  "cpus=" RECORDER_WORD ": the last possible CPU is %u",
					  spec->cpus, cpumask_last(cpu_possible_mask));
	if (err)
		return recorder_spec_fail(spec, -EINVAL, "cpus=" RECORDER_WORD ": not a CPU list",
					  spec->cpus);
	if (!cpumask_intersects(cpus, cpu_possible_mask))
		return recorder_spec_fail(spec, -EINVAL,
					  "cpus=" RECORDER_WORD ": names no possible CPU",
					  spec->cpus);
	return 0;
}

/**
 * recorder_spec_check() - check all of a request but what its events mean
 * @spec: the request; each size but 0 is rounded up to a power of two of pages
 *
 * Return: 0, or a negative errno with the cause in @spec.
 */
int recorder_spec_check(struct recorder_spec *spec)
{
	int err = recorder_spec_check_name(spec, spec->name);

	if (err)
		return err;
	if (spec->flags & ~RECORDER_FLAGS)
		return recorder_spec_fail(spec, -EINVAL, "unknown flags %#x",
					  spec->flags & ~RECORDER_FLAGS);
	if (!spec->nr_events)
		return recorder_spec_fail(spec, -EINVAL, "no event");

	return check_sizes(spec) ?: check_cpus(spec);
}

/* Frees what @event owns. It may be called again. */
void recorder_event_spec_free(struct recorder_event_spec *event)
{
	kfree(event->name);
	kfree(event->filter);
	kfree(event->pmu);
	kfree(event->pattern);
	memset(event, 0, sizeof(*event));
}

/* Frees what @spec owns, and leaves its name and error. It may be called again. */
void recorder_spec_free(struct recorder_spec *spec)
{
	while (spec->nr_events)
		recorder_event_spec_free(&spec->events[--spec->nr_events]);
	kvfree(spec->events);
	kfree(spec->cpus);
	kfree(spec->mem_label);
	spec->events = NULL;
	spec->cpus = NULL;
	spec->mem_label = NULL;
}

// SPDX-License-Identifier: GPL-2.0
/* Ask the kernel for a new recorder. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "../auxtrace.h"
#include "../bpf_gate.h"
#include "../evlist.h"
#include "../evsel.h"
#include "../record.h"
#include "commands.h"
#include "recorder.h"

#define DEFAULT_FREQ 999

/* A number of bytes, such as 4096, 64k, 4M, 4MB or "4 MiB". */
static int parse_size(const char *option, const char *text, bool zero_ok, __u64 *size)
{
	static const char units[] = "kmgt";
	const char *unit, *start;
	char *end;

	if (!text)
		return 0;
	start = skip_spaces(text);
	*size = strtoull(start, &end, strncasecmp(start, "0x", 2) ? 10 : 16);
	end = skip_spaces(end);
	unit = *end ? strchr(units, tolower(*end)) : NULL;
	if (unit)
		end += tolower(end[1]) == 'i' ? 2 : 1;
	if (tolower(*end) == 'b')
		end++;
	if (!isdigit(*start) || *skip_spaces(end) || (!*size && !zero_ok))
		return persistent__error("bad %s '%s': give a size like 64K or 4M", option, text);

	for (int i = 0; unit && i <= unit - units && *size <= PERF_RECORDER_MAX_RING_SIZE; i++)
		*size <<= 10;
	if (*size > PERF_RECORDER_MAX_RING_SIZE)
		return persistent__error("bad %s '%s': the limit is 1G", option, text);
	return 0;
}

static int parse_choice(const char *option, const char *text, const char *usual,
			const char *other, u32 other_flag, __u32 *flags)
{
	if (!text || !strcasecmp(text, usual))
		return 0;
	if (strcasecmp(text, other))
		return persistent__error("bad %s '%s': give %s or %s", option, text, usual, other);
	*flags |= other_flag;
	return 0;
}

static int parse_positive(const char *option, const char *text, u64 limit, u64 *value)
{
	char *end;

	*value = strtoull(text, &end, 10);
	if (!isdigit(*text) || *end || !*value || *value > limit)
		return persistent__error("bad %s '%s': give a number above 0", option, text);
	return 0;
}

static int parse_attr(const struct create_options *options, struct perf_recorder_attr *attr)
{
	if (parse_size("--size", options->size, false, &attr->data_size) ||
	    parse_size("--aux-size", options->aux_size, false, &attr->aux_size) ||
	    parse_size("--sideband-size", options->sideband_size, true, &attr->sideband_size) ||
	    parse_choice("--mode", options->mode, "overwrite", "discard", PERF_RECORDER_F_DISCARD,
			 &attr->flags) ||
	    parse_choice("--freeze", options->freeze, "oops", "panic", PERF_RECORDER_F_FREEZE_PANIC,
			 &attr->flags))
		return -1;

	if (options->sideband_size && !attr->sideband_size)
		attr->flags |= PERF_RECORDER_F_NO_SIDEBAND;
	if (options->callchain)
		attr->flags |= PERF_RECORDER_F_CALLCHAIN;
	if (options->disabled)
		attr->flags |= PERF_RECORDER_F_DISABLED;
	if (options->soft_disable || options->gate_on)
		attr->flags |= PERF_RECORDER_F_SOFT_DISABLE;
	attr->cpus = (uintptr_t)options->cpus;
	return 0;
}

/* -F and -c mean what they mean to perf record. */
static int parse_sampling(const struct create_options *options, struct record_opts *opts)
{
	u64 value;

	if (options->freq && options->count)
		return persistent__error("give only one of -F and -c");
	if (options->freq) {
		if (parse_positive("-F", options->freq, INT_MAX, &value))
			return -1;
		opts->freq = value;
		opts->user_freq = value;
	}
	if (options->count) {
		if (parse_positive("-c", options->count, LLONG_MAX, &value))
			return -1;
		opts->freq = 0;
		opts->default_interval = value;
		opts->user_interval = value;
	}
	return 0;
}

static int describe_event(struct evsel *evsel, const struct record_opts *opts,
			  struct perf_recorder_event *event)
{
	struct perf_event_attr *attr = &evsel->core.attr;
	const char *name = evsel__name(evsel);

	if (evsel->core.nr_members > 1 || !evsel__is_group_leader(evsel))
		return persistent__error("%s: a recorder cannot have a group of events", name);
	if (!list_empty(&evsel->bpf_filters))
		return persistent__error("%s: a recorder takes only tracepoint and address filters",
					 name);

	evsel->tracking = false;
	evsel__config(evsel, opts, NULL);
	attr->size = sizeof(*attr);
	/* Asking for it would cost a plain tracepoint its short path. Other events get it. */
	evsel__reset_sample_bit(evsel, IP);
	if (!evsel->sample_read)
		attr->read_format = 0;
	if (evsel__is_aux_event(evsel)) {
		attr->freq = 0;
		attr->sample_period = 0;
	}

	event->attr = (uintptr_t)attr;
	event->name = (uintptr_t)name;
	event->filter = (uintptr_t)evsel->filter;
	return 0;
}

static int describe_events(const struct create_options *options, struct perf_recorder_event *events,
			   struct perf_recorder_attr *attr)
{
	struct record_opts opts = {
		.target		= { .system_wide = true },
		.no_inherit	= true,
		.sample_time	= true,
		.freq		= DEFAULT_FREQ,
		.user_freq	= UINT_MAX,
		.user_interval	= ULLONG_MAX,
	};
	struct evsel *evsel;

	if (parse_sampling(options, &opts))
		return -1;
	if (auxtrace_parse_filters(options->evlist))
		return persistent__error("bad address filter");
	evlist__for_each_entry(options->evlist, evsel) {
		if (describe_event(evsel, &opts, &events[attr->nr_events++]))
			return -1;
	}
	attr->events = (uintptr_t)events;
	return 0;
}

/* The modifier P asks for the most precise that works. */
static bool lower_precision(struct evlist *evlist)
{
	struct evsel *evsel;
	bool lowered = false;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->precise_max && evsel->core.attr.precise_ip) {
			evsel->core.attr.precise_ip--;
			lowered = true;
		}
	}
	return lowered;
}

static int create_recorder(struct recorder *recorder, struct perf_recorder_attr *attr,
			   struct evlist *evlist)
{
	int id, error, fd = recorder__open_control(recorder);
	char cause[512];

	if (fd < 0)
		return -1;
	attr->error = (uintptr_t)cause;
	attr->error_size = sizeof(cause);
	do {
		cause[0] = '\0';
		id = ioctl(fd, PERF_EVENT_IOC_CREATE_RECORDER, attr);
		error = errno;
	} while (id < 0 && (error == EOPNOTSUPP || error == EINVAL) && lower_precision(evlist));
	close(fd);

	if (id < 0)
		return persistent__error("cannot create '%s': %s", attr->name,
					 *cause ? cause : strerror(error));
	recorder->name = attr->name;
	recorder->id = id;
	return 0;
}

/* A recorder without the triggers that were asked for must not stay. */
static int add_triggers(const struct recorder *recorder, const struct create_options *options)
{
	int ret, fd = recorder__open_control(recorder);

	if (fd < 0)
		return -1;
	ret = bpf_gate__pin_recorder(recorder->name, recorder->id, fd, options->gate_on,
				     options->gate_off);
	if (ret) {
		persistent__error("cannot create '%s': its triggers do not work", recorder->name);
		if (ioctl(fd, PERF_EVENT_IOC_REMOVE_RECORDER, 0))
			persistent__error("cannot remove '%s' again: %m", recorder->name);
	}
	close(fd);
	return ret ? -1 : 0;
}

int persistent__create(const char *name, const struct create_options *options)
{
	struct perf_recorder_attr attr = { .size = sizeof(attr) };
	int ret, nr = evlist__nr_entries(options->evlist);
	struct perf_recorder_event *events;
	struct recorder recorder;

	if (recorder__check_name(name) || parse_attr(options, &attr))
		return -1;
	if (!nr)
		return persistent__error("no event: give one or more with -e");
	strlcpy(attr.name, name, sizeof(attr.name));
	events = calloc(nr, sizeof(*events));
	if (!events)
		return persistent__nomem();

	ret = describe_events(options, events, &attr) ?: recorder__find(&recorder, NULL) ?:
	      create_recorder(&recorder, &attr, options->evlist);
	if (!ret && (options->gate_on || options->gate_off))
		ret = add_triggers(&recorder, options);
	free(events);
	return ret;
}

// SPDX-License-Identifier: GPL-2.0
/* Load bpf_skel/gate.bpf.c and attach it to the events that the user named. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <api/fs/tracing_path.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "bpf_trigger.h"
#include "cpumap.h"
#include "evlist.h"
#include "evsel.h"
#include "parse-events.h"
#include "perf-sys.h"
#include "util.h"

#include "bpf_skel/gate.skel.h"

static int parse_option(struct evlist **evlist, const char *option, const char *events)
{
	struct parse_events_error error;
	struct evsel *evsel;
	int err;

	*evlist = evlist__new();
	if (!*evlist)
		return -ENOMEM;
	if (!events)
		return 0;

	parse_events_error__init(&error);
	err = parse_events(*evlist, events, &error);
	if (err)
		parse_events_error__print(&error, events);
	parse_events_error__exit(&error);
	if (err || evlist__empty(*evlist)) {
		pr_err("%s: cannot use '%s'. See 'perf list tracepoint' and 'perf probe'.\n",
		       option, events);
		return -EINVAL;
	}

	evlist__for_each_entry(*evlist, evsel) {
		if (evsel->core.attr.type != PERF_TYPE_TRACEPOINT ||
		    !strchr(evsel__name(evsel), ':')) {
			pr_err("%s: '%s' is not a tracepoint or a 'perf probe' event.\n",
			       option, evsel__name(evsel));
			return -EINVAL;
		}
	}
	return 0;
}

/* Is @evsel's tracepoint among those that come before it in @evlist, if it is in it? */
static bool listed_before(struct evlist *evlist, struct evsel *evsel)
{
	struct evsel *pos;

	evlist__for_each_entry(evlist, pos) {
		if (pos->core.attr.config == evsel->core.attr.config)
			return pos != evsel;
	}
	return false;
}

int bpf_triggers__parse(struct bpf_triggers *triggers, const char *on, const char *off)
{
	struct evsel *evsel;
	int err;

	err = parse_option(&triggers->on, "--gate-on", on) ?:
	      parse_option(&triggers->off, "--gate-off", off);
	if (err)
		return err;

	evlist__for_each_entry(triggers->off, evsel) {
		if (listed_before(triggers->on, evsel)) {
			pr_err("'%s' cannot be both --gate-on and --gate-off.\n",
			       evsel__name(evsel));
			return -EINVAL;
		}
	}
	return 0;
}

/* 'perf probe' gives the return probe of NAME the name NAME__return. */
static bool one_function(struct bpf_triggers *triggers)
{
	const char *on, *off;

	if (evlist__nr_entries(triggers->on) != 1 || evlist__nr_entries(triggers->off) != 1)
		return false;

	on = evsel__name(evlist__first(triggers->on));
	off = evsel__name(evlist__first(triggers->off));
	return strstarts(off, on) && !strcmp(off + strlen(on), "__return");
}

int bpf_triggers__load(struct bpf_triggers *triggers, u32 gates_per_cpu)
{
	struct gate_bpf *skel = gate_bpf__open();
	int err;

	if (!skel) {
		err = -errno;
		pr_err("Cannot open the gate's BPF program: %m\n");
		return err;
	}
	triggers->skel = skel;

	skel->rodata->gates_per_cpu = gates_per_cpu;
	skel->rodata->first_depth = evlist__empty(triggers->on);
	skel->rodata->one_function = one_function(triggers);
	if (gates_per_cpu)
		bpf_map__set_max_entries(skel->maps.gates, gates_per_cpu * cpu__max_cpu().cpu);

	err = gate_bpf__load(skel);
	if (err == -EPERM || err == -EACCES)
		pr_err("--gate-on and --gate-off need CAP_BPF and CAP_PERFMON.\n");
	else if (err)
		pr_err("Cannot load the gate's BPF program: %m\n"
		       "It needs a kernel with CONFIG_PERF_GATE and CONFIG_DEBUG_INFO_BTF.\n");
	return err;
}

int bpf_triggers__add_gate(struct bpf_triggers *triggers, u32 slot, int fd)
{
	int flags = evlist__empty(triggers->on) ? PERF_GATE_ON : PERF_GATE_OFF;
	int err;

	/* The programs cannot report an error, so find it now. */
	if (!ioctl(fd, PERF_EVENT_IOC_GATE, flags) &&
	    !bpf_map_update_elem(bpf_map__fd(triggers->skel->maps.gates), &slot, &fd, BPF_ANY))
		return 0;

	err = -errno;
	if (err == -EOPNOTSUPP)
		pr_err("Cannot gate an AUX event whose hardware cannot pause.\n");
	else
		pr_err("Cannot hand a gate to the BPF program: %m\n");
	return err;
}

/* Takes @link, which is NULL with errno set if attaching failed. */
static int keep_link(struct bpf_triggers *triggers, struct bpf_link *link)
{
	if (!link)
		return -errno;

	if (realloc_array_as_needed(triggers->links, triggers->links_size,
				    triggers->nr_links, NULL)) {
		bpf_link__destroy(link);
		return -ENOMEM;
	}
	triggers->links[triggers->nr_links++] = link;
	return 0;
}

static int attach_raw(struct bpf_triggers *triggers, struct bpf_program *prog, const char *name)
{
	return keep_link(triggers, bpf_program__attach_raw_tracepoint(prog, name));
}

static int attach_event(struct bpf_triggers *triggers, struct bpf_program *prog,
			struct evsel *evsel)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = evsel->core.attr.config,
	};
	LIBBPF_OPTS(bpf_perf_event_opts, opts, .dont_enable = true);
	struct bpf_link *link;
	int fd, err;

	/* The program runs for every hit, wherever the event is and though it is off. */
	attr.disabled = 1;
	fd = sys_perf_event_open(&attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;

	link = bpf_program__attach_perf_event_opts(prog, fd, &opts);
	err = keep_link(triggers, link);
	if (!link)
		close(fd);
	return err;
}

static const char *event_name(struct evsel *evsel)
{
	return strchr(evsel__name(evsel), ':') + 1;
}

/* Kprobes and uprobes have a field for their address. */
static bool is_probe(struct evsel *evsel)
{
	char *path = get_events_file(evsel__name(evsel));
	char *format_path = NULL, *format = NULL;
	bool probe = false;
	size_t size;

	if (path) {
		*strrchr(path, ':') = '/';
		if (asprintf(&format_path, "%s/format", path) < 0)
			format_path = NULL;
	}
	if (format_path && !filename__read_str(format_path, &format, &size))
		probe = strstr(format, " __probe_ip;") || strstr(format, " __probe_func;");

	free(format);
	free(format_path);
	put_events_file(path);
	return probe;
}

static int attach_on(struct bpf_triggers *triggers, struct evsel *evsel)
{
	struct gate_bpf *skel = triggers->skel;

	if (is_probe(evsel))
		return attach_event(triggers, skel->progs.on_probe, evsel);
	return attach_event(triggers, skel->progs.on_tracepoint, evsel);
}

static int attach_off(struct bpf_triggers *triggers, struct evsel *evsel)
{
	struct gate_bpf *skel = triggers->skel;
	const char *name = event_name(evsel);

	if (is_probe(evsel))
		return attach_event(triggers, skel->progs.off_probe, evsel);
	if (!strstarts(evsel__name(evsel), "syscalls:"))
		return attach_raw(triggers, skel->progs.off_tracepoint, name);

	return attach_event(triggers, skel->progs.off_syscall, evsel) ?:
	       attach_raw(triggers, skel->progs.after_syscall,
			  strstarts(name, "sys_enter_") ? "sys_enter" : "sys_exit");
}

static int attach_all(struct bpf_triggers *triggers, struct evlist *evlist,
		      int (*attach)(struct bpf_triggers *, struct evsel *))
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		int err = listed_before(evlist, evsel) ? 0 : attach(triggers, evsel);

		if (err) {
			errno = -err;
			pr_err("Cannot attach a BPF program to '%s': %m\n", evsel__name(evsel));
			return err;
		}
	}
	return 0;
}

int bpf_triggers__attach(struct bpf_triggers *triggers)
{
	struct gate_bpf *skel = triggers->skel;

	if (skel->rodata->gates_per_cpu) {
		int err = keep_link(triggers, bpf_program__attach(skel->progs.switch_out)) ?:
			  keep_link(triggers, bpf_program__attach(skel->progs.switch_in));

		if (err) {
			pr_err("Cannot attach a BPF program to the scheduler: %m\n");
			return err;
		}
	}

	/* In this order, nothing opens a gate before something can close it. */
	return attach_all(triggers, triggers->off, attach_off) ?:
	       attach_all(triggers, triggers->on, attach_on);
}

u64 bpf_triggers__missed(struct bpf_triggers *triggers)
{
	struct bpf_program *prog;
	u64 missed;

	if (!triggers->nr_links)
		return 0;

	missed = triggers->skel->bss->dropped;
	bpf_object__for_each_program(prog, triggers->skel->obj) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (!bpf_prog_get_info_by_fd(bpf_program__fd(prog), &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}

void bpf_triggers__exit(struct bpf_triggers *triggers)
{
	while (triggers->nr_links)
		bpf_link__destroy(triggers->links[--triggers->nr_links]);
	free(triggers->links);
	gate_bpf__destroy(triggers->skel);
	evlist__put(triggers->on);
	evlist__put(triggers->off);
	memset(triggers, 0, sizeof(*triggers));
}

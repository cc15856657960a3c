// SPDX-License-Identifier: GPL-2.0
/* From the event that a user asked for to the attr that a recorder opens. */

#include <linux/perf_direct.h>
#include <linux/perf_describe.h>
#include <linux/slab.h>

#include "recorder.h"

/* The ring says the CPU, and the identifier says the event. */
#define SAMPLE_IMPLIED	(PERF_SAMPLE_CPU | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define SAMPLE_ALWAYS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct pmu_facts {
	u32		type;
	bool		aux;
	const char	*refusal;
};

static int get_pmu_facts(struct pmu *pmu, void *data)
{
	static const char * const need_a_file[] = { "kprobe", "uprobe", "persistent" };
	struct pmu_facts *facts = data;

	facts->type = pmu->type;
	facts->aux = pmu->setup_aux;

	if (match_string(need_a_file, ARRAY_SIZE(need_a_file), pmu->name) >= 0)
		facts->refusal = "its PMU serves only processes; for a probe use 'perf probe'";
	else if (pmu->task_ctx_nr == perf_invalid_context || pmu->scope != PERF_PMU_SCOPE_NONE)
		facts->refusal = "uncore PMUs are not supported";
	else if (facts->aux && !(pmu->capabilities & PERF_PMU_CAP_AUX_KERNEL))
		facts->refusal = "its AUX driver does not support events that the kernel owns";
	return 0;
}

/* Is it an AUX event, or one of a PMU that is not there yet? */
bool recorder_event_may_be_aux(const struct recorder_event_spec *spec)
{
	struct pmu_facts facts = {};

	if (spec->pattern)
		return false;
	if (perf_with_pmu(spec->pmu, spec->attr.type, get_pmu_facts, &facts))
		return spec->pmu;
	return facts.aux;
}

static const char *unsupported_field(const struct perf_event_attr *attr)
{
	if (attr->inherit || attr->inherit_stat || attr->enable_on_exec || attr->remove_on_exec ||
	    attr->sigtrap)
		return "inherit, sigtrap and the exec options need a task";
	if (attr->aux_output || attr->aux_sample_size || attr->aux_action)
		return "aux_output, AUX samples and AUX actions need a group";
	if (attr->use_clockid)
		return "a recorder has only perf's default clock";
	return NULL;
}

/* What a recorder decides for all of its events. */
static void set_common_fields(struct recorder *rec, struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->sample_type = (attr->sample_type & ~SAMPLE_IMPLIED) | SAMPLE_ALWAYS;
	attr->sample_id_all = 1;
	attr->write_backward = recorder_overwrites(rec);
	attr->disabled = 0;
	attr->soft_disable = 0;

	attr->watermark = 0;
	attr->wakeup_events = 0;
	attr->signal_on_wakeup = 0;
	attr->count_sb_events = 0;

	attr->mmap = 0;
	attr->mmap2 = 0;
	attr->mmap_data = 0;
	attr->build_id = 0;
	attr->comm = 0;
	attr->comm_exec = 0;
	attr->task = 0;
	attr->ksymbol = 0;
	attr->bpf_event = 0;
	attr->text_poke = 0;
	attr->namespaces = 0;
	attr->cgroup = 0;
	attr->context_switch = 0;
	attr->defer_callchain = 0;
	attr->defer_output = 0;
}

void recorder_sideband_attr(struct recorder *rec, struct perf_event_attr *attr)
{
	set_common_fields(rec, attr);

	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->mmap = 1;
	attr->mmap2 = 1;
	attr->build_id = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->task = 1;
	attr->ksymbol = 1;
	attr->bpf_event = 1;
	/* A trace is decoded against the text as it was at the time. */
	attr->text_poke = !!rec->aux_size;
}

static void set_sampling(struct recorder *rec, struct perf_event_attr *attr)
{
	bool tracepoint = attr->type == PERF_TYPE_TRACEPOINT;

	if (!attr->sample_period) {
		attr->freq = !tracepoint;
		attr->sample_period = tracepoint ? 1 : RECORDER_DEFAULT_FREQ;
	}

	if (rec->info.flags & PERF_RECORDER_F_CALLCHAIN)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (tracepoint)
		attr->sample_type |= PERF_SAMPLE_RAW;

	attr->sample_type &= ~PERF_SAMPLE_PERIOD;
	if (attr->sample_type == PERF_SAMPLE_DIRECT && tracepoint && !attr->freq &&
	    attr->sample_period == 1)
		return;

	attr->sample_type |= PERF_SAMPLE_IP;

	/* With this field a software event takes every hit, whatever its period. */
	if (attr->freq || attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static int name_tracepoint(const char *system, const char *name, int id, void *data)
{
	struct recorder_event_spec *spec = data;
	char *full_name;

	if (id != spec->attr.config)
		return 0;

	full_name = kasprintf(GFP_KERNEL, "%s:%s", system, name);
	if (!full_name)
		return -ENOMEM;

	kfree(spec->name);
	spec->name = full_name;
	return 1;
}

/* Returns 0, -ENOENT if its PMU is not there, or another error with its cause in @why. */
int recorder_event_resolve(struct recorder *rec, struct recorder_event *event,
			   struct recorder_spec *why)
{
	struct recorder_event_spec *spec = &event->spec;
	struct perf_event_attr *attr = &spec->attr;
	const char *refusal = unsupported_field(attr);
	struct pmu_facts facts = { .type = attr->type };
	int err;

	/* Generic hardware events have a type, but no PMU of that type. */
	if (perf_with_pmu(spec->pmu, attr->type, get_pmu_facts, &facts) && spec->pmu)
		return -ENOENT;

	attr->type = facts.type;
	if (spec->filter && attr->type != PERF_TYPE_TRACEPOINT)
		refusal = "only a tracepoint can have a filter";
	if (refusal || facts.refusal)
		return recorder_spec_fail(why, -EOPNOTSUPP, "%s", facts.refusal ?: refusal);

	if (attr->type == PERF_TYPE_TRACEPOINT && !spec->pattern && !event->origin) {
		err = perf_trace_for_each_event(name_tracepoint, spec);
		if (err <= 0)
			return err ? recorder_spec_fail(why, err, "out of memory") : -ENOENT;
	}

	set_common_fields(rec, attr);
	if (facts.aux) {
		event->flags |= PERF_IMAGE_EVENT_F_AUX;
		/* Decoding needs them, and in the data ring they evict no names. */
		attr->context_switch = 1;
	} else {
		set_sampling(rec, attr);
	}

	if (attr->freq && attr->sample_freq > sysctl_perf_event_sample_rate)
		return recorder_spec_fail(why, -EINVAL,
					  "freq=%llu is past the limit kernel.perf_event_max_sample_rate=%d",
					  attr->sample_freq, sysctl_perf_event_sample_rate);

	err = perf_allow_attr(attr);
	if (err)
		return recorder_spec_fail(why, err, "its settings are refused: %pe", ERR_PTR(err));

	event->resolved = true;
	return 0;
}

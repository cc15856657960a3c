// SPDX-License-Identifier: GPL-2.0
/*
 * The grammar of perf_persistent=NAME,EVENT[,EVENT...][,OPTION...].
 *
 * This only turns text into a request. Whether a PMU, tracepoint, CPU or memory
 * region exists is decided later, since it may not exist yet.
 */

#include <linux/cleanup.h>
#include <linux/ctype.h>
#include <linux/kstrtox.h>
#include <linux/overflow.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "spec.h"

/* pt, tsc and branch: the part of the tool's default that all CPUs with PT have */
#define INTEL_PT_DEFAULT_CONFIG	(BIT(0) | BIT(10) | BIT(13))

/* Not 'P', which to the tool is another modifier than 'p' */
#define MODIFIERS		"uUkKp"
#define MAX_PRECISE_IP		3
#define BLANKS			" \t\n\v\f\r"

/**
 * struct parser - the state of one parse
 * @spec: the request being filled
 * @word: the event or option in hand, as it was written
 */
struct parser {
	struct recorder_spec	*spec;
	const char		*word;
};

static __printf(2, 3) int __init bad_word(struct parser *p, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(p->spec->error, sizeof(p->spec->error), fmt, args);
	va_end(args);
	return recorder_spec_fail(p->spec, -EINVAL, RECORDER_WORD ": %s", p->word, p->spec->error);
}

static int __init set_string(struct parser *p, char **field, const char *text)
{
	kfree(*field);
	*field = kstrdup(text, GFP_KERNEL);
	return *field ? 0 : recorder_spec_fail(p->spec, -ENOMEM, "out of memory");
}

static char __init fold(char c)
{
	return c == '-' ? '_' : tolower(c);
}

/* What follows @keyword in @text, or NULL. Case is ignored, and '-' equals '_'. */
static const char * __init skip_keyword(const char *text, const char *keyword)
{
	for (; *keyword; text++, keyword++) {
		if (fold(*text) != fold(*keyword))
			return NULL;
	}
	return text;
}

static bool __init is_keyword(const char *text, const char *keyword)
{
	text = skip_keyword(text, keyword);
	return text && !*text;
}

/* Is @text one or more ASCII letters, digits and characters of @others? */
static bool __init is_made_of(const char *text, const char *others)
{
	if (!*text)
		return false;
	for (; *text; text++) {
		if (!(isascii(*text) && isalnum(*text)) && !strchr(others, *text))
			return false;
	}
	return true;
}

/* Cuts KEY[=VALUE] in two. Returns the key; the value is NULL without a '='. */
static char * __init split_key(char *text, char **value)
{
	char *key = strim(strsep(&text, "="));

	*value = text ? strim(text) : NULL;
	return key;
}

/* Events */

#define HW(name, id)	{ name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id }
#define SW(name, id)	{ name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id }

struct generic_event {
	const char	*name;
	u32		type;
	u32		config;
};

static const struct generic_event generic_events[] __initconst = {
	HW("cycles",			CPU_CYCLES),
	HW("cpu-cycles",		CPU_CYCLES),
	HW("instructions",		INSTRUCTIONS),
	HW("cache-references",		CACHE_REFERENCES),
	HW("cache-misses",		CACHE_MISSES),
	HW("branches",			BRANCH_INSTRUCTIONS),
	HW("branch-instructions",	BRANCH_INSTRUCTIONS),
	HW("branch-misses",		BRANCH_MISSES),
	HW("bus-cycles",		BUS_CYCLES),
	HW("stalled-cycles-frontend",	STALLED_CYCLES_FRONTEND),
	HW("idle-cycles-frontend",	STALLED_CYCLES_FRONTEND),
	HW("stalled-cycles-backend",	STALLED_CYCLES_BACKEND),
	HW("idle-cycles-backend",	STALLED_CYCLES_BACKEND),
	HW("ref-cycles",		REF_CPU_CYCLES),
	SW("cpu-clock",			CPU_CLOCK),
	SW("task-clock",		TASK_CLOCK),
	SW("page-faults",		PAGE_FAULTS),
	SW("faults",			PAGE_FAULTS),
	SW("context-switches",		CONTEXT_SWITCHES),
	SW("cs",			CONTEXT_SWITCHES),
	SW("cpu-migrations",		CPU_MIGRATIONS),
	SW("migrations",		CPU_MIGRATIONS),
	SW("minor-faults",		PAGE_FAULTS_MIN),
	SW("major-faults",		PAGE_FAULTS_MAJ),
	SW("alignment-faults",		ALIGNMENT_FAULTS),
	SW("emulation-faults",		EMULATION_FAULTS),
	SW("dummy",			DUMMY),
	SW("bpf-output",		BPF_OUTPUT),
	SW("cgroup-switches",		CGROUP_SWITCHES),
};

/* The names that "perf list cache" shows, such as L1-dcache-load-misses */
static bool __init match_cache_event(const char *name, struct perf_event_attr *attr)
{
	static const char * const caches[] = {
		[PERF_COUNT_HW_CACHE_L1D]	= "L1-dcache-",
		[PERF_COUNT_HW_CACHE_L1I]	= "L1-icache-",
		[PERF_COUNT_HW_CACHE_LL]	= "LLC-",
		[PERF_COUNT_HW_CACHE_DTLB]	= "dTLB-",
		[PERF_COUNT_HW_CACHE_ITLB]	= "iTLB-",
		[PERF_COUNT_HW_CACHE_BPU]	= "branch-",
		[PERF_COUNT_HW_CACHE_NODE]	= "node-",
	};
	static const char * const ops[][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
		[PERF_COUNT_HW_CACHE_OP_READ]		= { "loads", "load-misses" },
		[PERF_COUNT_HW_CACHE_OP_WRITE]		= { "stores", "store-misses" },
		[PERF_COUNT_HW_CACHE_OP_PREFETCH]	= { "prefetches", "prefetch-misses" },
	};

	for (int cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		const char *rest = skip_keyword(name, caches[cache]);

		for (int op = 0; rest && op < ARRAY_SIZE(ops); op++) {
			for (int result = 0; result < ARRAY_SIZE(ops[op]); result++) {
				if (!is_keyword(rest, ops[op][result]))
					continue;
				attr->type = PERF_TYPE_HW_CACHE;
				attr->config = cache | op << 8 | result << 16;
				return true;
			}
		}
	}
	return false;
}

static bool __init match_generic_event(const char *name, struct perf_event_attr *attr)
{
	for (int i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (is_keyword(name, generic_events[i].name)) {
			attr->type = generic_events[i].type;
			attr->config = generic_events[i].config;
			return true;
		}
	}
	return match_cache_event(name, attr);
}

/* rNNN. A driver's trace system may look the same, but no modifier follows that. */
static bool __init match_raw_event(const char *name, const char *suffix,
				   struct perf_event_attr *attr)
{
	if (tolower(name[0]) != 'r' || !isxdigit(name[1]))
		return false;
	if (suffix && suffix[strspn(suffix, MODIFIERS)])
		return false;
	if (kstrtou64(name + 1, 16, &attr->config))
		return false;
	attr->type = PERF_TYPE_RAW;
	return true;
}

static int __init parse_modifiers(struct parser *p, const char *text, struct perf_event_attr *attr)
{
	bool user = false, kernel = false;

	for (; text && *text; text++) {
		if (!strchr(MODIFIERS, *text))
			return bad_word(p, "unknown modifier '%c'; use u, k or p", *text);
		if (*text == 'p' && attr->precise_ip == MAX_PRECISE_IP)
			return bad_word(p, "'p' is given more than %d times", MAX_PRECISE_IP);

		user |= tolower(*text) == 'u';
		kernel |= tolower(*text) == 'k';
		attr->precise_ip += *text == 'p';
	}

	if (user || kernel) {
		attr->exclude_user = !user;
		attr->exclude_kernel = !kernel;
		attr->exclude_hv = 1;
	}
	return 0;
}

static u64 * __init config_field(struct perf_event_attr *attr, const char *term)
{
	if (is_keyword(term, "config"))
		return &attr->config;
	if (is_keyword(term, "config1"))
		return &attr->config1;
	if (is_keyword(term, "config2"))
		return &attr->config2;
	if (is_keyword(term, "config3"))
		return &attr->config3;
	if (is_keyword(term, "config4"))
		return &attr->config4;
	return NULL;
}

static int __init parse_term(struct parser *p, char *text, struct recorder_event_spec *event)
{
	struct perf_event_attr *attr = &event->attr;
	char *value, *term = split_key(text, &value);
	u64 number, *config = config_field(attr, term);
	bool freq = is_keyword(term, "freq");

	if (!config && !freq && !is_keyword(term, "period"))
		return bad_word(p, "unknown term '%.32s'; use period=, freq= or configN=", term);
	if (config == &attr->config && !event->pmu)
		return bad_word(p, "only a PMU takes config=");

	/* As in the tool, a leading zero does not mean octal. */
	if (!value || kstrtou64(value, skip_keyword(value, "0x") ? 16 : 10, &number))
		return bad_word(p, "%s= needs a number of at most 64 bits", term);

	if (config) {
		*config = number;
		return 0;
	}

	if (!number || number > S64_MAX)
		return bad_word(p, "%s= must be above 0 and below 2^63", term);
	if (attr->sample_period && attr->freq != freq)
		return bad_word(p, "give period= or freq=, not both");
	attr->sample_period = number;
	attr->freq = freq;
	return 0;
}

static int __init parse_terms(struct parser *p, char *text, struct recorder_event_spec *event)
{
	while (text) {
		char *term = strim(strsep(&text, ","));
		int err = *term ? parse_term(p, term, event) : 0;

		if (err)
			return err;
	}
	return 0;
}

static int __init set_pmu(struct parser *p, const char *name, struct recorder_event_spec *event)
{
	if (!is_made_of(name, "_-."))
		return bad_word(p, "not the name of an event or a PMU");
	if (is_keyword(name, "intel_pt")) {
		name = "intel_pt";
		event->attr.config = INTEL_PT_DEFAULT_CONFIG;
	}
	return set_string(p, &event->pmu, name);
}

static int __init set_tracepoint(struct parser *p, const char *system, const char *name,
				 struct recorder_event_spec *event)
{
	static const char others[] = "_-.*?[]!";

	if (!is_made_of(system, others) || !is_made_of(name, others))
		return bad_word(p, "a tracepoint is written SYSTEM:EVENT");

	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->pattern = kasprintf(GFP_KERNEL, "%s:%s", system, name);
	return event->pattern ? 0 : recorder_spec_fail(p->spec, -ENOMEM, "out of memory");
}

/*
 *	NAME[:MODIFIERS]		NAME/TERMS/[MODIFIERS]
 *	SYSTEM:EVENT[:MODIFIERS]	SYSTEM:EVENT/TERMS/[MODIFIERS]
 *					PMU/TERMS/[MODIFIERS]
 */
static int __init parse_event(struct parser *p, char *text)
{
	char *suffix = strsep(&text, "/");
	char *name = strsep(&suffix, ":");
	char *terms = strsep(&text, "/");
	struct recorder_event_spec *event;
	int err;

	if (strpbrk(p->word, "{}"))
		return recorder_spec_fail(p->spec, -EOPNOTSUPP,
					  RECORDER_WORD ": groups are not supported", p->word);
	if (terms && (!text || strchr(text, '/')))
		return bad_word(p, "unclosed '/'");

	event = recorder_spec_add_event(p->spec);
	if (IS_ERR(event))
		return PTR_ERR(event);

	if (match_generic_event(name, &event->attr) || match_raw_event(name, suffix, &event->attr))
		err = 0;
	else if (suffix)
		err = set_tracepoint(p, name, strsep(&suffix, ":"), event);
	else if (terms)
		err = set_pmu(p, name, event);
	else
		err = bad_word(p, "unknown event or option");
	if (err)
		return err;

	if (terms) {
		if (suffix)
			return bad_word(p, "modifiers go after the closing '/'");
		suffix = text + (*text == ':');
	}

	return parse_terms(p, terms, event) ?:
	       parse_modifiers(p, suffix, &event->attr) ?:
	       set_string(p, &event->name, p->word);
}

/* Options */

/* memparse() of all of @text, which may end in "B" or "iB" */
static bool __init to_bytes(const char *text, u64 *bytes)
{
	char *end;

	if (!isdigit(*text))
		return false;
	*bytes = memparse(text, &end);
	return !*end || is_keyword(end, "B") || (isalpha(end[-1]) && is_keyword(end, "iB"));
}

static int __init parse_size(struct parser *p, char *value, u32 ring)
{
	struct recorder_spec *spec = p->spec;

	if (!to_bytes(value, &spec->size[ring]))
		return bad_word(p, "not a size, such as 512K or 4M");

	if (ring != PERF_RECORDER_RING_SIDEBAND)
		return spec->size[ring] ? 0 : bad_word(p, "the size must be above 0");

	spec->flags &= ~PERF_RECORDER_F_NO_SIDEBAND;
	if (!spec->size[ring])
		spec->flags |= PERF_RECORDER_F_NO_SIDEBAND;
	return 0;
}

static int __init parse_choice(struct parser *p, const char *value, u32 flag,
			       const char *without, const char *with)
{
	if (is_keyword(value, without))
		p->spec->flags &= ~flag;
	else if (is_keyword(value, with))
		p->spec->flags |= flag;
	else
		return bad_word(p, "the value must be %s or %s", without, with);
	return 0;
}

static int __init parse_mode(struct parser *p, char *value, u32 flag)
{
	return parse_choice(p, value, flag, "overwrite", "discard");
}

static int __init parse_freeze(struct parser *p, char *value, u32 flag)
{
	return parse_choice(p, value, flag, "oops", "panic");
}

static int __init parse_cpus(struct parser *p, char *value, u32 unused)
{
	return set_string(p, &p->spec->cpus, value);
}

/* LABEL or SIZE@ADDR. A '$' does for the '@', since memmap= has one there. */
static int __init parse_mem(struct parser *p, char *value, u32 unused)
{
	struct recorder_spec *spec = p->spec;
	const char *first = strsep(&value, "@$");
	u64 size, addr, end;
	bool sized = to_bytes(first, &size);

	kfree(spec->mem_label);
	spec->mem_label = NULL;
	spec->mem_size = 0;
	spec->mem_addr = 0;

	if (!sized && !value)
		return set_string(p, &spec->mem_label, first);

	if (!sized || !value || !to_bytes(value, &addr))
		return bad_word(p, "a region is written SIZE@ADDR, or is a reserve_mem= label");
	if (!size)
		return bad_word(p, "the size must be above 0");
	if (check_add_overflow(addr, size, &end))
		return bad_word(p, "the region ends past the last address");
	if ((size | addr) & (PAGE_SIZE - 1))
		return bad_word(p, "the size and the address must be multiples of %lu", PAGE_SIZE);

	spec->mem_size = size;
	spec->mem_addr = addr;
	return 0;
}

/* An option with no @parse takes no value, and sets the flag in @arg. */
struct param_option {
	const char	*name;
	int		(*parse)(struct parser *p, char *value, u32 arg);
	u32		arg;
};

static const struct param_option options[] __initconst = {
	{ "size",		parse_size,	PERF_RECORDER_RING_DATA },
	{ "aux_size",		parse_size,	PERF_RECORDER_RING_AUX },
	{ "sideband_size",	parse_size,	PERF_RECORDER_RING_SIDEBAND },
	{ "mode",		parse_mode,	PERF_RECORDER_F_DISCARD },
	{ "freeze",		parse_freeze,	PERF_RECORDER_F_FREEZE_PANIC },
	{ "cpus",		parse_cpus },
	{ "mem",		parse_mem },
	{ "callchain",		NULL,		PERF_RECORDER_F_CALLCHAIN },
	{ "disabled",		NULL,		PERF_RECORDER_F_DISABLED },
	{ "soft_disable",	NULL,		PERF_RECORDER_F_SOFT_DISABLE },
};

static const struct param_option * __init find_option(const char *word)
{
	for (int i = 0; i < ARRAY_SIZE(options); i++) {
		const char *rest = skip_keyword(word, options[i].name);

		if (rest && (!*rest || *skip_spaces(rest) == '='))
			return &options[i];
	}
	return NULL;
}

static int __init parse_option(struct parser *p, const struct param_option *option, char *text)
{
	char *value;

	split_key(text, &value);
	if (option->parse) {
		if (!value || !*value)
			return bad_word(p, "this option needs a value");
		return option->parse(p, value, option->arg);
	}

	if (value)
		return bad_word(p, "this option takes no value");
	p->spec->flags |= option->arg;
	return 0;
}

/* Words */

static int __init parse_word(struct recorder_spec *spec, const char *word)
{
	char *text __free(kfree) = kstrdup(word, GFP_KERNEL);
	const struct param_option *option = find_option(word);
	struct parser p = { .spec = spec, .word = word };

	if (!text)
		return recorder_spec_fail(spec, -ENOMEM, "out of memory");
	if (option)
		return parse_option(&p, option, text);
	if (word[strcspn(word, "=/")] == '=')
		return bad_word(&p, "unknown option");
	return parse_event(&p, text);
}

static char * __init skip_separators(char *text)
{
	return text + strspn(text, "," BLANKS);
}

/* Does a CPU list go on with the word at @text? "9p:9p_client_req" is no range. */
static bool __init is_cpu_range(const char *text)
{
	const char *end = skip_spaces(text + strspn(text, "0123456789N-:/"));

	return (isdigit(*text) || *text == 'N') && (!*end || *end == ',');
}

/* Cuts the next word from *@rest. Returns NULL if there is none. */
static char * __init next_word(char **rest)
{
	char *word = skip_separators(*rest), *end = word;
	const struct param_option *option = find_option(word);
	bool cpus = option && option->parse == parse_cpus;
	bool in_terms = false;

	if (!*word)
		return NULL;

	for (; *end; end++) {
		if (*end == '/' && !option)
			in_terms = !in_terms;
		if (*end != ',' || in_terms)
			continue;
		if (!cpus || !is_cpu_range(skip_separators(end)))
			break;
		end = skip_separators(end) - 1;
	}

	*rest = *end ? end + 1 : end;
	*end = '\0';
	return strim(word);
}

/* No word has a use for quotes, and boot loaders differ in which they leave in. */
static void __init drop_quotes(char *text)
{
	char *to = text;

	for (; *text; text++) {
		if (*text != '"' && *text != '\'')
			*to++ = *text;
	}
	*to = '\0';
}

/* Even a bad name goes into the log, to tell which parameter was refused. */
static int __init parse_name(struct recorder_spec *spec, const char *name)
{
	strscpy_pad(spec->name, name);
	for (char *c = spec->name; *c; c++) {
		if (!isascii(*c) || !isprint(*c))
			*c = '?';
	}
	return recorder_spec_check_name(spec, name);
}

/**
 * recorder_spec_parse() - turn the value of perf_persistent= into a request
 * @spec: a zeroed request; needs recorder_spec_free() even after a failure
 * @param: the value
 *
 * The request has yet to pass recorder_spec_check(). If an option is given
 * twice, the last one counts.
 *
 * Return: 0, or a negative errno with the word and the cause in @spec.
 */
int __init recorder_spec_parse(struct recorder_spec *spec, const char *param)
{
	char *text __free(kfree) = kstrdup(param, GFP_KERNEL);
	char *rest = text, *word;
	int err;

	if (!text)
		return recorder_spec_fail(spec, -ENOMEM, "out of memory");
	drop_quotes(text);

	err = parse_name(spec, next_word(&rest) ?: "");
	while (!err && (word = next_word(&rest)))
		err = parse_word(spec, word);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/* Tests of the perf_persistent= parser and of the checks on a request. */

#include <kunit/test.h>
#include <linux/ctype.h>
#include <linux/prandom.h>
#include <linux/seq_buf.h>
#include <linux/sizes.h>

#include "spec.h"

#define TEXT_LEN	512
#define FUZZ_ROUNDS	10000
#define FUZZ_SEED	1

/**
 * struct param_case - one parameter and its outcome
 * @param: the value of perf_persistent=
 * @want: the request as show_spec() writes it, or the error
 * @err: the errno, if it is refused with another than EINVAL
 */
struct param_case {
	const char	*param;
	const char	*want;
	int		err;
};

static const struct param_case good_params[] = {
	/* The manual's examples */
	{ "boot,cpu-clock/freq=999/,initcall:*,callchain,size=4M,mode=discard",
	  "boot [type=1 freq=999] [type=2 pattern=initcall:*] flags=0x3 size=0x400000" },
	{ "flight,sched:sched_switch,cycles,mem=32M@0x6000000",
	  "flight [type=2 pattern=sched:sched_switch] [type=0] mem=0x2000000@0x6000000" },
	{ "pt,intel_pt//k,aux_size=16M",
	  "pt [pmu=intel_pt config=0x2401 -u -hv] aux=0x1000000" },
	{ "mce,mce:mce_record,size=1M,sideband_size=0,freeze=panic",
	  "mce [type=2 pattern=mce:mce_record] flags=0x30 size=0x100000" },

	/* Names */
	{ "Az09_-,cycles", "Az09_- [type=0]" },
	{ "1234567890123456789012345678901,cycles", "1234567890123456789012345678901 [type=0]" },
	{ "cycles,cycles", "cycles [type=0]" },
	{ "offline,cycles", "offline [type=0]" },

	/* Generic and raw events */
	{ "r,cpu-cycles,instructions,cache-references,cache-misses",
	  "r [type=0] [type=0 config=0x1] [type=0 config=0x2] [type=0 config=0x3]" },
	{ "r,branches,branch-instructions,branch-misses",
	  "r [type=0 config=0x4] [type=0 config=0x4] [type=0 config=0x5]" },
	{ "r,bus-cycles,ref-cycles", "r [type=0 config=0x6] [type=0 config=0x9]" },
	{ "r,stalled-cycles-frontend,idle-cycles-frontend",
	  "r [type=0 config=0x7] [type=0 config=0x7]" },
	{ "r,stalled-cycles-backend,idle-cycles-backend",
	  "r [type=0 config=0x8] [type=0 config=0x8]" },
	{ "r,task-clock,faults,page-faults",
	  "r [type=1 config=0x1] [type=1 config=0x2] [type=1 config=0x2]" },
	{ "r,cs,context-switches", "r [type=1 config=0x3] [type=1 config=0x3]" },
	{ "r,migrations,cpu-migrations", "r [type=1 config=0x4] [type=1 config=0x4]" },
	{ "r,minor-faults,major-faults", "r [type=1 config=0x5] [type=1 config=0x6]" },
	{ "r,alignment-faults,emulation-faults", "r [type=1 config=0x7] [type=1 config=0x8]" },
	{ "r,dummy,bpf-output,cgroup-switches",
	  "r [type=1 config=0x9] [type=1 config=0xa] [type=1 config=0xb]" },
	{ "r,L1-dcache-loads,LLC-store-misses,node-prefetches",
	  "r [type=3] [type=3 config=0x10102] [type=3 config=0x206]" },
	{ "r,branch-load-misses:u", "r [type=3 config=0x10005 -k -hv]" },
	{ "r,r1a8,r0x1A8", "r [type=4 config=0x1a8] [type=4 config=0x1a8]" },
	{ "r,rffffffffffffffff:p", "r [type=4 config=0xffffffffffffffff precise=1]" },
	{ "r,r3c/period=7,config1=2/u", "r [type=4 config=0x3c config1=0x2 period=7 -k -hv]" },

	/* Tracepoints */
	{ "r,*:*", "r [type=2 pattern=*:*]" },
	{ "r,irq:softirq_e[nx]?*", "r [type=2 pattern=irq:softirq_e[nx]?*]" },
	{ "r,xhci-hcd:Event", "r [type=2 pattern=xhci-hcd:Event]" },
	{ "r,r8152:rx", "r [type=2 pattern=r8152:rx]" },
	{ "r,ras:k", "r [type=2 pattern=ras:k]" },
	{ "r,size:x", "r [type=2 pattern=size:x]" },
	{ "r,a:b:k", "r [type=2 pattern=a:b -u -hv]" },
	{ "r,a:b/period=10/u", "r [type=2 pattern=a:b period=10 -k -hv]" },

	/* PMUs and terms */
	{ "r,cpu/config=0x3c,config1=1,config2=2/,cs",
	  "r [pmu=cpu config=0x3c config1=0x1 config2=0x2] [type=1 config=0x3]" },
	{ "r,arm_spe_0/config3=3,config4=4/", "r [pmu=arm_spe_0 config3=0x3 config4=0x4]" },
	{ "r,intel_pt/config=1/", "r [pmu=intel_pt config=0x1]" },
	{ "r,intel_pt/config1=1/", "r [pmu=intel_pt config=0x2401 config1=0x1]" },
	{ "r,intel_bts//", "r [pmu=intel_bts]" },
	{ "r,cycles//", "r [type=0]" },
	{ "r,cycles/period=010/", "r [type=0 period=10]" },
	{ "r,cycles/period=0X10/", "r [type=0 period=16]" },
	{ "r,cycles/freq=1,freq=2/", "r [type=0 freq=2]" },

	/* Modifiers */
	{ "r,cycles:u,cycles:k,cycles:uk", "r [type=0 -k -hv] [type=0 -u -hv] [type=0 -hv]" },
	{ "r,cycles:p,cycles:pkpp", "r [type=0 precise=1] [type=0 -u -hv precise=3]" },
	{ "r,cycles/freq=5/:u,cycles:", "r [type=0 freq=5 -k -hv] [type=0]" },

	/* Options */
	{ "r,mode=discard,cycles", "r [type=0] flags=0x1" },
	{ "r,cycles,callchain", "r [type=0] flags=0x2" },
	{ "r,cycles,disabled", "r [type=0] flags=0x4" },
	{ "r,cycles,soft_disable", "r [type=0] flags=0x8" },
	{ "r,cycles,mode=discard,freeze=panic,mode=overwrite,freeze=oops", "r [type=0]" },
	{ "r,cycles,sideband_size=0,sideband_size=1M", "r [type=0] sideband=0x100000" },
	{ "r,cycles,sideband_size=1M,sideband_size=0", "r [type=0] flags=0x20" },
	{ "r,cycles,size=1G,aux_size=1048577", "r [type=0] size=0x40000000 aux=0x200000" },
	{ "r,cycles,size=3M,aux_size=0x100000", "r [type=0] size=0x400000 aux=0x100000" },
	{ "r,cycles,mem=trace", "r [type=0] label=trace" },
	{ "r,cycles,mem=1M@1G,mem=2nd", "r [type=0] label=2nd" },
	{ "r,cycles,mem=trace,mem=1M$1G", "r [type=0] mem=0x100000@0x40000000" },

	/* CPU lists, of which only CPU 0 is sure to exist */
	{ "r,cpus=0,0-N,N,cycles", "r [type=0] cpus=0,0-N,N" },
	{ "r,cpus=0-N:1/2,cycles", "r [type=0] cpus=0-N:1/2" },
	{ "r,cpus=0,9p:9p_client_req", "r [type=2 pattern=9p:9p_client_req] cpus=0" },
	{ "r,cpus=0,,0,,NODE-LOADS", "r [type=3 config=0x6] cpus=0,,0" },
	{ "r,cycles,cpus=0,cpus=all,", "r [type=0] cpus=all" },

	/* As people type it */
	{ ",r,,cycles,,", "r [type=0]" },
	{ " r , cycles/ freq = 5 ,, / , size = 4m ", "r [type=0 freq=5] size=0x400000" },
	{ "'r,\"a:*\",cpus=\"0,0\"'", "r [type=2 pattern=a:*] cpus=0,0" },
	{ "R,CPU_Clock/FREQ=5/K,Mode=DISCARD,Soft-Disable", "R [type=1 freq=5 -u -hv] flags=0x9" },
	{ "r,Intel-PT//", "r [pmu=intel_pt config=0x2401]" },
	{ "r,cycles,size=4MB,aux-size=512kib", "r [type=0] size=0x400000 aux=0x80000" },
};

#define BAD_NAME	"a name has only letters, digits, '_' and '-'"
#define BAD_SIZE	"not a size, such as 512K or 4M"
#define BAD_REGION	"a region is written SIZE@ADDR, or is a reserve_mem= label"
#define BAD_TRACEPOINT	"a tracepoint is written SYSTEM:EVENT"
#define X32		"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"

static const struct param_case bad_params[] = {
	{ "", "the recorder has no name" },
	{ ", ,\"\"", "the recorder has no name" },
	{ "Off,cycles", "'Off': this name is reserved" },
	{ X32 ",cycles", "'" X32 "': a name has at most 31 characters" },
	{ "sched:sched_switch", "'sched:sched_switch': " BAD_NAME },
	{ "..,cycles", "'..': " BAD_NAME },
	{ "a\nb\xe9,cycles", "'a\\x0ab\\xe9': " BAD_NAME },
	{ "r", "no event" },
	{ "r,callchain,size=1M", "no event" },

	{ "r,cycles,bogus", "'bogus': unknown event or option" },
	{ "r,cycles,3", "'3': unknown event or option" },
	{ "r,cycles cs", "'cycles cs': unknown event or option" },
	{ "r,LLC-", "'LLC-': unknown event or option" },
	{ "r,r", "'r': unknown event or option" },
	{ "r,r10000000000000000", "'r10000000000000000': unknown event or option" },
	{ "r,%s%n\x1b", "'%s%n\\x1b': unknown event or option" },
	{ "r," X32 X32 X32, "'" X32 X32 "': unknown event or option" },
	{ "r,cycles,sise=4M", "'sise=4M': unknown option" },
	{ "r,{cycles,cs}", "'{cycles': groups are not supported", EOPNOTSUPP },

	{ "r,cycles/", "'cycles/': unclosed '/'" },
	{ "r,cycles/freq=9,size=4M", "'cycles/freq=9,size=4M': unclosed '/'" },
	{ "r,cycles/freq=9,cs/period=1/", "'cycles/freq=9,cs/period=1/': unclosed '/'" },
	{ "r,//", "'//': not the name of an event or a PMU" },
	{ "r,a*//", "'a*//': not the name of an event or a PMU" },
	{ "r,sched:", "'sched:': " BAD_TRACEPOINT },
	{ "r,:b", "':b': " BAD_TRACEPOINT },
	{ "r,a:b c", "'a:b c': " BAD_TRACEPOINT },
	{ "r,cs:switch", "'cs:switch': unknown modifier 's'; use u, k or p" },
	{ "r,cycles:P", "'cycles:P': unknown modifier 'P'; use u, k or p" },
	{ "r,cycles:pppp", "'cycles:pppp': 'p' is given more than 3 times" },
	{ "r,cycles:k/freq=1/", "'cycles:k/freq=1/': modifiers go after the closing '/'" },

	{ "r,cpu/event=1/",
	  "'cpu/event=1/': unknown term 'event'; use period=, freq= or configN=" },
	{ "r,cs/config=1/", "'cs/config=1/': only a PMU takes config=" },
	{ "r,cs/freq/", "'cs/freq/': freq= needs a number of at most 64 bits" },
	{ "r,cs/freq=1k/", "'cs/freq=1k/': freq= needs a number of at most 64 bits" },
	{ "r,cs/period=-1/", "'cs/period=-1/': period= needs a number of at most 64 bits" },
	{ "r,cs/freq=0/", "'cs/freq=0/': freq= must be above 0 and below 2^63" },
	{ "r,cs/period=0x8000000000000000/",
	  "'cs/period=0x8000000000000000/': period= must be above 0 and below 2^63" },
	{ "r,cs/freq=1,period=1/", "'cs/freq=1,period=1/': give period= or freq=, not both" },

	{ "r,cs,size", "'size': this option needs a value" },
	{ "r,cs,cpus=", "'cpus=': this option needs a value" },
	{ "r,cs,callchain=0", "'callchain=0': this option takes no value" },
	{ "r,cs,mode=ring", "'mode=ring': the value must be overwrite or discard" },
	{ "r,cs,freeze=never", "'freeze=never': the value must be oops or panic" },
	{ "r,cs,size=M", "'size=M': " BAD_SIZE },
	{ "r,cs,size=4X", "'size=4X': " BAD_SIZE },
	{ "r,cs,size=4iB", "'size=4iB': " BAD_SIZE },
	{ "r,cs,size=1.5M", "'size=1.5M': " BAD_SIZE },
	{ "r,cs,size=-4M", "'size=-4M': " BAD_SIZE },
	{ "r,cs,size=0", "'size=0': the size must be above 0" },
	{ "r,cs,aux_size=0K", "'aux_size=0K': the size must be above 0" },
	{ "r,cs,size=1073741825", "size=1073741825: over the limit of 1G", E2BIG },
	{ "r,cs,aux_size=2G", "aux_size=2147483648: over the limit of 1G", E2BIG },
	{ "r,cs,sideband_size=16E",
	  "sideband_size=18446744073709551615: over the limit of 1G", E2BIG },
	{ "r,cs,size=0x10000000000100000",
	  "size=18446744073709551615: over the limit of 1G", E2BIG },

	{ "r,cs,cpus=1-0", "cpus='1-0': not a CPU list" },
	{ "r,cs,cpus=one", "cpus='one': not a CPU list" },
	{ "r,cs,cpus=0-N:0/2", "cpus='0-N:0/2': names no possible CPU" },
	{ "r,cs,mem=32M", "'mem=32M': " BAD_REGION },
	{ "r,cs,mem=32M@", "'mem=32M@': " BAD_REGION },
	{ "r,cs,mem=a@1G", "'mem=a@1G': " BAD_REGION },
	{ "r,cs,mem=0@1G", "'mem=0@1G': the size must be above 0" },
	{ "r,cs,mem=8E@8E", "'mem=8E@8E': the region ends past the last address" },
};

static void case_name(const struct param_case *c, char *name)
{
	strscpy(name, *c->param ? c->param : "(empty)", KUNIT_PARAM_DESC_SIZE);
	for (; *name; name++) {
		if (!isascii(*name) || !isprint(*name))
			*name = '?';
	}
}

KUNIT_ARRAY_PARAM(good, good_params, case_name);
KUNIT_ARRAY_PARAM(bad, bad_params, case_name);

static void __init show_number(struct seq_buf *s, const char *key, u64 value)
{
	if (value)
		seq_buf_printf(s, " %s=%#llx", key, value);
}

static void __init show_string(struct seq_buf *s, const char *key, const char *value)
{
	if (value)
		seq_buf_printf(s, " %s=%s", key, value);
}

static void __init show_event(struct seq_buf *s, const struct recorder_event_spec *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->pmu)
		seq_buf_printf(s, " [pmu=%s", event->pmu);
	else
		seq_buf_printf(s, " [type=%u", attr->type);
	show_string(s, "pattern", event->pattern);
	show_number(s, "config", attr->config);
	show_number(s, "config1", attr->config1);
	show_number(s, "config2", attr->config2);
	show_number(s, "config3", attr->config3);
	show_number(s, "config4", attr->config4);
	if (attr->freq || attr->sample_period)
		seq_buf_printf(s, " %s=%llu", attr->freq ? "freq" : "period", attr->sample_period);
	seq_buf_printf(s, "%s%s%s", attr->exclude_user ? " -u" : "",
		       attr->exclude_kernel ? " -k" : "", attr->exclude_hv ? " -hv" : "");
	if (attr->precise_ip)
		seq_buf_printf(s, " precise=%d", (int)attr->precise_ip);
	seq_buf_putc(s, ']');
}

/* Writes all that is not zero. */
static const char * __init show_spec(struct seq_buf *s, const struct recorder_spec *spec)
{
	seq_buf_puts(s, spec->name);
	for (int i = 0; i < spec->nr_events; i++)
		show_event(s, &spec->events[i]);
	show_number(s, "flags", spec->flags);
	show_number(s, "size", spec->size[PERF_RECORDER_RING_DATA]);
	show_number(s, "sideband", spec->size[PERF_RECORDER_RING_SIDEBAND]);
	show_number(s, "aux", spec->size[PERF_RECORDER_RING_AUX]);
	show_string(s, "cpus", spec->cpus);
	show_string(s, "label", spec->mem_label);
	if (spec->mem_size || spec->mem_addr)
		seq_buf_printf(s, " mem=%#llx@%#llx", spec->mem_size, spec->mem_addr);
	return seq_buf_str(s);
}

/* Parses and checks @param as the boot code does, in place of what @spec held. */
static int __init load(struct recorder_spec *spec, const char *param)
{
	recorder_spec_free(spec);
	memset(spec, 0, sizeof(*spec));
	return recorder_spec_parse(spec, param) ?: recorder_spec_check(spec);
}

static void __init accepts(struct kunit *test)
{
	const struct param_case *c = test->param_value;
	struct recorder_spec *spec = test->priv;

	DECLARE_SEQ_BUF(text, TEXT_LEN);

	KUNIT_EXPECT_EQ(test, load(spec, c->param), 0);
	KUNIT_EXPECT_STREQ(test, spec->error, "");
	KUNIT_EXPECT_STREQ(test, show_spec(&text, spec), c->want);
}

static void __init refuses(struct kunit *test)
{
	const struct param_case *c = test->param_value;
	struct recorder_spec *spec = test->priv;

	KUNIT_EXPECT_EQ(test, load(spec, c->param), -(c->err ?: EINVAL));
	KUNIT_EXPECT_STREQ(test, spec->error, c->want);
}

static void __init keeps_event_names(struct kunit *test)
{
	struct recorder_spec *spec = test->priv;

	KUNIT_ASSERT_EQ(test, load(spec, "r, Cycles/freq=5,config1=1/k ,'a:*'"), 0);
	KUNIT_ASSERT_EQ(test, spec->nr_events, 2);
	KUNIT_EXPECT_STREQ(test, spec->events[0].name, "Cycles/freq=5,config1=1/k");
	KUNIT_EXPECT_STREQ(test, spec->events[1].name, "a:*");
}

static void __init names_a_refused_recorder(struct kunit *test)
{
	struct recorder_spec *spec = test->priv;

	KUNIT_EXPECT_LT(test, load(spec, "boot,bogus"), 0);
	KUNIT_EXPECT_STREQ(test, spec->name, "boot");
	KUNIT_EXPECT_LT(test, load(spec, "a\nb,cycles"), 0);
	KUNIT_EXPECT_STREQ(test, spec->name, "a?b");
}

static void __init depends_on_the_machine(struct kunit *test)
{
	struct recorder_spec *spec = test->priv;
	char want[RECORDER_ERROR_LEN];

	KUNIT_EXPECT_EQ(test, load(spec, "r,cs,size=1"), 0);
	KUNIT_EXPECT_EQ(test, spec->size[PERF_RECORDER_RING_DATA], PAGE_SIZE);

	sprintf(want, "cpus='0,99999': the last possible CPU is %u",
		cpumask_last(cpu_possible_mask));
	KUNIT_EXPECT_EQ(test, load(spec, "r,cs,cpus=0,99999"), -EINVAL);
	KUNIT_EXPECT_STREQ(test, spec->error, want);

	sprintf(want, "'mem=1M@1': the size and the address must be multiples of %lu", PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, load(spec, "r,cs,mem=1M@1"), -EINVAL);
	KUNIT_EXPECT_STREQ(test, spec->error, want);
}

/* What only the create ioctl can ask for */
static void __init checks_raw_requests(struct kunit *test)
{
	struct recorder_spec *spec = test->priv;

	KUNIT_ASSERT_EQ(test, load(spec, "r,cs,sideband_size=1M"), 0);
	spec->flags = BIT(31) | PERF_RECORDER_F_DISCARD;
	KUNIT_EXPECT_EQ(test, recorder_spec_check(spec), -EINVAL);
	KUNIT_EXPECT_STREQ(test, spec->error, "unknown flags 0x80000000");

	spec->flags = PERF_RECORDER_F_NO_SIDEBAND;
	KUNIT_EXPECT_EQ(test, recorder_spec_check(spec), -EINVAL);
	KUNIT_EXPECT_STREQ(test, spec->error,
			   "sideband_size is set, but there is no sideband ring");

	memset(spec->name, 'x', sizeof(spec->name));
	KUNIT_EXPECT_EQ(test, recorder_spec_check(spec), -EINVAL);
	KUNIT_EXPECT_STREQ(test, spec->error, "'" X32 "': a name has at most 31 characters");
}

static void __init limits_events(struct kunit *test)
{
	struct recorder_spec *spec = test->priv;

	for (int i = 0; i < PERF_RECORDER_MAX_EVENTS; i++) {
		struct recorder_event_spec *event = recorder_spec_add_event(spec);

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
		KUNIT_ASSERT_EQ(test, event->attr.size, sizeof(event->attr));
		event->attr.size = 0;
		KUNIT_ASSERT_TRUE(test, mem_is_zero(event, sizeof(*event)));
		event->attr.config = i;
	}
	KUNIT_EXPECT_EQ(test, PTR_ERR(recorder_spec_add_event(spec)), -E2BIG);
	KUNIT_EXPECT_STREQ(test, spec->error, "more than 4096 events");

	KUNIT_ASSERT_EQ(test, spec->nr_events, PERF_RECORDER_MAX_EVENTS);
	for (int i = 0; i < PERF_RECORDER_MAX_EVENTS; i++)
		KUNIT_ASSERT_EQ(test, spec->events[i].attr.config, i);
}

static void __init expect_one_line(struct kunit *test, const char *text, size_t size)
{
	KUNIT_ASSERT_LT(test, strnlen(text, size), size);
	for (; *text; text++)
		KUNIT_ASSERT_TRUE(test, *text >= ' ' && *text <= '~');
}

static void __init bounds_errors(struct kunit *test)
{
	struct recorder_spec *spec = test->priv;
	char text[2 * RECORDER_ERROR_LEN] = "";

	memset(text, '\n', sizeof(text) - 1);
	KUNIT_EXPECT_EQ(test, recorder_spec_fail(spec, -EBUSY, "%s", text), -EBUSY);
	expect_one_line(test, spec->error, sizeof(spec->error));

	recorder_spec_fail(spec, -EBUSY, "a\tb");
	recorder_spec_fail(spec, -EBUSY, "event 1: %s", spec->error);
	KUNIT_EXPECT_STREQ(test, spec->error, "event 1: a\\x09b");
}

static u32 __init below(struct rnd_state *rnd, u32 limit)
{
	return prandom_u32_state(rnd) % limit;
}

static const char * __init any_param(struct rnd_state *rnd)
{
	if (below(rnd, 4))
		return good_params[below(rnd, ARRAY_SIZE(good_params))].param;
	return bad_params[below(rnd, ARRAY_SIZE(bad_params))].param;
}

/* Replaces a few characters with nothing, any byte, syntax or a piece of another case. */
static void __init mutate(struct rnd_state *rnd, char *text)
{
	static const char syntax[] = ",,//::==@$*\"' 0xNkup-";
	size_t len = strlen(text), at = below(rnd, len + 1);
	size_t cut = min_t(size_t, below(rnd, 4), len - at), added = 1;
	char byte = 1 + below(rnd, U8_MAX);
	const char *from = &byte;

	switch (below(rnd, 4)) {
	case 0:
		added = 0;
		break;
	case 1:
		from = &syntax[below(rnd, sizeof(syntax) - 1)];
		break;
	case 2:
		from = any_param(rnd);
		from += below(rnd, strlen(from) + 1);
		added = strnlen(from, 32);
		break;
	}

	if (len - cut + added >= TEXT_LEN)
		return;
	memmove(text + at + added, text + at + cut, len - at - cut + 1);
	memcpy(text + at, from, added);
}

/* Readers show an event's name, so the name alone must give the same event. */
static void __init expect_name_gives_event(struct kunit *test,
					   const struct recorder_event_spec *event)
{
	struct recorder_spec *again = (struct recorder_spec *)test->priv + 1;
	char param[TEXT_LEN + 2];

	snprintf(param, sizeof(param), "r,%s", event->name);
	KUNIT_ASSERT_EQ_MSG(test, load(again, param), 0, "%s", again->error);
	KUNIT_ASSERT_EQ(test, again->nr_events, 1);
	KUNIT_ASSERT_MEMEQ(test, &again->events->attr, &event->attr, sizeof(event->attr));
	KUNIT_ASSERT_STREQ(test, again->events->pmu ?: "", event->pmu ?: "");
	KUNIT_ASSERT_STREQ(test, again->events->pattern ?: "", event->pattern ?: "");
}

static void __init survives_mutations(struct kunit *test)
{
	char *text = kunit_kmalloc(test, TEXT_LEN, GFP_KERNEL);
	struct recorder_spec *spec = test->priv;
	struct rnd_state rnd;
	int accepted = 0;

	KUNIT_ASSERT_NOT_NULL(test, text);
	prandom_seed_state(&rnd, FUZZ_SEED);

	for (int round = 0; round < FUZZ_ROUNDS; round++) {
		int err;

		cond_resched();
		strscpy(text, any_param(&rnd), TEXT_LEN);
		for (int i = below(&rnd, 3); i >= 0; i--)
			mutate(&rnd, text);

		err = load(spec, text);
		KUNIT_ASSERT_EQ_MSG(test, err < 0, !!*spec->error, "%*pE", (int)strlen(text), text);
		expect_one_line(test, spec->name, sizeof(spec->name));
		expect_one_line(test, spec->error, sizeof(spec->error));
		if (err)
			continue;

		accepted++;
		for (int ring = 0; ring < PERF_RECORDER_NR_RINGS; ring++) {
			KUNIT_ASSERT_LE(test, hweight64(spec->size[ring]), 1);
			KUNIT_ASSERT_LE(test, spec->size[ring], SZ_1G);
		}
		for (int i = 0; i < spec->nr_events; i++)
			expect_name_gives_event(test, &spec->events[i]);
	}

	/* Mutations that all fail early, or all pass, would prove little. */
	KUNIT_EXPECT_GT(test, accepted, FUZZ_ROUNDS / 20);
	KUNIT_EXPECT_LT(test, accepted, FUZZ_ROUNDS / 2);
}

static void free_specs(void *data)
{
	struct recorder_spec *specs = data;

	recorder_spec_free(&specs[0]);
	recorder_spec_free(&specs[1]);
}

/* Each test has two requests in test->priv. */
static int make_specs(struct kunit *test)
{
	test->priv = kunit_kcalloc(test, 2, sizeof(struct recorder_spec), GFP_KERNEL);
	return test->priv ? kunit_add_action(test, free_specs, test->priv) : -ENOMEM;
}

static struct kunit_case param_cases[] __refdata = {
	KUNIT_CASE_PARAM(accepts, good_gen_params),
	KUNIT_CASE_PARAM(refuses, bad_gen_params),
	KUNIT_CASE(keeps_event_names),
	KUNIT_CASE(names_a_refused_recorder),
	KUNIT_CASE(depends_on_the_machine),
	KUNIT_CASE(checks_raw_requests),
	KUNIT_CASE(limits_events),
	KUNIT_CASE(bounds_errors),
	KUNIT_CASE_SLOW(survives_mutations),
	{}
};

static struct kunit_suite param_suite = {
	.name		= "perf_persistent_param",
	.init		= make_specs,
	.test_cases	= param_cases,
};

kunit_test_init_section_suite(param_suite);

// SPDX-License-Identifier: GPL-2.0
/* The recorders of the command line, and the built-in one. */

#include <linux/crash_dump.h>
#include <linux/init.h>

#include "recorder.h"

#define MCE_RECORDER	"mce,mce:mce_record,size=32K,sideband_size=0,freeze=panic"

/* They point into the kernel's copy of the command line. */
static const char *params[PERF_IMAGE_MAX_RECORDERS] __initdata;
static unsigned int nr_params __initdata;
static bool recorders_off __initdata;

/* With any quotes, spaces or stray commas around it. */
static bool __init is_off(const char *param)
{
	static const char noise[] __initconst = "'\", ";

	param += strspn(param, noise);
	return !strncasecmp(param, "off", 3) && strspn(param + 3, noise) == strlen(param + 3);
}

static int __init perf_persistent_setup(char *param)
{
	if (is_off(param))
		recorders_off = true;
	else if (nr_params++ < ARRAY_SIZE(params))
		params[nr_params - 1] = param;
	return 1;
}
__setup("perf_persistent=", perf_persistent_setup);

static void __init start_recorder(const char *param, bool builtin)
{
	struct recorder_spec spec = {};
	int ret = recorder_spec_parse(&spec, param) ?: recorder_create(&spec, true);

	/* A parameter of the built-in one's name replaces it. */
	if (ret < 0 && !(builtin && ret == -EEXIST))
		recorder_log(KERN_ERR, spec.name[0] ? spec.name : "?", "%s", spec.error);
	recorder_spec_free(&spec);
}

static int __init start_recorders(void)
{
	if (recorders_off && nr_params)
		recorder_log(KERN_INFO, "off", "no other perf_persistent= takes effect");

	/* A kdump kernel inherits the command line, and would wipe the evidence. */
	if (recorders_off || is_kdump_kernel())
		return 0;

	if (nr_params > ARRAY_SIZE(params)) {
		recorder_log(KERN_ERR, "?", "parameters past the limit of %zu are ignored",
			     ARRAY_SIZE(params));
		nr_params = ARRAY_SIZE(params);
	}

	for (unsigned int i = 0; i < nr_params; i++)
		start_recorder(params[i], false);

	if (IS_ENABLED(CONFIG_PERF_PERSISTENT_MCE))
		start_recorder(MCE_RECORDER, true);
	return 0;
}
pure_initcall(start_recorders);

/* What is still missing may be in a module, or may be a typing error. */
static int __init report_pending_events(void)
{
	struct recorder_event *event;
	struct recorder *rec;

	recorders_refresh();

	guard(mutex)(&recorders_mutex);
	list_for_each_entry(rec, &recorders, node) {
		list_for_each_entry(event, &rec->events, node) {
			if (event->state == PERF_IMAGE_EVENT_PENDING &&
			    !(event->flags & PERF_IMAGE_EVENT_F_SIDEBAND))
				recorder_warn(rec, "'%*pE' is pending: there is no such event yet",
					      (int)strlen(event->spec.name), event->spec.name);
		}
	}
	return 0;
}
late_initcall_sync(report_pending_events);

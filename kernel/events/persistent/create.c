// SPDX-License-Identifier: GPL-2.0
/* PERF_EVENT_IOC_CREATE_RECORDER: from user memory to a struct recorder_spec. */

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "recorder.h"

#define EVENT_NAME_MAX	256

/* Sets *@to to a copy of the string at @addr, unless that is 0. */
static int copy_string(struct recorder_spec *spec, char **to, u64 addr, long max, const char *what)
{
	char *string;

	if (!addr)
		return 0;

	string = strndup_user(u64_to_user_ptr(addr), max);
	if (string == ERR_PTR(-EINVAL))
		return recorder_spec_fail(spec, -E2BIG, "%s is past the limit of %ld characters",
					  what, max - 1);
	if (IS_ERR(string))
		return recorder_spec_fail(spec, PTR_ERR(string), "cannot copy %s", what);

	*to = string;
	return 0;
}

static int copy_event(struct recorder_spec *spec, struct perf_recorder_event __user *uevent)
{
	struct recorder_event_spec *event = recorder_spec_add_event(spec);
	struct perf_recorder_event from;
	int err;

	if (IS_ERR(event))
		return PTR_ERR(event);
	if (copy_from_user(&from, uevent, sizeof(from)))
		return recorder_spec_fail(spec, -EFAULT, "cannot copy the events");

	err = copy_string(spec, &event->name, from.name, EVENT_NAME_MAX, "an event's name") ?:
	      copy_string(spec, &event->filter, from.filter, PAGE_SIZE, "a filter");
	if (err)
		return err;
	if (!event->name || !*event->name)
		return recorder_spec_fail(spec, -EINVAL, "event %u has no name", spec->nr_events);

	err = perf_copy_attr(u64_to_user_ptr(from.attr), &event->attr);
	if (err)
		return recorder_spec_fail(spec, err, "'%.96s': bad attr: %pe", event->name,
					  ERR_PTR(err));

	/* All events of a recorder share its gate. */
	if (event->attr.soft_disable)
		spec->flags |= PERF_RECORDER_F_SOFT_DISABLE;
	return 0;
}

static int copy_spec(struct recorder_spec *spec, const struct perf_recorder_attr *attr)
{
	struct perf_recorder_event __user *events = u64_to_user_ptr(attr->events);
	int err;

	err = recorder_spec_check_name(spec, attr->name);
	if (err)
		return err;
	if (attr->nr_events > PERF_RECORDER_MAX_EVENTS)
		return recorder_spec_fail(spec, -E2BIG, "more than %d events",
					  PERF_RECORDER_MAX_EVENTS);

	strscpy(spec->name, attr->name);
	spec->flags = attr->flags;
	spec->size[PERF_RECORDER_RING_DATA] = attr->data_size;
	spec->size[PERF_RECORDER_RING_SIDEBAND] = attr->sideband_size;
	spec->size[PERF_RECORDER_RING_AUX] = attr->aux_size;

	err = copy_string(spec, &spec->cpus, attr->cpus, PAGE_SIZE, "the CPU list");
	for (u32 i = 0; !err && i < attr->nr_events; i++)
		err = copy_event(spec, &events[i]);
	return err;
}

/* Returns the new recorder's id. */
int recorder_create_from_user(struct perf_recorder_attr __user *uattr)
{
	struct recorder_spec spec = {};
	struct perf_recorder_attr attr;
	size_t len;
	u32 size;
	int ret;

	if (get_user(size, &uattr->size))
		return -EFAULT;
	if (size < PERF_RECORDER_ATTR_SIZE_VER0)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;

	ret = copy_struct_from_user(&attr, sizeof(attr), uattr, size);
	if (ret)
		return ret;

	ret = copy_spec(&spec, &attr) ?: recorder_create(&spec, false);
	recorder_spec_free(&spec);
	if (ret >= 0 || !attr.error || !attr.error_size)
		return ret;

	len = strnlen(spec.error, attr.error_size - 1);
	spec.error[len] = '\0';
	return copy_to_user(u64_to_user_ptr(attr.error), spec.error, len + 1) ? -EFAULT : ret;
}

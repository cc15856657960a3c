// SPDX-License-Identifier: GPL-2.0
/* recorders/NAME/: the one list of what exists. */

#include <linux/sysfs.h>

#include "recorder.h"

/* NULL until the PMU has its device. Under recorders_mutex. */
static struct kobject *recorders_dir;

static struct recorder *to_recorder(struct kobject *kobj)
{
	return container_of(kobj, struct recorder, kobj);
}

static ssize_t id_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", to_recorder(kobj)->info.id);
}

static ssize_t state_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[PERF_RECORDER_RUNNING]	= "running",
		[PERF_RECORDER_STOPPED]	= "stopped",
		[PERF_RECORDER_FROZEN]	= "frozen",
	};
	enum perf_recorder_state state = recorder_state(to_recorder(kobj));

	return state < ARRAY_SIZE(names) ? sysfs_emit(buf, "%s\n", names[state]) : -EIO;
}

static ssize_t mode_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n",
			  recorder_overwrites(to_recorder(kobj)) ? "overwrite" : "discard");
}

static ssize_t cpus_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	cpumask_var_t cpus __free(free_cpumask_var) = CPUMASK_VAR_NULL;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;

	for (int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		if (recorder_ring(to_recorder(kobj), cpu, PERF_RECORDER_RING_DATA))
			cpumask_set_cpu(cpu, cpus);
	}
	return sysfs_emit(buf, "%*pbl\n", cpumask_pr_args(cpus));
}

static ssize_t show_size(struct kobject *kobj, char *buf, int kind)
{
	return sysfs_emit(buf, "%llu\n", READ_ONCE(to_recorder(kobj)->info.ring_size[kind]));
}

static ssize_t data_size_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return show_size(kobj, buf, PERF_RECORDER_RING_DATA);
}

static ssize_t sideband_size_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return show_size(kobj, buf, PERF_RECORDER_RING_SIDEBAND);
}

static ssize_t aux_size_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return show_size(kobj, buf, PERF_RECORDER_RING_AUX);
}

static struct kobj_attribute id_attr = __ATTR_RO(id);
static struct kobj_attribute state_attr = __ATTR_RO(state);
static struct kobj_attribute mode_attr = __ATTR_RO(mode);
static struct kobj_attribute cpus_attr = __ATTR_RO(cpus);
static struct kobj_attribute data_size_attr = __ATTR_RO(data_size);
static struct kobj_attribute sideband_size_attr = __ATTR_RO(sideband_size);
static struct kobj_attribute aux_size_attr = __ATTR_RO(aux_size);

static struct attribute *recorder_attrs[] = {
	&id_attr.attr,
	&state_attr.attr,
	&mode_attr.attr,
	&cpus_attr.attr,
	&data_size_attr.attr,
	&sideband_size_attr.attr,
	&aux_size_attr.attr,
	NULL,
};
ATTRIBUTE_GROUPS(recorder);

const struct kobj_type recorder_ktype = {
	.release	= recorder_release,
	.sysfs_ops	= &kobj_sysfs_ops,
	.default_groups	= recorder_groups,
};

/* Under recorders_mutex. kobject_del() undoes it, or what there is of it. */
int recorder_sysfs_add(struct recorder *rec)
{
	if (!recorders_dir)
		return 0;

	return kobject_add(&rec->kobj, recorders_dir, "%s", rec->info.name) ?:
	       recorder_add_image_files(rec);
}

/* Make the list, with the recorders that started before there was a sysfs. */
int __init recorders_sysfs_init(struct kobject *parent)
{
	struct recorder *rec;

	guard(mutex)(&recorders_mutex);

	recorders_dir = kobject_create_and_add("recorders", parent);
	if (!recorders_dir)
		return -ENOMEM;

	list_for_each_entry(rec, &recorders, node) {
		int err = recorder_sysfs_add(rec);

		if (err)
			recorder_warn(rec, "cannot be listed in sysfs: %pe", ERR_PTR(err));
	}
	return 0;
}

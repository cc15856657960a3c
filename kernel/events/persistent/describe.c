// SPDX-License-Identifier: GPL-2.0
/* The sections of a manifest that let a reader do without the kernel that wrote it. */

#include <linux/buildid.h>
#include <linux/cleanup.h>
#include <linux/device.h>
#include <linux/perf_event.h>
#include <linux/perf_describe.h>
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <linux/utsname.h>
#include <asm/sections.h>

#include "describe.h"

extern const char __start_notes[], __stop_notes[];

void describe_kernel(struct seq_file *m)
{
	const struct new_utsname *uts = init_utsname();
	struct perf_image_kernel kernel = {
		.text		= (unsigned long)_text,
		.stext		= (unsigned long)_stext,
		.etext		= (unsigned long)_etext,
		.end		= (unsigned long)_end,
		.page_size	= PAGE_SIZE,
		.long_size	= sizeof(long),
	};

	random_get_boot_id(kernel.boot_id);
	build_id_parse_buf(__start_notes, kernel.build_id, __stop_notes - __start_notes);

	scoped_guard(rwsem_read, &uts_sem) {
		strscpy_pad(kernel.release, uts->release);
		strscpy_pad(kernel.version, uts->version);
		strscpy_pad(kernel.machine, uts->machine);
		strscpy_pad(kernel.hostname, uts->nodename);
	}

	image_section_put(m, PERF_IMAGE_KERNEL, &kernel, sizeof(kernel));
}

static void describe_module(const char *name, unsigned long text, unsigned long size,
			    const u8 *build_id, void *m)
{
	struct perf_image_module module = { .text = text, .text_size = size };

	memcpy(module.build_id, build_id, sizeof(module.build_id));
	strscpy_pad(module.name, name);
	image_section_put(m, PERF_IMAGE_MODULE, &module, sizeof(module));
}

void describe_modules(struct seq_file *m)
{
	module_visit_texts(describe_module, m);
}

void describe_strings(struct seq_file *m)
{
	size_t start = image_section_begin(m, PERF_IMAGE_STRINGS);

	perf_trace_show_strings(m);
	image_section_end(m, start);
}

/**
 * struct pmu_scratch - stand-ins for what a PMU's callbacks are normally given
 * @text: the page for a sysfs file
 * @user_page: takes the conversion from the hardware's clock
 * @event: an event that uses the default clock
 * @dev: the PMU's device, since it gets its own only at device_initcall()
 */
struct pmu_scratch {
	char				text[PAGE_SIZE];
	struct perf_event_mmap_page	user_page;
	struct perf_event		event;
	struct device			dev;
};

static bool is_readable(const struct attribute_group *group, int i, struct device *dev)
{
	struct attribute *attr = group->attrs[i];
	umode_t mode = attr->mode;

	if (group->is_visible)
		mode = group->is_visible(&dev->kobj, attr, i);
	else if (group->is_visible_const)
		mode = group->is_visible_const(&dev->kobj, attr, i);
	return mode & 0444;
}

static void describe_pmu_group(struct seq_file *m, const struct attribute_group *group,
			       struct pmu_scratch *scratch)
{
	char *text = scratch->text;

	for (int i = 0; group->attrs && group->attrs[i]; i++) {
		struct device_attribute *attr = container_of(group->attrs[i], typeof(*attr), attr);
		ssize_t len = -EIO;

		if (!is_readable(group, i, &scratch->dev))
			continue;

		if (attr->show)
			len = attr->show(&scratch->dev, attr, text);
		else if (attr->show_const)
			len = attr->show_const(&scratch->dev, attr, text);
		if (len < 0 || len >= PAGE_SIZE)
			continue;

		if (group->name)
			seq_printf(m, "%s/", group->name);
		text[len] = '\0';
		seq_printf(m, "%s=%s\n", attr->attr.name, strreplace(strim(text), '\n', ' '));
	}
}

static void describe_pmu_groups(struct seq_file *m, const struct attribute_group **groups,
				struct pmu_scratch *scratch)
{
	for (; groups && *groups; groups++) {
		const char *name = (*groups)->name;

		if (!name || !strcmp(name, "format") || !strcmp(name, "caps"))
			describe_pmu_group(m, *groups, scratch);
	}
}

/*
 * The caller keeps @pmu registered. A lack of memory overflows @m, since a
 * manifest without this section would look whole and be of no use.
 */
void describe_aux_pmu(struct seq_file *m, struct pmu *pmu)
{
	/* sysfs_emit() wants a page boundary, which a power of two gets. */
	struct pmu_scratch *scratch __free(kfree) =
		kzalloc(roundup_pow_of_two(sizeof(*scratch)), GFP_KERNEL);
	struct perf_image_aux_pmu aux = { .type = pmu->type };
	size_t start;

	if (!scratch) {
		m->count = m->size;
		return;
	}

	scratch->event.pmu = pmu;
	scratch->dev.parent = pmu->parent;
	dev_set_drvdata(&scratch->dev, pmu);

	scoped_guard(preempt)
		arch_perf_update_userpage(&scratch->event, &scratch->user_page, 0);
	aux.time_zero = scratch->user_page.time_zero;
	aux.time_mult = scratch->user_page.time_mult;
	aux.time_shift = scratch->user_page.time_shift;
	aux.cap_user_time_zero = scratch->user_page.cap_user_time_zero;
	strscpy_pad(aux.name, pmu->name);

	start = image_section_begin(m, PERF_IMAGE_AUX_PMU);
	seq_write(m, &aux, sizeof(aux));
	describe_pmu_groups(m, pmu->attr_groups, scratch);
	describe_pmu_groups(m, pmu->attr_update, scratch);
	image_section_end(m, start);
}

/* The text of perf.data's HEADER_CPUID, on which the Intel PT decoder depends */
void describe_cpu(struct seq_file *m)
{
#ifdef CONFIG_X86
	size_t start = image_section_begin(m, PERF_IMAGE_CPU_ID);

	seq_printf(m, "%s,%u,%u,%u", boot_cpu_data.x86_vendor_id, boot_cpu_data.x86,
		   boot_cpu_data.x86_model, boot_cpu_data.x86_stepping);
	image_section_end(m, start);
#endif
}

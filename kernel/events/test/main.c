// SPDX-License-Identifier: GPL-2.0
/*
 * A source of perf records whose content a test can predict.
 *
 * The tracepoints perf_test:perf_test_seq and perf_test:perf_test_alt share a
 * sequence number per CPU, and byte i of their payload is seq + i. The AUX PMUs
 * perf_test and perf_test_nopause emit numbered words. Both are driven through
 * perf_test/ in debugfs, on the CPU of the writer:
 *
 * fire		"COUNT [size=N | mixed] [alt] [irq | nmi | nested] [oops] [panic]"
 *		fires COUNT hits; see struct perf_test_hit. With "panic", one
 *		more hit follows them and panics.
 * aux_fire	"BYTES" emits that much of the AUX pattern.
 * aux_bytes	emits what is written to it.
 * background	"MICROSECONDS" between a hit and 64 AUX bytes on each CPU, or 0.
 * counts	shows each CPU's hits and AUX bytes; a write zeroes them. A
 *		panic logs the same lines.
 */
#define pr_fmt(fmt) "perf_test: " fmt

#include <linux/cpu.h>
#include <linux/debugfs.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/panic_notifier.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "test.h"

#define DEFAULT_PAYLOAD		4
#define MAX_COMMAND		128
#define MIN_BACKGROUND_US	100
#define BACKGROUND_AUX_BYTES	64
#define MAX_LINE		80

static unsigned int background;
module_param(background, uint, 0444);
MODULE_PARM_DESC(background, "Microseconds between background hits, or 0 for none");

static DEFINE_PER_CPU(struct hrtimer, timers);
static enum cpuhp_state hotplug_state;
static struct dentry *directory;

static int parse_word(const char *word, struct perf_test_hit *hit, bool *then_panic)
{
	if (!strcmp(word, "mixed"))
		hit->mixed = true;
	else if (!strcmp(word, "alt"))
		hit->alt = true;
	else if (!strcmp(word, "irq"))
		hit->context = PERF_TEST_IRQ;
	else if (!strcmp(word, "nmi"))
		hit->context = PERF_TEST_NMI;
	else if (!strcmp(word, "nested"))
		hit->nested = BIT(PERF_TEST_IRQ) | BIT(PERF_TEST_NMI);
	else if (!strcmp(word, "oops"))
		hit->oops = true;
	else if (!strcmp(word, "panic"))
		*then_panic = true;
	else if (strstarts(word, "size="))
		return kstrtouint(word + strlen("size="), 0, &hit->size);
	else if (*word)
		return -EINVAL;
	return 0;
}

static ssize_t fire_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct perf_test_hit hit = { .size = DEFAULT_PAYLOAD };
	bool then_panic = false;
	unsigned long count;
	char *rest;
	int err;

	if (size > MAX_COMMAND)
		return -EINVAL;

	char *command __free(kfree) = memdup_user_nul(from, size);
	if (IS_ERR(command))
		return PTR_ERR(command);

	rest = strim(command);
	err = kstrtoul(strsep(&rest, " "), 0, &count);
	while (!err && rest)
		err = parse_word(strsep(&rest, " "), &hit, &then_panic);
	if (!err && hit.size > PERF_TEST_MAX_PAYLOAD)
		err = -ERANGE;

	while (!err && count--) {
		err = fatal_signal_pending(current) ? -EINTR : perf_test_hit(hit);
		cond_resched();
	}

	if (!err && then_panic) {
		hit.panic = true;
		err = perf_test_hit(hit);
	}
	return err ?: size;
}

static const struct file_operations fire_fops = {
	.owner	= THIS_MODULE,
	.write	= fire_write,
};

static int aux_fire_set(void *data, u64 bytes)
{
	if (!IS_ALIGNED(bytes, sizeof(u64)) || bytes > INT_MAX)
		return -EINVAL;

	perf_test_aux_pattern(bytes);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(aux_fire_fops, NULL, aux_fire_set, "%llu\n");

static ssize_t aux_bytes_write(struct file *file, const char __user *from, size_t size,
			       loff_t *pos)
{
	size = min(size, PAGE_SIZE);

	void *bytes __free(kfree) = memdup_user(from, size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);

	perf_test_aux_bytes(bytes, size);
	return size;
}

static const struct file_operations aux_bytes_fops = {
	.owner	= THIS_MODULE,
	.write	= aux_bytes_write,
};

static enum hrtimer_restart background_tick(struct hrtimer *timer)
{
	struct perf_test_hit hit = { .context = PERF_TEST_IRQ, .mixed = true };
	unsigned int period = READ_ONCE(background);

	if (!period)
		return HRTIMER_NORESTART;

	if (!oops_in_progress && !panic_in_progress()) {
		perf_test_hit_here(hit);
		perf_test_aux_pattern(BACKGROUND_AUX_BYTES);
	}
	hrtimer_forward_now(timer, us_to_ktime(period));
	return HRTIMER_RESTART;
}

static void background_start(void *unused)
{
	hrtimer_start(this_cpu_ptr(&timers), 0, HRTIMER_MODE_REL_PINNED_HARD);
}

static int background_online(unsigned int cpu)
{
	background_start(NULL);
	return 0;
}

static int background_offline(unsigned int cpu)
{
	hrtimer_cancel(per_cpu_ptr(&timers, cpu));
	return 0;
}

static bool background_valid(u64 period)
{
	return !period || (period >= MIN_BACKGROUND_US && period <= UINT_MAX);
}

static int background_set(void *data, u64 period)
{
	int cpu;

	if (!background_valid(period))
		return -EINVAL;

	guard(cpus_read_lock)();
	for_each_online_cpu(cpu)
		background_offline(cpu);
	WRITE_ONCE(background, period);
	on_each_cpu(background_start, NULL, 1);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(background_fops, NULL, background_set, "%llu\n");

static const char *format_counts(char line[MAX_LINE], int cpu)
{
	snprintf(line, MAX_LINE, "cpu %d seq %lu aux %lu", cpu, per_cpu(perf_test_hits, cpu),
		 per_cpu(perf_test_aux_offset, cpu));
	return line;
}

static int counts_show(struct seq_file *file, void *unused)
{
	char line[MAX_LINE];
	int cpu;

	for_each_possible_cpu(cpu)
		seq_printf(file, "%s\n", format_counts(line, cpu));
	return 0;
}

static ssize_t counts_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(perf_test_hits, cpu) = 0;
		per_cpu(perf_test_aux_offset, cpu) = 0;
	}
	return size;
}
DEFINE_SHOW_STORE_ATTRIBUTE(counts);

void perf_test_log_counts(void)
{
	char line[MAX_LINE];
	int cpu;

	for_each_possible_cpu(cpu)
		pr_emerg("%s\n", format_counts(line, cpu));
}

static int log_at_panic(struct notifier_block *block, unsigned long action, void *data)
{
	perf_test_log_counts();
	return NOTIFY_DONE;
}

static struct notifier_block panic_block = { .notifier_call = log_at_panic };

static int __init perf_test_init(void)
{
	int cpu, err;

	if (!background_valid(background))
		return -EINVAL;

	for_each_possible_cpu(cpu)
		hrtimer_setup(per_cpu_ptr(&timers, cpu), background_tick, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);

	err = perf_test_hits_init();
	if (err)
		return err;

	err = perf_test_pmu_init();
	if (err)
		goto exit_hits;

	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/test:online", background_online,
				background_offline);
	if (err < 0)
		goto exit_pmu;
	hotplug_state = err;

	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);

	directory = debugfs_create_dir("perf_test", NULL);
	debugfs_create_file("fire", 0200, directory, NULL, &fire_fops);
	debugfs_create_file_unsafe("aux_fire", 0200, directory, NULL, &aux_fire_fops);
	debugfs_create_file("aux_bytes", 0200, directory, NULL, &aux_bytes_fops);
	debugfs_create_file_unsafe("background", 0200, directory, NULL, &background_fops);
	debugfs_create_file("counts", 0600, directory, NULL, &counts_fops);
	return 0;

exit_pmu:
	perf_test_pmu_exit();
exit_hits:
	perf_test_hits_exit();
	return err;
}
module_init(perf_test_init);

static void __exit perf_test_exit(void)
{
	debugfs_remove(directory);
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
	cpuhp_remove_state(hotplug_state);
	perf_test_pmu_exit();
	perf_test_hits_exit();
}
module_exit(perf_test_exit);

MODULE_DESCRIPTION("Numbered tracepoints and AUX PMUs for testing perf");
MODULE_LICENSE("GPL");

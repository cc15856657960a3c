// SPDX-License-Identifier: GPL-2.0
/* A recorder's triggers, which outlive the command as links pinned in bpffs. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "bpf_gate.h"

#define PIN_PREFIX "%s/perf_gate-%s-%" PRIu64 "-"

static void link_path(char path[PATH_MAX], const char *bpffs, const char *name, u64 id, size_t n)
{
	scnprintf(path, PATH_MAX, PIN_PREFIX "%zu", bpffs, name, id, n);
}

/* A link does not say what it does to the gate, so a symbolic link holds the option's text. */
static void label_path(char path[PATH_MAX], const char *name, u64 id, bool on)
{
	scnprintf(path, PATH_MAX, PIN_PREFIX "%s", bpf_fs__mountpoint() ?: "/sys/fs/bpf", name, id,
		  on ? "on" : "off");
}

static int add_label(const char *name, u64 id, bool on, const char *events)
{
	char path[PATH_MAX], text[PATH_MAX];
	int err;

	if (!events)
		return 0;

	label_path(path, name, id, on);
	strlcpy(text, events, sizeof(text));
	if (!symlink(text, path))
		return 0;

	err = -errno;
	pr_err("Cannot create %s: %m\n", path);
	return err;
}

static int pin_links(struct bpf_triggers *triggers, const char *name, u64 id)
{
	const char *bpffs = bpf_fs__mount();
	char path[PATH_MAX];

	if (!bpffs) {
		pr_err("Cannot keep the triggers: mount a BPF file system on /sys/fs/bpf.\n");
		return -ENOENT;
	}

	for (size_t n = 0; n < triggers->nr_links; n++) {
		int err;

		link_path(path, bpffs, name, id, n);
		err = bpf_link__pin(triggers->links[n], path);
		if (err) {
			pr_err("Cannot pin a trigger at %s: %m\n", path);
			return err;
		}
	}
	return 0;
}

int bpf_gate__pin_recorder(const char *name, __u64 id, int control_fd,
			   const char *on, const char *off)
{
	struct bpf_triggers triggers = {};
	int err;

	err = bpf_triggers__parse(&triggers, on, off) ?:
	      bpf_triggers__load(&triggers, /*gates_per_cpu=*/0) ?:
	      bpf_triggers__add_gate(&triggers, /*slot=*/0, control_fd) ?:
	      bpf_triggers__attach(&triggers) ?:
	      pin_links(&triggers, name, id) ?:
	      add_label(name, id, /*on=*/true, on) ?:
	      add_label(name, id, /*on=*/false, off);
	if (err)
		bpf_gate__unpin_recorder(name, id);
	bpf_triggers__exit(&triggers);
	return err;
}

void bpf_gate__read_triggers(const char *name, __u64 id, bool on, char events[PATH_MAX])
{
	char path[PATH_MAX];
	ssize_t len;

	label_path(path, name, id, on);
	len = readlink(path, events, PATH_MAX - 1);
	events[len > 0 ? len : 0] = '\0';
}

void bpf_gate__unpin_recorder(const char *name, __u64 id)
{
	const char *bpffs = bpf_fs__mountpoint();
	char path[PATH_MAX];

	for (int on = 0; on < 2; on++) {
		label_path(path, name, id, on);
		unlink(path);
	}

	for (size_t n = 0; bpffs; n++) {
		int fd;

		link_path(path, bpffs, name, id, n);
		if (access(path, F_OK))
			return;

		/* A last reference from a descriptor detaches at once; one from bpffs, later. */
		fd = bpf_obj_get(path);
		if (unlink(path))
			pr_warning("Cannot remove the trigger %s: %m\n", path);
		if (fd >= 0)
			close(fd);
	}
}

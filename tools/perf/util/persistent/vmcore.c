// SPDX-License-Identifier: GPL-2.0
/* Find the recorders in a crash dump. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <internal/lib.h>
#include <libkdumpfile/kdumpfile.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include "memory.h"
#include "vmcore.h"

struct vmcore {
	const char	*path;
	int		fd;
	kdump_ctx_t	*ctx;
	struct image	*images;
	size_t		nr_images;
	bool		unreadable;	/* one recorder or more */
	unsigned int	nr_absent;
};

/* Filtering leaves out the pages that were all zero. */
static int vmcore__read(void *source, u64 addr, void *buf, size_t size)
{
	struct vmcore *vmcore = source;

	while (size) {
		size_t step = min_t(size_t, size, SZ_4K - addr % SZ_4K), got = step;
		kdump_status status = kdump_read(vmcore->ctx, KDUMP_MACHPHYSADDR, addr, buf, &got);

		if (status == KDUMP_ERR_NODATA)
			memset(buf, 0, step);
		else if (status != KDUMP_OK)
			return -1;
		addr += step;
		buf += step;
		size -= step;
	}
	return 0;
}

static int vmcore__read_directory(struct vmcore *vmcore, struct perf_image_directory *directory)
{
	const struct image named = { .path = (char *)vmcore->path };
	char signature[16], *text;
	const char *hint = "";
	u64 addr;

	/* Only later releases of the library read this form. */
	if (preadn(vmcore->fd, signature, sizeof(signature), 0) == sizeof(signature) &&
	    !strncmp(signature, "makedumpfile", sizeof(signature)))
		hint = "; convert it with 'makedumpfile -R NEW <FILE'";
	if (kdump_open_fd(vmcore->ctx, vmcore->fd) != KDUMP_OK)
		return persistent__error("%s: not a readable crash dump: %s%s", vmcore->path,
					 kdump_get_err(vmcore->ctx), hint);

	/* VMCOREINFO is looked up by the type of system. */
	kdump_set_string_attr(vmcore->ctx, KDUMP_ATTR_OSTYPE, "linux");
	if (kdump_vmcoreinfo_line(vmcore->ctx, "PERF_PERSISTENT", &text) != KDUMP_OK)
		return persistent__error("%s: no PERF_PERSISTENT in VMCOREINFO: %s", vmcore->path,
					 "the kernel has no recorders, or the dump no VMCOREINFO");
	addr = strtoull(text, NULL, 16);
	free(text);

	if (vmcore__read(vmcore, addr, directory, sizeof(*directory)) || !directory->header.magic)
		return persistent__error("%s: the list of recorders is not in the dump",
					 vmcore->path);
	return image__check_header(&named, &directory->header, PERF_IMAGE_DIRECTORY_MAGIC);
}

/* Reserved memory, such as a mem= region, is not in every dump. */
static bool vmcore__has_root(struct vmcore *vmcore, u64 addr)
{
	u64 magic;

	if (!vmcore__read(vmcore, addr, &magic, sizeof(magic)) && magic)
		return true;
	vmcore->nr_absent++;
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct image *)a)->recorder.name,
		      ((const struct image *)b)->recorder.name);
}

static int vmcore__open_images(struct vmcore *vmcore, const char *name, unsigned int flags)
{
	struct perf_image_directory directory;
	struct image image, *slot;

	if (vmcore__read_directory(vmcore, &directory))
		return -1;

	for (size_t i = 0; i < ARRAY_SIZE(directory.root); i++) {
		if (!directory.root[i] || !vmcore__has_root(vmcore, directory.root[i]))
			continue;
		if (image__init(&image, vmcore->path, flags) ||
		    image_memory__open(&image, vmcore__read, vmcore, directory.root[i])) {
			vmcore->unreadable = true;
		} else if (!name || !strcmp(name, image.recorder.name)) {
			slot = array_append(&vmcore->images, &vmcore->nr_images);
			if (slot) {
				*slot = image;
				slot->dump = vmcore->ctx;
				slot->parse_kallsyms = vmcore__parse_kallsyms;
				continue;
			}
			vmcore->unreadable = true;
		}
		image__close(&image);
	}
	if (vmcore->nr_images)
		qsort(vmcore->images, vmcore->nr_images, sizeof(image), compare_names);
	return 0;
}

static int vmcore__check_choice(const struct vmcore *vmcore, const char *name, bool just_one)
{
	if (vmcore->nr_absent && !(name && vmcore->nr_images))
		persistent__error("%u of the recorders are not in %s; for one with mem=, %s",
				  vmcore->nr_absent, vmcore->path, "use --previous");
	if (name && !vmcore->nr_images)
		return persistent__error("%s has no recorder '%s'", vmcore->path, name);
	if (just_one && vmcore->nr_images != 1)
		return persistent__error("%s has %zu recorders; name one (see 'list --vmcore')",
					 vmcore->path, vmcore->nr_images);
	return 0;
}

/* Call @fn for the recorder @name or, without one, for all in the order of their names. */
int vmcore__visit_images(const char *path, const char *name, bool just_one, unsigned int flags,
			 image_fn fn, void *arg)
{
	struct vmcore vmcore = { .path = path, .fd = open(path, O_RDONLY | O_CLOEXEC) };
	int ret;

	if (vmcore.fd < 0)
		return persistent__error("cannot open %s: %m", path);
	vmcore.ctx = kdump_new();
	if (!vmcore.ctx) {
		close(vmcore.fd);
		return persistent__nomem();
	}
	/* A mapping of a dump that is cut short would raise SIGBUS. */
	kdump_set_number_attr(vmcore.ctx, KDUMP_ATTR_FILE_MMAP_POLICY, KDUMP_MMAP_NEVER);

	ret = vmcore__open_images(&vmcore, name, flags);
	if (!ret)
		ret = vmcore__check_choice(&vmcore, name, just_one);
	for (size_t i = 0; i < vmcore.nr_images; i++) {
		if (!ret)
			ret = fn(&vmcore.images[i], arg);
		image__close(&vmcore.images[i]);
	}

	free(vmcore.images);
	kdump_free(vmcore.ctx);
	close(vmcore.fd);
	return vmcore.unreadable && !name && !just_one ? -1 : ret;
}

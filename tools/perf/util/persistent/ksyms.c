// SPDX-License-Identifier: GPL-2.0
/*
 * Let perf find the symbols of the recorded kernel and its modules.
 *
 * Given the kernel's build id and the address of _stext, perf relocates a
 * vmlinux or the running kernel's kallsyms by itself. For a module it needs the
 * file: kallsyms has it at another address in each boot, and is not even read
 * if a module's sample comes before the kernel's first. Where that will not do
 * and the same module is loaded, the functions that the samples use are
 * embedded, as KSYMBOL records. So are the kernel's, on request, or if only the
 * dump can supply them.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/unaligned.h>
#include <symbol/kallsyms.h>
#include "../build-id.h"
#include "../event.h"
#include "../symbol.h"
#include "ksyms.h"
#include "writer.h"

#define KALLSYMS "/proc/kallsyms"

struct function {
	u64	start;
	char	*name;
	bool	used;
};

struct functions {
	const struct ksyms	*ksyms;
	struct function		*all;
	size_t			nr;
};

/* The kernel pads a short build id with zeros. */
static bool has_build_id(const char *notes, const u8 *build_id)
{
	struct build_id running = {};

	return sysfs__read_build_id(notes, &running) >= 0 && running.size &&
	       !memcmp(running.data, build_id, sizeof(running.data));
}

/* @name is in brackets. */
static struct kernel_object *find_module(const struct ksyms *ksyms, const char *name)
{
	size_t len = strlen(name) - 2;

	for (size_t i = 0; i < ksyms->nr_objects; i++) {
		struct kernel_object *object = &ksyms->objects[i];

		if (object->name && !strncmp(object->name, name + 1, len) && !object->name[len])
			return object;
	}
	return NULL;
}

/* Perf checks the build id of a file before it uses it. */
static void find_module_files(struct ksyms *ksyms)
{
	char path[PATH_MAX], name[NAME_MAX], *line = NULL;
	size_t line_size;
	FILE *file;
	int len;

	len = scnprintf(path, sizeof(path), "/lib/modules/%s/", ksyms->image->kernel.release);
	scnprintf(path + len, sizeof(path) - len, "modules.dep");
	file = fopen(path, "re");
	if (!file)
		return;

	while (getline(&line, &line_size, file) > 0) {
		struct kernel_object *module;
		const char *base;

		scnprintf(path + len, sizeof(path) - len, "%.*s", (int)strcspn(line, ":"), line);
		base = strrchr(path, '/') + 1;
		scnprintf(name, sizeof(name), "[%.*s]", (int)strcspn(base, "."), base);
		strreplace(name, '-', '_');
		module = find_module(ksyms, name);
		if (module && !module->path)
			module->path = strdup(path);
	}
	free(line);
	fclose(file);
}

static int embed_loaded_module(void *arg, const char *name, u64 start, u64 size __maybe_unused)
{
	struct ksyms *ksyms = arg;
	struct kernel_object *module = find_module(ksyms, name);
	char notes[PATH_MAX];

	if (!module || !start || (module->path && ksyms->trust_files))
		return 0;
	scnprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", module->name);
	if (has_build_id(notes, module->build_id)) {
		module->embed = true;
		module->moved_by = start - module->start;
		ksyms->embedding = true;
	}
	return 0;
}

static int find_stext(void *stext, const char *name, char type __maybe_unused, u64 start)
{
	if (strcmp(name, "_stext"))
		return 0;
	*(u64 *)stext = start;
	return 1;
}

/* The table's format is no ABI, so trust it only if it agrees with the manifest. */
static bool dump_has_symbols(const struct image *image)
{
	u64 stext = 0;

	return image->dump && image->parse_kallsyms(image->dump, &stext, find_stext) > 0 &&
	       stext == image->kernel.stext;
}

static int embed_kernel(struct ksyms *ksyms, struct kernel_object *kernel,
			enum standalone standalone)
{
	const struct image *image = ksyms->image;
	bool optional = standalone == STANDALONE_IF_NEEDED;
	u64 stext = image->kernel.stext;

	/* A trace's decoder needs the kernel's code, which only its usual map leads to. */
	if (standalone == STANDALONE_NO || standalone == STANDALONE_NEVER ||
	    (optional && (ksyms->same_kernel || image->aux_files)))
		return 0;

	ksyms->from_dump = dump_has_symbols(image);
	if (!ksyms->from_dump) {
		if (optional)
			return 0;
		if (!ksyms->same_kernel)
			return persistent__error("--standalone needs the recorded kernel to be %s",
						 "running, or its symbol table in a dump");
		if (kallsyms__get_function_start(KALLSYMS, "_stext", &stext) || !stext)
			return persistent__error("--standalone needs the addresses in " KALLSYMS);
	}
	kernel->embed = true;
	kernel->moved_by = stext - image->kernel.stext;
	ksyms->embedding = true;
	return 0;
}

static int compare_objects(const void *a, const void *b)
{
	const struct kernel_object *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

struct ksyms *ksyms__new(const struct image *image, enum standalone standalone)
{
	const struct perf_image_kernel *kernel = &image->kernel;
	struct ksyms *ksyms = calloc(1, sizeof(*ksyms));
	struct kernel_object *objects = calloc(image->nr_modules + 1, sizeof(*objects));

	if (!ksyms || !objects) {
		free(ksyms);
		free(objects);
		persistent__nomem();
		return NULL;
	}
	ksyms->image = image;
	ksyms->objects = objects;
	ksyms->nr_objects = image->nr_modules + 1;
	ksyms->same_kernel = has_build_id("/sys/kernel/notes", kernel->build_id);
	persistent__init_hashmap(&ksyms->used);

	objects[0] = (struct kernel_object) {
		.build_id = kernel->build_id, .start = kernel->text,
		.size = kernel->end - kernel->text,
	};
	for (size_t i = 0; i < image->nr_modules; i++) {
		const struct perf_image_module *module = &image->modules[i];

		objects[i + 1] = (struct kernel_object) {
			.name = module->name, .build_id = module->build_id,
			.start = module->text, .size = module->text_size,
		};
	}

	if (embed_kernel(ksyms, &objects[0], standalone)) {
		ksyms__delete(ksyms);
		return NULL;
	}
	if (image->nr_modules)
		find_module_files(ksyms);
	/* Reading kallsyms would add a module's symbols where it is now. */
	ksyms->trust_files = !ksyms->embedding && image__is_this_boot(image);
	if (standalone != STANDALONE_NEVER)
		modules__parse("/proc/modules", ksyms, embed_loaded_module);
	qsort(objects, ksyms->nr_objects, sizeof(*objects), compare_objects);
	return ksyms;
}

void ksyms__delete(struct ksyms *ksyms)
{
	if (!ksyms)
		return;
	for (size_t i = 0; i < ksyms->nr_objects; i++)
		free(ksyms->objects[i].path);
	hashmap__clear(&ksyms->used);
	free(ksyms->objects);
	free(ksyms);
}

static int compare_address(const void *addr, const void *member)
{
	const struct kernel_object *object = member;

	if (*(const u64 *)addr < object->start)
		return -1;
	return *(const u64 *)addr - object->start >= object->size;
}

const struct kernel_object *ksyms__find_object(const struct ksyms *ksyms, u64 addr)
{
	/* Most of what is looked up is no kernel address at all. */
	if (addr < ksyms->objects[0].start)
		return NULL;
	return bsearch(&addr, ksyms->objects, ksyms->nr_objects, sizeof(*ksyms->objects),
		       compare_address);
}

static int note_address(struct ksyms *ksyms, u64 addr)
{
	const struct kernel_object *object = ksyms__find_object(ksyms, addr);

	if (!object || !object->embed)
		return 0;
	/* A 32-bit host cuts the key short; the object restores it. */
	if (hashmap__set(&ksyms->used, addr, (long)(object - ksyms->objects), NULL, NULL))
		return persistent__nomem();
	return 0;
}

/* Any word of a tracepoint's data may be a pointer that its format prints as a symbol. */
int ksyms__note_sample(struct ksyms *ksyms, u64 ip, const struct sample_tail *tail)
{
	u32 long_size = ksyms->image->kernel.long_size;
	int ret = note_address(ksyms, ip);

	for (u64 i = 0; !ret && i < tail->nr_chain; i++)
		ret = note_address(ksyms, tail->chain[i]);
	for (u32 pos = 0; !ret && pos + long_size <= tail->raw_size; pos += long_size) {
		const void *word = tail->raw + pos;

		ret = note_address(ksyms, long_size == sizeof(u64) ? get_unaligned((u64 *)word) :
								     *(u32 *)word);
	}
	return ret;
}

/*
 * A KSYMBOL record only works outside any map. An embedded object still gets an
 * empty one, which tells perf that /proc/kcore has it at another address.
 */
static void write_map(const struct ksyms *ksyms, const struct kernel_object *object,
		      struct writer *writer)
{
	const struct image *image = ksyms->image;
	struct perf_record_mmap2 map = {
		.header	= { .type = PERF_RECORD_MMAP2, .misc = PERF_RECORD_MISC_KERNEL },
		.pid	= -1,
		.start	= object->start,
		.len	= object->embed ? 0 : object->size,
		.prot	= PROT_READ | PROT_EXEC,
	};

	if (memchr_inv(object->build_id, 0, BUILD_ID_SIZE)) {
		map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map.build_id_size = BUILD_ID_SIZE;
		memcpy(map.build_id, object->build_id, BUILD_ID_SIZE);
	}
	if (!object->name && object->embed) {
		/*
		 * Loading kallsyms, maybe another kernel's, would stretch the map over
		 * the embedded functions. Perf relocates it only by a function's address.
		 */
		map.pgoff = image->kernel.end;
		scnprintf(map.filename, sizeof(map.filename), "[kernel.kallsyms]_end");
	} else if (!object->name) {
		map.pgoff = image->kernel.stext;
		scnprintf(map.filename, sizeof(map.filename), "[kernel.kallsyms]_stext");
	} else if (object->embed) {
		scnprintf(map.filename, sizeof(map.filename), "[%s]", object->name);
	} else if (object->path) {
		scnprintf(map.filename, sizeof(map.filename), "%s", object->path);
	} else {
		/* Older releases look in the build-id cache only for what has a file's name. */
		scnprintf(map.filename, sizeof(map.filename), "/lib/modules/%s/%s.ko",
			  image->kernel.release, object->name);
	}
	map.header.size = offsetof(typeof(map), filename) +
			  round_up(strlen(map.filename) + 1, sizeof(u64));
	writer__synthesize(writer, &map.header, 0, 0);
}

/* The kernel's must be the first. */
void ksyms__write_maps(const struct ksyms *ksyms, struct writer *writer)
{
	for (int modules = 0; modules <= 1; modules++) {
		for (size_t i = 0; i < ksyms->nr_objects; i++) {
			if (!!ksyms->objects[i].name == modules)
				write_map(ksyms, &ksyms->objects[i], writer);
		}
	}
}

static const struct kernel_object *find_owner(const struct ksyms *ksyms, const char *name)
{
	const char *module = strstr(name, "\t[");

	if (module)
		return find_module(ksyms, module + 1);
	return ksyms__find_object(ksyms, ksyms->image->kernel.stext);
}

static int add_function(void *arg, const char *name, char type __maybe_unused, u64 start)
{
	struct functions *functions = arg;
	const struct kernel_object *object = find_owner(functions->ksyms, name);
	struct function *function;

	/* Arm's mapping symbols name no function. */
	if (!object || !object->embed || *name == '$')
		return 0;
	start -= object->moved_by;
	if (start - object->start >= object->size)
		return 0;

	function = array_append(&functions->all, &functions->nr);
	if (!function)
		return -1;
	function->start = start;
	function->name = strndup(name, strcspn(name, "\t"));
	return function->name ? 0 : persistent__nomem();
}

static int add_module_function(void *arg, const char *name, char type, u64 start)
{
	return strchr(name, '\t') ? add_function(arg, name, type, start) : 0;
}

static int read_functions(struct functions *functions)
{
	const struct ksyms *ksyms = functions->ksyms;
	const struct image *image = ksyms->image;
	bool need_running = !ksyms->from_dump;

	if (ksyms->from_dump && image->parse_kallsyms(image->dump, functions, add_function))
		return persistent__error("cannot read the dump's symbols; try --no-standalone");

	for (size_t i = 0; i < ksyms->nr_objects; i++)
		need_running |= ksyms->objects[i].name && ksyms->objects[i].embed;
	if (need_running && kallsyms__parse(KALLSYMS, functions,
					    ksyms->from_dump ? add_module_function : add_function))
		return persistent__error("cannot read " KALLSYMS);
	return 0;
}

/* Of several names for one address, the one with the fewest underscores goes last. */
static int compare_functions(const void *a, const void *b)
{
	const struct function *x = a, *y = b;

	if (x->start != y->start)
		return x->start < y->start ? -1 : 1;
	return (int)strspn(y->name, "_") - (int)strspn(x->name, "_") ?: strcmp(y->name, x->name);
}

/* Mark the last function that starts at or before @addr. */
static void mark_function(struct functions *functions, u64 addr)
{
	size_t low = 0, high = functions->nr;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions->all[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	if (low)
		functions->all[low - 1].used = true;
}

static void write_function(const struct functions *functions, size_t i, struct writer *writer)
{
	const struct function *function = &functions->all[i];
	const struct kernel_object *object = ksyms__find_object(functions->ksyms, function->start);
	struct perf_record_ksymbol record = {
		.header.type	= PERF_RECORD_KSYMBOL,
		.addr		= function->start,
		.ksym_type	= PERF_RECORD_KSYMBOL_TYPE_UNKNOWN,
	};
	u64 end;
	int len;

	if (!object)
		return;
	end = object->start + object->size;
	if (i + 1 < functions->nr)
		end = min(end, function[1].start);
	record.len = end - function->start;
	len = scnprintf(record.name, sizeof(record.name), "%s", function->name);
	record.header.size = offsetof(typeof(record), name) + round_up(len + 1, sizeof(u64));
	writer__synthesize(writer, &record.header, 0, 0);
}

/* Write the embedded functions that the samples have used. */
int ksyms__write(const struct ksyms *ksyms, struct writer *writer)
{
	struct functions functions = { .ksyms = ksyms };
	struct hashmap_entry *entry;
	size_t bucket;
	int ret;

	if (!hashmap__size(&ksyms->used))
		return 0;

	ret = read_functions(&functions);
	if (!ret && functions.nr) {
		qsort(functions.all, functions.nr, sizeof(*functions.all), compare_functions);
		hashmap__for_each_entry((&ksyms->used), entry, bucket) {
			u64 start = ksyms->objects[entry->value].start;

			mark_function(&functions, start + (u32)(entry->key - start));
		}
	}
	for (size_t i = 0; i < functions.nr; i++) {
		if (functions.all[i].used)
			write_function(&functions, i, writer);
		free(functions.all[i].name);
	}
	free(functions.all);
	return ret;
}

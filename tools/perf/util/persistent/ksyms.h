/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PERSISTENT_KSYMS_H
#define PERF_UTIL_PERSISTENT_KSYMS_H

#include "../hashmap.h"
#include "records.h"

struct writer;

/* Whether the kernel's symbols go into the file */
enum standalone {
	STANDALONE_IF_NEEDED,	/* if a dump has them, and the running kernel does not */
	STANDALONE_NO,
	STANDALONE_YES,
	STANDALONE_NEVER,	/* nor any module's: a stream has no end to put them at */
};

/* The kernel or a module, where it was in the recorded boot. */
struct kernel_object {
	const char	*name;		/* NULL for the kernel */
	char		*path;		/* a module's file, if it is installed */
	const u8	*build_id;
	u64		start, size;
	bool		embed;
	u64		moved_by;	/* in the running kernel, if @embed */
};

struct ksyms {
	const struct image	*image;
	struct kernel_object	*objects;	/* by address */
	size_t			nr_objects;
	bool			same_kernel;
	bool			from_dump;	/* the kernel's symbols */
	bool			trust_files;	/* of modules, over embedding */
	bool			embedding;
	struct hashmap		used;		/* addresses in objects with @embed */
};

struct ksyms *ksyms__new(const struct image *image, enum standalone standalone);
void ksyms__delete(struct ksyms *ksyms);
const struct kernel_object *ksyms__find_object(const struct ksyms *ksyms, u64 addr);
int ksyms__note_sample(struct ksyms *ksyms, u64 ip, const struct sample_tail *tail);
void ksyms__write_maps(const struct ksyms *ksyms, struct writer *writer);
int ksyms__write(const struct ksyms *ksyms, struct writer *writer);

#endif /* PERF_UTIL_PERSISTENT_KSYMS_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts the instructions run at each address between the
 * marks of marks.h. Its argument is out=FILE, and profile.awk reads that file.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "marks.h"
#include "qemu_plugin.h"

int qemu_plugin_version = 1;

/* A translated block ends at a jump, so it lies within one function. */
static struct block {
	__u64		address;
	__u64		count;
	struct block	*next;
} *blocks;

static FILE *out;

static void on_mark(unsigned int cpu, void *data)
{
	enum mark which = (uintptr_t)data;

	if (which == MARK_MEASUREMENT) {
		fputs("measurement\n", out);
		return;
	}

	for (struct block *block = blocks; block; block = block->next) {
		if (which != MARK_START && block->count)
			fprintf(out, "%016llx %llu\n", block->address, block->count);
		block->count = 0;
	}
	if (which != MARK_START)
		fputs(which == MARK_END ? "round\n" : "baseline\n", out);
	fflush(out);
}

static void on_translation(__u64 id, void *tb)
{
	const size_t prefix = strlen(MARK_PREFIX);
	struct block *block = malloc(sizeof(*block));
	size_t length = qemu_plugin_tb_n_insns(tb);

	if (!block)
		abort();
	*block = (struct block) { .address = qemu_plugin_tb_vaddr(tb), .next = blocks };
	blocks = block;
	qemu_plugin_register_vcpu_tb_exec_inline(tb, 0, &block->count, length);

	for (size_t i = 0; i < length; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);
		const unsigned char *bytes = qemu_plugin_insn_data(insn);

		if (qemu_plugin_insn_size(insn) != prefix + 1 || memcmp(bytes, MARK_PREFIX, prefix))
			continue;
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_mark, 0,
						       (void *)(uintptr_t)bytes[prefix]);
	}
}

int qemu_plugin_install(__u64 id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		return -1;
	out = fopen(argv[0] + 4, "w");
	if (!out)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	return 0;
}

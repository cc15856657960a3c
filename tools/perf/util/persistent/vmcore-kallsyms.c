// SPDX-License-Identifier: GPL-2.0
/*
 * Read the crashed kernel's own symbol table, which VMCOREINFO points to.
 *
 * A symbol is a length and that many token numbers. The tokens spell its type
 * and name. Its address is relative to its entry in a table of offsets.
 */
#include <libkdumpfile/kdumpfile.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <symbol/kallsyms.h>
#include "vmcore.h"

#define NR_TOKENS	256
#define MAX_SYMBOLS	SZ_16M

/* Sequential reading of kernel memory. */
struct cursor {
	kdump_ctx_t	*ctx;
	kdump_addr_t	addr;
	bool		loaded;
	bool		failed;
	u8		page[SZ_4K];
};

static struct cursor *cursor__open(struct cursor *cursor, kdump_ctx_t *ctx, const char *symbol)
{
	*cursor = (struct cursor) { .ctx = ctx };
	cursor->failed = kdump_vmcoreinfo_symbol(ctx, symbol, &cursor->addr) != KDUMP_OK;
	return cursor;
}

/* Gives 0 once it has failed. */
static u8 cursor__byte(struct cursor *cursor)
{
	size_t size = sizeof(cursor->page), offset = cursor->addr % size;

	if (!cursor->failed && (!cursor->loaded || !offset))
		cursor->failed = kdump_read(cursor->ctx, KDUMP_KVADDR, cursor->addr - offset,
					    cursor->page, &size) != KDUMP_OK;
	cursor->loaded = true;
	cursor->addr++;
	return cursor->failed ? 0 : cursor->page[offset];
}

static bool cursor__read(struct cursor *cursor, void *buf, size_t size)
{
	for (u8 *byte = buf; size--; byte++)
		*byte = cursor__byte(cursor);
	return !cursor->failed;
}

struct tokens {
	u16	index[NR_TOKENS];
	char	text[SZ_64K + KSYM_NAME_LEN];
};

static bool read_tokens(kdump_ctx_t *ctx, struct tokens *tokens)
{
	struct cursor cursor;
	size_t size;

	if (!cursor__read(cursor__open(&cursor, ctx, "kallsyms_token_index"), tokens->index,
			  sizeof(tokens->index)))
		return false;
	size = tokens->index[NR_TOKENS - 1] + KSYM_NAME_LEN - 1;
	return cursor__read(cursor__open(&cursor, ctx, "kallsyms_token_table"), tokens->text, size);
}

static void read_symbol(struct cursor *names, const struct tokens *tokens, char *text, size_t size)
{
	unsigned int count = cursor__byte(names);
	size_t len = 0;

	if (count & 0x80)
		count = (count & 0x7f) | cursor__byte(names) << 7;
	while (count--) {
		const char *token = tokens->text + tokens->index[cursor__byte(names)];

		while (*token && len < size - 1)
			text[len++] = *token++;
	}
	text[len] = '\0';
}

/* Like kallsyms__parse(), for a kdump_ctx_t. */
int vmcore__parse_kallsyms(void *ctx, void *arg, image_symbol_fn fn)
{
	struct cursor names, offsets;
	struct tokens tokens = {};
	int ret = 0;
	u32 nr;

	if (!cursor__read(cursor__open(&names, ctx, "kallsyms_num_syms"), &nr, sizeof(nr)) ||
	    nr > MAX_SYMBOLS || !read_tokens(ctx, &tokens))
		return -1;

	cursor__open(&names, ctx, "kallsyms_names");
	cursor__open(&offsets, ctx, "kallsyms_offsets");
	while (!ret && nr--) {
		char text[KSYM_NAME_LEN + 1];
		u64 entry = offsets.addr;
		s32 offset;

		read_symbol(&names, &tokens, text, sizeof(text));
		if (!cursor__read(&offsets, &offset, sizeof(offset)) || !text[0] || names.failed)
			return -1;
		ret = fn(arg, text + 1, text[0], entry + offset);
	}
	return ret;
}

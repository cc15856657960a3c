// SPDX-License-Identifier: GPL-2.0
#include <libkdumpfile/kdumpfile.h>

int main(void)
{
	kdump_ctx_t *ctx = kdump_new();

	/* This came with 0.5, as did the calls that return copies of strings. */
	return kdump_open_fd(ctx, 0);
}

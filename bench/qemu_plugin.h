/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of QEMU's plugin interface, version 1, that profile.c uses. Debian has no header. */
#ifndef BENCH_QEMU_PLUGIN_H
#define BENCH_QEMU_PLUGIN_H

#include <stddef.h>

#include <linux/types.h>

void qemu_plugin_register_vcpu_tb_trans_cb(__u64 id, void (*fn)(__u64 id, void *tb));
void qemu_plugin_register_vcpu_tb_exec_inline(void *tb, int op, void *counter, __u64 add);
void qemu_plugin_register_vcpu_insn_exec_cb(void *insn, void (*fn)(unsigned int cpu, void *data),
					    int flags, void *data);
size_t qemu_plugin_tb_n_insns(void *tb);
__u64 qemu_plugin_tb_vaddr(void *tb);
void *qemu_plugin_tb_get_insn(void *tb, size_t index);
size_t qemu_plugin_insn_size(void *insn);
const unsigned char *qemu_plugin_insn_data(void *insn);

#endif /* BENCH_QEMU_PLUGIN_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* With clang, __init turns off the coverage that guides the fuzzer. */
#undef __no_kstack_erase
#define __no_kstack_erase

# SPDX-License-Identifier: GPL-2.0
# Which directories get the instrumentation that a flavor's options ask for. Each
# of kbuild's makes reads this first. Instrumenting everything would add nothing
# about the series, and take the debug flavor past CI's time limit.

ours = $(filter kernel/events%,$(obj))
# Code that the series changes, or hands its memory to.
neighbours = $(filter arch/x86/events% arch/x86/kernel arch/x86/kernel/cpu/mce \
	drivers/base fs fs/kernfs fs/proc fs/sysfs kernel kernel/bpf kernel/locking \
	kernel/module kernel/rcu kernel/sched kernel/time kernel/trace lib lib/crc mm,$(obj))

KASAN_SANITIZE = $(if $(ours)$(neighbours),,n)
UBSAN_SANITIZE = $(KASAN_SANITIZE)
KCSAN_SANITIZE = $(if $(ours),,n)
KCOV_INSTRUMENT = $(if $(ours),y)
GCOV_PROFILE = $(if $(ours),y)

# Bystanders, which the guest would spend most of its time in.
KASAN_SANITIZE_btf.o = n
KASAN_SANITIZE_ftrace.o = n
KASAN_SANITIZE_lockdep.o = n
KASAN_SANITIZE_verifier.o = n

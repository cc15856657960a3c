# SPDX-License-Identifier: GPL-2.0
# Each NAME.c is a program. One that needs more than libc brings a NAME.mk.
userprogs-always-y += $(basename $(notdir $(filter-out %.bpf.c, $(wildcard $(src)/*.c))))

userccflags += -I usr/include

include $(wildcard $(src)/*.mk)

# SPDX-License-Identifier: GPL-2.0
# Print those of the objects $(wanted) that $(config) builds. Asked for a single
# object, kbuild compiles it whether it is configured or not.
.DEFAULT_GOAL := configured-objects
SRCARCH := $(if $(ARCH),$(ARCH),x86)
obj := .
src := $(srctree)/$(obj)
include $(config)
include $(firstword $(wildcard $(src)/Kbuild) $(src)/Makefile)

listed := $(obj-y) $(obj-m) $(lib-y) $(if $(filter .,$(obj)),lib/)
listed += $(foreach o,$(filter %.o,$(listed)),$($(o:.o=-y)) $($(o:.o=-objs)))
listed := $(patsubst ./%,%,$(addprefix $(obj)/,$(listed)))
below := $(foreach d,$(filter %/,$(listed)),$(if $(filter $(d)%,$(wanted)),$(d:/=)))

configured-objects:
	@$(foreach o,$(filter $(wanted),$(listed)),echo $(o);)
	@$(foreach d,$(below),$(MAKE) -f $(firstword $(MAKEFILE_LIST)) obj=$(d) &&) true

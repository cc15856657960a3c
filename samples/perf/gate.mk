# SPDX-License-Identifier: GPL-2.0
# gate needs libbpf for the target, and clang for its BPF half.
CLANG ?= clang

gate-buildable := $(call try-run, $(CLANG) --version && \
	echo 'int main(void) {}' | \
	$(CC) $(KBUILD_USERCFLAGS) -include bpf/libbpf.h -x c - -o "$$TMP" -lbpf,y)

ifeq ($(gate-buildable),y)
gate-userldlibs += -lbpf
always-y += gate.bpf.o
else
userprogs-always-y := $(filter-out gate, $(userprogs-always-y))
endif

quiet_cmd_gate_bpf = CLANG   $@
      cmd_gate_bpf = $(CLANG) --target=bpf -O2 -g -Wall -I usr/include -c $< -o $@

$(obj)/gate.bpf.o: $(src)/gate.bpf.c FORCE
	$(call if_changed,gate_bpf)

# SPDX-License-Identifier: GPL-2.0
# Each gate*.c is a test. Those that load gate.bpf.o need clang and libbpf.
CLANG ?= clang

GATE_TESTS := $(basename $(filter-out %.bpf.c,$(wildcard gate*.c)))
GATE_BPF_TESTS := $(basename $(shell grep -l gate_helpers.h gate*.c))

ifeq ($(shell pkg-config --exists libbpf && command -v $(CLANG)),)
$(warning no clang or no libbpf: not building $(GATE_BPF_TESTS))
TEST_GEN_PROGS += $(filter-out $(GATE_BPF_TESTS),$(GATE_TESTS))
else
TEST_GEN_PROGS += $(GATE_TESTS)
TEST_GEN_FILES += gate.bpf.o
endif

$(addprefix %/,$(GATE_BPF_TESTS)): LDLIBS += -lbpf

# It probes its own functions, and looks for them in samples.
%/gate_record: CFLAGS += -O0

%/gate.bpf.o: gate.bpf.c gate_call.h
	$(call msg,BPF,,$@)
	$(Q)$(CLANG) --target=bpf -O2 -g -Wall $(KHDR_INCLUDES) -c $< -o $@

# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_PERF_TEST_PMU) += perf_test.o
perf_test-y := main.o hits.o pmu.o

CFLAGS_hits.o := -I$(src)

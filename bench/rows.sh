# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The table. Each row is: row LABEL MEASUREMENT [PEER [TARGET]]
# A measurement is KERNEL/NAME: new or stock, or smp for the new one on four
# CPUs, and a name as in bench.h. A target limits the ratio to the peer; "+N"
# limits the difference, and "=N" the value.

tracepoints=(sys_enter sys_enter_lseek sched_switch sched_waking signal_generate page_fault_user
	kmem_cache_alloc irq_work_entry kprobe uprobe)

section "Check of the method"
row "a loop of 100,000 instructions" new/spin:alone stock/spin:alone

# First, while the allocators of both kernels are as the boot left them.
section "No event open, against stock"
row "a syscall" new/syscall:alone stock/syscall:alone 1.01
row "two context switches" new/switch:alone stock/switch:alone 1.01
row "fork" new/fork:alone stock/fork:alone 1.01
row "fork and exec" new/exec:alone stock/exec:alone 1.01

section "A hit into a default recorder, against ftrace"
for t in "${tracepoints[@]}"; do
	row "$t" "new/$t:recorder" "stock/$t:ftrace" 0.5
done

section "A hit into a default recorder, against stock perf record"
for t in "${tracepoints[@]}"; do
	row "$t" "new/$t:recorder" "stock/$t:record" 0.25
done

section "Other recorders, against ftrace"
t=sched_switch
row "from perf persistent create" new/$t:recorder+tool stock/$t:ftrace 0.5
row "mode=discard" new/$t:recorder+discard stock/$t:ftrace 0.5
row "a 16 KiB ring" new/$t:recorder+kb=16 stock/$t:ftrace 0.5
row "a 64 MiB ring" new/$t:recorder+kb=65536 stock/$t:ftrace 0.5
row "a hundred events" new/$t:recorder+many stock/$t:ftrace 0.5
row "two recorders; two ftrace instances" new/$t:recorder+twice stock/$t:ftrace+twice 0.5

section "A hit behind a closed gate, against ftrace with tracing_on=0"
for t in "${tracepoints[@]}"; do
	row "$t" "new/$t:recorder+gated" "stock/$t:ftrace+off" 1/3
done
t=sys_enter
row "$t, not a recorder" new/$t:record+gated stock/$t:ftrace+off 1/3

section "A hit behind a closed gate, against other ways to drop it"
row "a BPF filter" new/$t:record+gated stock/$t:record+drop
row "PAUSE_OUTPUT" new/$t:record+gated stock/$t:record+paused

section "Output on and off once, against the PAUSE_OUTPUT pair"
row "from BPF" new/flip:bpf+gated stock/flip:pause 0.1
row "from BPF, a recorder" new/flip:bpf+gated+recorder stock/flip:pause 0.1
row "from BPF; the target is a tenth of 863" new/flip:bpf+gated "" =86
row "PERF_EVENT_IOC_GATE" new/flip:gate+gated stock/flip:pause
row "ENABLE and DISABLE" new/flip:enable stock/flip:pause

section "A sample in an ordinary perf record, against stock"
for t in "${tracepoints[@]}"; do
	row "$t" "new/$t:record" "stock/$t:record" 0.8
done

section "Clock samples and call chains into a recorder, against stock perf record"
row "cpu-clock" new/clock:recorder stock/clock:record 0.8
for t in clock sys_enter sched_switch; do
	row "$t, call chain" "new/$t:recorder+callchain" "stock/$t:record+callchain" 0.8
done

section "No cliff: slower paths, against the same on stock"
t=sched_switch
for sink in recorder record; do
	row "$sink, a filter" "new/$t:$sink+filter" stock/$t:record+filter 1
	row "$sink, a BPF program" "new/$t:$sink+pass" stock/$t:record+pass 1
	row "$sink and a counter" "new/$t:$sink+counter" stock/$t:record+counter 1
done
row "record, twice" new/$t:record+twice stock/$t:record+twice 1
row "record, call chain" new/$t:record+callchain stock/$t:record+callchain 1
row "record, cpu-clock" new/clock:record stock/clock:record 1

section "Counting, against stock"
for t in sys_enter sched_switch kprobe; do
	row "counting $t" "new/$t:count" "stock/$t:count" 1.01
done

section "Wakeups, against stock"
row "a sideband record, without the bits" new/comm:record stock/comm:record +5
row "a sample with wakeup_events, without the bits" \
	new/clock:record+batch=64 stock/clock:record+batch=64 +5
row "self-profiling: a signal per 64 samples; per sample" \
	new/clock:self+batch=64+on_wakeup stock/clock:self+batch=64 0.5

section "Describing live tasks: create, against create on an idle machine"
for n in 100 1000; do
	row "$n more processes" "new/tool:create+kb=64+tasks=$n" new/tool:create+kb=64
done

section "Describing live tasks: thousandths of the CPU, in a storm of COMM records" sizes
for n in 0 100 1000; do
	row "$n more processes" "new/comm:recorder+background=$((1000 + 3 * n))+tasks=$n"
done

section "Managing a recorder: 64 MiB, against 64 KiB"
small=kb=64+fill=64 large=kb=65536+fill=40960
row "create" new/tool:create+kb=65536 new/tool:create+kb=64
row "list" new/tool:list+$large new/tool:list+$small
row "attach, map and close" new/tool:attach+$large new/tool:attach+$small
row "save (40 MiB used)" new/tool:save+$large new/tool:save+$small

section "Saving, against copying"
row "64 KiB; a copy of the image" new/tool:save+$small new/tool:read+$small 2
row "64 KiB; a copy of the file" new/tool:save+$small new/tool:copy+$small 2
row "40 MiB; a copy of the file" new/tool:save+$large new/tool:copy+$large 2
row "40 MiB; a copy of the image" new/tool:save+$large new/tool:read+$large 2
row "40 MiB; saving 4 MiB" new/tool:save+$large new/tool:save+kb=65536+fill=4096 10

section "Sizes" sizes
for t in sched_switch kmem_cache_alloc; do
	row "bytes over the payload, $t" "new/$t:recorder+bytes" "" =36
done
row "KiB in save: 4 rings of 16 MiB; of 64 KiB" smp/tool:memory+kb=16384+fill=16384 smp/tool:memory+$small +16384
row "KiB in the kernel for that image" smp/tool:kernel_memory+kb=16384+fill=16384
row "bytes of kernel text; stock" new/text stock/text 1.01

/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM perf_test

#if !defined(_TRACE_PERF_TEST_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_PERF_TEST_H

#include <linux/tracepoint.h>

#include "test.h"

DECLARE_EVENT_CLASS(perf_test_numbered,
		    TP_PROTO(u64 seq, struct perf_test_hit *hit),
		    TP_ARGS(seq, hit),
		    TP_STRUCT__entry(__field(u64, seq)
				     __field(u32, cpu)
				     __field(u32, context)
				     __dynamic_array(u8, payload, hit->size)),
		    TP_fast_assign(__entry->seq = seq;
				   __entry->cpu = smp_processor_id();
				   perf_test_interrupt(hit);
				   __entry->context = hit->context;
				   perf_test_fill(__get_dynamic_array(payload), hit->size, seq);),
		    TP_printk("cpu=%u seq=%llu context=%u len=%u", __entry->cpu, __entry->seq,
			      __entry->context, __get_dynamic_array_len(payload)));

DEFINE_EVENT(perf_test_numbered, perf_test_seq,
	     TP_PROTO(u64 seq, struct perf_test_hit *hit),
	     TP_ARGS(seq, hit));

DEFINE_EVENT(perf_test_numbered, perf_test_alt,
	     TP_PROTO(u64 seq, struct perf_test_hit *hit),
	     TP_ARGS(seq, hit));

#endif /* _TRACE_PERF_TEST_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

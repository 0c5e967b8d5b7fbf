/* SPDX-License-Identifier: GPL-2.0-only */
/* A job is known by its fence's context and number, as in the dma_fence events. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM salvo

#if !defined(SALVO_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SALVO_TRACE_H

#include <linux/dma-fence.h>
#include <linux/tracepoint.h>

TRACE_EVENT(salvo_submit,
	    TP_PROTO(const struct dma_fence *fence, u64 client, u32 tasks),
	    TP_ARGS(fence, client, tasks),
	    TP_STRUCT__entry(__field(u64, context) __field(u64, seqno)
			     __field(u64, client) __field(u32, tasks)),
	    TP_fast_assign(__entry->context = fence->context; __entry->seqno = fence->seqno;
			   __entry->client = client; __entry->tasks = tasks;),
	    TP_printk("fence=%llu:%llu client=%llu tasks=%u", __entry->context, __entry->seqno,
		      __entry->client, __entry->tasks)
);

TRACE_EVENT(salvo_kick,
	    TP_PROTO(const struct dma_fence *fence, u32 core, u32 tasks),
	    TP_ARGS(fence, core, tasks),
	    TP_STRUCT__entry(__field(u64, context) __field(u64, seqno)
			     __field(u32, core) __field(u32, tasks)),
	    TP_fast_assign(__entry->context = fence->context; __entry->seqno = fence->seqno;
			   __entry->core = core; __entry->tasks = tasks;),
	    TP_printk("fence=%llu:%llu core=%u tasks=%u", __entry->context, __entry->seqno,
		      __entry->core, __entry->tasks)
);

TRACE_EVENT(salvo_done,
	    TP_PROTO(const struct dma_fence *fence, u32 verdict),
	    TP_ARGS(fence, verdict),
	    TP_STRUCT__entry(__field(u64, context) __field(u64, seqno) __field(u32, verdict)),
	    TP_fast_assign(__entry->context = fence->context; __entry->seqno = fence->seqno;
			   __entry->verdict = verdict;),
	    TP_printk("fence=%llu:%llu verdict=%u", __entry->context, __entry->seqno,
		      __entry->verdict)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE salvo_trace
#include <trace/define_trace.h>

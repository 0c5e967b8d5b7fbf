/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM salvo

#if !defined(SALVO_ROCKET_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SALVO_ROCKET_TRACE_H

#include <drm/salvo_accel.h>
#include <linux/tracepoint.h>

#include "abi.h"

TRACE_EVENT(salvo_rocket_refusal,
	    TP_PROTO(u64 client, int error, const struct drm_salvo_refusal *refusal),
	    TP_ARGS(client, error, refusal),
	    TP_STRUCT__entry(__field(u64, client) __field(int, error) __field(u32, reason)
			     __field(s32, word) __field(s32, task) __field(u32, reg)
			     __field(s32, handle) __field(u32, access) __field(u64, value)
			     __field(u64, size) __field(u64, limit)),
	    TP_fast_assign(__entry->client = client; __entry->error = error;
			   __entry->reason = refusal->reason; __entry->word = refusal->word;
			   __entry->task = refusal->task; __entry->reg = refusal->reg;
			   __entry->handle = refusal->slot; __entry->access = refusal->access;
			   __entry->value = refusal->value; __entry->size = refusal->size;
			   __entry->limit = refusal->limit;),
	    TP_printk("client=%llu " ROCKET_REFUSAL_FORMAT, __entry->client, __entry->error,
		      __entry->reason, __entry->word, __entry->task, __entry->reg, __entry->handle,
		      __entry->access, __entry->value, __entry->size, __entry->limit)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH rocket
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

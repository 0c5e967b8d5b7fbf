/* SPDX-License-Identifier: MIT */
/* What decode, report and export do with a stream. Each returns an enum exit_status. */
#ifndef SALVO_TRACE_ANALYSERS_H
#define SALVO_TRACE_ANALYSERS_H

#include "stream.h"

/* The submits with numbers from @first to @last. */
struct selection {
	u32 first, last;
};

#define TUNED_BOARD	((struct timing_board){ TIMING_NPU_MHZ, TIMING_DRAM_MHZ, TIMING_TASK_US })
#define ALL_SUBMITS	((struct selection){ 1, UINT32_MAX })

int decode_stream(struct stream *stream, struct selection selection, bool brief);
int report_stream(struct stream *stream, bool as_json, struct timing_board board);
int timeline_stream(struct stream *stream, struct timing_board board);
int export_stream(struct stream *stream, struct selection selection, const char *directory);

static inline bool is_selected(struct selection selection, u64 number)
{
	return number >= selection.first && number <= selection.last;
}

#endif

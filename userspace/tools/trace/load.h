/* SPDX-License-Identifier: MIT */
#ifndef SALVO_TRACE_LOAD_H
#define SALVO_TRACE_LOAD_H

#include "core_state.h"
#include "timing.h"

/* What the @engines do if they start on these registers, but for uploading a table. */
struct timing_load load_of(const struct core_state *core, u32 engines);

#endif

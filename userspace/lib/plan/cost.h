/* SPDX-License-Identifier: MIT */
/* What a run takes, by the estimator. */
#ifndef SALVO_LIB_PLAN_COST_H
#define SALVO_LIB_PLAN_COST_H

#include "value.h"

struct cost {
	u32 kicks;
	u32 phases;
	u64 weight_bytes;
	u64 other_bytes;
	u64 busiest_core_bytes;
	double time_us;
};

/* Also fills the plan's stages. Their times are those of each phase's longest strand. */
int plan_cost(struct plan *plan, bool stepped, const struct salvo_timing *timing,
	      struct cost *cost);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_FEED_COST_H
#define SALVO_LIB_FEED_COST_H

#include "runner.h"

/* As salvo_decoder_estimate(), with the runner locked and the tokens within MAX_CAPACITY. */
int runner_estimate(struct runner *runner, u32 position, u32 count, u32 logit_rows,
		    const struct salvo_timing *timing, struct salvo_feed_cost *cost);

#endif

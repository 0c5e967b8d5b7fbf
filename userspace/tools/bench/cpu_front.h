/* SPDX-License-Identifier: MIT */
/* The norms and RoPE of an attention front in float32 on one CPU, as a yardstick for the NPU. */
#ifndef SALVO_CPU_FRONT_H
#define SALVO_CPU_FRONT_H

#include "timing.h"
#include "tools/formats/model_config.h"

/* Time them without the projections, with the sines and cosines in a table. */
void time_cpu_front(const struct model_config *config, u32 tokens, double seconds,
		    struct timing *timing);

#endif

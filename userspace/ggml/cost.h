/* SPDX-License-Identifier: MIT */
/* What one graph gave the NPU to do. */
#ifndef GGML_SALVO_COST_H
#define GGML_SALVO_COST_H

#include <stdint.h>

struct cost {
	uint32_t jobs;
	uint32_t tasks;
	double estimate_us;
};

#endif

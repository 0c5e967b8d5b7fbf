// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_front.h"
#include "tools/common/alloc.h"

/* NEON on the board. Every width here is a multiple of it. */
#define LANES		4
#define vector		float __attribute__((__vector_size__(LANES * sizeof(float))))

struct cpu_front {
	const struct model_config *config;
	u32 tokens;
	/* For each token: x and then the Q and K heads; their results; cosines and then sines. */
	vector *inputs, *results, *angles;
	vector *gains;
};

static void normalise(const vector *x, const vector *gains, u32 width, float eps, vector *y)
{
	vector squares = { 0 };
	float scale;

	for (u32 i = 0; i < width / LANES; i++)
		squares += x[i] * x[i];
	scale = 1 / sqrtf((squares[0] + squares[1] + squares[2] + squares[3]) / width + eps);
	for (u32 i = 0; i < width / LANES; i++)
		y[i] = x[i] * gains[i] * scale;
}

static void rotate(const vector *x, const vector *angles, u32 head_dim, vector *y)
{
	const u32 half = head_dim / 2 / LANES;

	for (u32 i = 0; i < half; i++) {
		const vector low = x[i], high = x[half + i];

		y[i] = low * angles[i] - high * angles[half + i];
		y[half + i] = high * angles[i] + low * angles[half + i];
	}
}

static int step(void *context)
{
	const struct cpu_front *front = context;
	const struct model_config *config = front->config;
	const u32 head_dim = config->head_dim;
	size_t at = 0;

	for (size_t token = 0; token < front->tokens; token++) {
		normalise(front->inputs + at, front->gains, config->hidden, config->eps,
			  front->results + at);
		at += config->hidden / LANES;
		for (u32 head = 0; head < config->heads + config->kv_heads; head++) {
			const vector *x = front->inputs + at;
			vector *y = front->results + at;

			if (config->head_norm) {
				normalise(x, front->gains, head_dim, config->eps, y);
				x = y;
			}
			rotate(x, front->angles + token * head_dim / LANES, head_dim, y);
			at += head_dim / LANES;
		}
	}
	return 0;
}

/* The time does not depend on the values, but untouched pages would all be one in the cache. */
static vector *filled(size_t count)
{
	float *values = xcalloc(count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = 0.5f;
	return (vector *)values;
}

void time_cpu_front(const struct model_config *config, u32 tokens, double seconds,
		    struct timing *timing)
{
	const size_t row = config->hidden + (config->heads + config->kv_heads) * config->head_dim;
	struct cpu_front front = {
		.config = config,
		.tokens = tokens,
		.inputs = filled(tokens * row),
		.results = filled(tokens * row),
		.angles = filled((size_t)tokens * config->head_dim),
		.gains = filled(config->hidden),
	};

	time_steps(step, &front, seconds, timing);
	free(front.gains);
	free(front.angles);
	free(front.results);
	free(front.inputs);
}

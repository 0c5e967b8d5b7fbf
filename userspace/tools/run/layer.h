/* SPDX-License-Identifier: MIT */
/* One decoder layer's settings and weights, in host memory. */
#ifndef SALVO_LAYER_H
#define SALVO_LAYER_H

#include "tools/formats/matrix.h"
#include "tools/formats/model_config.h"

/* What lies before the attention itself, and what lies behind it. */
enum model_part {
	PART_ATTENTION_FRONT,
	PART_FEED_FORWARD,
};

struct projection {
	/* [outputs, inputs] */
	struct matrix weight;
	struct matrix bias;
};

/* Only the tensors of @part are present. */
struct layer {
	struct model_config config;
	enum model_part part;
	struct matrix gain;
	struct projection q, k, v;
	struct matrix q_gain, k_gain;
	struct projection output, gate, up, down;
};

#define DEFAULT_SHAPE	"qwen3-0.6b"
#define SHAPE_NAMES	"qwen3-0.6b, smollm2-135m, qwen2.5-0.5b or llama-3.2-1b"

/* The settings of one of SHAPE_NAMES, or NULL. */
const struct model_config *layer_shape(const char *name);

void layer_seed(struct layer *layer, enum model_part part, const struct model_config *config,
		u64 *state);

/* Returns STATUS_OK, or prints the cause and fails. Call layer_free() whatever the result. */
int layer_load(struct layer *layer, enum model_part part, const char *folder, u32 index);

void layer_free(struct layer *layer);

#endif

/* SPDX-License-Identifier: MIT */
/* One decoder layer's settings and weights, in host memory. */
#ifndef SALVO_LAYER_H
#define SALVO_LAYER_H

#include "shapes.h"
#include "tools/formats/matrix.h"
#include "tools/formats/tensors.h"

struct projection {
	/* [outputs, inputs] */
	struct matrix weight;
	struct matrix bias;
};

/* Only the tensors of @part, which is one half of the layer, are present. */
struct layer {
	struct model_config config;
	enum model_part part;
	struct matrix gain;
	struct projection q, k, v;
	struct matrix q_gain, k_gain;
	struct projection output, gate, up, down;
};

/* Where the layer keeps @id, or NULL if its part or its model has no such tensor. */
struct matrix *layer_tensor(struct layer *layer, enum tensor_id id);

void layer_seed(struct layer *layer, enum model_part part, const struct model_config *config,
		u64 *state);

/* Returns STATUS_OK, or prints the cause and fails. Call layer_free() whatever the result. */
int layer_load(struct layer *layer, const char *path, const struct model_use *use);

void layer_free(struct layer *layer);

#endif

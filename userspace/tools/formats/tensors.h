/* SPDX-License-Identifier: MIT */
/* The tensors of a decoder: their names, their shapes, and the parts that they belong to. */
#ifndef SALVO_TENSORS_H
#define SALVO_TENSORS_H

#include "model_config.h"

/* Each norm comes before the matrices that take its result. */
enum tensor_id {
	TENSOR_ATTENTION_NORM,
	TENSOR_Q, TENSOR_K, TENSOR_V,
	TENSOR_Q_BIAS, TENSOR_K_BIAS, TENSOR_V_BIAS,
	TENSOR_Q_NORM, TENSOR_K_NORM,

	TENSOR_FEED_FORWARD_NORM,
	TENSOR_O, TENSOR_GATE, TENSOR_UP, TENSOR_DOWN,
	TENSOR_O_BIAS, TENSOR_GATE_BIAS, TENSOR_UP_BIAS, TENSOR_DOWN_BIAS,

	TENSOR_FINAL_NORM, TENSOR_HEAD, TENSOR_EMBEDDING,
	TENSOR_COUNT
};

/* Those before this one are in every layer. */
#define LAYER_TENSORS TENSOR_FINAL_NORM

struct tensor_shape {
	/* Zero for a vector. */
	u32 rows;
	/* Zero if the model has no such tensor. */
	u32 columns;
};

struct tensor_shape tensor_shape(const struct model_config *config, enum tensor_id id);

/* As transformers names it, within its layer or within the model. */
const char *tensor_name(enum tensor_id id);

/* The smallest part that uses it. */
enum model_part tensor_part(enum tensor_id id);

#endif

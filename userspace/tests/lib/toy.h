/* SPDX-License-Identifier: MIT */
/* A small seeded language model, and what it computes in float64. */
#ifndef SALVO_TEST_TOY_H
#define SALVO_TEST_TOY_H

#include "support.h"

#define TOY_PARTS	(SALVO_PART_EMBEDDING + 1)
#define TOY_LAYERS	2
#define TOY_THETA	10000.0

struct toy {
	/* The caller fills in the first four. */
	struct salvo_decoder_desc desc;
	u32 head_dim;
	enum salvo_pairing pairing;
	/* Bit N is set if it has the optional enum salvo_part N. */
	u32 extras;

	float *tensors[TOY_LAYERS][TOY_PARTS];
	u32 capacity;
	double *cache[TOY_LAYERS][2];
};

#define TOY_BIASES	(BIT(SALVO_PART_Q_BIAS) | BIT(SALVO_PART_K_BIAS) | BIT(SALVO_PART_V_BIAS))
#define TOY_HEAD_NORMS	(BIT(SALVO_PART_Q_NORM) | BIT(SALVO_PART_K_NORM))

void toy_seed(struct toy *toy, u32 capacity);
void toy_free(struct toy *toy);
size_t toy_size(const struct toy *toy, enum salvo_part part);
void toy_scale(struct toy *toy, enum salvo_part part, float factor);

/* With no tensor loaded, or NULL. */
struct salvo_decoder *toy_create(const struct toy *toy, struct salvo_device *handle);
void toy_load(const struct toy *toy, struct salvo_decoder *decoder);

/* Takes over the decoder's rounded matrices. */
void toy_adopt(struct toy *toy, struct salvo_decoder *decoder);

/* One token into that @row of the cache. It sees the rows whose @mask is 0, or else is causal. */
void toy_step(struct toy *toy, u32 id, u32 row, u32 position, const float *mask, double *logits);

/* In nats, of @got from @wanted. */
double toy_divergence(const struct toy *toy, const double *wanted, const float *got);

#endif

/* SPDX-License-Identifier: MIT */
/* A toy model on the NPU, beside its float64 self. */
#ifndef SALVO_TEST_TALK_H
#define SALVO_TEST_TALK_H

#include "toy.h"

/* Of one token's logits from float64 on the same weights, in fp16 and in int8. */
#define FP16_DIVERGENCE	0.0002
#define INT8_DIVERGENCE	0.0003

struct talk {
	struct toy toy;
	struct salvo_decoder *decoder;
	struct salvo_sequence *sequence;
	u64 state;
	/* Of the latest feed, and a digest of all so far. */
	u32 *ids;
	float *logits;
	u64 digest;
	double worst;
};

/* Shapes like each family's, and one in which nothing is a round number. */
extern const struct toy toy_llama, toy_mistral, toy_qwen2, toy_qwen3, toy_odd;

/* For a talk whose toy is seeded. In int8 the toy takes over the rounded weights. */
void talk_open(struct talk *talk, struct salvo_device *handle);
void talk_start(struct talk *talk, struct toy toy, enum salvo_type weights, u32 capacity);
void talk_end(struct talk *talk);

/* A feed of new random tokens. */
struct salvo_feed talk_prepare(struct talk *talk, u32 count, u32 logit_rows);

/* Holds the logits of a feed that began at row @first to their bound. */
void talk_check(struct talk *talk, const struct salvo_feed *feed, u32 first);

/* Both, with the feed between. */
void talk_feed(struct talk *talk, u32 count, u32 logit_rows);

#endif

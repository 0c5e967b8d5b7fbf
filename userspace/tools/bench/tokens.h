/* SPDX-License-Identifier: MIT */
/* Timing a whole model of seeded weights. */
#ifndef SALVO_BENCH_TOKENS_H
#define SALVO_BENCH_TOKENS_H

#include "tools/run/whole.h"

/* A step starts at this position, and a prompt has this many tokens. */
#define BENCH_CONTEXT	128

/* A decoder with its weights, and a sequence that is fed the same rows again and again. */
struct feeder {
	struct salvo_decoder *decoder;
	struct salvo_sequence *sequence;
	u32 ids[BENCH_CONTEXT];
	u32 position;
	struct salvo_feed feed;
};

/* Returns STATUS_OK, or prints the cause and fails. Call feeder_free() whatever the result. */
int feeder_init(struct feeder *feeder, struct salvo_device *device,
		const struct model_config *config, struct whole_options options);
void feeder_free(struct feeder *feeder);

/* From now on, feed @tokens: a step with all its logits, or more than 8 as a prompt. */
void feeder_set(struct feeder *feeder, u32 tokens);

/* These return as libsalvo does. */
int feeder_step(void *feeder);
int feeder_estimate(struct feeder *feeder, const struct salvo_timing *timing,
		    struct salvo_feed_cost *cost);

struct token_cases {
	const char *shape;
	/* Zero for each of the usual ones. */
	enum salvo_type weights;
	u32 tokens;
};

/* Print a table. Returns an enum exit_status. */
int bench_tokens(struct salvo_device *device, const struct token_cases *cases, double seconds);

#endif

/* SPDX-License-Identifier: MIT */
/* A sequence of tokens on its way through a decoder. */
#ifndef SALVO_RUN_TOKENS_H
#define SALVO_RUN_TOKENS_H

#include "pack.h"

struct tokens {
	/* The first @prompt of @count go in together, and the first @given are not generated. */
	u32 *ids;
	u32 prompt;
	u32 given;
	u32 count;
	/* A row for the prompt's last token and for each later one, as far as @kept_rows goes. */
	float *logits;
	u32 kept_rows;
	/* Of all the rows, kept or not. */
	u64 checksum;
};

static inline u32 tokens_logit_rows(const struct tokens *tokens)
{
	return tokens->count - tokens->prompt + 1;
}

/* How long the sequence is, to a RoPE that depends on that, when the token at @position goes in. */
static inline u32 tokens_length_at(const struct tokens *tokens, u32 position)
{
	return max(tokens->prompt, position + 1);
}

/*
 * Feed all the tokens from position 0, and choose the generated ones greedily. Returns STATUS_OK,
 * or prints the cause and fails.
 */
int tokens_feed(struct tokens *tokens, struct salvo_sequence *sequence,
		const struct model_config *config);

#endif

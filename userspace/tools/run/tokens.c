// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "half.h"
#include "tokens.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"
#include "tools/common/progress.h"
#include "tools/formats/rope_angles.h"

/* The library would take a prompt of any length at once, but show no progress. */
#define PROMPT_PIECE	128
#define FNV_PRIME	0x100000001b3

static int set_length(struct salvo_sequence *sequence, const struct model_config *config,
		      u32 length)
{
	struct rope_config settings = config->rope;
	struct salvo_rope *rope;
	int status;

	settings.length = length;
	rope = create_rope(&settings, config->head_dim, SALVO_PAIRING_NEOX);
	status = rope && !salvo_sequence_set_rope(sequence, rope) ? STATUS_OK : fail_in_library();
	salvo_rope_destroy(rope);
	return status;
}

static int feed(const struct tokens *tokens, struct salvo_sequence *sequence, u32 first, u32 count,
		float *logits)
{
	const struct salvo_feed piece = {
		.size = sizeof(piece),
		.count = count,
		.logit_rows = !!logits,
		.ids = tokens->ids + first,
		.logits = logits,
	};

	if (!salvo_sequence_feed(sequence, &piece))
		return STATUS_OK;
	if (count == 1)
		return fail("token %u: %s", first, salvo_last_error());
	return fail("tokens %u to %u: %s", first, first + count - 1, salvo_last_error());
}

static int feed_prompt(const struct tokens *tokens, struct salvo_sequence *sequence, float *logits)
{
	struct progress progress = progress_start("prompt", tokens->prompt);
	int status = STATUS_OK;

	for (u32 first = 0; !status && first < tokens->prompt; first += PROMPT_PIECE) {
		const u32 count = min_t(u32, tokens->prompt - first, PROMPT_PIECE);

		status = feed(tokens, sequence, first, count,
			      first + count == tokens->prompt ? logits : NULL);
		progress_add(&progress, count);
	}
	progress_end(&progress);
	return status;
}

/* Take in the logits after the token at @position. */
static void digest(struct tokens *tokens, u32 position, const float *logits, u32 vocabulary)
{
	const u32 row = position + 1 - tokens->prompt;
	u32 best = 0;

	for (u32 id = 0; id < vocabulary; id++) {
		tokens->checksum = (tokens->checksum ^ float_to_bits(logits[id])) * FNV_PRIME;
		if (logits[id] > logits[best])
			best = id;
	}
	if (row < tokens->kept_rows)
		memcpy(tokens->logits + (size_t)row * vocabulary, logits,
		       vocabulary * sizeof(*logits));
	if (position + 1 >= tokens->given && position + 1 < tokens->count)
		tokens->ids[position + 1] = best;
}

static int feed_singly(struct tokens *tokens, struct salvo_sequence *sequence,
		       const struct model_config *config, float *logits)
{
	struct progress progress = progress_start("tokens", tokens->count - tokens->prompt);
	int status = STATUS_OK;

	for (u32 position = tokens->prompt; !status && position < tokens->count; position++) {
		if (rope_differs(&config->rope, position, position + 1))
			status = set_length(sequence, config, position + 1);
		status = status ?: feed(tokens, sequence, position, 1, logits);
		digest(tokens, position, logits, config->vocabulary);
		progress_add(&progress, 1);
	}
	progress_end(&progress);
	return status;
}

int tokens_feed(struct tokens *tokens, struct salvo_sequence *sequence,
		const struct model_config *config)
{
	float *logits = xcalloc(config->vocabulary, sizeof(*logits));
	int status = salvo_sequence_seek(sequence, 0) ? fail_in_library() : STATUS_OK;

	tokens->checksum = 0;
	if (!status && rope_differs(&config->rope, 0, tokens->count))
		status = set_length(sequence, config, tokens->prompt);
	status = status ?: feed_prompt(tokens, sequence, logits);
	if (!status) {
		digest(tokens, tokens->prompt - 1, logits, config->vocabulary);
		status = feed_singly(tokens, sequence, config, logits);
	}
	free(logits);
	return status;
}

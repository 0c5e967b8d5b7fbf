// SPDX-License-Identifier: MIT
#include "feed.h"

#include <errno.h>

#include "cache.h"
#include "settings.h"

#define HALF_MAGNITUDE		0x7fff
#define HALF_MINUS_INFINITY	0xfc00

struct token {
	uint32_t stream, cell;
	const uint16_t *mask;
	uint32_t length;	/* it sees no cell from here on */
	bool causal;		/* it sees its own cell, all before it and no other */
	int64_t output;		/* its row of the logits, or -1 */
};

struct batch {
	const struct pattern *pattern;
	struct salvo_decoder *decoder;
	struct cache *cache;
	void *inputs[INPUT_COUNT];
	struct token *tokens;
	char *obstacle;
};

static struct scratch input_scratch[INPUT_COUNT], token_scratch;

/* ggml may have placed the logits over an input that a later run still needs. */
static bool copy_inputs(struct batch *batch)
{
	for (size_t i = 0; i < INPUT_COUNT; i++) {
		const struct ggml_tensor *tensor = batch->pattern->inputs[i];

		if (!tensor || ggml_is_empty(tensor))
			continue;
		batch->inputs[i] = scratch_get(&input_scratch[i], ggml_nbytes(tensor));
		if (!batch->inputs[i])
			return false;
		memcpy(batch->inputs[i], tensor->data, ggml_nbytes(tensor));
	}
	return true;
}

static void restore_inputs(const struct batch *batch)
{
	for (size_t i = 0; i < INPUT_COUNT; i++)
		if (batch->inputs[i])
			memcpy(batch->pattern->inputs[i]->data, batch->inputs[i],
			       ggml_nbytes(batch->pattern->inputs[i]));
}

static bool read_mask(struct token *token, uint32_t cells)
{
	uint32_t seen = 0;

	while (cells && token->mask[cells - 1] == HALF_MINUS_INFINITY)
		cells--;
	for (uint32_t cell = 0; cell < cells; cell++) {
		if (!(token->mask[cell] & HALF_MAGNITUDE))
			seen++;
		else if (token->mask[cell] != HALF_MINUS_INFINITY)
			return false;
	}
	token->length = MAX(cells, token->cell + 1);
	token->causal = seen == cells && cells == token->cell + 1;
	return true;
}

/* These return what the decoder cannot do, or NULL. */

static const char *read_token(const struct batch *batch, uint32_t index)
{
	const struct pattern *pattern = batch->pattern;
	const struct ggml_tensor *mask = pattern->inputs[INPUT_MASK];
	int64_t cell = ((const int64_t *)batch->inputs[INPUT_K_CELLS])[index];
	uint32_t share = pattern->tokens / pattern->streams, stream = index / share;
	struct token *token = &batch->tokens[index];

	if (cell != ((const int64_t *)batch->inputs[INPUT_V_CELLS])[index])
		return "stores K and V in different cells";
	token->stream = pattern->first_stream + stream;
	cell -= token->stream * pattern->layers->caches[0]->ne[1];
	if (cell < 0 || cell >= mask->ne[0])
		return "stores a token outside its mask";
	token->cell = cell;
	token->output = pattern->inputs[INPUT_WANTED] ? -1 : (int64_t)index;
	token->mask = (const uint16_t *)batch->inputs[INPUT_MASK] +
		      (stream * mask->ne[1] + index % share) * mask->ne[0];
	if (!read_mask(token, mask->ne[0]))
		return "has a mask that holds a bias";
	for (const struct token *earlier = token - index % share; earlier < token; earlier++)
		if (earlier->mask[cell] != HALF_MINUS_INFINITY)
			return "is not causal";
	return NULL;
}

static const char *read_batch(struct batch *batch)
{
	const struct pattern *pattern = batch->pattern;
	const int32_t *wanted;

	batch->tokens = scratch_get(&token_scratch, pattern->tokens * sizeof(*batch->tokens));
	if (!batch->tokens || !copy_inputs(batch))
		return "does not fit in memory";
	if (!batch->inputs[INPUT_K_CELLS] || !batch->inputs[INPUT_V_CELLS] ||
	    !batch->inputs[INPUT_MASK] || !batch->inputs[INPUT_POSITIONS])
		return "is empty";
	for (uint32_t i = 0; i < pattern->tokens; i++) {
		const char *trouble = read_token(batch, i);

		if (trouble)
			return trouble;
	}
	wanted = batch->inputs[INPUT_WANTED];
	for (int64_t i = 0; wanted && i < pattern->logits->ne[1]; i++) {
		if ((uint32_t)wanted[i] >= pattern->tokens || batch->tokens[wanted[i]].output >= 0)
			return "wants a token's logits twice";
		batch->tokens[wanted[i]].output = i;
	}
	return NULL;
}

/* A feed fills consecutive cells, and gives the logits of its last tokens in order. */
static bool continues(const struct token *token)
{
	const struct token *before = token - 1;

	return token->stream == before->stream && token->cell == before->cell + 1 &&
	       (before->output < 0 || token->output == before->output + 1);
}

static void add_cost(const struct batch *batch, const struct cell_run *run, uint32_t logit_rows,
		     struct cost *cost)
{
	struct salvo_feed_cost more = { .size = sizeof(more) };

	if (salvo_decoder_estimate(batch->decoder, run->length - run->count, run->count, logit_rows,
				   NULL, &more)) {
		say("no estimate: %s", salvo_last_error());
		return;
	}
	cost->jobs += more.jobs;
	cost->tasks += more.tasks;
	cost->estimate_us += more.estimate_us;
}

static enum feed_result judge_failure(const struct batch *batch, const struct cell_run *run)
{
	if (errno == ERANGE)
		cache_overflowed(batch->cache, run);
	if (cache_check(batch->cache))
		return FEED_FAILED;
	/* These are the decoder's limits, which the matmul placement does not have. */
	if (errno == ERANGE || errno == E2BIG || errno == ENOSPC || errno == EINVAL ||
	    errno == EOPNOTSUPP) {
		obstacle_set(batch->obstacle, "a batch was refused: %s", salvo_last_error());
		return FEED_DECLINED;
	}
	fail("the decoder's job failed: %s", salvo_last_error());
	return FEED_FAILED;
}

static enum feed_result feed_run(const struct batch *batch, uint32_t first, uint32_t count,
				 struct cost *cost)
{
	const struct pattern *pattern = batch->pattern;
	const struct token *tokens = batch->tokens + first;
	const uint32_t *positions = (const uint32_t *)batch->inputs[INPUT_POSITIONS] + first;
	struct cell_run run = { .stream = tokens->stream, .first = tokens->cell, .count = count };
	struct salvo_sequence *sequence;
	struct salvo_feed feed = {
		.size = sizeof(feed),
		.count = count,
		.embeddings.data = (const float *)batch->inputs[INPUT_EMBEDDINGS] +
				   (size_t)first * pattern->shape.hidden,
		.embeddings.type = SALVO_F32,
	};

	for (uint32_t i = 0; i < count; i++) {
		run.length = MAX(run.length, tokens[i].length);
		if (positions[i] != tokens[i].cell)
			feed.positions = positions;
		if (!tokens[i].causal)
			feed.mask = (struct salvo_array){ tokens->mask, SALVO_F16,
							  pattern->inputs[INPUT_MASK]->nb[1] };
		if (tokens[i].output >= 0 && !feed.logit_rows++)
			feed.logits = (float *)pattern->logits->data +
				      tokens[i].output * pattern->shape.vocabulary;
	}
	feed.mask_length = feed.mask.data ? run.length : 0;

	sequence = cache_prepare(batch->cache, &run, batch->obstacle);
	if (!sequence)
		return FEED_DECLINED;
	if (salvo_sequence_feed(sequence, &feed))
		return judge_failure(batch, &run);
	cache_filled(batch->cache, &run);
	if (settings.stats)
		add_cost(batch, &run, feed.logit_rows, cost);
	return FEED_DONE;
}

enum feed_result feed_batch(struct decoder *decoder, const struct pattern *pattern,
			    struct cost *cost, char *obstacle)
{
	struct batch batch = {
		.pattern = pattern,
		.decoder = decoder->compiled,
		.obstacle = obstacle,
	};
	const char *trouble = read_batch(&batch);
	enum feed_result result = FEED_DONE;

	if (trouble) {
		obstacle_set(obstacle, "a batch %s", trouble);
		return FEED_DECLINED;
	}
	batch.cache = cache_get(decoder->compiled, pattern, obstacle);
	if (!batch.cache)
		return FEED_DECLINED;
	if (cache_check(batch.cache))
		return FEED_FAILED;
	for (uint32_t first = 0, end; first < pattern->tokens && result == FEED_DONE; first = end) {
		end = first + 1;
		while (end < pattern->tokens && continues(&batch.tokens[end]))
			end++;
		result = feed_run(&batch, first, end - first, cost);
	}
	if (result == FEED_DECLINED)
		restore_inputs(&batch);
	return result;
}

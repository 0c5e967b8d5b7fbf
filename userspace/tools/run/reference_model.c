// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"
#include "reference_model.h"
#include "tools/common/alloc.h"
#include "tools/common/progress.h"

/* These bound the memory: tokens that pass a matrix together, and rows of the head at a time. */
#define TOKEN_BLOCK	64
#define HEAD_BLOCK	1024

struct walk {
	const struct reference_weights *weights;
	const struct model_config *config;
	const struct tokens *tokens;
	u32 count;
	/* For each token: the residual, and the current layer's heads. */
	double *x, *q, *k, *v;
	struct progress progress;
};

static double *allocate(size_t rows, size_t columns)
{
	return xcalloc(rows, columns * sizeof(double));
}

static int read_whole(const struct walk *walk, enum tensor_id id, u32 layer, struct matrix *matrix)
{
	struct model_tensor tensor = { 0 };
	int status = walk->weights->find(walk->weights->context, id, layer, &tensor) ?:
		     model_tensor_read(&tensor, 0, tensor.rows, matrix);

	matrix_free(&tensor.held);
	return status;
}

static int read_half(const struct walk *walk, enum model_part part, u32 index, struct layer *layer)
{
	int status = STATUS_OK;

	*layer = (struct layer){ .config = *walk->config, .part = part };
	for (enum tensor_id id = 0; !status && id < LAYER_TENSORS; id++)
		if (layer_tensor(layer, id))
			status = read_whole(walk, id, index, layer_tensor(layer, id));
	return status;
}

static int embed(struct walk *walk)
{
	struct model_tensor table = { 0 };
	int status = walk->weights->find(walk->weights->context, TENSOR_EMBEDDING, 0, &table);

	for (size_t token = 0; !status && token < walk->count; token++) {
		struct matrix row = { 0 };

		status = model_tensor_read(&table, walk->tokens->ids[token], 1, &row);
		matrix_row(&row, 0, walk->x + token * table.columns);
		matrix_free(&row);
	}
	matrix_free(&table.held);
	return status;
}

static void make_heads(struct walk *walk, const struct layer *layer, size_t first, u32 count)
{
	const struct model_config *config = walk->config;
	const size_t q = config->heads * config->head_dim, kv = config->kv_heads * config->head_dim;
	double *const heads[] = { walk->q + first * q, walk->k + first * kv, walk->v + first * kv };
	double *x = allocate(count, config->hidden);
	struct rope_config rope = config->rope;

	memcpy(x, walk->x + first * config->hidden, sizeof(*x) * count * config->hidden);
	reference_heads(layer, x, count, heads);
	for (size_t token = first; token < first + count; token++) {
		rope.length = tokens_length_at(walk->tokens, token);
		reference_rope(&rope, walk->q + token * q, config->heads, config->head_dim, token);
		reference_rope(&rope, walk->k + token * kv, config->kv_heads, config->head_dim,
			       token);
	}
	free(x);
}

/* Replace each query of the token by what it finds. */
static void attend(struct walk *walk, size_t token)
{
	const struct model_config *config = walk->config;
	const size_t size = config->head_dim, kv = config->kv_heads * size;
	const size_t seen = config->window ? min_t(size_t, config->window, token + 1) : token + 1;
	const size_t first = token + 1 - seen;

	for (size_t head = 0; head < config->heads; head++) {
		const size_t start = first * kv + head / (config->heads / config->kv_heads) * size;

		reference_attend(walk->q + (token * config->heads + head) * size, walk->k + start,
				 walk->v + start, seen, size, kv);
	}
}

static void finish_layer(struct walk *walk, const struct layer *layer, size_t first, u32 count)
{
	const struct model_config *config = walk->config;
	double *x = walk->x + first * config->hidden, *result = allocate(count, config->hidden);

	for (size_t token = first; token < first + count; token++)
		attend(walk, token);
	reference_feed_forward(layer, x, walk->q + first * config->heads * config->head_dim, count,
			       result);
	memcpy(x, result, sizeof(*x) * count * config->hidden);
	free(result);
}

static int pass_half(struct walk *walk, enum model_part part, u32 index)
{
	struct layer layer;
	int status = read_half(walk, part, index, &layer);

	for (u32 first = 0; !status && first < walk->count; first += TOKEN_BLOCK) {
		const u32 count = min_t(u32, walk->count - first, TOKEN_BLOCK);

		if (part == PART_ATTENTION_FRONT)
			make_heads(walk, &layer, first, count);
		else
			finish_layer(walk, &layer, first, count);
		progress_add(&walk->progress, count);
	}
	layer_free(&layer);
	return status;
}

static int project_head(const struct model_tensor *head, const double *x, u32 count, double *logits)
{
	double *some = allocate(count, HEAD_BLOCK);
	int status = STATUS_OK;

	for (u32 first = 0; !status && first < head->rows; first += HEAD_BLOCK) {
		const u32 ids = min_t(u32, head->rows - first, HEAD_BLOCK);
		struct projection block = { 0 };

		status = model_tensor_read(head, first, ids, &block.weight);
		reference_project(&block, x, count, some);
		for (size_t row = 0; row < count; row++)
			memcpy(logits + row * head->rows + first, some + row * ids,
			       ids * sizeof(*some));
		matrix_free(&block.weight);
	}
	free(some);
	return status;
}

static int compare_logits(struct walk *walk, u32 rows, struct divergence *divergence)
{
	const size_t hidden = walk->config->hidden, vocabulary = walk->config->vocabulary;
	double *x = walk->x + (walk->count - rows) * hidden;
	double *logits = allocate(min_t(u32, rows, TOKEN_BLOCK), vocabulary);
	struct model_tensor head = { 0 };
	struct matrix gain = { 0 };
	int status = read_whole(walk, TENSOR_FINAL_NORM, 0, &gain) ?:
		     walk->weights->find(walk->weights->context, TENSOR_HEAD, 0, &head);

	if (!status)
		reference_norm(x, rows, &gain, walk->config->eps);
	for (size_t first = 0; !status && first < rows; first += TOKEN_BLOCK) {
		const u32 count = min_t(u32, rows - first, TOKEN_BLOCK);

		status = project_head(&head, x + first * hidden, count, logits);
		for (size_t row = 0; row < count; row++)
			divergence_add(divergence,
				       walk->tokens->logits + (first + row) * vocabulary,
				       logits + row * vocabulary, vocabulary);
		progress_add(&walk->progress, count);
	}
	matrix_free(&head.held);
	matrix_free(&gain);
	free(logits);
	return status;
}

int reference_model_compare(const struct reference_weights *weights, const struct tokens *tokens,
			    u32 rows, struct divergence *divergence)
{
	const struct model_config *config = weights->config;
	const u32 count = tokens->prompt + rows - 1;
	struct walk walk = {
		.weights = weights, .config = config, .tokens = tokens, .count = count,
		.x = allocate(count, config->hidden),
		.q = allocate(count, config->heads * config->head_dim),
		.k = allocate(count, config->kv_heads * config->head_dim),
		.v = allocate(count, config->kv_heads * config->head_dim),
		.progress = progress_start("float64", 2ULL * config->layers * count + rows),
	};
	int status = embed(&walk);

	*divergence = (struct divergence){ 0 };
	for (u32 layer = 0; !status && layer < config->layers; layer++)
		status = pass_half(&walk, PART_ATTENTION_FRONT, layer) ?:
			 pass_half(&walk, PART_FEED_FORWARD, layer);
	status = status ?: compare_logits(&walk, rows, divergence);
	progress_end(&walk.progress);
	free(walk.v);
	free(walk.k);
	free(walk.q);
	free(walk.x);
	return status;
}

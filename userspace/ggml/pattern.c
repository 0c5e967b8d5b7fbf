// SPDX-License-Identifier: MIT
/*
 * The match walks back from the logits, by operands and not by names or order. Each step takes NULL
 * for a step that has failed, so the obstacle is the first node that was out of place.
 */
#include "pattern.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "registry.h"
#include "rope.h"

/* More than any layer that matches, with the head. */
#define NODES_PER_LAYER	32

enum { ATTENTION_SCALE, ATTENTION_ALIBI, ATTENTION_SOFT_CAP };

struct match {
	struct pattern *pattern;
	struct shape *shape;
	const struct ggml_cgraph *graph;
	struct pattern_layer *layer;
	struct ggml_tensor **taken;
	size_t taken_count;
	int cursor;		/* no node that is still to be found lies after it */
	char *obstacle;
	bool failed;
};

void obstacle_set(char *obstacle, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(obstacle, OBSTACLE_SIZE, format, args);
	va_end(args);
}

static struct ggml_tensor *refuse(struct match *match, struct ggml_tensor *node, const char *why)
{
	if (!match->failed)
		obstacle_set(match->obstacle, "node \"%s\" (%s) %s", node->name, ggml_op_desc(node),
			     why);
	match->failed = true;
	return NULL;
}

/* Looks through views that only change the shape. */
static struct ggml_tensor *peel(struct ggml_tensor *node)
{
	while (node && (node->op == GGML_OP_RESHAPE || node->op == GGML_OP_VIEW) &&
	       node->data == node->src[0]->data && ggml_is_contiguous(node) &&
	       ggml_nbytes(node) == ggml_nbytes(node->src[0]))
		node = node->src[0];
	return node;
}

static struct ggml_tensor *operand(struct ggml_tensor *node, unsigned int index)
{
	return node ? peel(node->src[index]) : NULL;
}

static struct ggml_tensor *take(struct match *match, struct ggml_tensor *node, enum ggml_op op)
{
	if (!node || match->failed)
		return NULL;
	if (node->op != op) {
		char why[64];

		snprintf(why, sizeof(why), "stands where a plain decoder has %s", ggml_op_name(op));
		return refuse(match, node, why);
	}
	match->taken[match->taken_count++] = node;
	return node;
}

static bool is_taken(const struct match *match, struct ggml_tensor *node)
{
	for (size_t i = 0; i < match->taken_count; i++)
		if (match->taken[i] == node)
			return true;
	return false;
}

/* The first use of a size sets it, and every later one must agree. */
static void agree(struct match *match, struct ggml_tensor *node, uint32_t *size, int64_t value)
{
	*size = *size ?: value;
	if (*size != value)
		refuse(match, node, "differs in shape from the rest of the model");
}

static void use_input(struct match *match, struct ggml_tensor *node, enum pattern_input input,
		      struct ggml_tensor *tensor, enum ggml_type type)
{
	const struct ggml_tensor **known = &match->pattern->inputs[input];

	if (!tensor || tensor->type != type || !ggml_is_contiguous(tensor))
		refuse(match, node, "has an input of an unusual type");
	else if (*known && *known != tensor)
		refuse(match, node, "has a mask, a cache or positions that other layers do not");
	*known = tensor;
}

static bool is_constant_vector(struct ggml_tensor *tensor, int64_t length)
{
	return tensor->op == GGML_OP_NONE && tensor->type == GGML_TYPE_F32 && tensor->buffer &&
	       tensor->buffer->usage != GGML_BACKEND_BUFFER_USAGE_COMPUTE &&
	       tensor->ne[0] == length && ggml_nelements(tensor) == length;
}

static void use_vector(struct match *match, struct ggml_tensor *node, enum salvo_part part,
		       int64_t length)
{
	if (!is_constant_vector(node->src[1], length))
		refuse(match, node, "has an operand that is not one of the model's vectors");
	match->layer->parts[part] = node->src[1];
}

/* These return the operand of what they match. */

static struct ggml_tensor *match_norm(struct match *match, struct ggml_tensor *node,
				      enum salvo_part part, uint32_t width)
{
	struct ggml_tensor *gain = take(match, node, GGML_OP_MUL);
	struct ggml_tensor *norm = take(match, operand(gain, 0), GGML_OP_RMS_NORM);
	float epsilon;

	if (!norm)
		return NULL;
	epsilon = ggml_get_op_params_f32(norm, 0);
	match->shape->epsilon = match->shape->epsilon ?: epsilon;
	if (norm->ne[0] != width || epsilon != match->shape->epsilon)
		return refuse(match, norm, "has a width or an epsilon of its own");
	use_vector(match, gain, part, width);
	return operand(norm, 0);
}

static struct ggml_tensor *match_product(struct match *match, struct ggml_tensor *node,
					 enum salvo_part part, uint32_t *outputs, uint32_t *inputs)
{
	struct ggml_tensor *product = take(match, node, GGML_OP_MUL_MAT);
	const struct weight *weight = product ? registry_find(product->src[0]) : NULL;

	if (!product)
		return NULL;
	if (!weight || weight->slices != 1)
		return refuse(match, product, "has no matrix that is loaded on this device");
	agree(match, product, outputs, weight->outputs);
	agree(match, product, inputs, weight->source.columns);
	match->layer->parts[part] = product->src[0];
	return operand(product, 1);
}

static struct ggml_tensor *match_rope(struct match *match, struct ggml_tensor *node)
{
	struct ggml_tensor *rope = take(match, node, GGML_OP_ROPE);
	struct ggml_tensor *factors = rope ? rope->src[2] : NULL;
	const float *factor_data = factors ? factors->data : NULL;
	struct shape *shape = match->shape;

	if (!rope)
		return NULL;
	if (rope->ne[0] != shape->head_dim || !rope_is_plain(rope) ||
	    (factors && !is_constant_vector(factors, shape->head_dim / 2)))
		return refuse(match, rope, "does not turn whole heads by one position");
	if (!match->pattern->rope) {
		match->pattern->rope = rope;
		memcpy(shape->rope_params, rope->op_params, sizeof(shape->rope_params));
		shape->rope_factors = factor_data;
	}
	if (memcmp(shape->rope_params, rope->op_params, sizeof(shape->rope_params)) != 0 ||
	    shape->rope_factors != factor_data)
		return refuse(match, rope, "turns by other angles than the next layer");
	use_input(match, rope, INPUT_POSITIONS, rope->src[1], GGML_TYPE_I32);
	return operand(rope, 0);
}

/* Q, K or V, whose biases and norms come in the same order as they do. */
static struct ggml_tensor *match_projection(struct match *match, struct ggml_tensor *node,
					    enum salvo_part part)
{
	struct shape *shape = match->shape;
	uint32_t heads = part == SALVO_PART_Q ? shape->q_heads : shape->kv_heads;
	uint32_t width = heads * shape->head_dim;
	unsigned int index = part - SALVO_PART_Q;

	if (part != SALVO_PART_V) {
		node = match_rope(match, node);
		if (node && node->op == GGML_OP_MUL)
			node = match_norm(match, node, SALVO_PART_Q_NORM + index, shape->head_dim);
	}
	if (node && node->op == GGML_OP_ADD && take(match, node, GGML_OP_ADD)) {
		use_vector(match, node, SALVO_PART_Q_BIAS + index, width);
		node = operand(node, 0);
	}
	return match_product(match, node, part, &width, &shape->hidden);
}

/* Attention reads the cache itself, so no operand leads to the node that writes it. */
static struct ggml_tensor *find_store(struct match *match, struct ggml_tensor *attention,
				      struct ggml_tensor *cache)
{
	while (match->cursor && match->graph->nodes[match->cursor] != attention)
		match->cursor--;
	for (int i = match->cursor; i--;) {
		struct ggml_tensor *node = match->graph->nodes[i];

		if (node->op == GGML_OP_SET_ROWS && node->view_src == cache)
			return take(match, node, GGML_OP_SET_ROWS);
		if (node->op == GGML_OP_FLASH_ATTN_EXT)
			break;
	}
	return refuse(match, attention, "reads a cache that its layer does not write");
}

static struct ggml_tensor *match_cache(struct match *match, struct ggml_tensor *attention,
				       enum salvo_cache which)
{
	struct ggml_tensor *view = attention->src[1 + which], *cache = view->view_src, *store;
	const struct pattern_layer *last = &match->pattern->layers[match->shape->layers - 1];
	struct pattern *pattern = match->pattern;
	struct shape *shape = match->shape;

	if (!cache || cache->op != GGML_OP_NONE || cache->type != GGML_TYPE_F16)
		return refuse(match, attention, "does not read a cache of type f16 on this device");
	match->layer->caches[which] = cache;
	if (match->layer == last && which == SALVO_CACHE_K) {
		pattern->first_stream = view->view_offs / cache->nb[2];
		pattern->streams = view->ne[3];
	}
	if (view->ne[0] != shape->head_dim || view->ne[2] != shape->kv_heads ||
	    cache->ne[0] != view->ne[0] * view->ne[2] ||
	    !ggml_are_same_shape(cache, last->caches[SALVO_CACHE_K]) ||
	    view->nb[1] != cache->nb[1] || view->nb[2] != view->ne[0] * cache->nb[0] ||
	    view->ne[3] != pattern->streams || (view->ne[3] > 1 && view->nb[3] != cache->nb[2]) ||
	    view->view_offs != pattern->first_stream * cache->nb[2])
		return refuse(match, attention, "reads a cache of an unusual layout");

	store = find_store(match, attention, cache);
	if (!store)
		return NULL;
	if (store->data != cache->data || store->ne[0] != cache->ne[0])
		return refuse(match, store, "writes a cache of an unusual layout");
	use_input(match, store, INPUT_K_CELLS + which, store->src[1], GGML_TYPE_I64);
	return operand(store, 0);
}

static bool is_plain_attention(struct ggml_tensor *attention)
{
	float scale = ggml_get_op_params_f32(attention, ATTENTION_SCALE);
	struct ggml_tensor *q = attention->src[0];

	for (size_t i = 4; i < GGML_MAX_SRC; i++)
		if (attention->src[i])
			return false;
	return fabsf(scale * sqrtf(q->ne[0]) - 1) < 0.00001f &&
	       !ggml_get_op_params_f32(attention, ATTENTION_ALIBI) &&
	       !ggml_get_op_params_f32(attention, ATTENTION_SOFT_CAP) && attention->src[3] &&
	       attention->src[3]->ne[2] == 1 && attention->src[3]->ne[3] == q->ne[3] &&
	       q->view_src && !q->view_offs && q->nb[2] == q->ne[0] * sizeof(float) &&
	       q->nb[1] == q->ne[2] * q->nb[2];
}

/* The query of attention, before the views that put its heads first. */
static struct ggml_tensor *query_of(struct ggml_tensor *attention)
{
	struct ggml_tensor *q = attention->src[0];

	return peel(q->op == GGML_OP_PERMUTE ? q->src[0] : q);
}

static struct ggml_tensor *match_attention(struct match *match, struct ggml_tensor *node)
{
	struct shape *shape = match->shape;
	uint32_t width = 0;
	struct ggml_tensor *attention, *x, *k, *v;

	node = match_product(match, node, SALVO_PART_O, &shape->hidden, &width);
	attention = take(match, node, GGML_OP_FLASH_ATTN_EXT);
	if (!attention)
		return NULL;
	if (!is_plain_attention(attention))
		return refuse(match, attention, "has a scale, a cap, a bias or sinks of its own");
	agree(match, attention, &shape->head_dim, attention->src[0]->ne[0]);
	agree(match, attention, &shape->q_heads, attention->src[0]->ne[2]);
	agree(match, attention, &shape->kv_heads, attention->src[1]->ne[2]);
	use_input(match, attention, INPUT_MASK, attention->src[3], GGML_TYPE_F16);

	k = match_cache(match, attention, SALVO_CACHE_K);
	v = k ? match_cache(match, attention, SALVO_CACHE_V) : NULL;
	x = match_projection(match, query_of(attention), SALVO_PART_Q);
	if (match_projection(match, k, SALVO_PART_K) != x ||
	    match_projection(match, v, SALVO_PART_V) != x)
		return refuse(match, attention, "has Q, K and V of different operands");
	return match_norm(match, x, SALVO_PART_ATTENTION_NORM, shape->hidden);
}

static struct ggml_tensor *match_feed_forward(struct match *match, struct ggml_tensor *node)
{
	struct shape *shape = match->shape;
	struct ggml_tensor *glu, *x;

	node = match_product(match, node, SALVO_PART_DOWN, &shape->hidden, &shape->intermediate);
	glu = take(match, node, GGML_OP_GLU);
	if (!glu)
		return NULL;
	if (ggml_get_glu_op(glu) != GGML_GLU_OP_SWIGLU || !glu->src[1] || glu->op_params[1])
		return refuse(match, glu, "is not SwiGLU of two products");
	x = match_product(match, operand(glu, 0), SALVO_PART_GATE, &shape->intermediate,
			  &shape->hidden);
	if (match_product(match, operand(glu, 1), SALVO_PART_UP, &shape->intermediate,
			  &shape->hidden) != x)
		return refuse(match, glu, "has products of different operands");
	return match_norm(match, x, SALVO_PART_FEED_FORWARD_NORM, shape->hidden);
}

static struct ggml_tensor *match_selection(struct match *match, struct ggml_tensor *node)
{
	struct ggml_tensor *rows = take(match, node, GGML_OP_GET_ROWS);

	if (rows)
		use_input(match, rows, INPUT_WANTED, rows->src[1], GGML_TYPE_I32);
	return operand(rows, 0);
}

/* Which operand of a sum is the sublayer's result, the other being the residual. */
static unsigned int branch_of(struct ggml_tensor *sum)
{
	struct ggml_tensor *second = operand(sum, 1);

	if (second && second->op == GGML_OP_GET_ROWS)
		second = operand(second, 0);
	return second && second->op == GGML_OP_MUL_MAT && operand(sum, 0)->op != GGML_OP_MUL_MAT;
}

static struct ggml_tensor *match_layer(struct match *match, struct ggml_tensor *node, bool is_last)
{
	struct ggml_tensor *second = take(match, node, GGML_OP_ADD);
	struct ggml_tensor *first, *branch, *x;

	x = match_feed_forward(match, operand(second, branch_of(second)));
	if (x && x != operand(second, !branch_of(second)))
		return refuse(match, second, "does not add a sublayer to its own operand");
	first = take(match, x, GGML_OP_ADD);
	branch = operand(first, branch_of(first));
	x = operand(first, !branch_of(first));
	if (is_last && branch && branch->op == GGML_OP_GET_ROWS) {
		branch = match_selection(match, branch);
		x = match_selection(match, x);
	}
	branch = match_attention(match, branch);
	if (branch && branch != x)
		return refuse(match, first, "does not add a sublayer to its own operand");
	return branch;
}

/* The decoder makes nothing but the logits and the cache, so nothing else may be wanted. */
static void check_nothing_is_lost(struct match *match, struct ggml_tensor *final_norm)
{
	const struct pattern *pattern = match->pattern;
	const struct ggml_cgraph *graph = match->graph;
	size_t computed = 0;

	/* llama.cpp always marks this norm, and renames it if embeddings are really wanted. */
	for (size_t i = 1; i < match->taken_count; i++)
		if ((match->taken[i]->flags & GGML_TENSOR_FLAG_OUTPUT) &&
		    (match->taken[i] != final_norm || strcmp(final_norm->name, "result_norm") != 0))
			refuse(match, match->taken[i], "is wanted as an output");
	for (int i = pattern->first; i < pattern->end; i++)
		computed += node_is_computed(graph->nodes[i]);
	for (int i = pattern->first; computed != match->taken_count && i < pattern->end; i++)
		if (node_is_computed(graph->nodes[i]) && !is_taken(match, graph->nodes[i]))
			refuse(match, graph->nodes[i], "is no part of a plain decoder");
	if (computed != match->taken_count)
		refuse(match, pattern->logits, "rests on nodes that are not computed with it");
	for (int i = pattern->end; i < graph->n_nodes; i++) {
		for (size_t j = 0; j < GGML_MAX_SRC; j++) {
			struct ggml_tensor *source = graph->nodes[i]->src[j];

			if (source && source != pattern->logits && is_taken(match, source))
				refuse(match, graph->nodes[i], "reads a result inside the decoder");
		}
	}
}

static void match_decoder(struct match *match)
{
	struct pattern *pattern = match->pattern;
	struct shape *shape = match->shape;
	struct ggml_tensor *final_norm, *x;

	match->layer = pattern->layers;
	final_norm = match_product(match, pattern->logits, SALVO_PART_HEAD, &shape->vocabulary,
				   &shape->hidden);
	x = match_norm(match, final_norm, SALVO_PART_FINAL_NORM, shape->hidden);
	for (uint32_t i = shape->layers; x && i--;) {
		match->layer = &pattern->layers[i];
		x = match_layer(match, x, i == shape->layers - 1);
	}
	if (!x || match->failed)
		return;

	/* Everything rests on the first layer's norm, which was the last to be taken. */
	while (match->cursor &&
	       match->graph->nodes[match->cursor] != match->taken[match->taken_count - 1])
		match->cursor--;
	pattern->first = match->cursor;
	pattern->tokens = ggml_nrows(x);
	use_input(match, x, INPUT_EMBEDDINGS, x, GGML_TYPE_F32);
	check_nothing_is_lost(match, final_norm);
}

/* Counts the layers, and finds the last product with weights. */
static void survey(struct match *match)
{
	struct pattern *pattern = match->pattern;
	struct ggml_tensor *softmax = NULL;

	for (int i = match->graph->n_nodes; i--;) {
		struct ggml_tensor *node = match->graph->nodes[i];

		match->shape->layers += node->op == GGML_OP_FLASH_ATTN_EXT;
		if (node->op == GGML_OP_SOFT_MAX)
			softmax = node;
		if (!pattern->logits && node->op == GGML_OP_MUL_MAT &&
		    registry_find(node->src[0])) {
			pattern->logits = node;
			pattern->end = i + 1;
			match->cursor = i;
		}
	}
	if (!match->shape->layers && softmax)
		refuse(match, softmax, "shows that flash attention is off");
}

bool pattern_match(struct pattern *pattern, const struct ggml_cgraph *graph, char *obstacle)
{
	struct match match = {
		.pattern = pattern,
		.shape = &pattern->shape,
		.graph = graph,
		.obstacle = obstacle,
	};
	size_t layers;

	memset(pattern, 0, offsetof(struct pattern, layer_scratch));
	survey(&match);
	layers = pattern->shape.layers;
	if (match.failed)
		return false;
	if (!pattern->logits) {
		obstacle_set(obstacle, "the graph has no head");
		return false;
	}
	if (!layers)
		return refuse(&match, pattern->logits, "ends a graph that has no attention");

	pattern->layers = scratch_get(&pattern->layer_scratch, layers * sizeof(*pattern->layers));
	match.taken = scratch_get(&pattern->node_scratch,
				  layers * NODES_PER_LAYER * sizeof(struct ggml_tensor *));
	if (!pattern->layers || !match.taken)
		return refuse(&match, pattern->logits, "cannot be matched without memory");
	memset(pattern->layers, 0, layers * sizeof(*pattern->layers));
	match_decoder(&match);
	return !match.failed;
}

void pattern_release(struct pattern *pattern)
{
	free(pattern->layer_scratch.data);
	free(pattern->node_scratch.data);
}

// SPDX-License-Identifier: MIT
/*
 * A layer is two sublayers. Each takes a norm of the state, and then parts that share nothing. What
 * each part leaves is added to the state by the next sublayer.
 */
#include "decoder_graph.h"

#include <math.h>

#include "half.h"
#include "host/weight_rows.h"
#include "ops/append.h"
#include "ops/attention.h"
#include "ops/pick.h"
#include "ops/rotate.h"
#include "ops/row_norm.h"

/* Rounding can make a normalised row this much longer than the root of its width. */
#define LENGTH_MARGIN	1.05f

/* SwiGLU's product is scaled so that its bound is about this, by a factor within these. */
#define PRODUCT_PEAK	32768.0f
#define MIN_GUARD	(1.0f / 16)
#define MAX_GUARD	64.0f

#define MIN_PEAK	(1.0f / 64)

struct builder {
	const struct salvo_decoder *decoder;
	const struct shape *shape;
	struct graph *graph;
	struct ports *ports;
	bool failed;
	/* What the next node gets. */
	u32 rows;
	u32 part;
	struct heads heads;
	/* The operands of the next sum, with the state last. */
	struct node sum;
};

/* The node has as many operands as are filled in, and the columns of the first unless it says. */
static struct view add(struct builder *builder, struct node node)
{
	bool has_columns = node.operation != OPERATION_APPEND_KEYS &&
			   node.operation != OPERATION_APPEND_VALUES;

	while (node.operand_count < MAX_OPERANDS && node.operands[node.operand_count].count)
		node.operand_count++;
	node.type = SALVO_F16;
	node.rows = node.rows ?: builder->rows;
	node.columns = has_columns ? node.columns ?: node.operands[0].count : 0;
	node.part = builder->part;
	node.heads = builder->heads;
	builder->failed = builder->failed || graph_append(builder->graph, &node);
	return (struct view){ .node = builder->graph->nodes.count - 1, .count = node.columns };
}

/* Of one row, for the operations that give it a shape of their own. */
static u32 add_input(struct builder *builder, u32 size)
{
	return size ? add(builder, (struct node){ .rows = 1, .columns = size }).node : NO_NODE;
}

static struct view input(const struct builder *builder, u32 node)
{
	return node == NO_NODE || builder->failed ? (struct view){} :
						    graph_view(builder->graph, node);
}

static struct view columns(struct view whole, u32 first, u32 count)
{
	return (struct view){ whole.node, first, count };
}

static bool is_integer(const struct builder *builder)
{
	return builder->decoder->desc.weights == SALVO_I8;
}

static struct view add_state(struct builder *builder, bool is_output)
{
	struct view state;

	builder->part = 0;
	builder->sum.is_output = is_output;
	state = add(builder, builder->sum);
	builder->sum = (struct node){ .operation = OPERATION_SUM };
	return state;
}

/* What a product takes: its operand, and in int8 that one's digits as bytes. */
struct factor {
	struct view operands[2];
};

static struct factor as_factor(struct builder *builder, struct view x)
{
	struct factor factor = { { x } };

	if (is_integer(builder))
		factor.operands[1] = add(builder, (struct node){
			.operation = OPERATION_PACK_DIGITS,
			.operands = { x },
		});
	return factor;
}

static struct factor add_norm(struct builder *builder, struct view state)
{
	const struct salvo_decoder *decoder = builder->decoder;

	return as_factor(builder, add(builder, (struct node){
		.operation = is_integer(builder) ? OPERATION_QUANTIZE : OPERATION_RMS_NORM,
		.operands = { state },
		.width = decoder->desc.hidden,
		.epsilon = decoder->desc.epsilon * decoder->state_scale * decoder->state_scale,
		.guarded = builder->shape->guarded,
	}));
}

static struct view add_product(struct builder *builder, struct factor x,
			       struct salvo_weights *weights, float factor, bool is_output)
{
	return add(builder, (struct node){
		.operation = is_integer(builder) ? OPERATION_DIGIT_MATMUL : OPERATION_MATMUL,
		.operands = { x.operands[0], x.operands[1] },
		.columns = weights->outputs,
		.weights = weights,
		.factor = factor,
		.is_output = is_output,
	});
}

/* Projects @x, which is @scale times too large and never passes @peak, back into the state. */
static void add_to_state(struct builder *builder, struct view x, struct salvo_weights *weights,
			 float scale, float peak)
{
	if (is_integer(builder))
		x = add(builder, (struct node){
			.operation = OPERATION_QUANTIZE,
			.operands = { x },
			.peak = fminf(fmaxf(peak, MIN_PEAK), HALF_MAX),
		});
	builder->sum.operands[builder->part - 1] =
		add_product(builder, as_factor(builder, x), weights,
			    builder->decoder->state_scale / scale, false);
}

/* No value of those columns of a projection of a normalised row is larger. */
static float projection_peak(const struct builder *builder, const struct salvo_weights *weights,
			     u32 first, u32 end)
{
	return weights_peak(weights, first, end,
			    LENGTH_MARGIN * sqrtf((float)builder->decoder->desc.hidden));
}

static struct view add_turned_heads(struct builder *builder, const struct layer *layer,
				    struct view heads)
{
	const struct salvo_decoder_desc *desc = &builder->decoder->desc;
	const struct salvo_weights *weights = layer->attention.in[builder->part - 1];
	float peak = projection_peak(builder, weights, heads.first, weights->outputs);

	if (layer->query_gain && layer->key_gain)
		heads = add(builder, (struct node){
			.operation = OPERATION_HEAD_NORM,
			.operands = { heads },
			.width = desc->rope->head_dim,
			.epsilon = desc->epsilon,
			.gain = layer->query_gain,
			.key_gain = layer->key_gain,
			.peak = fmaxf(peak, MIN_PEAK),
		});
	return add(builder, (struct node){
		.operation = OPERATION_ROTATE,
		.operands = { heads, input(builder, builder->ports->angles) },
	});
}

static void add_attention(struct builder *builder, const struct layer *layer, struct factor normed)
{
	struct salvo_weights *in = layer->attention.in[builder->part - 1];
	const struct ports *ports = builder->ports;
	u32 keys = builder->heads.count * builder->heads.cache.head_dim;
	u32 queries = keys * builder->heads.group;
	struct view projected = add_product(builder, normed, in, 0, false);
	struct view turned =
		add_turned_heads(builder, layer, columns(projected, keys, queries + keys));
	struct node attention = {
		.operation = OPERATION_ATTENTION,
		.operand_count = 4,
		.operands = { columns(turned, 0, queries), input(builder, ports->mask) },
		.width = builder->decoder->desc.rope->head_dim,
	};

	attention.operands[2] = add(builder, (struct node){
		.operation = OPERATION_APPEND_KEYS,
		.operands = { columns(turned, queries, keys), input(builder, ports->keys) },
	});
	attention.operands[3] = add(builder, (struct node){
		.operation = OPERATION_APPEND_VALUES,
		.operands = { columns(projected, 0, keys), input(builder, ports->values) },
	});
	add_to_state(builder, add(builder, attention), layer->attention.out[builder->part - 1], 1,
		     projection_peak(builder, in, 0, keys));
}

static void add_feed_forward(struct builder *builder, const struct layer *layer,
			     struct factor normed)
{
	struct salvo_weights *in = layer->feed_forward.in[builder->part - 1];
	struct view projected = add_product(builder, normed, in, 0, false);
	u32 width = in->outputs / 2;
	float peak = 0, guard;

	for (u32 i = 0; i < width; i++)
		peak = fmaxf(peak, projection_peak(builder, in, i, i + 1) *
			     projection_peak(builder, in, width + i, width + i + 1));
	guard = fminf(fmaxf(exp2f(floorf(log2f(PRODUCT_PEAK / peak))), MIN_GUARD), MAX_GUARD);
	add_to_state(builder, add(builder, (struct node){
		.operation = OPERATION_SWIGLU,
		.operands = { columns(projected, 0, width), columns(projected, width, width) },
		.factor = guard,
	}), layer->feed_forward.out[builder->part - 1], guard, peak * guard);
}

static void add_sublayer(struct builder *builder, const struct layer *layer,
			 const struct split *split,
			 void (*add_part)(struct builder *, const struct layer *, struct factor))
{
	struct view state = add_state(builder, false);
	struct factor normed = add_norm(builder, state);

	for (builder->part = 1; builder->part <= split->parts; builder->part++) {
		builder->heads.first = split->shares[builder->part - 1].first;
		builder->heads.count = split->shares[builder->part - 1].count;
		add_part(builder, layer, normed);
	}
	builder->sum.operands[split->parts] = state;
}

/* Digits hide a NaN, so the CPU looks at the last state, unless a norm's guard shows it. */
static void add_head(struct builder *builder)
{
	const struct salvo_decoder *decoder = builder->decoder;
	const struct shape *shape = builder->shape;
	bool guarded = shape->guarded && row_norm_suits(shape->rows, decoder->desc.hidden);
	struct view state = add_state(builder, !shape->logit_rows || !guarded);
	struct factor normed;

	if (!shape->logit_rows)
		return;
	builder->rows = shape->logit_rows;
	if (builder->ports->pick != NO_NODE)
		state = add(builder, (struct node){
			.operation = OPERATION_PICK,
			.operands = { state, input(builder, builder->ports->pick) },
		});
	normed = add_norm(builder, state);
	for (u32 i = 0; i < decoder->logits.parts; i++) {
		builder->part = i + 1;
		builder->ports->logits[i] =
			add_product(builder, normed, decoder->head.in[i], 0, true).node;
	}
}

static void add_inputs(struct builder *builder)
{
	const struct shape *shape = builder->shape;
	u32 head_dim = builder->heads.cache.head_dim, group = builder->heads.group;
	u32 rows = shape->rows;
	bool picks = shape->logit_rows && shape->logit_rows < rows;
	struct ports *ports = builder->ports;

	builder->sum.operands[0] = add(builder, (struct node){
		.columns = decoder_hidden(builder->decoder),
	});
	ports->states = builder->sum.operands[0].node;
	ports->heads = builder->decoder->heads.shares[0].count;
	ports->angles =
		add_input(builder, rotate_input_size(rows, ports->heads * (group + 1), head_dim));
	ports->mask = add_input(builder, shape->length * attention_mask_rows(rows, group));
	ports->keys = add_input(builder, shape->whole ? 0 : append_keys_input_size(rows, head_dim));
	ports->values = add_input(builder, append_values_input_size(rows, ports->heads * head_dim));
	ports->pick = add_input(builder, picks ? pick_input_size(rows, shape->logit_rows) : 0);
	for (u32 i = 0; i < SALVO_MAX_CORES; i++)
		ports->logits[i] = NO_NODE;
}

int decoder_build(struct runner *runner, const struct shape *shape, struct graph *graph,
		  struct ports *ports)
{
	const struct salvo_decoder *decoder = decoder_of(runner);
	struct builder builder = {
		.decoder = decoder,
		.shape = shape,
		.graph = graph,
		.ports = ports,
		.rows = shape->rows,
		.heads = {
			.cache = runner_cache(runner, shape->capacity),
			.group = runner->model.group,
			.length = shape->length,
			.whole = shape->whole,
		},
		.sum.operation = OPERATION_SUM,
	};

	add_inputs(&builder);
	for (; builder.heads.layer < decoder->desc.layers; builder.heads.layer++) {
		const struct layer *layer = &decoder->layers[builder.heads.layer];

		add_sublayer(&builder, layer, &decoder->heads, add_attention);
		add_sublayer(&builder, layer, &decoder->inner, add_feed_forward);
	}
	add_head(&builder);
	return builder.failed ? -1 : 0;
}

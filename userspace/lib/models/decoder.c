// SPDX-License-Identifier: MIT
/* A decoder's life, and how its matrices are divided and laid out. */
#include "decoder.h"

#include <math.h>

#include "decoder_graph.h"
#include "decoder_parts.h"
#include "device/room.h"
#include "host/weight_rows.h"
#include "ops/row_norm.h"
#include "plan/assumptions.h"
#include "run/feed_cost.h"
#include "run/sequence.h"

#define MAX_LAYERS		1024U
#define MIN_HIDDEN		32U
#define MAX_DECODER_HEAD_DIM	512U
#define MIN_EPSILON		(1 / 1e12f)
#define MAX_HEADS		1024U

/* A part's columns are the inputs of one convolution. */
#define MAX_PART_COLUMNS	4096U

/* The state is scaled down by at most this, which lets it pass fp16's range as far. */
#define MIN_STATE_SCALE		(1.0f / 16)

static int check_range(const char *name, u32 value, u32 least, u32 most)
{
	if (value < least || value > most)
		return fail(EINVAL, "%s is %u; the range is %u to %u", name, value, least, most);
	return 0;
}

static int check_desc(const struct salvo_decoder_desc *desc)
{
	if (missing(desc->rope) ||
	    check_range("the number of layers", desc->layers, 1, MAX_LAYERS) ||
	    check_range("the hidden size", desc->hidden, MIN_HIDDEN, MAX_NORM_WIDTH) ||
	    check_range("the intermediate size", desc->intermediate, 1,
			MAX_PARTS * MAX_PART_COLUMNS) ||
	    check_range("the vocabulary's size", desc->vocabulary, 1, MAX_COLUMNS) ||
	    check_range("head_dim", desc->rope->head_dim, 2, MAX_DECODER_HEAD_DIM) ||
	    check_range("the number of query heads", desc->q_heads, 1, MAX_HEADS) ||
	    check_range("the number of key heads", desc->kv_heads, 1, desc->q_heads))
		return -1;
	if (desc->q_heads % desc->kv_heads)
		return fail(EINVAL, "%u query heads do not divide among %u key heads",
			    desc->q_heads, desc->kv_heads);
	if (!(desc->epsilon >= MIN_EPSILON && desc->epsilon <= MAX_EPSILON))
		return fail(EINVAL, "epsilon is %g; the range is %g to %g", desc->epsilon,
			    MIN_EPSILON, MAX_EPSILON);
	if (desc->weights && desc->weights != SALVO_F16 && desc->weights != SALVO_I8)
		return fail(EINVAL, "a decoder keeps its weights in fp16 or int8");
	if (desc->flags & ~SALVO_DECODER_SPREAD)
		return fail(EINVAL, "unknown decoder flags %#x", desc->flags);
	return 0;
}

/*
 * Into as many parts for each core as keep each to @most units, the larger first. It is the same
 * on any number of cores, and so are the results.
 */
static struct split divide(u32 units, u32 most, u32 unit_size)
{
	struct split split = { .parts = min(units,
					    ALIGN(DIV_ROUND_UP(units, most), SALVO_MAX_CORES)) };

	for (u32 i = 0, first = 0; i < min(split.parts, MAX_PARTS); i++) {
		u32 count = DIV_ROUND_UP(units - first, split.parts - i);

		split.shares[i] = (struct share){ first * unit_size, count * unit_size };
		first += count;
	}
	return split;
}

static int divide_model(struct salvo_decoder *decoder)
{
	const struct salvo_decoder_desc *desc = &decoder->desc;
	u32 group_columns = decoder->runner.model.group * decoder->runner.model.cache.head_dim;

	decoder->heads = divide(desc->kv_heads, MAX_PART_COLUMNS / group_columns ?: 1, 1);
	decoder->inner = divide(DIV_ROUND_UP(desc->intermediate, RUN_CHANNELS),
				MAX_PART_COLUMNS / RUN_CHANNELS, RUN_CHANNELS);
	decoder->logits = divide(DIV_ROUND_UP(desc->vocabulary, RUN_CHANNELS), MAX_COLUMNS,
				 RUN_CHANNELS);
	if (group_columns > MAX_ROW_NORM_WIDTH || decoder->heads.parts > MAX_PARTS)
		return fail(EINVAL, "%u query heads of %u, on %u key heads, are too many",
			    desc->q_heads, desc->rope->head_dim, desc->kv_heads);
	return 0;
}

static int lay_out(struct salvo_decoder *decoder, struct salvo_weights **weights, u32 outputs,
		   u32 inputs)
{
	*weights = weight_rows_create(outputs, inputs, decoder->desc.weights == SALVO_I8);
	if (!*weights)
		return -1;
	(*weights)->offset = decoder->info.weight_bytes;
	decoder->info.weight_bytes += weights_bytes(*weights);
	if (decoder->info.weight_bytes > decoder->runner.planning.limits->address_space)
		return fail(ENOSPC,
			    "the decoder's weights pass a handle's address space of %llu bytes",
			    (unsigned long long)decoder->runner.planning.limits->address_space);
	return 0;
}

/*
 * For each unit of a share, a part makes @made columns and projects @taken back. The first @apart
 * of those that it makes are from a matrix of their own.
 */
static int lay_out_sublayer(struct salvo_decoder *decoder, struct sublayer *sublayer,
			    const struct split *split, u32 made, u32 apart, u32 taken)
{
	u32 hidden = decoder_hidden(decoder);

	for (u32 i = 0; i < split->parts; i++) {
		u32 count = split->shares[i].count;

		if (lay_out(decoder, &sublayer->in[i], count * made, hidden) ||
		    (taken && lay_out(decoder, &sublayer->out[i], hidden, count * taken)))
			return -1;
		sublayer->in[i]->second = count * apart;
	}
	return 0;
}

static int lay_out_model(struct salvo_decoder *decoder)
{
	u32 head_dim = decoder->runner.model.cache.head_dim, group = decoder->runner.model.group;

	decoder->layers = zalloc(decoder->desc.layers * sizeof(*decoder->layers));
	if (!decoder->layers)
		return -1;
	for (u32 i = 0; i < decoder->desc.layers; i++)
		if (lay_out_sublayer(decoder, &decoder->layers[i].attention, &decoder->heads,
				     (group + 2) * head_dim, head_dim, group * head_dim) ||
		    lay_out_sublayer(decoder, &decoder->layers[i].feed_forward, &decoder->inner,
				     2, 1, 1))
			return -1;
	return lay_out_sublayer(decoder, &decoder->head, &decoder->logits, 1, 0, 0);
}

/* Each layer's two, and then the head. NULL after that. */
static struct sublayer *sublayer_at(struct salvo_decoder *decoder, u32 index)
{
	u32 count = decoder->layers ? 2 * decoder->desc.layers : 0;

	if (index >= count)
		return index == count ? &decoder->head : NULL;
	return index % 2 ? &decoder->layers[index / 2].feed_forward :
	       &decoder->layers[index / 2].attention;
}

int decoder_allocate(struct salvo_decoder *decoder)
{
	struct sublayer *sublayer;

	if (decoder->weights)
		return 0;
	if (room_check(decoder->info.weight_bytes, "the decoder's weights"))
		return -1;
	decoder->weights = salvo_buffer_create(decoder->runner.queue->device,
					       decoder->info.weight_bytes);
	if (!decoder->weights)
		return -1;
	for (u32 i = 0; (sublayer = sublayer_at(decoder, i)); i++) {
		for (u32 part = 0; part < MAX_PARTS && sublayer->in[part]; part++) {
			sublayer->in[part]->buffer = hold(decoder->weights);
			if (sublayer->out[part])
				sublayer->out[part]->buffer = hold(decoder->weights);
		}
	}
	return 0;
}

static void destroy(struct runner *runner)
{
	struct salvo_decoder *decoder = decoder_of(runner);
	struct sublayer *sublayer;

	runner_free(runner);
	for (u32 i = 0; (sublayer = sublayer_at(decoder, i)); i++) {
		for (u32 part = 0; part < MAX_PARTS; part++) {
			salvo_weights_destroy(sublayer->in[part]);
			salvo_weights_destroy(sublayer->out[part]);
		}
		free(sublayer->gain);
	}
	for (u32 i = 0; decoder->layers && i < decoder->desc.layers; i++) {
		free(decoder->layers[i].query_gain);
		free(decoder->layers[i].key_gain);
	}
	free(decoder->layers);
	free((void *)decoder->embedding.data);
	rotation_free(&decoder->rotation);
	salvo_buffer_destroy(decoder->weights);
	salvo_rope_destroy(decoder->desc.rope);
	free(decoder);
}

void salvo_decoder_destroy(struct salvo_decoder *decoder)
{
	if (decoder && release(&decoder->runner))
		destroy(&decoder->runner);
}

static struct salvo_array look_up(const struct runner *runner, u32 id)
{
	struct salvo_array row = decoder_of(runner)->embedding;

	if (row.data)
		row.data = (const u8 *)row.data + id * row.stride;
	return row;
}

static void prepare(const struct runner *runner, float *row)
{
	const struct salvo_decoder *decoder = decoder_of(runner);
	float scale = decoder->state_scale;

	rotate_row(&decoder->rotation, row, false);
	for (u32 i = 0; i < decoder->desc.hidden; i++)
		row[i] *= scale;
}

/* A power of two, and no smaller than the norms allow. */
static float choose_state_scale(const struct salvo_decoder_desc *desc)
{
	float scale = MIN_STATE_SCALE;

	while ((float)desc->hidden * desc->epsilon * scale * scale < MIN_NORM_FLOOR)
		scale *= 2;
	return scale;
}

/* Planning one token probes the NPU, so that a refusal comes before any weights are loaded. */
static int probe(struct salvo_decoder *decoder, struct salvo_device *device)
{
	struct salvo_feed_cost cost = {};
	struct runner *runner = &decoder->runner;

	decoder->info.route = "fp16";
	if (decoder->desc.weights == SALVO_I8) {
		if (choose_route(device, &runner->planning.route))
			return -1;
		decoder->info.route = runner->planning.route == ROUTE_TABLE ? "int8 by table" :
				      "int8 direct";
	}
	decoder->info.strands = runner->planning.strands;
	decoder->info.tile_rows = runner->tile_rows;
	return salvo_device_get_dispatch(device, &decoder->info.dispatch, NULL) ?:
	       runner_estimate(runner, 0, 1, 1, NULL, &cost);
}

struct salvo_decoder *salvo_decoder_create(struct salvo_device *device,
					   const struct salvo_decoder_desc *given)
{
	struct salvo_decoder_desc desc;
	struct salvo_decoder *decoder;

	if (missing(device) || copy_sized(&desc, sizeof(desc), given, "salvo_decoder_desc") ||
	    check_desc(&desc))
		return NULL;
	decoder = zalloc(sizeof(*decoder));
	if (!decoder)
		return NULL;
	decoder->desc = desc;
	decoder->state_scale = choose_state_scale(&desc);
	decoder->runner.model = (struct model){
		.hidden = desc.hidden,
		.vocabulary = desc.vocabulary,
		.group = desc.q_heads / desc.kv_heads,
		.window = desc.window,
		.cache = {
			.layers = desc.layers,
			.heads = desc.kv_heads,
			.head_dim = ALIGN(desc.rope->head_dim, RUN_CHANNELS),
		},
		.rope = hold(desc.rope),
		.build = decoder_build,
		.look_up = look_up,
		.prepare = prepare,
		.destroy = destroy,
	};
	if (!runner_init(&decoder->runner, device, desc.core_mask,
			 desc.flags & SALVO_DECODER_SPREAD) &&
	    !rotation_init(&decoder->rotation, desc.hidden) && !divide_model(decoder) &&
	    !lay_out_model(decoder) && !probe(decoder, device))
		return decoder;
	destroy(&decoder->runner);
	return NULL;
}

const struct salvo_decoder_info *salvo_decoder_get_info(struct salvo_decoder *decoder)
{
	if (missing(decoder))
		return NULL;
	pthread_mutex_lock(&decoder->runner.lock);
	decoder->info.cache_bytes = decoder->runner.cache_bytes;
	decoder->info.memory_bytes = (decoder->weights ? decoder->info.weight_bytes : 0) +
				     decoder->info.cache_bytes + runner_memory(&decoder->runner);
	pthread_mutex_unlock(&decoder->runner.lock);
	return &decoder->info;
}

static int check_capacity(const struct salvo_decoder *decoder, u64 rows)
{
	u64 space = decoder->runner.planning.limits->address_space;
	struct cache_shape cache;

	if (!rows || rows > MAX_CAPACITY)
		return fail(EINVAL, "a sequence holds 1 to %u tokens, not %llu", MAX_CAPACITY,
			    (unsigned long long)rows);
	cache = runner_cache(&decoder->runner, rows);
	if (decoder->info.weight_bytes + cache_bytes(&cache) > space)
		return fail(ENOSPC, "the weights and a cache of %u rows pass a handle's %llu bytes",
			    (u32)rows, (unsigned long long)space);
	return 0;
}

int salvo_decoder_estimate(struct salvo_decoder *decoder, uint32_t position, uint32_t count,
			   uint32_t logit_rows, const struct salvo_timing *timing,
			   struct salvo_feed_cost *cost)
{
	struct salvo_feed_cost total;
	int result;

	if (missing(decoder) || copy_sized(&total, sizeof(total), cost, "salvo_feed_cost") ||
	    check_capacity(decoder, (u64)position + count))
		return -1;
	total = (struct salvo_feed_cost){ .size = cost->size };
	pthread_mutex_lock(&decoder->runner.lock);
	result = runner_estimate(&decoder->runner, position, count, logit_rows, timing, &total);
	pthread_mutex_unlock(&decoder->runner.lock);
	if (!result)
		*cost = total;
	return result;
}

static int seal(struct salvo_decoder *decoder)
{
	if (decoder->sealed)
		return 0;
	if (decoder_check_loaded(decoder) ||
	    salvo_buffer_clean(decoder->weights, 0, decoder->weights->size))
		return -1;
	decoder->sealed = true;
	return 0;
}

struct salvo_sequence *salvo_sequence_create(struct salvo_decoder *decoder, uint32_t capacity)
{
	int result;

	if (missing(decoder) || check_capacity(decoder, capacity))
		return NULL;
	pthread_mutex_lock(&decoder->runner.lock);
	result = seal(decoder);
	pthread_mutex_unlock(&decoder->runner.lock);
	return result ? NULL : sequence_create(&decoder->runner, capacity);
}

// SPDX-License-Identifier: MIT
#include "decoder_parts.h"

#include <stdio.h>

enum home { ATTENTION, FEED_FORWARD, MODEL };

/* What a tensor's other dimension counts. */
enum extent { STATE, QUERIES, KEYS, VALUES, ONE_HEAD, GATES, UPS, VOCABULARY };

static const struct {
	const char *name;
	enum tensor_kind kind;
	enum home home;
	enum extent extent;
} parts[] = {
	[SALVO_PART_ATTENTION_NORM] = { "the attention's norm", TENSOR_GAIN, ATTENTION, STATE },
	[SALVO_PART_Q] = { "the Q matrix", TENSOR_FROM_STATE, ATTENTION, QUERIES },
	[SALVO_PART_K] = { "the K matrix", TENSOR_FROM_STATE, ATTENTION, KEYS },
	[SALVO_PART_V] = { "the V matrix", TENSOR_FROM_STATE, ATTENTION, VALUES },
	[SALVO_PART_Q_BIAS] = { "the Q bias", TENSOR_BIAS, ATTENTION, QUERIES },
	[SALVO_PART_K_BIAS] = { "the K bias", TENSOR_BIAS, ATTENTION, KEYS },
	[SALVO_PART_V_BIAS] = { "the V bias", TENSOR_BIAS, ATTENTION, VALUES },
	[SALVO_PART_Q_NORM] = { "the Q norm", TENSOR_HEAD_GAIN, ATTENTION, ONE_HEAD },
	[SALVO_PART_K_NORM] = { "the K norm", TENSOR_HEAD_GAIN, ATTENTION, ONE_HEAD },
	[SALVO_PART_O] = { "the O matrix", TENSOR_INTO_STATE, ATTENTION, QUERIES },
	[SALVO_PART_FEED_FORWARD_NORM] = { "the feed-forward norm", TENSOR_GAIN, FEED_FORWARD,
					   STATE },
	[SALVO_PART_GATE] = { "the gate matrix", TENSOR_FROM_STATE, FEED_FORWARD, GATES },
	[SALVO_PART_UP] = { "the up matrix", TENSOR_FROM_STATE, FEED_FORWARD, UPS },
	[SALVO_PART_DOWN] = { "the down matrix", TENSOR_INTO_STATE, FEED_FORWARD, GATES },
	[SALVO_PART_FINAL_NORM] = { "the final norm", TENSOR_GAIN, MODEL, STATE },
	[SALVO_PART_HEAD] = { "the head", TENSOR_FROM_STATE, MODEL, VOCABULARY },
	[SALVO_PART_EMBEDDING] = { "the embedding", TENSOR_EMBEDDING, MODEL, VOCABULARY },
};

static u32 extent_size(const struct salvo_decoder_desc *desc, enum extent extent)
{
	const u32 sizes[] = {
		[STATE] = desc->hidden,
		[QUERIES] = desc->q_heads * desc->rope->head_dim,
		[KEYS] = desc->kv_heads * desc->rope->head_dim,
		[VALUES] = desc->kv_heads * desc->rope->head_dim,
		[ONE_HEAD] = desc->rope->head_dim,
		[GATES] = desc->intermediate,
		[UPS] = desc->intermediate,
		[VOCABULARY] = desc->vocabulary,
	};

	return sizes[extent];
}

int decoder_find_tensor(struct salvo_decoder *decoder, enum salvo_part part, u32 layer,
			struct tensor *tensor)
{
	enum home home;

	if (missing(decoder))
		return -1;
	if (part >= ARRAY_SIZE(parts))
		return fail(EINVAL, "unknown part %u of a decoder", part);
	home = parts[part].home;
	if (layer >= (home == MODEL ? 1 : decoder->desc.layers))
		return fail(EINVAL, "%s has no layer %u", parts[part].name, layer);
	*tensor = (struct tensor){
		.decoder = decoder,
		.part = part,
		.kind = parts[part].kind,
		.layer = &decoder->layers[layer],
		.sublayer = &decoder->head,
		.split = &decoder->logits,
		.rows = parts[part].kind == TENSOR_INTO_STATE ? decoder->desc.hidden : 1,
		.columns = extent_size(&decoder->desc, parts[part].extent),
	};
	if (tensor->kind == TENSOR_FROM_STATE || tensor->kind == TENSOR_EMBEDDING) {
		tensor->rows = tensor->columns;
		tensor->columns = decoder->desc.hidden;
	}
	snprintf(tensor->name, sizeof(tensor->name), "%s", parts[part].name);
	if (home == MODEL)
		return 0;
	tensor->sublayer = home == ATTENTION ? &tensor->layer->attention :
			   &tensor->layer->feed_forward;
	tensor->split = home == ATTENTION ? &decoder->heads : &decoder->inner;
	snprintf(tensor->name, sizeof(tensor->name), "%s of layer %u", parts[part].name, layer);
	return 0;
}

static u32 part_of(const struct split *split, u32 unit)
{
	u32 part = 0;

	while (unit >= split->shares[part].first + split->shares[part].count)
		part++;
	return part;
}

static struct spot head_spot(const struct tensor *tensor, enum extent extent, u32 index)
{
	const struct model *model = &tensor->decoder->runner.model;
	u32 head = index / model->rope->head_dim, channel = index % model->rope->head_dim;
	u32 per_key = extent == QUERIES ? model->group : 1;
	u32 part = part_of(tensor->split, head / per_key);
	struct share share = tensor->split->shares[part];
	u32 queries = share.count * model->group;

	head -= share.first * per_key;
	if (extent == VALUES)
		return (struct spot){ part, head * model->cache.head_dim + channel };
	if (tensor->kind == TENSOR_INTO_STATE)
		return (struct spot){ part, interleaved_column(head, channel, queries) };
	index = interleaved_column(head + (extent == KEYS ? queries : 0),
				   rope_padded_channel(model->rope, channel),
				   queries + share.count);
	return (struct spot){ part, share.count * model->cache.head_dim + index };
}

struct spot tensor_spot(const struct tensor *tensor, u32 index)
{
	enum extent extent = parts[tensor->part].extent;
	struct share share;
	u32 part;

	if (parts[tensor->part].home == ATTENTION)
		return head_spot(tensor, extent, index);
	part = part_of(tensor->split, index);
	share = tensor->split->shares[part];
	return (struct spot){ part, index - share.first + (extent == UPS ? share.count : 0) };
}

struct share tensor_part_columns(const struct tensor *tensor, u32 part)
{
	const struct model *model = &tensor->decoder->runner.model;
	u32 unit = parts[tensor->part].home == ATTENTION ? model->group * model->rope->head_dim : 1;
	struct share share = tensor->split->shares[part];

	return (struct share){
		share.first * unit, min(share.count * unit, tensor->columns - share.first * unit),
	};
}

int tensor_check_order(const struct tensor *tensor)
{
	if (tensor->decoder->sealed)
		return fail(EBUSY, "%s cannot be loaded once the decoder has had a sequence",
			    tensor->name);
	if (tensor->layer->loaded & BIT(tensor->part))
		return fail(EEXIST, "%s is already loaded", tensor->name);
	if (tensor->kind == TENSOR_FROM_STATE && !tensor->sublayer->gain)
		return fail(EINVAL, "%s needs the gain of the norm before it, so load that first",
			    tensor->name);
	return 0;
}

static bool is_needed(const struct layer *layer, enum salvo_part part, u32 index)
{
	if (parts[part].kind == TENSOR_HEAD_GAIN)
		return layer->query_gain || layer->key_gain;
	return parts[part].kind != TENSOR_BIAS && parts[part].kind != TENSOR_EMBEDDING &&
	       (parts[part].home != MODEL || !index);
}

int decoder_check_loaded(struct salvo_decoder *decoder)
{
	for (u32 i = 0; i < decoder->desc.layers; i++) {
		const struct layer *layer = &decoder->layers[i];
		struct tensor tensor;

		for (u32 part = 0; part < ARRAY_SIZE(parts); part++)
			if (is_needed(layer, part, i) && !(layer->loaded & BIT(part)))
				return decoder_find_tensor(decoder, part, i, &tensor) ?:
				       fail(ENODATA, "%s has not been loaded", tensor.name);
	}
	return 0;
}

// SPDX-License-Identifier: MIT
#include "heads.h"
#include "pack.h"
#include "tools/formats/rope_angles.h"

struct salvo_array matrix_array(const struct matrix *matrix)
{
	static const enum salvo_type types[] = {
		[ELEMENT_F16] = SALVO_F16, [ELEMENT_BF16] = SALVO_BF16, [ELEMENT_F32] = SALVO_F32,
	};

	return (struct salvo_array){ .data = matrix->data, .type = types[matrix->type] };
}

struct salvo_weights *pack_projection(struct salvo_device *device,
				      const struct projection *projection)
{
	const struct salvo_weights_desc desc = {
		.size = sizeof(desc),
		.outputs = projection->weight.rows,
		.inputs = projection->weight.columns,
		.matrix = matrix_array(&projection->weight),
		.bias = matrix_array(&projection->bias),
	};

	return salvo_weights_create(device, &desc);
}

struct salvo_rope *create_padded_rope(const struct rope_config *config, u32 head_dim, u32 width,
				      enum salvo_pairing pairing)
{
	double frequencies[MAX_HEAD_SIZE / 2] = { 0 };
	struct salvo_rope_desc desc = {
		.size = sizeof(desc),
		.head_dim = width,
		.pairing = pairing,
		.theta = config->theta,
	};

	/* libsalvo works out what it can, so that the float64 check is a second opinion. */
	if (width != head_dim || config->unturned || config->type > ROPE_LLAMA3) {
		for (u32 pair = 0; pair < (head_dim - config->unturned) / 2; pair++)
			frequencies[pair] = rope_frequency(config, head_dim, pair);
		desc.frequencies = frequencies;
		desc.magnitude = config->unturned ? 1 : config->magnitude;
	} else if (config->type != ROPE_DEFAULT) {
		desc.scaling = config->type == ROPE_LINEAR ? SALVO_ROPE_SCALING_LINEAR :
							     SALVO_ROPE_SCALING_LLAMA3;
		desc.original_positions = config->original_positions;
		desc.factor = config->factor;
		desc.low_freq_factor = config->low_freq_factor;
		desc.high_freq_factor = config->high_freq_factor;
	}
	return salvo_rope_create(&desc);
}

struct salvo_rope *create_rope(const struct rope_config *config, u32 head_dim,
			       enum salvo_pairing pairing)
{
	return create_padded_rope(config, head_dim, head_dim, pairing);
}

static struct salvo_front *pack_arranged(struct salvo_device *device, const struct layer *layer,
					 u32 width)
{
	const struct model_config *config = &layer->config;
	const struct salvo_front_desc desc = {
		.size = sizeof(desc),
		.hidden = config->hidden,
		.q_heads = config->heads,
		.kv_heads = config->kv_heads,
		.epsilon = config->eps,
		.rope = create_padded_rope(&config->rope, config->head_dim, width,
					   SALVO_PAIRING_NEOX),
		.norm_gain = matrix_array(&layer->gain),
		.q_matrix = matrix_array(&layer->q.weight),
		.k_matrix = matrix_array(&layer->k.weight),
		.v_matrix = matrix_array(&layer->v.weight),
		.q_bias = matrix_array(&layer->q.bias),
		.k_bias = matrix_array(&layer->k.bias),
		.v_bias = matrix_array(&layer->v.bias),
		.q_norm_gain = matrix_array(&layer->q_gain),
		.k_norm_gain = matrix_array(&layer->k_gain),
	};
	struct salvo_front *front = desc.rope ? salvo_front_create(device, &desc) : NULL;

	salvo_rope_destroy(desc.rope);
	return front;
}

static struct salvo_front *pack_front(struct salvo_device *device, const struct layer *layer)
{
	const u32 width = padded_head_dim(&layer->config);
	struct matrix copies[LAYER_TENSORS] = { 0 };
	struct layer arranged = *layer;
	struct salvo_front *front;

	for (enum tensor_id id = 0; id < LAYER_TENSORS; id++) {
		struct matrix *tensor = layer_tensor(&arranged, id);

		if (tensor && heads_need_arranging(&layer->config, width, id)) {
			copies[id] = heads_arrange(&layer->config, width, id, tensor);
			*tensor = copies[id];
		}
	}
	front = pack_arranged(device, &arranged, width);
	for (enum tensor_id id = 0; id < LAYER_TENSORS; id++)
		matrix_free(&copies[id]);
	return front;
}

bool pack_layer(struct salvo_device *device, const struct layer *layer, struct packed_layer *packed)
{
	if (layer->part == PART_ATTENTION_FRONT) {
		packed->front = pack_front(device, layer);
		return packed->front;
	}
	packed->output = pack_projection(device, &layer->output);
	packed->gate = packed->output ? pack_projection(device, &layer->gate) : NULL;
	packed->up = packed->gate ? pack_projection(device, &layer->up) : NULL;
	packed->down = packed->up ? pack_projection(device, &layer->down) : NULL;
	return packed->down;
}

void packed_layer_free(struct packed_layer *packed)
{
	salvo_front_destroy(packed->front);
	salvo_weights_destroy(packed->output);
	salvo_weights_destroy(packed->gate);
	salvo_weights_destroy(packed->up);
	salvo_weights_destroy(packed->down);
}

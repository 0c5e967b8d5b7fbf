// SPDX-License-Identifier: MIT
#include "layer.h"
#include "seeded.h"
#include "tools/common/command.h"
#include "tools/formats/model_files.h"

struct matrix *layer_tensor(struct layer *layer, enum tensor_id id)
{
	struct matrix *const places[TENSOR_COUNT] = {
		[TENSOR_ATTENTION_NORM] = &layer->gain,
		[TENSOR_Q] = &layer->q.weight, [TENSOR_Q_BIAS] = &layer->q.bias,
		[TENSOR_K] = &layer->k.weight, [TENSOR_K_BIAS] = &layer->k.bias,
		[TENSOR_V] = &layer->v.weight, [TENSOR_V_BIAS] = &layer->v.bias,
		[TENSOR_Q_NORM] = &layer->q_gain, [TENSOR_K_NORM] = &layer->k_gain,
		[TENSOR_FEED_FORWARD_NORM] = &layer->gain,
		[TENSOR_O] = &layer->output.weight, [TENSOR_O_BIAS] = &layer->output.bias,
		[TENSOR_GATE] = &layer->gate.weight, [TENSOR_GATE_BIAS] = &layer->gate.bias,
		[TENSOR_UP] = &layer->up.weight, [TENSOR_UP_BIAS] = &layer->up.bias,
		[TENSOR_DOWN] = &layer->down.weight, [TENSOR_DOWN_BIAS] = &layer->down.bias,
	};

	if (tensor_part(id) != layer->part || !tensor_shape(&layer->config, id).columns)
		return NULL;
	return places[id];
}

void layer_seed(struct layer *layer, enum model_part part, const struct model_config *config,
		u64 *state)
{
	*layer = (struct layer){ .config = *config, .part = part };
	for (enum tensor_id id = 0; id < LAYER_TENSORS; id++) {
		const struct tensor_shape shape = tensor_shape(config, id);
		const struct spread spread = seeded_spread(config, id);
		struct matrix *matrix = layer_tensor(layer, id);

		if (matrix)
			*matrix = seeded_matrix(state, ELEMENT_BF16, shape.rows ?: 1, shape.columns,
						spread.mean, spread.deviation);
	}
}

int layer_load(struct layer *layer, const char *path, const struct model_use *use)
{
	struct model_files files;
	int status = model_files_open(&files, path, use);

	*layer = (struct layer){ .config = files.config, .part = use->part };
	for (enum tensor_id id = 0; !status && id < LAYER_TENSORS; id++) {
		struct matrix *matrix = layer_tensor(layer, id);
		struct stored_matrix stored;

		if (matrix)
			status = model_files_find(&files, id, use->layer, &stored) ?:
				 stored_matrix_read(&stored, 0, stored.rows, matrix);
	}
	model_files_close(&files);
	return status;
}

void layer_free(struct layer *layer)
{
	for (enum tensor_id id = 0; id < LAYER_TENSORS; id++)
		if (layer_tensor(layer, id))
			matrix_free(layer_tensor(layer, id));
}

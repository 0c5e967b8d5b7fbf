// SPDX-License-Identifier: MIT
#include <errno.h>

#include "heads.h"
#include "tools/common/device.h"
#include "tools/common/progress.h"
#include "whole.h"

#define ROWS_AT_ONCE 256

/* In the order of loading. */
static const enum tensor_id tensors[] = {
	[SALVO_PART_ATTENTION_NORM] = TENSOR_ATTENTION_NORM,
	[SALVO_PART_Q] = TENSOR_Q, [SALVO_PART_Q_BIAS] = TENSOR_Q_BIAS,
	[SALVO_PART_K] = TENSOR_K, [SALVO_PART_K_BIAS] = TENSOR_K_BIAS,
	[SALVO_PART_V] = TENSOR_V, [SALVO_PART_V_BIAS] = TENSOR_V_BIAS,
	[SALVO_PART_Q_NORM] = TENSOR_Q_NORM, [SALVO_PART_K_NORM] = TENSOR_K_NORM,
	[SALVO_PART_O] = TENSOR_O,
	[SALVO_PART_FEED_FORWARD_NORM] = TENSOR_FEED_FORWARD_NORM,
	[SALVO_PART_GATE] = TENSOR_GATE, [SALVO_PART_UP] = TENSOR_UP,
	[SALVO_PART_DOWN] = TENSOR_DOWN,
	[SALVO_PART_FINAL_NORM] = TENSOR_FINAL_NORM, [SALVO_PART_HEAD] = TENSOR_HEAD,
	[SALVO_PART_EMBEDDING] = TENSOR_EMBEDDING,
};

struct loader {
	struct salvo_decoder *decoder;
	struct model *model;
	struct model_tensor tensor;
	struct progress progress;
	/* The library may ask for a row twice, which is no progress. */
	u32 rows_seen;
	bool read_failed;
};

int whole_check(const struct model_config *config)
{
	if (config->output_bias || config->mlp_bias)
		return fail("%s is not supported in a whole model: only Q, K and V have a bias",
			    config->output_bias ? "attention_bias" : "mlp_bias");
	return STATUS_OK;
}

struct salvo_decoder *whole_create(struct salvo_device *device, const struct model_config *config,
				   struct whole_options options)
{
	const struct salvo_decoder_desc desc = {
		.size = sizeof(desc),
		.layers = config->layers,
		.hidden = config->hidden,
		.intermediate = config->intermediate,
		.q_heads = config->heads,
		.kv_heads = config->kv_heads,
		.vocabulary = config->vocabulary,
		.epsilon = config->eps,
		.window = config->window,
		.rope = create_rope(&config->rope, config->head_dim, SALVO_PAIRING_NEOX),
		.weights = options.weights,
		.core_mask = options.core_mask,
		.flags = options.spread ? SALVO_DECODER_SPREAD : 0,
	};
	struct salvo_decoder *decoder = desc.rope ? salvo_decoder_create(device, &desc) : NULL;

	if (!decoder)
		fail_in_library();
	salvo_rope_destroy(desc.rope);
	return decoder;
}

static void count_rows(struct loader *loader, u32 end)
{
	if (end <= loader->rows_seen)
		return;
	progress_add(&loader->progress, (u64)(end - loader->rows_seen) * loader->tensor.columns);
	loader->rows_seen = end;
}

static int read_rows(void *context, uint32_t first, uint32_t count, void *rows)
{
	struct loader *loader = context;

	for (u32 done = 0; done < count && !loader->read_failed; done += ROWS_AT_ONCE) {
		const u32 part = min_t(u32, count - done, ROWS_AT_ONCE);
		struct matrix matrix = { 0 };

		loader->read_failed = model_tensor_read(&loader->tensor, first + done, part,
							&matrix);
		matrix_to_floats(&matrix, (float *)rows + (size_t)done * matrix.columns);
		matrix_free(&matrix);
		count_rows(loader, first + done + part);
	}
	if (!loader->read_failed)
		return 0;
	errno = EIO;
	return -1;
}

static int load_at_once(struct loader *loader, enum salvo_part part, u32 layer)
{
	const struct model_config *config = &loader->model->config;
	struct matrix matrix = { 0 };
	int result = -1;

	loader->read_failed = model_tensor_read(&loader->tensor, 0, loader->tensor.rows, &matrix);
	if (!loader->read_failed && heads_need_arranging(config, config->head_dim, tensors[part])) {
		struct matrix own = matrix;

		matrix = heads_arrange(config, config->head_dim, tensors[part], &own);
		matrix_free(&own);
	}
	if (!loader->read_failed)
		result = salvo_decoder_load(loader->decoder, part, layer, matrix_array(&matrix));
	matrix_free(&matrix);
	count_rows(loader, loader->tensor.rows);
	return result;
}

static int load_part(struct loader *loader, enum salvo_part part, u32 layer)
{
	const struct model_config *config = &loader->model->config;
	const enum tensor_id id = tensors[part];
	const struct tensor_shape shape = tensor_shape(config, id);
	int result;

	if (!shape.columns)
		return STATUS_OK;
	if (model_find(loader->model, id, layer, &loader->tensor))
		return STATUS_FAILED;
	loader->rows_seen = 0;
	if (!shape.rows || heads_need_arranging(config, config->head_dim, id))
		result = load_at_once(loader, part, layer);
	else
		result = salvo_decoder_load_rows(loader->decoder, part, layer, read_rows, loader);
	if (!result || loader->read_failed)
		return result ? STATUS_FAILED : STATUS_OK;
	if (id >= LAYER_TENSORS)
		return fail("%s: %s", tensor_name(id), salvo_last_error());
	return fail("layers.%u.%s: %s", layer, tensor_name(id), salvo_last_error());
}

int whole_load(struct salvo_decoder *decoder, struct model *model)
{
	const struct model_config *config = &model->config;
	const u64 tied_again = config->tied ? (u64)config->vocabulary * config->hidden : 0;
	struct loader loader = {
		.decoder = decoder,
		.model = model,
		.progress = progress_start("loading", model_weight_count(config) + tied_again),
	};
	int status = STATUS_OK;

	for (u32 layer = 0; !status && layer < config->layers; layer++)
		for (u32 part = 0; !status && part < SALVO_PART_FINAL_NORM; part++)
			status = load_part(&loader, part, layer);
	for (u32 part = SALVO_PART_FINAL_NORM; !status && part < ARRAY_SIZE(tensors); part++)
		status = load_part(&loader, part, 0);
	progress_end(&loader.progress);
	return status;
}

int whole_find(struct salvo_decoder *decoder, struct model *model, enum tensor_id id, u32 layer,
	       struct model_tensor *tensor)
{
	const struct model_config *config = &model->config;
	u32 part = 0;

	if (model_find(model, id, layer, tensor))
		return STATUS_FAILED;
	if (!tensor_shape(config, id).rows || id == TENSOR_EMBEDDING)
		return STATUS_OK;
	while (tensors[part] != id)
		part++;
	tensor->held = matrix_create(ELEMENT_F32, tensor->rows, tensor->columns);
	if (salvo_decoder_read_matrix(decoder, part, layer, tensor->held.data))
		return fail_in_library();
	if (heads_need_arranging(config, config->head_dim, id)) {
		struct matrix arranged = tensor->held;

		tensor->held = heads_restore_matrix(config, id, &arranged);
		matrix_free(&arranged);
	}
	return STATUS_OK;
}

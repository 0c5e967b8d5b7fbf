// SPDX-License-Identifier: MIT
#include <string.h>

#include "model.h"
#include "tools/common/command.h"

void model_seed(struct model *model, const struct model_config *config, u64 seed)
{
	*model = (struct model){ .config = *config, .seed = seed };
}

int model_open(struct model *model, const char *path, const struct model_use *use)
{
	int status = model_files_open(&model->files, path, use);

	model->config = model->files.config;
	return status;
}

void model_close(struct model *model)
{
	model_files_close(&model->files);
}

u64 model_weight_count(const struct model_config *config)
{
	u64 count = 0;

	for (enum tensor_id id = 0; id < TENSOR_COUNT; id++) {
		const struct tensor_shape shape = tensor_shape(config, id);
		const u64 copies = id < LAYER_TENSORS ? config->layers : 1;

		if (id != TENSOR_HEAD || !config->tied)
			count += copies * (shape.rows ?: 1) * shape.columns;
	}
	return count;
}

int model_find(struct model *model, enum tensor_id id, u32 layer, struct model_tensor *tensor)
{
	const struct tensor_shape shape = tensor_shape(&model->config, id);
	u64 state;

	*tensor = (struct model_tensor){ .rows = shape.rows ?: 1, .columns = shape.columns };
	if (model->files.folder)
		return model_files_find(&model->files, id, layer, &tensor->stored);
	if (id == TENSOR_HEAD && model->config.tied)
		id = TENSOR_EMBEDDING;
	state = model->seed << 32 | (layer * TENSOR_COUNT + id);
	seeded_rows_init(&tensor->seeded, seeded_bits(&state), shape.columns,
			 seeded_spread(&model->config, id));
	return STATUS_OK;
}

int model_tensor_read(const struct model_tensor *tensor, u32 first, u32 count,
		      struct matrix *matrix)
{
	const size_t row_size = tensor->columns * element_size(tensor->held.type);

	if (tensor->held.data) {
		*matrix = matrix_create(tensor->held.type, count, tensor->columns);
		memcpy(matrix->data, (char *)tensor->held.data + first * row_size,
		       count * row_size);
		return STATUS_OK;
	}
	if (tensor->stored.source)
		return stored_matrix_read(&tensor->stored, first, count, matrix);
	*matrix = seeded_rows_make(&tensor->seeded, first, count);
	return STATUS_OK;
}

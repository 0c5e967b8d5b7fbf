// SPDX-License-Identifier: MIT
#include "matrix.h"

#include <errno.h>
#include <stdlib.h>

#include "rows.h"
#include "settings.h"

/* With operands shorter than 2^11, no sum of a row shorter than 2^4 can overflow fp16. */
#define FP16_ROW_EXPONENT	4

#define FEW_OUTPUTS		32
#define PAGE_BYTES		4096

struct packing {
	struct matrix *matrix;
	const struct source *source;
	float *row;
	bool not_finite;
};

bool source_can_read(enum ggml_type type)
{
	return type == GGML_TYPE_F32 || ggml_get_type_traits(type)->to_float;
}

void source_read(const struct source *source, uint32_t first, uint32_t count, float *rows)
{
	size_t row_bytes = ggml_row_size(source->type, source->columns);
	const char *from = (const char *)source->data + first * row_bytes;

	if (source->type == GGML_TYPE_F32)
		memcpy(rows, from, count * row_bytes);
	else
		ggml_get_type_traits(source->type)->to_float(from, rows,
							     (int64_t)count * source->columns);
}

/*
 * A router's small errors choose other experts, so llama.cpp does not quantise it either. Nor do
 * errors even out over a few outputs, whose bytes hardly count.
 */
static bool is_integer(const char *name, uint64_t outputs)
{
	return !settings.fp16 && outputs > FEW_OUTPUTS && !strstr(name, "ffn_gate_inp");
}

uint64_t matrix_bytes(const char *name, uint64_t outputs, uint64_t columns)
{
	uint64_t values = ROUND_UP(outputs, 32) * ROUND_UP(columns, ROW_BLOCK);

	return ROUND_UP(values * (is_integer(name, outputs) ? 1 : 2), PAGE_BYTES);
}

static int read_rows(void *context, uint32_t first, uint32_t count, void *rows)
{
	struct packing *packing = context;
	struct matrix *matrix = packing->matrix;

	for (size_t i = 0; i < count; i++) {
		float *row = matrix->integer ? packing->row : (float *)rows + i * matrix->inputs;
		float *scale = &matrix->scales[first + i];

		source_read(packing->source, first + i, 1, row);
		memset(row + matrix->columns, 0, (matrix->inputs - matrix->columns) * sizeof(*row));
		if (matrix->integer) {
			row_mix(row, matrix->inputs);
			*scale = row_round(row, matrix->inputs, (int8_t *)rows + i * matrix->inputs,
					   NULL) / (ROW_MIX_GAIN * ROW_MIX_GAIN);
		} else {
			*scale = row_normalise(row, matrix->inputs, FP16_ROW_EXPONENT);
		}
		if (isnan(*scale)) {
			packing->not_finite = true;
			errno = ERANGE;
			return -1;
		}
	}
	return 0;
}

static int create_weights(struct packing *packing)
{
	struct matrix *matrix = packing->matrix;
	struct salvo_weights_desc desc = {
		.size = sizeof(desc),
		.outputs = matrix->outputs,
		.inputs = matrix->inputs,
		.matrix.type = matrix->integer ? SALVO_I8 : SALVO_F32,
		.reader = read_rows,
		.context = packing,
	};

	matrix->packed = salvo_weights_create(matrix->handle->device, &desc);
	if (matrix->packed)
		return 0;
	return fail("cannot load %s: %s", matrix->name,
		    packing->not_finite ? "it holds a value that is not finite" :
					  salvo_last_error());
}

int matrix_pack(struct matrix *matrix, const char *name, const struct source *source,
		uint32_t outputs)
{
	struct packing packing = { .matrix = matrix, .source = source };
	int err = -1;

	*matrix = (struct matrix){
		.name = name,
		.outputs = outputs,
		.columns = source->columns,
		.inputs = ROUND_UP(source->columns, ROW_BLOCK),
		.integer = is_integer(name, outputs),
		.tolerant = strstr(name, "ffn_"),
		.scales = allocate(outputs, sizeof(float)),
		.handle = handle_reserve(matrix_bytes(name, outputs, source->columns)),
	};
	packing.row = allocate(matrix->inputs, sizeof(float));
	if (matrix->scales && matrix->handle && packing.row)
		err = create_weights(&packing);
	free(packing.row);
	if (err)
		matrix_release(matrix);
	return err;
}

void matrix_release(struct matrix *matrix)
{
	salvo_weights_destroy(matrix->packed);
	if (matrix->handle)
		handle_release(matrix->handle,
			       matrix_bytes(matrix->name, matrix->outputs, matrix->columns));
	free(matrix->scales);
	*matrix = (struct matrix){};
}

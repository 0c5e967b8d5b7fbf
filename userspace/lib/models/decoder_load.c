// SPDX-License-Identifier: MIT
/* Folding, rotating and packing a decoder's tensors, and undoing that. */
#include <math.h>

#include "decoder_parts.h"
#include "half.h"
#include "host/convert.h"
#include "host/weight_rows.h"

/* Rows that are asked of a reader at once. */
#define READ_ROWS	16U

/* Keeps the rows of a strip from falling into the same sets of the CPU's cache. */
#define ROW_SKEW	16U

struct source {
	const struct tensor *tensor;
	/* The reader's rows from @first on, or else all of the caller's. */
	struct salvo_array array;
	salvo_row_reader reader;
	void *context;
	u32 first;
	u32 count;
};

/* Those columns of a row, as floats. */
static int read_row(struct source *source, u32 row, struct share columns, float *to)
{
	const struct tensor *tensor = source->tensor;
	struct salvo_array array = source->array;

	if (source->reader && row - source->first >= source->count) {
		source->first = row;
		source->count = min(READ_ROWS, tensor->rows - row);
		if (source->reader(source->context, row, source->count, (void *)array.data))
			return fail(errno, "cannot read row %u of %s: %m", row, tensor->name);
	}
	widen_to_floats(to, (const u8 *)array.data + (row - source->first) * array.stride +
			columns.first * type_size(array.type), array.type, columns.count);
	return 0;
}

static int read_whole_row(struct source *source, u32 row, float *to)
{
	return read_row(source, row, (struct share){ 0, source->tensor->columns }, to);
}

static int fail_not_finite(const struct tensor *tensor)
{
	return fail(ERANGE, "%s has values that are not finite in fp16", tensor->name);
}

static int read_vector(struct source *source, float *row)
{
	if (read_whole_row(source, 0, row))
		return -1;
	for (u32 i = 0; i < source->tensor->columns; i++)
		if (!(fabsf(row[i]) <= HALF_MAX))
			return fail_not_finite(source->tensor);
	return 0;
}

static int load_gain(struct source *source, float *row)
{
	const struct tensor *tensor = source->tensor;

	if (read_vector(source, row))
		return -1;
	tensor->sublayer->gain = zalloc(tensor->columns * sizeof(*row));
	if (!tensor->sublayer->gain)
		return -1;
	memcpy(tensor->sublayer->gain, row, tensor->columns * sizeof(*row));
	return 0;
}

static int load_head_gain(struct source *source, float *row)
{
	const struct tensor *tensor = source->tensor;
	const struct model *model = &tensor->decoder->runner.model;
	u16 *gain = read_vector(source, row) ? NULL : zalloc(model->cache.head_dim * sizeof(*gain));

	if (!gain)
		return -1;
	for (u32 i = 0; i < tensor->columns; i++)
		gain[rope_padded_channel(model->rope, i)] = half_from_float(row[i]);
	if (tensor->part == SALVO_PART_Q_NORM)
		tensor->layer->query_gain = gain;
	else
		tensor->layer->key_gain = gain;
	return 0;
}

static int load_bias(struct source *source, float *row)
{
	const struct tensor *tensor = source->tensor;

	if (read_vector(source, row))
		return -1;
	for (u32 i = 0; i < tensor->columns; i++) {
		struct spot spot = tensor_spot(tensor, i);
		struct salvo_weights *weights = tensor->sublayer->in[spot.part];

		weights->bias = weights->bias ?: zalloc(weights->outputs * sizeof(u16));
		if (!weights->bias)
			return -1;
		weights->bias[spot.index] = half_from_float(row[i]);
	}
	return 0;
}

/* Past the floats of a row. */
static s8 *spare_bytes(const struct tensor *tensor, float *row)
{
	return (s8 *)(row + max(tensor->columns, MAX_NORM_WIDTH));
}

static void multiply_row(float *restrict row, const float *restrict gain, u32 count)
{
	for (u32 i = 0; i < count; i++)
		row[i] *= gain[i];
}

static int load_from_state(struct source *source, float *row)
{
	const struct tensor *tensor = source->tensor;

	for (u32 i = 0; i < tensor->rows; i++) {
		struct spot spot = tensor_spot(tensor, i);

		if (read_whole_row(source, i, row))
			return -1;
		multiply_row(row, tensor->sublayer->gain, tensor->columns);
		rotate_row(&tensor->decoder->rotation, row, false);
		if (!weights_put_row(tensor->sublayer->in[spot.part], spot.index, row,
				     spare_bytes(tensor, row)))
			return fail_not_finite(tensor);
	}
	return 0;
}

/* One part of a matrix into the state, as floats. The rotation mixes all its rows. */
struct strip {
	struct salvo_weights *weights;
	struct share columns;
	size_t stride;
	float *data;
	/* Where each of the caller's columns lies in a row. */
	u32 *places;
};

static int strip_start(struct strip *strip, const struct tensor *tensor, u32 part)
{
	strip->weights = tensor->sublayer->out[part];
	strip->columns = tensor_part_columns(tensor, part);
	strip->stride = strip->weights->inputs + ROW_SKEW;
	strip->data = zalloc(sizeof(float) * strip->stride * tensor->rows);
	strip->places = zalloc(sizeof(u32) * strip->columns.count);
	if (!strip->data || !strip->places)
		return -1;
	for (u32 i = 0; i < strip->columns.count; i++)
		strip->places[i] = tensor_spot(tensor, strip->columns.first + i).index;
	return 0;
}

static void strip_free(struct strip *strip)
{
	free(strip->data);
	free(strip->places);
}

static int load_strip(struct source *source, const struct strip *strip, float *row)
{
	const struct tensor *tensor = source->tensor;

	for (u32 i = 0; i < tensor->rows; i++) {
		if (read_row(source, i, strip->columns, row))
			return -1;
		for (u32 column = 0; column < strip->columns.count; column++)
			strip->data[i * strip->stride + strip->places[column]] = row[column];
	}
	rotate_columns(&tensor->decoder->rotation, strip->data, strip->stride,
		       strip->weights->inputs, false);
	for (u32 i = 0; i < tensor->rows; i++)
		if (!weights_put_row(strip->weights, i, strip->data + i * strip->stride,
				     spare_bytes(tensor, row)))
			return fail_not_finite(tensor);
	return 0;
}

static int load_into_state(struct source *source, float *row)
{
	int result = 0;

	for (u32 part = 0; part < source->tensor->split->parts && !result; part++) {
		struct strip strip;

		result = strip_start(&strip, source->tensor, part) ?:
			 load_strip(source, &strip, row);
		strip_free(&strip);
	}
	return result;
}

/* bfloat16 stays as it is, because fp16 would round its small values. */
static int load_embedding(struct source *source, float *row)
{
	const struct tensor *tensor = source->tensor;
	bool keep = source->array.type == SALVO_BF16;
	size_t stride = sizeof(u16) * tensor->columns;
	u8 *table = zalloc(stride * tensor->rows + sizeof(u16) * RUN_CHANNELS);

	for (u32 i = 0; table && i < tensor->rows; i++) {
		int result = read_whole_row(source, i, row);

		if (!result && round_to_halves(table + i * stride, RUN_CHANNELS * sizeof(u16), row,
					       SALVO_F32, tensor->columns) >= HALF_INFINITY)
			result = fail_not_finite(tensor);
		if (result) {
			free(table);
			return -1;
		}
		if (keep)
			memcpy(table + i * stride, (const u8 *)source->array.data +
			       i * source->array.stride, stride);
	}
	tensor->decoder->embedding = (struct salvo_array){
		table, keep ? SALVO_BF16 : SALVO_F16, stride,
	};
	return table ? 0 : -1;
}

static bool is_matrix(const struct tensor *tensor)
{
	return tensor->kind == TENSOR_FROM_STATE || tensor->kind == TENSOR_INTO_STATE;
}

/* Zeroed, with room for any row's padding and for spare_bytes(). */
static float *allocate_row(const struct tensor *tensor)
{
	return zalloc(sizeof(float) * max(tensor->columns, MAX_NORM_WIDTH) + MAX_NORM_WIDTH);
}

static int load(struct source *source)
{
	static int (*const loaders[])(struct source *source, float *row) = {
		[TENSOR_GAIN] = load_gain,
		[TENSOR_HEAD_GAIN] = load_head_gain,
		[TENSOR_BIAS] = load_bias,
		[TENSOR_FROM_STATE] = load_from_state,
		[TENSOR_INTO_STATE] = load_into_state,
		[TENSOR_EMBEDDING] = load_embedding,
	};
	const struct tensor *tensor = source->tensor;
	float *row;
	int result;

	if (tensor_check_order(tensor) || (is_matrix(tensor) && decoder_allocate(tensor->decoder)))
		return -1;
	row = allocate_row(tensor);
	result = row ? loaders[tensor->kind](source, row) : -1;
	free(row);
	if (!result)
		tensor->layer->loaded |= BIT(tensor->part);
	return result;
}

int salvo_decoder_load(struct salvo_decoder *decoder, enum salvo_part part, uint32_t layer,
		       struct salvo_array values)
{
	struct tensor tensor;

	if (decoder_find_tensor(decoder, part, layer, &tensor))
		return -1;
	if (tensor.rows == 1)
		values.stride = 0;
	return array_check(&values, tensor.columns, false, tensor.name) ?:
	       load(&(struct source){ .tensor = &tensor, .array = values });
}

int salvo_decoder_load_rows(struct salvo_decoder *decoder, enum salvo_part part, uint32_t layer,
			    salvo_row_reader reader, void *context)
{
	struct tensor tensor;
	struct source source = { .tensor = &tensor, .reader = reader, .context = context };
	void *rows;
	int result;

	if (decoder_find_tensor(decoder, part, layer, &tensor))
		return -1;
	if (!reader)
		return fail(EINVAL, "the reader of %s is missing", tensor.name);
	rows = zalloc(sizeof(float) * READ_ROWS * tensor.columns);
	source.array = (struct salvo_array){ rows, SALVO_F32, sizeof(float) * tensor.columns };
	result = rows ? load(&source) : -1;
	free(rows);
	return result;
}

static int read_from_state(const struct tensor *tensor, float *values)
{
	const float *gain = tensor->sublayer->gain;
	float *row = allocate_row(tensor);

	for (u32 i = 0; row && i < tensor->rows; i++) {
		struct spot spot = tensor_spot(tensor, i);

		weights_get_row(tensor->sublayer->in[spot.part], spot.index, row);
		rotate_row(&tensor->decoder->rotation, row, true);
		for (u32 column = 0; column < tensor->columns; column++)
			*values++ = gain[column] ? row[column] / gain[column] : 0;
	}
	free(row);
	return row ? 0 : -1;
}

static void read_strip(const struct tensor *tensor, const struct strip *strip, float *values)
{
	for (u32 i = 0; i < tensor->rows; i++)
		weights_get_row(strip->weights, i, strip->data + i * strip->stride);
	rotate_columns(&tensor->decoder->rotation, strip->data, strip->stride,
		       strip->weights->inputs, true);
	for (size_t i = 0; i < tensor->rows; i++)
		for (u32 column = 0; column < strip->columns.count; column++)
			values[i * tensor->columns + strip->columns.first + column] =
				strip->data[i * strip->stride + strip->places[column]];
}

int salvo_decoder_read_matrix(struct salvo_decoder *decoder, enum salvo_part part, uint32_t layer,
			      float *values)
{
	struct tensor tensor;
	int result = 0;

	if (decoder_find_tensor(decoder, part, layer, &tensor))
		return -1;
	if (!is_matrix(&tensor) || !values)
		return fail(EINVAL, "%s cannot be read back", tensor.name);
	if (!(tensor.layer->loaded & BIT(part)))
		return fail(ENODATA, "%s has not been loaded", tensor.name);
	if (tensor.kind == TENSOR_FROM_STATE)
		return read_from_state(&tensor, values);
	for (u32 i = 0; i < tensor.split->parts && !result; i++) {
		struct strip strip;

		result = strip_start(&strip, &tensor, i);
		if (!result)
			read_strip(&tensor, &strip, values);
		strip_free(&strip);
	}
	return result;
}

// SPDX-License-Identifier: MIT
#include "weights.h"

#include <stdio.h>

#include "convert.h"
#include "half.h"

/* Rows that are asked of a reader at once. */
#define READ_ROWS		32U

/* Beyond this, a sum of products of -128 could overflow. */
#define MAX_INT8_INPUTS		131071U

static u32 element_size(const struct salvo_weights *weights)
{
	return weights->integer ? sizeof(s8) : sizeof(u16);
}

u32 weights_slice_inputs(const struct salvo_weights *weights, u32 slice)
{
	return min(weights->slice_inputs,
		   ALIGN(weights->inputs, RUN_CHANNELS) - slice * weights->slice_inputs);
}

u32 weights_offset(const struct salvo_weights *weights, u32 slice, u32 output)
{
	return weights->offset + element_size(weights) *
	       (slice * weights->slice_inputs * ALIGN(weights->outputs, RUN_CHANNELS) +
		output * weights_slice_inputs(weights, slice));
}

u32 weights_row_offset(const struct salvo_weights *weights, u32 slice, u32 output)
{
	u32 run_bytes = RUN_CHANNELS * element_size(weights), group = TILE_BYTES / run_bytes;

	return weights_offset(weights, slice, output - output % group) + output % group * run_bytes;
}

u64 weights_bytes(const struct salvo_weights *weights)
{
	return (u64)ALIGN(weights->outputs, RUN_CHANNELS) * ALIGN(weights->inputs, RUN_CHANNELS) *
	       element_size(weights);
}

static int check_layer(struct salvo_weights_desc *desc, const char *name)
{
	bool integer = desc->matrix.type == SALVO_I8;
	u32 max_inputs = integer ? MAX_INT8_INPUTS : MAX_COLUMNS;

	if (!desc->outputs || desc->outputs > MAX_COLUMNS)
		return fail(EINVAL, "%s has %u outputs; the range is 1 to %u", name, desc->outputs,
			    MAX_COLUMNS);
	if (!desc->inputs || desc->inputs > max_inputs)
		return fail(EINVAL, "%s has %u inputs; the range is 1 to %u", name, desc->inputs,
			    max_inputs);
	if (integer && desc->bias.data)
		return fail(EINVAL, "%s is int8, which takes no bias; add it after dequantising",
			    name);
	if (desc->matrix.data || !desc->reader)
		return array_check(&desc->matrix, desc->inputs, integer, name);
	if (!integer && !type_is_float(desc->matrix.type))
		return fail(EINVAL, "the reader of %s cannot return %s", name,
			    type_name(desc->matrix.type));
	return 0;
}

struct salvo_weights *weights_lay_out(u32 outputs, u32 inputs, bool integer)
{
	u32 slices = DIV_ROUND_UP(inputs, integer ? MAX_SLICE_INPUTS_INT8 : MAX_SLICE_INPUTS);
	struct salvo_weights *weights = zalloc(sizeof(*weights));

	if (!weights)
		return NULL;
	weights->refs = 1;
	weights->outputs = outputs;
	weights->inputs = inputs;
	weights->integer = integer;
	weights->slice_inputs = ALIGN(DIV_ROUND_UP(inputs, slices), RUN_CHANNELS);
	return weights;
}

struct salvo_weights *weights_plan(struct salvo_weights_desc *desc, const char *name)
{
	struct salvo_weights *weights;
	char bias_name[64];

	if (check_layer(desc, name))
		return NULL;
	weights = weights_lay_out(desc->outputs, desc->inputs, desc->matrix.type == SALVO_I8);
	if (!weights || !desc->bias.data)
		return weights;

	snprintf(bias_name, sizeof(bias_name), "the bias of %s", name);
	weights->bias = halves_from_vector(desc->bias, desc->outputs, bias_name);
	if (weights->bias)
		return weights;
	free(weights);
	return NULL;
}

static void pack_int8_row(u8 *to, const u8 *from, u32 count)
{
	for (; count >= RUN_CHANNELS; count -= RUN_CHANNELS, from += RUN_CHANNELS, to += TILE_BYTES)
		memcpy(to, from, RUN_CHANNELS);
	if (count)
		memcpy(to, from, count);
}

bool weights_pack_row(const struct salvo_weights *weights, u8 *to, u32 output, const void *row,
		      enum salvo_type type)
{
	for (u32 slice = 0; slice < weights_slices(weights); slice++) {
		u32 first = slice * weights->slice_inputs;
		u32 count = min(weights->slice_inputs, weights->inputs - first);
		const u8 *from = (const u8 *)row + first * type_size(type);
		u8 *runs = to + weights_row_offset(weights, slice, output);

		if (weights->integer)
			pack_int8_row(runs, from, count);
		else if (round_to_halves(runs, TILE_BYTES, from, type, count) >= HALF_INFINITY)
			return false;
	}
	return true;
}

static int pack_rows(const struct salvo_weights *weights, u8 *to, struct salvo_array rows,
		     u32 first, u32 count, const char *name)
{
	for (u32 i = 0; i < count; i++)
		if (!weights_pack_row(weights, to, first + i,
				      (const u8 *)rows.data + i * rows.stride, rows.type))
			return fail(ERANGE, "row %u of %s is not finite in fp16", first + i, name);
	return 0;
}

int weights_pack(const struct salvo_weights *weights, u8 *to, struct salvo_array matrix,
		 const char *name)
{
	return pack_rows(weights, to, matrix, 0, weights->outputs, name);
}

static int pack_from_reader(const struct salvo_weights *weights,
			    const struct salvo_weights_desc *desc, const char *name)
{
	struct salvo_array rows = { .type = desc->matrix.type };
	void *memory;
	int result = 0;

	rows.stride = weights->inputs * type_size(rows.type);
	memory = zalloc(READ_ROWS * rows.stride);
	if (!memory)
		return -1;
	rows.data = memory;
	for (u32 first = 0; first < weights->outputs && !result; first += READ_ROWS) {
		u32 count = min(READ_ROWS, weights->outputs - first);

		if (desc->reader(desc->context, first, count, memory))
			result = fail(errno, "cannot read row %u of %s: %m", first, name);
		else
			result =
				pack_rows(weights, weights->buffer->data, rows, first, count, name);
	}
	free(memory);
	return result;
}

static int fill_buffer(struct salvo_device *device, u32 count, struct salvo_weights_desc *descs,
		       const char *const *names, struct salvo_weights **weights)
{
	struct salvo_buffer *buffer;
	u64 size = 0;

	if (missing(device))
		return -1;
	for (u32 i = 0; i < count; i++) {
		weights[i] = weights_plan(&descs[i], names[i]);
		if (!weights[i])
			return -1;
		weights[i]->offset = size;
		size += weights_bytes(weights[i]);
	}
	if (size > UINT32_MAX)
		return fail(ENOSPC, "%llu bytes of weights do not fit a handle's address space",
			    (unsigned long long)size);
	buffer = salvo_buffer_create(device, size);
	if (!buffer)
		return -1;
	for (u32 i = 0; i < count; i++)
		weights[i]->buffer = i ? hold(buffer) : buffer;
	for (u32 i = 0; i < count; i++)
		if (descs[i].matrix.data ?
		    weights_pack(weights[i], buffer->data, descs[i].matrix, names[i]) :
		    pack_from_reader(weights[i], &descs[i], names[i]))
			return -1;
	return salvo_buffer_clean(buffer, 0, size);
}

int weights_create_many(struct salvo_device *device, u32 count, struct salvo_weights_desc *descs,
			const char *const *names, struct salvo_weights **weights)
{
	memset(weights, 0, count * sizeof(struct salvo_weights *));
	if (!fill_buffer(device, count, descs, names, weights))
		return 0;
	for (u32 i = 0; i < count; i++) {
		salvo_weights_destroy(weights[i]);
		weights[i] = NULL;
	}
	return -1;
}

struct salvo_weights *salvo_weights_create(struct salvo_device *device,
					   const struct salvo_weights_desc *desc)
{
	const char *name = "the matrix";
	struct salvo_weights_desc layer;
	struct salvo_weights *weights;

	if (copy_grown(&layer, sizeof(layer), offsetof(struct salvo_weights_desc, reader), desc,
		       "salvo_weights_desc") ||
	    weights_create_many(device, 1, &layer, &name, &weights))
		return NULL;
	return weights;
}

void salvo_weights_destroy(struct salvo_weights *weights)
{
	if (!release(weights))
		return;
	salvo_buffer_destroy(weights->buffer);
	free(weights->bias);
	free(weights->lengths);
	free(weights->scales);
	free(weights);
}

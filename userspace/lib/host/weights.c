// SPDX-License-Identifier: MIT
#include "weights.h"

#include <stdio.h>

#include "convert.h"
#include "half.h"

/* One run of inputs for one group of outputs, at either precision. */
#define TILE_BYTES		1024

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

u32 weights_max_rows(const struct salvo_weights *weights)
{
	return task_max_rows(weights->slice_inputs * element_size(weights) / ATOM_BYTES,
			     weights->integer);
}

u32 weights_offset(const struct salvo_weights *weights, u32 slice, u32 output)
{
	return weights->offset + element_size(weights) *
	       (slice * weights->slice_inputs * ALIGN(weights->outputs, RUN_CHANNELS) +
		output * weights_slice_inputs(weights, slice));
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
	return array_check(&desc->matrix, desc->inputs, integer, name);
}

struct salvo_weights *weights_plan(struct salvo_weights_desc *desc, const char *name)
{
	struct salvo_weights *weights;
	char bias_name[64];
	u32 slices;

	if (check_layer(desc, name))
		return NULL;
	weights = zalloc(sizeof(*weights));
	if (!weights)
		return NULL;
	weights->refs = 1;
	weights->outputs = desc->outputs;
	weights->inputs = desc->inputs;
	weights->integer = desc->matrix.type == SALVO_I8;
	slices = DIV_ROUND_UP(desc->inputs,
			      weights->integer ? MAX_SLICE_INPUTS_INT8 : MAX_SLICE_INPUTS);
	weights->slice_inputs = ALIGN(DIV_ROUND_UP(desc->inputs, slices), RUN_CHANNELS);
	if (!desc->bias.data)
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

int weights_pack(const struct salvo_weights *weights, u8 *to, struct salvo_array matrix,
		 const char *name)
{
	u32 run_bytes = RUN_CHANNELS * element_size(weights);
	u32 group = TILE_BYTES / run_bytes;

	for (u32 output = 0; output < weights->outputs; output++) {
		const u8 *row = (const u8 *)matrix.data + output * matrix.stride;

		for (u32 slice = 0; slice < weights_slices(weights); slice++) {
			u32 first = slice * weights->slice_inputs;
			u32 count = min(weights->slice_inputs, weights->inputs - first);
			const u8 *from = row + first * type_size(matrix.type);
			u8 *runs = to + weights_offset(weights, slice, output - output % group) +
				   output % group * run_bytes;

			if (weights->integer)
				pack_int8_row(runs, from, count);
			else if (round_to_halves(runs, TILE_BYTES, from, matrix.type, count) >=
				 HALF_INFINITY)
				return fail(ERANGE, "row %u of %s is not finite in fp16", output,
					    name);
		}
	}
	return 0;
}

static int fill_buffer(struct salvo_device *device, u32 count, struct salvo_weights_desc *descs,
		       const char *const *names, struct salvo_weights **weights)
{
	struct salvo_buffer *buffer;
	u64 size = 0;

	/* salvo_device_open() has left its own message. */
	if (!device)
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
		if (weights_pack(weights[i], buffer->data, descs[i].matrix, names[i]))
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

	if (copy_sized(&layer, sizeof(layer), desc, "salvo_weights_desc") ||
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
	free(weights);
}

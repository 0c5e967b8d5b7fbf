/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_WEIGHTS_H
#define SALVO_LIB_WEIGHTS_H

#include "device/device.h"
#include "task/task.h"

#define MAX_COLUMNS		1048576U

/* The most input channels with which a task still takes 64 rows. */
#define MAX_SLICE_INPUTS	2048U
#define MAX_SLICE_INPUTS_INT8	3584U

/* The inputs are cut into slices, and each slice is packed as a matrix of its own. */
struct salvo_weights {
	atomic_uint refs;
	struct salvo_buffer *buffer;
	u32 offset;
	u32 outputs;
	u32 inputs;
	u32 slice_inputs;
	bool integer;
	u16 *bias;
};

/* Where a weight lies in a packed fp16 matrix, in elements. */
static inline size_t weight_index(u32 output, u32 input, u32 inputs)
{
	return (size_t)(output / GROUP_CHANNELS) * GROUP_CHANNELS * inputs +
	       input / RUN_CHANNELS * GROUP_CHANNELS * RUN_CHANNELS +
	       output % GROUP_CHANNELS * RUN_CHANNELS + input % RUN_CHANNELS;
}

static inline u32 weights_slices(const struct salvo_weights *weights)
{
	return DIV_ROUND_UP(weights->inputs, weights->slice_inputs);
}

/* With the padding. */
u32 weights_slice_inputs(const struct salvo_weights *weights, u32 slice);

/* The most rows that one task multiplies by a slice. */
u32 weights_max_rows(const struct salvo_weights *weights);

/* Where the kernels from @output on lie in the buffer. */
u32 weights_offset(const struct salvo_weights *weights, u32 slice, u32 output);

/* Checks a layer and lays it out, with no memory yet. @name starts each message. */
struct salvo_weights *weights_plan(struct salvo_weights_desc *desc, const char *name);
u64 weights_bytes(const struct salvo_weights *weights);

/* Into zeroed memory. */
int weights_pack(const struct salvo_weights *weights, u8 *to, struct salvo_array matrix,
		 const char *name);

/* Packs layers into one buffer, which costs a job one binding. Returns all or none. */
int weights_create_many(struct salvo_device *device, u32 count, struct salvo_weights_desc *descs,
			const char *const *names, struct salvo_weights **weights);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_WEIGHTS_H
#define SALVO_LIB_WEIGHTS_H

#include "device/device.h"
#include "layout.h"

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

	/* The rest is for rows that weights_put_row() has stored: each one's length, */
	float *lengths;
	/* and in int8 what its step of 1 is worth. */
	float *scales;
	/* The first row of a second matrix that was put with the first, or zero. */
	u32 second;
};

static inline u32 weights_slices(const struct salvo_weights *weights)
{
	return DIV_ROUND_UP(weights->inputs, weights->slice_inputs);
}

/* With the padding. */
u32 weights_slice_inputs(const struct salvo_weights *weights, u32 slice);

/* Where the kernels from @output on lie in the buffer. */
u32 weights_offset(const struct salvo_weights *weights, u32 slice, u32 output);

/* With no memory yet. */
struct salvo_weights *weights_lay_out(u32 outputs, u32 inputs, bool integer);

/* Where the first run of that slice of a row lies in the buffer. The next is a tile further. */
u32 weights_row_offset(const struct salvo_weights *weights, u32 slice, u32 output);

/* Stores a row of any type that suits the weights. Returns whether it is finite in fp16. */
bool weights_pack_row(const struct salvo_weights *weights, u8 *to, u32 output, const void *row,
		      enum salvo_type type);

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

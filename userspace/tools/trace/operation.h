/* SPDX-License-Identifier: MIT */
/* What a task does, worked out from the registers as they stand at its enable word. */
#ifndef SALVO_TRACE_OPERATION_H
#define SALVO_TRACE_OPERATION_H

#include "load.h"

#define OPERATION_TEXT_SIZE	192
/* Follows the EW stage's ALU codes. */
#define EW_MULTIPLY		16

/* What a task finds in a register that it does not write. */
enum inheritance {
	/* The silicon's two groups take turns, so it is the value of two tasks back. */
	INHERIT_ALTERNATE,
	/* salvo's rule for its programs. */
	INHERIT_PREVIOUS,
};

enum operation_kind {
	OPERATION_UNKNOWN,
	OPERATION_MATMUL,
	OPERATION_CONV,
	OPERATION_DEPTHWISE,
	OPERATION_EW,
	OPERATION_LUT,
	OPERATION_LUT_LOAD,
	OPERATION_COPY,
	OPERATION_POOL,
	OPERATION_KINDS
};

/* The stages that compute on a value, in the order in which it passes them. */
enum stage {
	STAGE_BS_ADD, STAGE_BS_MUL, STAGE_BS_RELU,
	STAGE_BN_MUL, STAGE_BN_ADD, STAGE_BN_RELU,
	STAGE_EW, STAGE_EW_RELU, STAGE_LUT, STAGE_POOL,
	STAGE_COUNT
};

/* Has no padding, so that two can be compared as memory. */
struct operation {
	u32 kind;
	u32 in_precision, out_precision;
	/* Of the input; a matmul's M is @width * @height. */
	u32 width, height, channels;
	u32 kernels, kernel_width, kernel_height, stride_x, stride_y;
	/* The EW stage's ALU code or EW_MULTIPLY, and the pooling method. */
	u32 ew_function, pool_method;
	/* One bit per enum stage. */
	u32 stages;
	/* The output converter multiplies, shifts or offsets. */
	u32 rescales;
};

/* Write a task's @words to @core, and tell what its enable word starts, and its @load. */
void operation_decode(struct operation *operation, struct timing_load *load,
		      struct core_state *core, enum inheritance inheritance, const u64 *words,
		      size_t count);

/* A matmul with nothing behind it but its output stage. */
bool operation_is_plain_matmul(const struct operation *operation);

const char *operation_kind_name(u32 kind);
const char *precision_name(u32 precision);
/* As in "matmul int8 1x1024x2048 -> int32" and, for the shape alone, "1x1024x2048". */
void operation_describe(const struct operation *operation, char text[OPERATION_TEXT_SIZE]);
void operation_shape(const struct operation *operation, char text[OPERATION_TEXT_SIZE]);

/* What a register of the DPU's output stage is for; NULL for any other register. */
const char *output_stage_purpose(u32 reg);

#endif

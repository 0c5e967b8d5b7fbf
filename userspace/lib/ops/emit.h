/* SPDX-License-Identifier: MIT */
/* Cutting work down to the size of a task. */
#ifndef SALVO_LIB_OPS_EMIT_H
#define SALVO_LIB_OPS_EMIT_H

#include "constants.h"
#include "scratch.h"

/* With more, one task would make more columns than two parties have reported. */
#define MAX_TASK_OUTPUTS	4096U

/* An element-wise task of any size. Only its input and its output may have gaps. */
void emit_pass(struct lowering *lowering, struct task task);
void emit_binary(struct lowering *lowering, enum task_op op, struct cube out, struct cube a,
		 struct cube b);
void emit_copy(struct lowering *lowering, struct cube out, struct cube in);

/* A convolution, as however many tasks its rows and output channels take. */
void emit_convolution(struct lowering *lowering, struct task task);

/* The same, with weights that give every output channel @factor times a sum of input lanes. */
void emit_broadcast(struct lowering *lowering, struct task task, u32 first_lane, u32 lanes,
		    float factor);

/* Each output lane is a multiple of the sum of the input's channels. */
struct lane_sums {
	const float *weights;
	/* Channels to pass over. With @offsets, the last of them holds 1 and brings those in. */
	u32 lead;
	const float *offsets;
	/* With more channels, tasks take a slice each and add the sum so far. */
	u32 most_inputs;
};

/* The task may add an operand or a constant, scale the sum and have a ceiling. */
void emit_lane_sums(struct lowering *lowering, struct task task, const struct lane_sums *sums);

#endif

/* SPDX-License-Identifier: MIT */
/* Turning operations into tasks. Documentation/lowering.rst derives each sequence. */
#ifndef SALVO_LIB_LOWER_H
#define SALVO_LIB_LOWER_H

#include "graph/chain.h"

/* Bytes of the fixed region that are set when the chain is compiled. */
struct fixed_block {
	u32 offset;
	u32 size;
	void *data;
	/* Zero for a constant. Otherwise tasks write to it, and this says whose and for what. */
	u64 owner;
};

struct scratch_block {
	u32 offset;
	u32 size;
};

struct job_plan {
	DECLARE_ARRAY(struct task, tasks);
	/* The buffers behind the regions from REGION_WEIGHTS on. */
	DECLARE_ARRAY(struct salvo_buffer *, weights);
	u64 scratch_bytes;
};

/* After a failure, which leaves the thread's error set, every function here does nothing. */
struct lowering {
	struct salvo_chain *chain;
	bool failed;
	DECLARE_ARRAY(struct fixed_block, blocks);
	u64 fixed_bytes;
	u64 workspace_bytes;
	struct job_plan plans[SALVO_MAX_CORES];

	/* Where the next task belongs, and the scratch in use there, by offset. */
	u32 job;
	u32 stage;
	DECLARE_ARRAY(struct scratch_block, scratch);
};

#define lowering_fail(lowering, ...) do {		\
	if (!(lowering)->failed)			\
		error_set(__VA_ARGS__);			\
	(lowering)->failed = true;			\
} while (0)

/* memory.c */

struct cube scratch_take(struct lowering *lowering, u32 planes, u32 rows);
void scratch_give_back(struct lowering *lowering, struct cube cube);

static inline struct cube scratch_like(struct lowering *lowering, struct cube cube)
{
	return scratch_take(lowering, cube.planes, cube.rows);
}

/* A cube with the same fp16 @row in every row. Equal constants share their memory. */
struct cube constant_rows(struct lowering *lowering, const u16 *row, u32 planes, u32 rows);
struct cube constant_filled(struct lowering *lowering, float value, u32 planes, u32 rows);

/* As constant_rows(), but the job may overwrite parts. Operations share it by @purpose and size. */
struct cube workspace_rows(struct lowering *lowering, u16 purpose, const u16 *row, u32 planes,
			   u32 rows);

/* Constant fp16 weights: start, set those that are not zero, and finish. */
struct matrix {
	u16 *data;
	u32 outputs;
	u32 inputs;
};

struct matrix matrix_start(struct lowering *lowering, u32 outputs, u32 inputs);
void matrix_set(struct matrix matrix, u32 output, u32 input, float value);
struct address matrix_finish(struct lowering *lowering, struct matrix matrix);

struct address weights_address(struct lowering *lowering, const struct salvo_weights *weights,
			       u32 slice, u32 output);

/* emit.c */

/* Appends a task that is within the NPU's limits. */
void emit_task(struct lowering *lowering, struct task task);

/* An element-wise task over cubes without gaps, as however many tasks it takes. */
void emit_pass(struct lowering *lowering, struct task task);
void emit_binary(struct lowering *lowering, enum task_op op, struct cube out, struct cube a,
		 struct cube b);

/* A convolution, as however many tasks its rows and output channels take. */
void emit_convolution(struct lowering *lowering, struct task task);

/* The same, with weights that copy input channel @lane, times @factor, to every output channel. */
void emit_broadcast(struct lowering *lowering, struct task task, u32 lane, float factor);

/* lower.c */

/* Fills the plans of the first @jobs jobs, and the chain's list of stages. */
int lower_chain(struct lowering *lowering, u32 jobs);
void lowering_free(struct lowering *lowering);

/* One operation on one tile, or on one core's share of it. */
struct step {
	const struct salvo_tensor *tensor;
	struct column_range columns;
	u32 rows;
	struct cube out;
	struct cube in[MAX_OPERANDS];
};

void lower_matmul(struct lowering *lowering, const struct step *step);
void lower_reorder(struct lowering *lowering, const struct step *step);
void lower_rms_norm(struct lowering *lowering, const struct step *step);
void lower_rope(struct lowering *lowering, const struct step *step);
void lower_silu(struct lowering *lowering, const struct step *step);
void lower_softmax(struct lowering *lowering, const struct step *step);

#endif

/* SPDX-License-Identifier: MIT */
/* One task of the NPU, as data. */
#ifndef SALVO_LIB_TASK_H
#define SALVO_LIB_TASK_H

#include "cube.h"

/* Wider element-wise tasks give wrong values on silicon. */
#define MAX_PASS_ROWS		8000U
#define MAX_PASS_PLANES		1024U
#define MAX_CONV_ROWS		512U
#define MAX_POOL_WINDOW		16U

#define CBUF_BANKS		12

enum task_kind {
	TASK_PASS,
	TASK_CONV,
	/* The maximum over planes. */
	TASK_POOL,
};

/* Only a convolution has a choice. */
enum precision {
	FP16,
	FP16_TO_FP32,
	INT8_TO_INT8,
	INT8_TO_INT16,
	INT8_TO_INT32,
	INT8_TO_FP16,
};

enum task_op {
	OP_NONE,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MAX,
	/* The operand is one atom for each plane. */
	OP_MULTIPLY_PLANES,
};

/* Arithmetic with constants on the way through the DPU. A zero leaves that step out. */
struct scalar_stage {
	float add;
	float multiply;
	float ceiling;
	bool relu;
};

/* What an integer task reads for eight channels. Only the factors are of use here. */
struct channel_factors {
	s32 addends[ATOM_HALVES];
	s16 zero_points[ATOM_HALVES];
	s16 factors[ATOM_HALVES];
};

/*
 * An integer sum is held between 0 and any @ceiling, then times @scale >> @shift, plus @offset.
 * With no @scale, each channel may have a factor of its own in that place.
 */
struct integer_stage {
	bool has_factors;
	struct address factors;
	u32 ceiling;
	u16 scale;
	u16 shift;
	s32 offset;
};

/* A function's values at the indices from -LUT_REACH to LUT_REACH, as 16-bit integers. */
#define LUT_REACH		16384
#define LUT_STEP_LOG2		5
#define LUT_TABLES		2
struct lut {
	double (*value_at)(double index);
	/* No index is negative, so whatever is in the lower table may stay. */
	bool upper_only;
};

/* What stands before a task, weakest first. */
enum marker {
	MARKER_NONE,
	MARKER_CUT,
	MARKER_STRAND,
	MARKER_BARRIER,
};

enum reuse {
	REUSE_NOTHING,
	REUSE_INPUT,
	REUSE_WEIGHTS,
};

/*
 * The input, or its product with the weights, passes through @bs (add, then multiply), @bn
 * (multiply, then add) and either @op or @lut, in fp32. Integers pass through @integer and @lut.
 */
struct task {
	enum task_kind kind;
	enum precision precision;
	struct cube in;
	struct cube out;
	struct address weights;
	/* An earlier task made the weights. */
	bool written_weights;
	/* They are a matrix of the caller's. */
	bool callers_weights;
	struct scalar_stage bs;
	struct scalar_stage bn;
	struct integer_stage integer;
	enum task_op op;
	struct cube operand;
	const struct lut *lut;
	u8 window;
	u8 window_step;

	/* Its place among the others. task_follow() sets the last two. */
	u32 stage;
	enum marker marker;
	enum reuse reuse;
	u8 uploads;
};

/* What the tasks of a strand have left in its core's tables. */
struct loaded_tables {
	const struct lut *luts[LUT_TABLES];
};

/* Has @task use what @previous, which may be NULL, and those before it left in the core. */
void task_follow(struct task *task, const struct task *previous, struct loaded_tables *tables);

/* The most rows of a convolution whose input has that many planes. */
u32 task_max_rows(u32 planes, bool integer);

u32 task_row_entries(const struct task *task);
u32 task_data_banks(const struct task *task);
u32 task_out_channels(const struct task *task);
u32 task_weight_bytes(const struct task *task);

/* Bit N is set if the task itself rests on enum salvo_assumption N. */
u32 task_assumptions(const struct task *task);

/* Likewise for its coming right after @previous in one kick. */
u32 task_chain_assumptions(const struct task *task, const struct task *previous);

static inline bool task_is_integer(const struct task *task)
{
	return task->precision >= INT8_TO_INT8;
}

/* Multiplies by any @factor from 2^-28 to 2^30, as two fp16 values whose product is closest. */
void task_scale(struct task *task, double factor);

#endif

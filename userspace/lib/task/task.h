/* SPDX-License-Identifier: MIT */
/* One task of the NPU, and its command words. */
#ifndef SALVO_LIB_TASK_H
#define SALVO_LIB_TASK_H

#include "kernel_shim.h"
#include "salvo.h"

/* The NPU moves data in atoms. A plane holds one atom of channels for each row. */
#define ATOM_BYTES		16
#define ATOM_HALVES		8

/* A convolution takes input channels in runs, and makes fp16 output channels in groups. */
#define RUN_CHANNELS		32
#define GROUP_CHANNELS		16

/* Wider element-wise tasks give wrong values on silicon. */
#define MAX_PASS_ROWS		8000

/* The weights of a chain follow these regions, one region per buffer. */
enum region {
	REGION_FIXED,
	REGION_SCRATCH,
	REGION_WEIGHTS,
};

struct address {
	u32 region;
	u32 offset;
};

/* Element (row, channel) lies in plane channel / 8, which starts @pitch atoms after the last. */
struct cube {
	struct address at;
	u32 planes;
	u32 rows;
	u32 pitch;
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

/* A function's values at the indices from -LUT_REACH to LUT_REACH, as 16-bit integers. */
#define LUT_REACH		16384
struct lut {
	double (*value_at)(int index);
};

/*
 * The input, or its product with the weights, passes through @bs (add, then multiply), @bn
 * (multiply, then add) and either @op or @lut, in fp32.
 */
struct task {
	struct cube in;
	struct cube out;
	bool convolve;
	/* int8 operands and int32 output, instead of fp16. */
	bool integer;
	struct address weights;
	struct scalar_stage bs;
	struct scalar_stage bn;
	enum task_op op;
	struct cube operand;
	const struct lut *lut;
	u32 stage;
};

/* Turns the tasks of one program into words, and tracks what they leave in the core. */
struct task_encoder {
	struct salvo_commands *commands;
	/* The fixed region is at the start of slot 0, and the scratch region is here in it. */
	u32 scratch_offset;
	const struct task *previous;
	const struct lut *loaded_lut;
};

/* The most rows of a convolution whose input has that many planes. */
u32 task_max_rows(u32 planes, bool integer);

/* Appends the task's register writes, and adds what it costs to @stage. */
void task_configure(struct task_encoder *encoder, const struct task *task,
		    struct salvo_stage *stage);

/* The same, closed by the wait word. */
void task_encode(struct task_encoder *encoder, const struct task *task, struct salvo_stage *stage);

static inline u32 cube_bytes(struct cube cube)
{
	return cube.planes * cube.rows * ATOM_BYTES;
}

static inline struct cube cube_planes(struct cube cube, u32 first, u32 count)
{
	cube.at.offset += first * cube.pitch * ATOM_BYTES;
	cube.planes = count;
	return cube;
}

/* Of an fp16 cube. */
static inline struct cube cube_channels(struct cube cube, u32 first, u32 count)
{
	return cube_planes(cube, first / ATOM_HALVES, count / ATOM_HALVES);
}

static inline struct cube cube_rows(struct cube cube, u32 first, u32 count)
{
	cube.at.offset += first * ATOM_BYTES;
	cube.rows = count;
	return cube;
}

/* The bytes of a cube with no gaps, seen as one with another number of rows. */
static inline struct cube cube_reshape(struct cube cube, u32 rows)
{
	return (struct cube){ cube.at, cube.planes * cube.rows / rows, rows, rows };
}

static inline struct cube cube_flat(struct cube cube)
{
	return cube_reshape(cube, cube.planes * cube.rows);
}

#endif

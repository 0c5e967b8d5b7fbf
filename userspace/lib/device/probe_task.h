/* SPDX-License-Identifier: MIT */
/* A probe under construction: its memory, its tasks and the results that it should give. */
#ifndef SALVO_LIB_PROBE_TASK_H
#define SALVO_LIB_PROBE_TASK_H

#include "kernel_shim.h"
#include "salvo.h"

/* One slot holds it all. Only the part from PROBE_RESULTS on is compared. */
#define PROBE_RESULTS		(160U << 10)
#define PROBE_RESULT_BYTES	(64U << 10)
#define PROBE_BYTES		(PROBE_RESULTS + PROBE_RESULT_BYTES)

#define PROBE_ATOM		16U
#define PROBE_TABLE_ENTRIES	513U

struct probe {
	struct salvo_commands *commands;
	/* Both start as zeros. */
	u8 *memory, *wanted;
	u32 inputs_end, results_end;
	/* Whether an int8 CONV may use the table. */
	bool has_int16_table;
};

enum probe_op { PROBE_NONE, PROBE_ADD, PROBE_MULTIPLY, PROBE_MULTIPLY_PLANES, PROBE_DIVIDE };
enum probe_type { PROBE_F16, PROBE_I8, PROBE_I16, PROBE_F32 };

/* Zero leaves a step out. */
struct probe_stage {
	float add, multiply;
};

/* A CONV if it has kernels, and else a PASS. Addresses are offsets into the slot. */
struct probe_task {
	u32 in, out, rows, channels;
	u32 weights, kernels;
	enum probe_type in_type, out_type;
	/* For a CONV, row-major in place of cubes. */
	bool rows_in, rows_out;
	/* Bytes between the planes of the output, if there is a gap. */
	u32 out_pitch;
	struct probe_stage bs, bn;
	enum probe_op op;
	u32 operand;
	/* With a @scale, an integer sum is multiplied by @scale / 2^@shift, before any table. */
	u32 scale, shift;
	/* The entries of LE and then LO, if the task looks its values up. */
	const u16 *table;
};

/* The maximum over windows on one plane. Only those above each other may overlap. */
struct probe_pool {
	u32 in, out, width, height, window_width, window_height, step_down;
};

/* Each returns the offset of @bytes more. */
u32 probe_input(struct probe *probe, u32 bytes);
u32 probe_result(struct probe *probe, u32 bytes);

/* Each appends a task and returns its @out. */
u32 probe_task(struct probe *probe, struct probe_task task);
u32 probe_pool(struct probe *probe, struct probe_pool pool);

#endif

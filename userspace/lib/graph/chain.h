/* SPDX-License-Identifier: MIT */
/* A chain, from its list of operations to its jobs. */
#ifndef SALVO_LIB_CHAIN_H
#define SALVO_LIB_CHAIN_H

#include "host/rope.h"
#include "host/weights.h"

#define MAX_OPERANDS		2
#define MAX_NORM_WIDTH		4096U
#define MAX_SOFTMAX_COLUMNS	32768U

enum operation {
	OPERATION_INPUT,
	/* The input that salvo_chain_set_position() writes: rope_row() for each row. */
	OPERATION_ANGLES,
	OPERATION_RMS_NORM,
	OPERATION_MATMUL,
	OPERATION_ROPE,
	OPERATION_ADD,
	OPERATION_MULTIPLY,
	OPERATION_SILU,
	OPERATION_SOFTMAX,
	/* A copy between the two layouts. */
	OPERATION_REORDER,
};

/*
 * A tensor, and the operation that makes it. Each tile of rows is stored as a cube. In the plain
 * layout the cube's channels are the columns, padded with zeros to whole runs. In the head layout
 * its channels are one head's, and its rows are the tile's rows for one head after another.
 */
struct salvo_tensor {
	struct salvo_chain *chain;
	u32 index;
	char name[32];
	enum salvo_type type;
	u32 columns;
	/* Zero in the plain layout. */
	u32 head_dim;
	/* An input or a product can take either layout, so its first user chooses. */
	bool layout_open;
	bool is_output;

	enum operation operation;
	struct salvo_tensor *operands[MAX_OPERANDS];
	struct salvo_weights *weights;
	struct salvo_rope *rope;
	u16 *gain;
	float epsilon;

	/* Of an input: whether a norm takes its whole rows, and whether the last write failed. */
	bool feeds_norm;
	bool refused;

	/* Whether each core makes only its share of the columns. */
	bool split;
	/* Where an input or an output lies in the chain's buffer. */
	u32 offset;
};

/* Rows that go through all the operations together. */
struct tile {
	u32 first_row;
	u32 rows;
	/* The job that takes it, unless all do. */
	u32 job;
};

struct column_range {
	u32 first;
	u32 count;
};

enum chain_state {
	CHAIN_BUILDING,
	CHAIN_READY,
	CHAIN_RUNNING,
	CHAIN_DONE,
};

struct salvo_chain {
	struct salvo_device *device;
	u32 rows;
	DECLARE_ARRAY(struct salvo_tensor *, tensors);
	enum chain_state state;
	/* The first failure in building it. */
	int error;
	char error_text[ERROR_SIZE];

	DECLARE_ARRAY(struct tile, tiles);
	/* The number of cores that share the columns of split tensors. */
	u32 shares;
	/* The inputs come first in the buffer, and the outputs follow. */
	u32 input_bytes;
	u32 output_bytes;
	struct salvo_buffer *buffer;
	struct salvo_job *jobs[SALVO_MAX_CORES];
	DECLARE_ARRAY(struct salvo_stage, stages);
	struct salvo_chain_info info;

	/* What the CPU has written since the last submit; empty if the end is zero. */
	u32 dirty_start;
	u32 dirty_end;
	u32 refused_inputs;
};

static inline bool tensor_is_input(const struct salvo_tensor *tensor)
{
	return tensor->operation <= OPERATION_ANGLES;
}

const char *operation_name(enum operation operation);

/* Makes the thread's latest failure the chain's, unless it has one already. Returns NULL. */
void *chain_keep_error(struct salvo_chain *chain);

/* Fails if the chain has failed before, or is compiled. */
int chain_check_building(struct salvo_chain *chain);

int norm_check_settings(u32 width, float epsilon);

/* Chooses the tiles, the split tensors and the places of inputs and outputs. */
int chain_plan(struct salvo_chain *chain, u32 cores);

/* The columns that one core makes, padding included. */
struct column_range tensor_share(const struct salvo_tensor *tensor, u32 share);

/* The shape of those columns for @rows rows, at no address yet. */
struct cube tensor_shape(const struct salvo_tensor *tensor, struct column_range columns, u32 rows);

/* Those columns of one tile of an input or an output. */
struct cube tensor_cube(const struct salvo_tensor *tensor, struct column_range columns,
			const struct tile *tile);

/* An int32 product is a sum over the slices of its weights, each of which has its own cube. */
u32 tensor_slices(const struct salvo_tensor *tensor);
u32 tensor_slice_bytes(const struct salvo_tensor *tensor);

/* With %SALVO_DISPATCH_AUTO, the device's mode applies. */
int chain_compile(struct salvo_chain *chain, const struct salvo_chain_options *options,
		  enum salvo_dispatch dispatch);

/* Row i takes @positions[i], or without that array @first + i. */
void chain_write_angles(struct salvo_chain *chain, u32 first, const u32 *positions);

/* Fails unless the chain is compiled and has no run in flight. */
int chain_check_idle(const struct salvo_chain *chain);

#endif

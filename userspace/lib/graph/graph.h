/* SPDX-License-Identifier: MIT */
/* What is to be computed: operations on matrices with a row for each token. */
#ifndef SALVO_LIB_GRAPH_H
#define SALVO_LIB_GRAPH_H

#include "host/cache.h"
#include "host/rope.h"
#include "host/weights.h"

#define MAX_OPERANDS		16U
#define NODE_NAME_SIZE		32

#define MAX_NORM_WIDTH		8192U
#define MAX_SOFTMAX_COLUMNS	32768U

/* A norm's width times its epsilon is at least this, so that its scale factors are normal. */
#define MIN_NORM_FLOOR		0.000062f
#define MAX_EPSILON		1.0f

enum operation {
	OPERATION_INPUT,
	/* The input that holds rope_row() for each row. */
	OPERATION_ANGLES,
	OPERATION_RMS_NORM,
	OPERATION_MATMUL,
	OPERATION_ROPE,
	OPERATION_ADD,
	OPERATION_MULTIPLY,
	OPERATION_SILU,
	OPERATION_SOFTMAX,
	/* A copy between two layouts, which only the planner makes. */
	OPERATION_REORDER,
	/* Of any number of operands, none of which is in another sum. One operand is copied. */
	OPERATION_SUM,
	/* Each value as two int8 digits. With an epsilon the rows are normalised first. */
	OPERATION_QUANTIZE,
	/* Those digits as bytes. */
	OPERATION_PACK_DIGITS,
	/* Of both of those and int8 weights with scales, in fp16. */
	OPERATION_DIGIT_MATMUL,
	/* silu(a) * b. */
	OPERATION_SWIGLU,
	/* Of interleaved query heads and key heads, each kind with its gain. */
	OPERATION_HEAD_NORM,
	/* RoPE on interleaved heads. The result has one head after another. */
	OPERATION_ROTATE,
	/* These two have no columns: they change the cache. */
	OPERATION_APPEND_KEYS,
	OPERATION_APPEND_VALUES,
	/* Of turned queries, a mask and the two appends. The result's heads are interleaved. */
	OPERATION_ATTENTION,
	/* Some of the rows, which an input chooses. */
	OPERATION_PICK,
	OPERATION_COUNT,
};

/* Columns of a node's result. */
struct view {
	u32 node;
	u32 first;
	u32 count;
};

/* The heads of one layer that a node works on, and the state that they keep between runs. */
struct heads {
	struct cache_shape cache;
	u32 layer;
	u32 first;
	u32 count;
	/* Query heads for each of them. */
	u32 group;
	/* Rows of the cache that attention covers. */
	u32 length;
	/* The tokens fill whole blocks of it. */
	bool whole;
};

/* A graph owns nothing that its nodes point to. */
struct node {
	enum operation operation;
	char name[NODE_NAME_SIZE];
	enum salvo_type type;
	u32 rows;
	u32 columns;
	u32 operand_count;
	struct view operands[MAX_OPERANDS];
	bool is_output;
	/* From 1. Nodes of different parts can run at once, and those of part 0 belong to all. */
	u32 part;

	struct salvo_weights *weights;
	struct salvo_rope *rope;
	struct heads heads;
	/* How many values share a mean, or make a head, less any padding. */
	u32 width;
	float epsilon;
	/* Of a norm, and of the key heads in a head norm. */
	u16 *gain;
	u16 *key_gain;
	/* The result is multiplied by this, unless it is zero. */
	float factor;
	/* No value of the operand is larger. */
	float peak;
	/* A norm of one row may have a limited range, if it reports a row that passes it. */
	bool guarded;
};

/* Operands come before their users. */
struct graph {
	u32 rows;
	DECLARE_ARRAY(struct node, nodes);
};

const char *operation_name(enum operation operation);

/* Appends a copy, named after its operation if it has no name. Fails without memory. */
int graph_append(struct graph *graph, const struct node *node);

int norm_check_settings(u32 width, float epsilon);

static inline bool node_is_input(const struct node *node)
{
	return node->operation <= OPERATION_ANGLES;
}

static inline struct view graph_view(const struct graph *graph, u32 node)
{
	return (struct view){ .node = node, .count = graph->nodes.items[node].columns };
}

#endif

/* SPDX-License-Identifier: MIT */
/* A program while its operations become tasks. */
#ifndef SALVO_LIB_OPS_LOWERING_H
#define SALVO_LIB_OPS_LOWERING_H

#include "graph/graph.h"
#include "task/task.h"

#define FIXED_BUCKETS	1024U

/* Bytes of the fixed region, which are set when the program is made. */
struct fixed_block {
	u32 offset;
	u32 size;
	void *data;
	/* Zero for a constant. Otherwise tasks write to it, and this says whose and for what. */
	u64 owner;
	/* From 1, in the list of blocks with the same hash. */
	u32 next;
};

#define MAX_RECIPE_BYTES	288

/* What a large constant was made from. */
struct recipe {
	u8 bytes[MAX_RECIPE_BYTES];
	struct address at;
};

struct scratch_block {
	u32 offset;
	u32 size;
};

struct scratch_pool {
	/* Those in use, by offset. */
	DECLARE_ARRAY(struct scratch_block, blocks);
	u64 bytes;
};

/* What a bound region is: a buffer of weights, or else a view of the sequence's cache. */
struct binding {
	bool is_cache;
	struct salvo_buffer *buffer;
	u32 view;
	u64 size;
};

/* How the sums of an int8 product become fp16. */
enum route {
	ROUTE_DIRECT,
	ROUTE_TABLE,
};

/* After a failure, which leaves the thread's error set, nothing more is emitted. */
struct lowering {
	const struct device_limits *limits;
	enum route route;
	bool failed;

	DECLARE_ARRAY(struct task, tasks);
	DECLARE_ARRAY(struct binding, bindings);
	DECLARE_ARRAY(struct fixed_block, blocks);
	u32 buckets[FIXED_BUCKETS];
	DECLARE_ARRAY(struct recipe, recipes);
	u64 fixed_bytes;
	u64 workspace_bytes;
	/* By region, from REGION_SHARED. */
	struct scratch_pool pools[REGION_BOUND - REGION_SHARED];
	/* Operations may add to the end of the outputs. */
	u64 io_bytes;

	/* Where the next task belongs. */
	u32 strand;
	u32 stage;
	enum marker marker;
	struct loaded_tables tables;
};

#define lowering_fail(lowering, ...) do {		\
	if (!(lowering)->failed)			\
		error_set(__VA_ARGS__);			\
	(lowering)->failed = true;			\
} while (0)

/* Fails unless a region of that size can be addressed. */
bool lowering_fits(struct lowering *lowering, u64 bytes);

/* The next tasks are that strand's, after a @marker that is at least MARKER_STRAND. */
void lowering_start_strand(struct lowering *lowering, u32 strand, enum marker marker);

/* Appends a task that is within the NPU's limits. */
void emit_task(struct lowering *lowering, struct task task);

/* The start of the region that has this binding. */
struct address lowering_bind(struct lowering *lowering, struct binding binding);

void lowering_free(struct lowering *lowering);

#endif

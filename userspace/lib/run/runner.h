/* SPDX-License-Identifier: MIT */
/* The programs that run tokens through one model, and the memory that they share. */
#ifndef SALVO_LIB_RUNNER_H
#define SALVO_LIB_RUNNER_H

#include "executable.h"
#include "ops/cache_view.h"

#define MAX_CAPACITY	32768U
#define MAX_PROGRAMS	12U
#define NO_NODE		U32_MAX

/* All that one program is fixed to. */
struct shape {
	u32 rows;
	/* Rows of the cache that it attends to, and that the cache has. */
	u32 length;
	u32 capacity;
	/* 0, 1, SMALL_ROWS or all. */
	u32 logit_rows;
	/* It has more than SMALL_ROWS, and none is idle. */
	bool whole;
	bool guarded;
};

/* The nodes of a model's graph that the CPU writes and reads. Some may be NO_NODE. */
struct ports {
	u32 states;
	u32 angles;
	u32 mask;
	u32 keys;
	u32 values;
	u32 pick;
	u32 logits[SALVO_MAX_CORES];
	/* The most heads of the cache that one node works on. */
	u32 heads;
};

struct runner;

/* What a runner needs to know of its model. */
struct model {
	u32 hidden;
	u32 vocabulary;
	u32 group;
	u32 window;
	/* With no capacity. */
	struct cache_shape cache;
	struct salvo_rope *rope;
	int (*build)(struct runner *runner, const struct shape *shape, struct graph *graph,
		     struct ports *ports);
	/* The embedding of a token, or NULL in @data if the model has none. */
	struct salvo_array (*look_up)(const struct runner *runner, u32 id);
	/* Turns an embedding into the state that the first layer takes. */
	void (*prepare)(const struct runner *runner, float *row);
	void (*destroy)(struct runner *runner);
};

struct token_program {
	struct shape shape;
	struct ports ports;
	struct executable executable;
	u64 last_used;
};

struct runner {
	atomic_uint refs;
	struct model model;
	struct salvo_queue *queue;
	struct plan_options planning;
	/* A row of floats as wide as a state or a mask. */
	float *row;

	/* Guards the rest, and the sequences. */
	pthread_mutex_t lock;
	struct token_program programs[MAX_PROGRAMS];
	u64 uses;
	struct salvo_buffer *work;
	/* The sequence whose job is in flight, and that job. */
	struct salvo_sequence *running;
	const struct executable *in_flight;
	u64 cache_bytes;
	u32 tile_rows;
	/* Shapes with this many rows or more, from this length on, are too large for one job. */
	struct shape too_large;
	/* Cleared once a state has passed the range of the guarded norm. */
	bool guarded;
};

/* The rest of a feed, from row @first of a sequence with that @capacity. */
struct tokens_left {
	u32 capacity;
	u32 first;
	u32 count;
	/* So many of the last want logits. */
	u32 logits;
	/* They see no row from here on, but for their own. */
	u32 seen;
};

/* As many tokens of a feed as one program takes. */
struct piece {
	struct shape shape;
	struct tokens tokens;
	/* How many of its last tokens have their logits read. */
	u32 logits;
};

/* With its model filled in. It is to be freed even if this fails. */
int runner_init(struct runner *runner, struct salvo_device *device, u32 core_mask, bool spread);
void runner_free(struct runner *runner);

/* The first piece of them. */
struct piece runner_cut_piece(const struct runner *runner, struct tokens_left left);

/* Plans a shape, with the cuts that this NPU needs. The plan is to be freed even if this fails. */
int runner_plan(struct runner *runner, const struct shape *shape, struct plan *plan,
		struct ports *ports);

/* Cuts the first @piece that fits one job, and returns its program. */
struct token_program *runner_prepare(struct runner *runner, struct tokens_left left,
				     struct piece *piece);

/* Has every program let go of the cache that it last ran on. */
void runner_release_caches(struct runner *runner);

/* Of the programs and of what they share. */
u64 runner_memory(const struct runner *runner);

static inline struct cache_shape runner_cache(const struct runner *runner, u32 capacity)
{
	struct cache_shape cache = runner->model.cache;

	cache.capacity = ALIGN(capacity, PAGE_TOKENS);
	return cache;
}

#endif

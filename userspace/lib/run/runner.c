// SPDX-License-Identifier: MIT
#include "runner.h"

#include <string.h>

#include "plan/assumptions.h"

/* Scratch grows with a tile's states and with its logits, so each is kept within these. */
#define MAX_TILE_STATES		(512U * 1024)
#define MAX_TILE_LOGITS		(8U * 1024 * 1024)

/* Older programs go once all take more memory than this. */
#define PROGRAM_BUDGET		(48ULL << 20)

/*
 * The first page has buckets of this many rows. Later ones are pages, or a share of the length. A
 * prompt passes through buckets in a few jobs each, so there the share is larger.
 */
#define SHORT_BUCKET		64U
#define STEP_BUCKET_SHARE	16U
#define TILE_BUCKET_SHARE	4U

/* Up to SMALL_ROWS, programs have 1, this many, or all. */
#define FEW_ROWS		4U

int runner_init(struct runner *runner, struct salvo_device *device, u32 core_mask, bool spread)
{
	u32 hidden = ALIGN(runner->model.hidden, RUN_CHANNELS);

	runner->refs = 1;
	runner->guarded = true;
	runner->tile_rows =
		min(MAX_TILE_ROWS, MAX_TILE_STATES / hidden / BLOCK_TOKENS * BLOCK_TOKENS);
	pthread_mutex_init(&runner->lock, NULL);
	core_mask = core_mask ?: device->info.core_mask;
	if (device_check_cores(device, core_mask))
		return -1;
	runner->planning.limits = &device->limits;
	runner->planning.strands = spread ? __builtin_popcount(core_mask) : 1;
	runner->row = zalloc(sizeof(float) * max(hidden, MAX_CAPACITY));
	runner->queue = runner->row ? open_queue(device, core_mask, spread) : NULL;
	return runner->queue ? 0 : -1;
}

void runner_free(struct runner *runner)
{
	for (u32 i = 0; i < MAX_PROGRAMS; i++)
		executable_free(&runner->programs[i].executable);
	salvo_buffer_destroy(runner->work);
	salvo_queue_destroy(runner->queue);
	pthread_mutex_destroy(&runner->lock);
	free(runner->row);
}

static u32 bucket_length(u32 rows, u32 end, u32 capacity)
{
	u32 share = rows > SMALL_ROWS ? TILE_BUCKET_SHARE : STEP_BUCKET_SHARE;
	u32 step = end <= PAGE_TOKENS ? SHORT_BUCKET : PAGE_TOKENS;

	while (step >= PAGE_TOKENS && step * share < end)
		step *= 2;
	return min(ALIGN(end, step), ALIGN(capacity, PAGE_TOKENS));
}

static struct piece cut_within(u32 most_rows, u32 first, u32 count, u32 logits)
{
	struct piece piece = { .tokens.first = first };
	struct tokens *tokens = &piece.tokens;

	if (most_rows >= BLOCK_TOKENS && count > SMALL_ROWS) {
		tokens->rows = min(most_rows, ALIGN(first % BLOCK_TOKENS + count, BLOCK_TOKENS));
	} else {
		u32 few = min(min(count, most_rows), SMALL_ROWS);

		tokens->rows = few == 1 ? 1 : ALIGN(few, FEW_ROWS);
	}
	tokens->count = min(count, tokens->rows - tokens_lead(*tokens));
	piece.logits = logits - min(logits, count - tokens->count);
	piece.shape.rows = tokens->rows;
	piece.shape.whole = tokens->rows > SMALL_ROWS && tokens->count == tokens->rows;
	piece.shape.logit_rows = piece.logits <= 1 ? piece.logits :
				 piece.logits <= SMALL_ROWS ? min(tokens->rows, SMALL_ROWS) :
				 tokens->rows;
	return piece;
}

static u32 fewer_rows(u32 rows)
{
	if (rows > BLOCK_TOKENS)
		return rows - BLOCK_TOKENS;
	return rows > SMALL_ROWS ? SMALL_ROWS : rows > FEW_ROWS ? FEW_ROWS : 1;
}

static bool is_too_large(const struct runner *runner, const struct shape *shape)
{
	if (shape->logit_rows > SMALL_ROWS &&
	    (u64)shape->logit_rows * runner->model.vocabulary > MAX_TILE_LOGITS)
		return true;
	return runner->too_large.rows && shape->rows >= runner->too_large.rows &&
	       shape->length >= runner->too_large.length;
}

struct piece runner_cut_piece(const struct runner *runner, struct tokens_left left)
{
	u32 most_rows = runner->tile_rows, logits = min(left.logits, left.count);

	for (;;) {
		struct piece piece = cut_within(most_rows, left.first, left.count, logits);
		u32 end = max(left.first + piece.tokens.count, left.seen);

		piece.shape.capacity = ALIGN(left.capacity, PAGE_TOKENS);
		piece.shape.length = bucket_length(piece.shape.rows, end, left.capacity);
		piece.shape.guarded = runner->guarded;
		if (piece.shape.rows == 1 || !is_too_large(runner, &piece.shape))
			return piece;
		most_rows = fewer_rows(piece.shape.rows);
	}
}

int runner_plan(struct runner *runner, const struct shape *shape, struct plan *plan,
		struct ports *ports)
{
	struct graph graph = { .rows = shape->rows };
	int result;

	*plan = (struct plan){};
	result = runner->model.build(runner, shape, &graph, ports) ?:
		 plan_graph(plan, &graph, &runner->planning) ?:
		 check_assumptions(plan, runner->queue->device);
	free(graph.nodes.items);
	return result;
}

static bool same_shape(const struct shape *a, const struct shape *b)
{
	return a->rows == b->rows && a->length == b->length && a->capacity == b->capacity &&
	       a->logit_rows == b->logit_rows && a->whole == b->whole && a->guarded == b->guarded;
}

u64 runner_memory(const struct runner *runner)
{
	u64 bytes = runner->work ? runner->work->size : 0;

	for (u32 i = 0; i < MAX_PROGRAMS; i++)
		bytes += runner->programs[i].executable.program_bytes;
	return bytes;
}

/* Returns a free place. The latest program stays whatever its size, as it may be in flight. */
static struct token_program *make_room(struct runner *runner)
{
	for (;;) {
		struct token_program *oldest = NULL, *unused = NULL;
		u32 count = 0;

		for (u32 i = 0; i < MAX_PROGRAMS; i++) {
			struct token_program *program = &runner->programs[i];

			count += !!program->executable.job;
			if (!program->executable.job)
				unused = program;
			else if (!oldest || program->last_used < oldest->last_used)
				oldest = program;
		}
		if (!oldest || (unused && (count == 1 || runner_memory(runner) <= PROGRAM_BUDGET)))
			return unused;
		executable_free(&oldest->executable);
	}
}

static int share_work(struct runner *runner, struct executable *executable)
{
	struct salvo_buffer *larger;

	if (runner->work && runner->work->size >= executable->work_bytes)
		return executable->work == runner->work ? 0 :
		       executable_use_work(executable, runner->work);
	larger = salvo_buffer_create(runner->queue->device, executable->work_bytes);
	if (!larger)
		return -1;
	salvo_buffer_destroy(runner->work);
	runner->work = larger;
	for (u32 i = 0; i < MAX_PROGRAMS; i++) {
		struct executable *other = &runner->programs[i].executable;

		if (other != executable && other->job && other != runner->in_flight &&
		    executable_use_work(other, larger))
			executable_free(other);
	}
	return executable_use_work(executable, larger);
}

/* Makes it if need be. After E2BIG, pieces are cut smaller if they can be. */
static struct token_program *get_program(struct runner *runner, const struct shape *shape)
{
	struct token_program *program;

	for (u32 i = 0; i < MAX_PROGRAMS; i++) {
		program = &runner->programs[i];
		if (program->executable.job && same_shape(&program->shape, shape)) {
			program->last_used = ++runner->uses;
			return share_work(runner, &program->executable) ? NULL : program;
		}
	}
	program = make_room(runner);
	program->shape = *shape;
	program->last_used = ++runner->uses;
	if (!runner_plan(runner, shape, &program->executable.plan, &program->ports) &&
	    !executable_load(&program->executable, runner->queue, true) &&
	    !share_work(runner, &program->executable))
		return program;
	if (errno == E2BIG && shape->rows > 1) {
		u32 length = runner->too_large.rows > shape->rows ? runner->too_large.length :
								    U32_MAX;

		runner->too_large.rows = shape->rows;
		runner->too_large.length = min(shape->length, length);
	}
	executable_free(&program->executable);
	return NULL;
}

struct token_program *runner_prepare(struct runner *runner, struct tokens_left left,
				     struct piece *piece)
{
	struct token_program *program;

	do {
		*piece = runner_cut_piece(runner, left);
		program = get_program(runner, &piece->shape);
	} while (!program && errno == E2BIG && piece->shape.rows > 1);
	return program;
}

void runner_release_caches(struct runner *runner)
{
	for (u32 i = 0; i < MAX_PROGRAMS; i++)
		executable_bind_cache(&runner->programs[i].executable, runner->work, NULL,
				      (struct tokens){});
}

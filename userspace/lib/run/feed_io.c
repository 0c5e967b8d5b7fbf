// SPDX-License-Identifier: MIT
/* Nothing here allocates. */
#include "feed_io.h"

#include <math.h>

#include "half.h"
#include "host/cube_io.h"
#include "ops/append.h"
#include "ops/attention.h"
#include "ops/pick.h"
#include "ops/rotate.h"
#include "ops/row_norm.h"
#include "plan/layout.h"

static const void *row_of(struct salvo_array array, u32 row)
{
	return (const u8 *)array.data + row * array.stride;
}

static int check_tokens(const struct runner *runner, struct salvo_feed *feed)
{
	if (!feed->ids == !feed->embeddings.data)
		return fail(EINVAL, "a feed takes either ids or embeddings");
	if (!feed->ids)
		return array_check(&feed->embeddings, runner->model.hidden, false,
				   "the embeddings");
	if (!runner->model.look_up(runner, 0).data)
		return fail(EINVAL, "the decoder has no embedding matrix, so it cannot take ids");
	for (u32 i = 0; i < feed->count; i++)
		if (feed->ids[i] >= runner->model.vocabulary)
			return fail(ERANGE, "token %u has id %u, and the vocabulary has %u", i,
				    feed->ids[i], runner->model.vocabulary);
	return 0;
}

static int check_mask_row(const struct salvo_sequence *sequence, const struct salvo_feed *feed,
			  u32 token, u32 *seen)
{
	u32 own = sequence->position + token, end = sequence->position + feed->count;
	float *row = sequence->runner->row;
	bool sees = false;

	widen_to_floats(row, row_of(feed->mask, token), feed->mask.type, feed->mask_length);
	for (u32 i = 0; i < feed->mask_length; i++) {
		if (row[i] <= MASK_HIDDEN)
			continue;
		if (!(row[i] <= HALF_MAX))
			return fail(EINVAL, "the mask has %g for token %u and row %u", row[i],
				    token, i);
		if (i > own && i < end)
			return fail(EINVAL, "the mask shows token %u a later one of its feed",
				    token);
		if (i >= end)
			*seen = max(*seen, i + 1);
		sees = true;
	}
	return sees ? 0 : fail(EINVAL, "the mask hides every row from token %u", token);
}

int feed_check(const struct salvo_sequence *sequence, struct salvo_feed *feed, u32 *seen)
{
	*seen = 0;
	if (!feed->count || feed->logit_rows > feed->count)
		return fail(EINVAL, "a feed of %u tokens cannot have %u rows of logits",
			    feed->count, feed->logit_rows);
	if (feed->logit_rows && !feed->logits)
		return fail(EINVAL, "the array for the logits is missing");
	if (feed->count > sequence->capacity - sequence->position)
		return fail(ENOSPC, "%u tokens from position %u pass the sequence's capacity of %u",
			    feed->count, sequence->position, sequence->capacity);
	for (u32 i = 0; feed->positions && i < feed->count; i++)
		if (feed->positions[i] >= SALVO_POSITION_LIMIT)
			return fail(ERANGE, "position %u of token %u is past the last, %u",
				    feed->positions[i], i, SALVO_POSITION_LIMIT - 1);
	if (check_tokens(sequence->runner, feed))
		return -1;
	if (!feed->mask.data)
		return 0;
	if (feed->mask_length > sequence->capacity)
		return fail(EINVAL, "the mask has %u columns, and the sequence %u rows",
			    feed->mask_length, sequence->capacity);
	if (array_check(&feed->mask, feed->mask_length, false, "the mask"))
		return -1;
	for (u32 i = 0; i < feed->count; i++)
		if (check_mask_row(sequence, feed, i, seen))
			return -1;
	return 0;
}

static void *port(const struct salvo_sequence *sequence, u32 node)
{
	return executable_data(&sequence->flight.program->executable, node);
}

/* From the runner's row, into one row of a cube. */
static void put_row(const struct runner *runner, u16 *cube, u32 rows, u32 row, u32 columns)
{
	rows_to_cube(&(struct row_block){
		.rows = (u8 *)runner->row,
		.row_type = SALVO_F32,
		.planes = (u8 *)cube + (size_t)row * ATOM_BYTES,
		.plane_stride = (size_t)rows * ATOM_BYTES,
		.plane_type = SALVO_F16,
		.row_count = 1,
		.columns = columns,
	});
}

static bool is_finite(const u8 *halves, size_t bytes)
{
	return best_movers.peak(halves, bytes / ATOM_BYTES) < HALF_INFINITY;
}

static int write_states(const struct salvo_sequence *sequence, const struct salvo_feed *feed)
{
	const struct runner *runner = sequence->runner;
	struct tokens tokens = sequence->flight.piece.tokens;
	u32 hidden = runner->model.hidden, columns = ALIGN(hidden, RUN_CHANNELS);
	u16 *states = port(sequence, sequence->flight.program->ports.states);
	size_t bytes = sizeof(*states) * columns * tokens.rows;

	memset(states, 0, bytes);
	for (u32 row = 0; row < tokens.rows; row++) {
		u32 token = tokens.first - sequence->flight.first + tokens_in_row(tokens, row);
		struct salvo_array from = feed->embeddings;

		if (tokens_in_row(tokens, row) < 0)
			continue;
		if (feed->ids)
			from = runner->model.look_up(runner, feed->ids[token]);
		widen_to_floats(runner->row, row_of(from, feed->ids ? 0 : token), from.type,
				hidden);
		runner->model.prepare(runner, runner->row);
		put_row(runner, states, tokens.rows, row, hidden);
	}
	if (!is_finite((u8 *)states, bytes))
		return fail(ERANGE, "fp16 overflowed: an embedding is too large, or not finite");
	return 0;
}

/* An idle row has no query, and sees row 0 so that its softmax is defined. */
static void fill_mask_row(const struct salvo_sequence *sequence, const struct salvo_feed *feed,
			  u32 row, u32 length)
{
	struct tokens tokens = sequence->flight.piece.tokens;
	u32 window = sequence->runner->model.window, first = 0, end = 1;
	int token = tokens_in_row(tokens, row);
	float *values = sequence->runner->row;

	if (token >= 0 && feed->mask.data) {
		end = min(length, feed->mask_length);
		widen_to_floats(values,
				row_of(feed->mask, tokens.first - sequence->flight.first + token),
				feed->mask.type, end);
		for (u32 i = 0; i < length; i++)
			values[i] = i < end ? max(values[i], MASK_HIDDEN) : MASK_HIDDEN;
		return;
	}
	if (token >= 0) {
		end = tokens.first + token + 1;
		first = window && end > window ? end - window : 0;
	}
	for (u32 i = 0; i < length; i++)
		values[i] = i >= first && i < end ? 0 : MASK_HIDDEN;
}

static void write_mask(const struct salvo_sequence *sequence, const struct salvo_feed *feed)
{
	const struct token_program *program = sequence->flight.program;
	u32 rows = program->shape.rows, length = program->shape.length;
	u32 mask_rows = attention_mask_rows(rows, sequence->runner->model.group);

	for (u32 row = 0; row < rows; row++) {
		fill_mask_row(sequence, feed, row, length);
		for (u32 copy = row; copy < mask_rows; copy += rows)
			put_row(sequence->runner, port(sequence, program->ports.mask), mask_rows,
				copy, length);
	}
}

/* The row that has the piece's last token. */
static u32 last_row(struct tokens tokens)
{
	return tokens_lead(tokens) + tokens.count - 1;
}

int feed_write(const struct salvo_sequence *sequence, const struct salvo_feed *feed)
{
	const struct token_program *program = sequence->flight.program;
	const struct ports *ports = &program->ports;
	struct tokens tokens = sequence->flight.piece.tokens;
	u32 done = tokens.first - sequence->flight.first;

	rotate_fill(port(sequence, ports->angles), tokens,
		    ports->heads * (sequence->runner->model.group + 1), sequence->rope,
		    feed->positions ? feed->positions + done : NULL);
	append_values_fill(port(sequence, ports->values), tokens,
			   ports->heads * sequence->shape.head_dim);
	if (ports->keys != NO_NODE)
		append_keys_fill(port(sequence, ports->keys), tokens, sequence->shape.head_dim);
	if (ports->pick != NO_NODE)
		pick_fill(port(sequence, ports->pick), tokens.rows, program->shape.logit_rows,
			  last_row(tokens));
	write_mask(sequence, feed);
	return write_states(sequence, feed);
}

/* Both return whether the logits were finite. One row is checked on the way, which saves a pass. */
static bool read_logit_columns(const struct flight *flight, u8 *from, u32 columns, u32 first,
			       u32 vocabulary)
{
	const struct token_program *program = flight->program;
	u32 rows = program->shape.logit_rows, wanted = min(columns, vocabulary - first);
	u8 *to = (u8 *)(flight->logits + first);
	u32 end;

	if (rows == 1)
		return best_movers.to_f32(to, from, wanted);
	if (!is_finite(from, sizeof(u16) * rows * columns))
		return false;
	end = program->ports.pick == NO_NODE ? last_row(flight->piece.tokens) + 1 : rows;
	rows_from_cube(&(struct row_block){
		.rows = to,
		.row_stride = sizeof(float) * vocabulary,
		.row_type = SALVO_F32,
		.planes = from + (size_t)(end - flight->piece.logits) * ATOM_BYTES,
		.plane_stride = (size_t)rows * ATOM_BYTES,
		.plane_type = SALVO_F16,
		.row_count = flight->piece.logits,
		.columns = wanted,
	});
	return true;
}

static bool read_logits(const struct salvo_sequence *sequence)
{
	const struct token_program *program = sequence->flight.program;
	u32 first = 0;

	for (u32 i = 0; i < SALVO_MAX_CORES && program->ports.logits[i] != NO_NODE; i++) {
		u32 node = program->ports.logits[i];
		u32 columns = plan_value(&program->executable.plan, node)->node.columns;

		if (!read_logit_columns(&sequence->flight, port(sequence, node), columns, first,
					sequence->runner->model.vocabulary))
			return false;
		first += columns;
	}
	return true;
}

/*
 * Whatever overflows in a layer reaches the last state, or a guard before it. The outputs are that
 * state if it is needed, the logits and the guards.
 */
enum outcome feed_read(const struct salvo_sequence *sequence)
{
	const struct token_program *program = sequence->flight.program;
	const struct executable *executable = &program->executable;
	const struct plan *plan = &executable->plan;
	const u8 *data = executable->work->data, *state = data + plan->input_bytes;
	const u8 *guards = data + plan->output_end, *end = data + executable->io_bytes;
	const u8 *logits =
		program->shape.logit_rows ? port(sequence, program->ports.logits[0]) : guards;

	if (!is_finite(state, logits - state) || !is_finite(guards, end - guards))
		return OUTCOME_OVERFLOW;
	for (; guards < end; guards += GUARD_BYTES)
		if (!row_norm_guard_holds((const u16 *)guards))
			return OUTCOME_PAST_GUARD;
	return read_logits(sequence) ? OUTCOME_RIGHT : OUTCOME_OVERFLOW;
}

// SPDX-License-Identifier: MIT
/*
 * Attention over the cache. Weights stream through CBUF and features must fit it, so the cache is
 * the weights and the queries are the rows.
 */
#include "attention.h"

#include <math.h>

#include "cache_view.h"
#include "half.h"
#include "sum.h"
#include "tables.h"

/* Heads go through the softmax together as far as their scores stay within this many values. */
#define MAX_BATCH_SCORES	(512U * 1024)

/* Scores from 8192 are too coarse to use, and could pass the mask. Times this they overflow. */
#define MAXIMUM_LIFT		8.0f

/* Sums over the cache are divided so that values up to this cannot overflow. */
#define SAFE_VALUE		256U
#define MIN_DIVISOR		4U

/* Queries that go together, as rows from @first on. Each unit of them has one task's mask. */
struct batch {
	struct lowering *lowering;
	const struct step *step;
	const struct heads *heads;
	u32 first;
	u32 rows;
	u32 unit;
	/* Brings sums of exponentials into range. */
	double sum_scale;
	/* Each query weighs the values of this many heads, if that saves tasks. */
	u32 heads_at_once;
};

u32 attention_mask_rows(u32 rows, u32 group)
{
	return rows <= SMALL_ROWS && rows * group <= MAX_TILE_ROWS ? rows * group : rows;
}

static u32 head_of(const struct batch *batch, u32 row)
{
	return batch->heads->first +
	       (batch->first + row) / (batch->heads->group * batch->step->rows);
}

static struct address in_cache(const struct batch *batch, u32 offset)
{
	return address_plus(cache_view(batch->lowering, &batch->heads->cache, VIEW_WHOLE), offset);
}

static struct cube find_scores(const struct batch *batch)
{
	const struct heads *heads = batch->heads;
	struct cube scores =
		scratch_take(batch->lowering, heads->length / ATOM_HALVES, batch->rows);
	struct cube queries = cube_lines(batch->step->in[0], heads->cache.head_dim / ATOM_HALVES);
	struct task task = {
		.written_weights = !batch->first,
		.op = OP_ADD,
		.operand = cube_reshape(batch->step->in[1], batch->unit),
	};

	task_scale(&task, 1 / sqrt(batch->step->node->width));
	for (u32 row = 0; row < batch->rows; row += batch->unit) {
		task.in = cube_rows(queries, batch->first + row, batch->unit);
		task.weights = in_cache(batch, cache_key_head(&heads->cache, heads->layer,
							      head_of(batch, row)));
		task.out = cube_rows(scores, row, batch->unit);
		emit_convolution(batch->lowering, task);
		task.written_weights = false;
	}
	return scores;
}

/* The window that leaves the fewest planes, but at least @least. Windows may overlap. */
static struct task choose_pool(struct cube in, u32 least)
{
	struct task task = { .kind = TASK_POOL, .in = in, .out.planes = in.planes };

	for (u32 window = 2; window <= min(in.planes, MAX_POOL_WINDOW); window++) {
		for (u32 step = window; step; step--) {
			u32 planes = (in.planes - window) / step + 1;

			if ((in.planes - window) % step || planes < least ||
			    planes >= task.out.planes)
				continue;
			task.out.planes = planes;
			task.window = window;
			task.window_step = step;
		}
	}
	return task;
}

static void pool(struct lowering *lowering, struct cube out, struct cube in)
{
	struct cube so_far = {};

	while (in.planes > out.planes) {
		struct task task = choose_pool(in, out.planes);
		bool last = task.out.planes == out.planes;

		task.out = last ? out : scratch_take(lowering, task.out.planes, in.rows);
		emit_task(lowering, task);
		scratch_replace(lowering, &so_far, last ? (struct cube){} : task.out);
		in = task.out;
	}
}

static u32 count_pools(u32 planes, u32 least)
{
	u32 count = 0;

	for (; planes > least; count++)
		planes = choose_pool((struct cube){ .planes = planes }, least).out.planes;
	return count;
}

/* Pooling compares planes and never lanes, so the last candidates get a plane each. */
static struct cube subtract_maxima(const struct batch *batch, struct cube scores)
{
	struct lowering *lowering = batch->lowering;
	u32 left = count_pools(scores.planes, 1) > count_pools(scores.planes, 2) ? 2 : 1;
	struct cube candidates = workspace_rows(lowering, PURPOSE_CANDIDATES, NULL, RUN_PLANES,
						batch->rows);
	struct cube maxima =
		workspace_rows(lowering, PURPOSE_MAXIMA, NULL, RUN_PLANES, batch->rows);
	struct matrix lanes =
		matrix_start(lowering, left * ATOM_HALVES * ATOM_HALVES, RUN_CHANNELS);
	struct cube shifted = scratch_like(lowering, scores);
	struct cube planes = scratch_take(lowering, left * ATOM_HALVES, batch->rows);

	pool(lowering, cube_planes(candidates, 0, left), scores);
	for (u32 output = 0; output < lanes.outputs; output++)
		matrix_set(lanes, output, output / ATOM_HALVES, MAXIMUM_LIFT);
	emit_convolution(lowering, (struct task){
		.in = candidates,
		.weights = matrix_finish(lowering, lanes),
		.out = planes,
	});
	pool(lowering, cube_planes(maxima, 0, 1), planes);
	emit_broadcast(lowering, (struct task){
		.in = maxima,
		.op = OP_ADD,
		.operand = scores,
		.out = shifted,
	}, 0, 1, -1 / MAXIMUM_LIFT);
	scratch_give_back(lowering, planes);
	return shifted;
}

/* An atom for each row, with 1 in the lane of its head among those that it weighs. */
static struct cube own_lanes(const struct batch *batch)
{
	u16 *data = constant_start(batch->lowering, (u64)batch->rows * ATOM_BYTES);

	for (u32 row = 0; data && row < batch->rows; row++)
		data[row * ATOM_HALVES + row / batch->unit % batch->heads_at_once] =
			half_from_float(1);
	return constant_finish(batch->lowering, data, 1, batch->rows, 0);
}

/* Returns a run that has 1 / the row's scaled sum in that lane. */
static struct cube invert_sums(const struct batch *batch, struct cube exps)
{
	struct lowering *lowering = batch->lowering;
	struct cube run =
		workspace_rows(lowering, PURPOSE_CANDIDATES, NULL, RUN_PLANES, batch->rows);
	struct task sum = { .in = exps, .out = scratch_take(lowering, GROUP_PLANES, batch->rows) };
	float ones[GROUP_CHANNELS];

	for (u32 lane = 0; lane < GROUP_CHANNELS; lane++)
		ones[lane] = 1;
	task_scale(&sum, batch->sum_scale);
	emit_lane_sums(lowering, sum,
		       &(struct lane_sums){ .weights = ones, .most_inputs = MAX_SLICE_INPUTS });
	emit_binary(lowering, OP_DIVIDE, cube_planes(run, 0, 1), own_lanes(batch), sum.out);
	scratch_give_back(lowering, sum.out);
	return run;
}

/* Returns scratch with the values' weighted sum. Each page's task adds the sum so far. */
static struct cube weigh_values(const struct batch *batch, struct cube exps)
{
	const struct heads *heads = batch->heads;
	u32 planes = batch->heads_at_once * heads->cache.head_dim / ATOM_HALVES;
	u32 rows = batch->heads_at_once * batch->unit;
	struct cube so_far = {};
	struct task task = {};

	task_scale(&task, batch->sum_scale);
	for (u32 token = 0; token < heads->length; token += PAGE_TOKENS) {
		struct cube next = scratch_take(batch->lowering, planes, batch->rows);

		for (u32 row = 0; row < batch->rows; row += rows) {
			u32 head =
				cache_value_head(&heads->cache, heads->layer, head_of(batch, row));

			task.in = cube_rows(cube_channels(exps, token, PAGE_TOKENS), row, rows);
			task.weights = in_cache(batch, head + cache_value(&heads->cache, token, 0));
			task.operand = cube_rows(so_far, row, rows);
			task.out = cube_rows(next, row, rows);
			emit_convolution(batch->lowering, task);
		}
		task.op = OP_ADD;
		scratch_replace(batch->lowering, &so_far, next);
	}
	return so_far;
}

/* Other heads' values are multiplied by zero, so adding the heads up leaves each row's own. */
static void normalise(const struct batch *batch, struct cube sums, struct cube inverses)
{
	struct lowering *lowering = batch->lowering;
	u32 channels = batch->heads->cache.head_dim;
	struct cube all = cube_fold(batch->step->out, channels / ATOM_HALVES);
	struct task task = { .in = inverses, .op = OP_MULTIPLY, .operand = sums };
	struct matrix lanes = matrix_start(lowering, sums.planes * ATOM_HALVES, RUN_CHANNELS);

	for (u32 output = 0; output < lanes.outputs; output++)
		matrix_set(lanes, output, output / channels, 1);
	task.weights = matrix_finish(lowering, lanes);
	task.out = batch->heads_at_once > 1 ? scratch_like(lowering, sums) :
		   cube_rows(all, batch->first, batch->rows);
	emit_convolution(lowering, task);
	if (batch->heads_at_once == 1)
		return;
	emit_convolution(lowering, sum_task(lowering, all, task.out.at, batch->heads_at_once));
	scratch_give_back(lowering, task.out);
}

static void attend(const struct batch *batch)
{
	struct lowering *lowering = batch->lowering;
	struct cube scores = find_scores(batch), exps = scores, sums;
	struct cube shifted = subtract_maxima(batch, scores);

	/* Values come in whole pages, so less than one is filled up with zeros. */
	if (batch->heads->length < PAGE_TOKENS)
		exps = cube_planes(workspace_rows(lowering, PURPOSE_EXPONENTIALS, NULL,
						  PAGE_TOKENS / ATOM_HALVES, batch->rows),
				   0, scores.planes);
	emit_exponentials(lowering, exps, shifted, true);
	scratch_give_back(lowering, shifted);

	/* Normalising last keeps that step off the data that is as wide as the cache. */
	sums = weigh_values(batch, exps);
	normalise(batch, sums, invert_sums(batch, exps));
	scratch_give_back(lowering, sums);
	scratch_give_back(lowering, scores);
}

void lower_attention(struct lowering *lowering, const struct step *step)
{
	const struct heads *heads = &step->node->heads;
	u32 rows = heads->count * heads->group * step->rows;
	u32 unit = attention_mask_rows(step->rows, heads->group);
	u32 most_units = max(min(MAX_CONV_ROWS, MAX_BATCH_SCORES / heads->length) / unit, 1U);
	u32 units = DIV_ROUND_UP(rows / unit, DIV_ROUND_UP(rows / unit, most_units));
	u32 divisor = max(heads->length / SAFE_VALUE, MIN_DIVISOR);
	struct batch batch = {
		.lowering = lowering,
		.step = step,
		.heads = heads,
		.unit = unit,
		.sum_scale = exp2(-ceil(log2(divisor))) / EXP_ONE,
	};
	bool together = step->rows == 1 && units == heads->count && unit == heads->group &&
			units <= ATOM_HALVES &&
			(units - 1) * DIV_ROUND_UP(heads->length, PAGE_TOKENS) > 1;

	batch.heads_at_once = together ? units : 1;
	for (; batch.first < rows; batch.first += batch.rows) {
		batch.rows = min(units * unit, rows - batch.first);
		attend(&batch);
	}
}

// SPDX-License-Identifier: MIT
/* Operations that only a decoder uses, each alone against float64. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "half.h"
#include "ops/attention.h"
#include "ops/row_norm.h"
#include "run/executable.h"

#undef fail
#include <cmocka.h>

#define ATTENTION_BOUND	0.006
#define NORM_BOUND	0.003
#define MAX_LENGTH	8192

static struct salvo_device *device;

/* Returns it as it is in fp16. */
static double draw(u16 *half, double deviation)
{
	*half = half_from_float((drand48() + drand48() + drand48() - 1.5) * 2 * deviation);
	return half_to_float(*half);
}

/* The last node is the output. */
static void compile(struct executable *executable, struct node *nodes, u32 count)
{
	struct plan_options options = { .limits = &device->limits, .strands = 1 };
	struct salvo_queue *queue = open_queue(device, 0, false);
	struct graph graph = { nodes[count - 1].rows, { nodes, count, count } };

	for (u32 i = 0; i < count; i++)
		nodes[i].type = SALVO_F16;
	nodes[count - 1].is_output = true;
	*executable = (struct executable){};
	if (plan_graph(&executable->plan, &graph, &options) ||
	    executable_load(executable, queue, false))
		fail_msg("%s", salvo_last_error());
	salvo_queue_destroy(queue);
}

static void run(struct executable *executable)
{
	if (salvo_jobs_submit(&executable->job, 1, NULL) ||
	    salvo_jobs_wait(&executable->job, 1, SALVO_FOREVER))
		fail_msg("%s", salvo_last_error());
}

static u16 *cached(struct salvo_buffer *cache, const struct cache_shape *shape, bool value,
		   u32 head, u32 token, u32 channel)
{
	u32 key = cache_key_head(shape, 0, head) + cache_key(shape, token, channel);
	u32 other = cache_value_head(shape, 0, head) + cache_value(shape, token, channel);

	return (u16 *)(cache->data + (value ? other : key));
}

/* Over the head's largest value. */
static double head_error(struct salvo_buffer *cache, const struct cache_shape *shape, u32 head,
			 const u16 *query, u32 seen, const u16 *result, u32 rows)
{
	double sums[128] = {}, total = 0, largest = 0, error = 0;

	for (u32 token = 0; token < seen; token++) {
		double score = 0;

		for (u32 i = 0; i < shape->head_dim; i++)
			score += (double)half_to_float(query[i]) *
				 half_to_float(*cached(cache, shape, false, head, token, i));
		score = exp(score / sqrt(shape->head_dim));
		total += score;
		for (u32 i = 0; i < shape->head_dim; i++)
			sums[i] +=
				score * half_to_float(*cached(cache, shape, true, head, token, i));
	}
	for (u32 i = 0; i < shape->head_dim; i++) {
		double miss = fabs(half_to_float(result[cube_index(0, i, rows)]) - sums[i] / total);

		largest = fmax(largest, fabs(sums[i] / total));
		error = miss <= error ? error : miss;
	}
	return error / largest;
}

/* Scores have a deviation of 3. Behind the rows that are seen lies rubbish. */
static double attention_error(struct heads heads, u32 rows)
{
	u32 width = heads.cache.head_dim, queries = heads.count * heads.group * rows;
	u32 mask_rows = attention_mask_rows(rows, heads.group), first = heads.length - rows - 9;
	struct node nodes[] = {
		{ .rows = 1, .columns = queries * width },
		{ .rows = 1, .columns = mask_rows * heads.length },
		{ OPERATION_ATTENTION, .rows = rows, .columns = queries / rows * width, .part = 1,
		  .operand_count = 2, .heads = heads, .width = width,
		  .operands = { { 0, 0, queries * width }, { 1, 0, mask_rows * heads.length } } },
	};
	struct salvo_buffer *cache = salvo_buffer_create(device, cache_bytes(&heads.cache));
	struct executable executable;
	u16 *query, *mask;
	double worst = 0;

	compile(&executable, nodes, ARRAY_SIZE(nodes));
	query = executable_data(&executable, 0);
	mask = executable_data(&executable, 1);
	for (size_t i = 0; i < cache->size / sizeof(u16); i++)
		draw((u16 *)cache->data + i, 1);
	for (u32 i = 0; i < queries * width; i++)
		draw(&query[i], 3);
	for (u32 row = 0; row < mask_rows; row++)
		for (u32 token = 0; token < heads.length; token++)
			mask[cube_index(row, token, mask_rows)] =
				half_from_float(token > first + row % rows ? MASK_HIDDEN : 0);
	assert_int_equal(salvo_buffer_clean(cache, 0, cache->size), 0);
	executable_bind_cache(&executable, cache, &heads.cache, (struct tokens){});
	run(&executable);
	for (u32 row = 0; row < queries; row += rows > SMALL_ROWS ? 5 : 1) {
		const u16 *result = (u16 *)executable_data(&executable, 2) + row * ATOM_HALVES;
		double error = head_error(cache, &heads.cache, row / rows / heads.group,
					  query + row * width, first + row % rows + 1, result,
					  queries);

		worst = error <= worst ? worst : error;
	}
	executable_free(&executable);
	salvo_buffer_destroy(cache);
	return worst;
}

static void attention_alone(void **state __maybe_unused)
{
	static const u32 lengths[] = { 128, 192, 1024, 4352, MAX_LENGTH }, rows[] = { 1, 4, 32 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths) * ARRAY_SIZE(rows) * 2; i++) {
		u32 length = lengths[i / 2 / ARRAY_SIZE(rows)], count = i % 2 ? 3 : 1;
		struct heads heads = {
			.cache = { 1, count, i % 2 ? 128 : 64, ALIGN(length, PAGE_TOKENS) },
			.count = count,
			.group = i % 2 ? 2 : 3,
			.length = length,
		};
		double error = attention_error(heads, rows[i / 2 % ARRAY_SIZE(rows)]);

		print_message("# %u rows, %u heads, length %u: %.1e\n",
			      rows[i / 2 % ARRAY_SIZE(rows)], count, length, error);
		assert_true(error <= ATTENTION_BOUND);
	}
}

/* Returns the largest relative error, or infinity if the guard says that there may be one. */
static double norm_error(struct executable *executable, u32 width, double epsilon, double size,
			 double *rms)
{
	const u16 *guard = (u16 *)(executable->work->data + executable->plan.output_end);
	u16 *x = executable_data(executable, 0), *y = executable_data(executable, 2);
	double squares = 0, worst = 0;

	for (u32 i = 0; i < width; i++)
		squares += pow(draw(&x[i], i == 7 ? fmin(30 * size, 20000) : size), 2);
	*rms = sqrt(squares / width + epsilon);
	run(executable);
	for (u32 i = 0; i < width; i++) {
		double wanted = half_to_float(x[i]) / *rms;

		worst = fmax(worst,
			     fabs(half_to_float(y[i]) - wanted) / fmax(fabs(wanted), 1.0 / 16384));
	}
	return row_norm_guard_holds(guard) ? worst : INFINITY;
}

static void the_five_task_norm_is_right_or_says_that_it_is_not(void **state __maybe_unused)
{
	static const u32 widths[] = { 64, 576, 1024, MAX_ROW_NORM_WIDTH };
	const float epsilon = 0.000001f;
	double worst = 0;

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		struct node nodes[3] = { { .rows = 1, .columns = widths[i] } };
		struct executable executable;

		nodes[1] = (struct node){ OPERATION_SUM, .rows = 1, .columns = widths[i],
					  .operand_count = 1, .operands = { { 0, 0, widths[i] } } };
		nodes[2] = (struct node){ OPERATION_RMS_NORM, .rows = 1, .columns = widths[i],
					  .operand_count = 1, .operands = { { 1, 0, widths[i] } },
					  .width = widths[i], .epsilon = epsilon, .guarded = true };
		compile(&executable, nodes, ARRAY_SIZE(nodes));
		assert_int_equal(executable.program.tasks, 1 + 5);
		for (double size = 0.0000001; size < 20000; size *= 1.21) {
			double rms, error = norm_error(&executable, widths[i], epsilon, size, &rms);

			assert_true(error <= NORM_BOUND || (isinf(error) && rms > 3500));
			assert_true(rms < 4000 || isinf(error));
			worst = isinf(error) ? worst : fmax(worst, error);
		}
		executable_free(&executable);
	}
	print_message("# worst error %.1e\n", worst);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(attention_alone),
		cmocka_unit_test(the_five_task_norm_is_right_or_says_that_it_is_not),
	};
	int failures;

	device = salvo_device_open(NULL);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	salvo_device_close(device);
	return failures;
}

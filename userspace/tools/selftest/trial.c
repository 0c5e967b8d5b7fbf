// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "half.h"
#include "tools/common/alloc.h"
#include "tools/common/clock.h"
#include "tools/run/seeded.h"
#include "trial.h"

/* Rounds past TRIAL_ROUNDS start only within this time, which matters on a model. */
#define MAX_SECONDS 1

static void outcome_note_failure(struct outcome *outcome)
{
	/* No trial comes near fp16's limit, so an overflow is only a wrong result. */
	if (errno == ERANGE)
		outcome->accuracy.error = INFINITY;
	else
		snprintf(outcome->failure, sizeof(outcome->failure), "%s", salvo_last_error());
}

bool outcome_is_right(const struct outcome *outcome)
{
	return !*outcome->failure && accuracy_within_bound(&outcome->accuracy);
}

static void compare(struct trial *trial, const struct matrix *got, struct outcome *outcome)
{
	const size_t results = (size_t)got->rows * got->columns;
	double *a = matrix_widen(&trial->inputs[0]), *b = matrix_widen(&trial->inputs[1]);
	const u16 *halves = got->data;

	trial->want = xcalloc(results, sizeof(*trial->want));
	trial->operation->reference(trial, a, b);
	for (size_t row = 0; row < got->rows; row++)
		accuracy_add(&outcome->accuracy, got, row, trial->want + row * got->columns);
	for (size_t i = 0; i < results; i++) {
		const float value = half_to_float(halves[i]);

		outcome->nonzero += value != 0;
		outcome->exact += value == half_to_float(half_from_float(trial->want[i]));
	}
	outcome->results += results;
	if (trial->operation->exact && outcome->exact < outcome->results)
		outcome->accuracy.error = INFINITY;
	free(trial->want);
	free(b);
	free(a);
}

static int run_round(struct trial *trial, struct salvo_tensor * const *inputs,
		     const struct salvo_tensor *output, struct outcome *outcome)
{
	const struct operation *operation = trial->operation;
	struct matrix got = matrix_create(ELEMENT_F16, operation->rows,
					  operation->result_columns ?: operation->columns);
	int result = 0;

	for (u32 i = 0; i < 2 && inputs[i]; i++)
		trial->inputs[i] = seeded_matrix(&trial->state, ELEMENT_F16, operation->rows,
						 operation->columns, 0, operation->deviation ?: 1);
	if (operation->adjust)
		operation->adjust(trial);
	for (u32 i = 0; !result && i < 2 && inputs[i]; i++)
		result = salvo_tensor_write(inputs[i], matrix_array(&trial->inputs[i]));
	result = result ?: salvo_chain_run(trial->chain) ?:
		 salvo_tensor_read(output, got.data, SALVO_F16, 0);
	if (!result)
		compare(trial, &got, outcome);

	matrix_free(&trial->inputs[0]);
	matrix_free(&trial->inputs[1]);
	matrix_free(&got);
	return result;
}

static int run_trial(struct trial *trial, u32 rounds, struct outcome *outcome)
{
	const struct operation *operation = trial->operation;
	const double end = clock_seconds(CLOCK_MONOTONIC) + MAX_SECONDS;
	struct salvo_tensor *inputs[2] = { 0 }, *output;

	for (u32 i = 0; i <= operation->two_inputs; i++)
		inputs[i] = salvo_chain_input(trial->chain, SALVO_F16, operation->columns);
	output = operation->append(trial, inputs[0], inputs[1]);
	if (!output || !salvo_chain_output(trial->chain, output) ||
	    salvo_chain_compile(trial->chain, NULL) ||
	    salvo_chain_set_position(trial->chain, TRIAL_POSITION))
		return -1;
	outcome->tasks = salvo_chain_get_info(trial->chain)->tasks;
	for (u32 round = 0; round < rounds && outcome_is_right(outcome); round++) {
		if (round >= TRIAL_ROUNDS && clock_seconds(CLOCK_MONOTONIC) > end)
			break;
		if (run_round(trial, inputs, output, outcome))
			return -1;
	}
	return 0;
}

struct outcome try_operation(struct salvo_device *device, const struct operation *operation,
			     u32 rounds)
{
	struct trial trial = {
		.operation = operation,
		.device = device,
		.chain = salvo_chain_create(device, operation->rows),
		.count = (size_t)operation->rows * operation->columns,
	};
	struct outcome outcome = { 0 };

	if (!trial.chain || run_trial(&trial, rounds, &outcome))
		outcome_note_failure(&outcome);
	salvo_chain_destroy(trial.chain);
	matrix_free(&trial.gain);
	matrix_free(&trial.projection.weight);
	matrix_free(&trial.projection.bias);
	return outcome;
}

/* Several tasks, because reports differ on whether int8 ones can be linked. */
#define W8A8_ROWS	72
#define W8A8_INPUTS	4096
#define W8A8_OUTPUTS	64

struct w8a8_data {
	s8 weights[W8A8_OUTPUTS][W8A8_INPUTS];
	s8 x[W8A8_ROWS][W8A8_INPUTS];
	s32 sums[W8A8_ROWS][W8A8_OUTPUTS];
};

static void fill_bytes(u64 *state, void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((u8 *)data)[i] = seeded_bits(state);
}

static bool sums_are_right(const struct w8a8_data *data)
{
	for (u32 row = 0; row < W8A8_ROWS; row++) {
		for (u32 output = 0; output < W8A8_OUTPUTS; output++) {
			s32 sum = 0;

			for (u32 i = 0; i < W8A8_INPUTS; i++)
				sum += data->x[row][i] * data->weights[output][i];
			if (sum != data->sums[row][output])
				return false;
		}
	}
	return true;
}

static int run_w8a8(struct salvo_device *device, struct salvo_chain *chain, struct w8a8_data *data,
		    struct outcome *outcome)
{
	const struct salvo_weights_desc desc = {
		.size = sizeof(desc), .outputs = W8A8_OUTPUTS, .inputs = W8A8_INPUTS,
		.matrix = { .data = data->weights, .type = SALVO_I8 },
	};
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_I8, W8A8_INPUTS), *sums;
	struct salvo_weights *weights;
	u64 state = 0;

	fill_bytes(&state, data->weights, sizeof(data->weights));
	weights = salvo_weights_create(device, &desc);
	if (!weights)
		return -1;
	sums = salvo_chain_output(chain, salvo_chain_matmul(chain, x, weights));
	salvo_weights_destroy(weights);
	if (salvo_chain_compile(chain, NULL))
		return -1;
	outcome->tasks = salvo_chain_get_info(chain)->tasks;

	for (u32 round = 0; round < TRIAL_ROUNDS && outcome_is_right(outcome); round++) {
		fill_bytes(&state, data->x, sizeof(data->x));
		if (salvo_tensor_write(x, (struct salvo_array){ data->x, SALVO_I8, 0 }) ||
		    salvo_chain_run(chain) || salvo_tensor_read(sums, data->sums, SALVO_I32, 0))
			return -1;
		if (!sums_are_right(data))
			outcome->accuracy.error = INFINITY;
	}
	return 0;
}

struct outcome try_w8a8(struct salvo_device *device)
{
	struct salvo_chain *chain = salvo_chain_create(device, W8A8_ROWS);
	struct w8a8_data *data = xcalloc(1, sizeof(*data));
	struct outcome outcome = { 0 };

	if (!chain || run_w8a8(device, chain, data, &outcome))
		outcome_note_failure(&outcome);
	salvo_chain_destroy(chain);
	free(data);
	return outcome;
}

static int run_layer(struct pass *pass, u64 *state, struct outcome *outcome)
{
	struct accuracy accuracy[PASS_MAX_OUTPUTS] = { 0 };

	outcome->tasks = salvo_chain_get_info(pass->chain)->tasks;
	for (u32 round = 0; round < TRIAL_ROUNDS && outcome_is_right(outcome); round++) {
		pass_seed_inputs(pass, pass->batch, state);
		if (pass_run(pass))
			return -1;
		pass_check(pass, UINT32_MAX, accuracy);
		for (u32 i = 0; i < PASS_MAX_OUTPUTS; i++)
			accuracy_merge(&outcome->accuracy, &accuracy[i]);
	}
	return 0;
}

struct outcome try_layer(struct salvo_device *device, const struct layer *layer, u32 core_mask,
			 u32 flags)
{
	const struct salvo_chain_options options = {
		.size = sizeof(options), .core_mask = core_mask, .flags = flags,
	};
	struct pass pass = { .layer = layer, .position = TRIAL_POSITION };
	struct outcome outcome = { 0 };
	u64 state = core_mask;

	pass_seed_inputs(&pass, 2, &state);
	if (pass_compile(&pass, device, &options) || run_layer(&pass, &state, &outcome))
		outcome_note_failure(&outcome);
	pass_free(&pass);
	return outcome;
}

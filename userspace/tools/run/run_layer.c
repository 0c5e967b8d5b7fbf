// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "half.h"
#include "report.h"
#include "run_layer.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"
#include "tools/common/files.h"
#include "tools/formats/npy.h"
#include "tools/formats/npy_write.h"

static bool half_is_finite(u16 half)
{
	return (half & HALF_INFINITY) != HALF_INFINITY;
}

/* The step to float rounds to odd, so that it cannot make a tie for the second step. */
static u16 half_from_double(double value)
{
	float near = (float)value;

	if (isfinite(near) && near != value)
		near = float_from_bits((float_to_bits(near) - (fabsf(near) > fabs(value))) | 1);
	return half_from_float(near);
}

static const char *output_name(const struct pass *pass, u32 index)
{
	if (pass->layer->part != PART_ATTENTION_FRONT)
		return "y";
	return index == 0 ? "q" : index == 1 ? "k" : "v";
}

static int round_to_half(const char *path, const struct matrix *found, struct matrix *input)
{
	double *row = xcalloc(found->columns, sizeof(*row));
	int status = STATUS_OK;
	u16 *half;

	*input = matrix_create(ELEMENT_F16, found->rows, found->columns);
	half = input->data;
	for (u32 token = 0; !status && token < found->rows; token++) {
		matrix_row(found, token, row);
		for (u32 column = 0; !status && column < found->columns; column++, half++) {
			*half = half_from_double(row[column]);
			if (!half_is_finite(*half))
				status = fail("%s: token %u has %g in column %u: not a finite fp16",
					      path, token, row[column], column);
		}
	}
	free(row);
	return status;
}

static int read_input(struct pass *pass, u32 index, const char *path)
{
	const struct npy_row row = {
		pass_input_width(pass->layer, index), index ? pass->layer->config.head_dim : 0
	};
	struct matrix found;
	int status;

	if (npy_read_rows(path, row, &found))
		return STATUS_FAILED;
	if (index && found.rows != pass->inputs[0].rows)
		status = fail("%s: %u tokens, and --input has %u", path, found.rows,
			      pass->inputs[0].rows);
	else
		status = round_to_half(path, &found, &pass->inputs[index]);
	matrix_free(&found);
	return status;
}

static int gather(const struct request *request, struct layer *layer, struct pass *pass)
{
	const struct model_use use = { request->part, request->layer, request->ignored };
	u64 state = request->seed;

	if (!request->model)
		layer_seed(layer, request->part, layer_shape(request->shape), &state);
	else if (layer_load(layer, request->model, &use))
		return STATUS_FAILED;

	if (!request->inputs[0])
		pass_seed_inputs(pass, request->tokens, &state);
	for (u32 i = 0; i < PASS_MAX_INPUTS && request->inputs[i]; i++)
		if (read_input(pass, i, request->inputs[i]))
			return STATUS_FAILED;

	pass->position = request->position;
	if (pass->inputs[0].rows > SALVO_POSITION_LIMIT - pass->position)
		return fail("%u tokens from position %u pass the last position, %u",
			    pass->inputs[0].rows, pass->position, SALVO_POSITION_LIMIT - 1);
	layer->config.rope.length = pass->position + pass->inputs[0].rows;
	return request->output ? make_directories(request->output) : STATUS_OK;
}

static void print_work(const struct request *request, const struct pass *pass)
{
	const struct model_config *config = &pass->layer->config;
	const u32 tokens = pass->inputs[0].rows;

	print_source(request);
	print_shape(config, request->part);
	print_field("input", "%s: %u token%s from position %u", request->inputs[0] ?: "seeded",
		    tokens, plural(tokens), pass->position);
}

static void print_chain(const struct pass *pass)
{
	const struct salvo_chain_info *info = salvo_chain_get_info(pass->chain);
	const u32 tokens = pass->inputs[0].rows, batches = DIV_ROUND_UP(tokens, pass->batch);

	printf("\n  %-20s%-12s%6s\n", "stage", "operation", "tasks");
	for (u32 i = 0; i < info->stages; i++) {
		const struct salvo_stage *stage = salvo_chain_get_stage(pass->chain, i);

		printf("  %-20s%-12s%6u\n", stage->name, stage->operation, stage->tasks);
	}
	putchar('\n');
	print_field("chain", "%u task%s, %u job%s, %u kick%s", info->tasks, plural(info->tasks),
		    info->jobs, plural(info->jobs), info->kicks, plural(info->kicks));
	if (pass->batch < tokens)
		print_field("batches", "%u of %u tokens, to keep each within the driver's limits",
			    batches, pass->batch);
	print_estimate(info->estimate_us * batches, tokens);
	fflush(stdout);
}

static int repeat(struct pass *pass, u32 count)
{
	struct matrix first[PASS_MAX_OUTPUTS] = { 0 };
	int status = STATUS_OK;

	for (u32 i = 0; i < pass_output_count(pass); i++) {
		first[i] = pass->outputs[i];
		pass->outputs[i] = matrix_create(ELEMENT_F16, first[i].rows, first[i].columns);
	}
	for (u32 done = 1; !status && done < count; done++) {
		if (pass_run(pass))
			status = fail("run %u: %s", done + 1, salvo_last_error());
		for (u32 i = 0; !status && i < pass_output_count(pass); i++)
			if (!matrix_equal(&first[i], &pass->outputs[i]))
				status = fail("run %u gave other bytes in %s than the first",
					      done + 1, output_name(pass, i));
	}
	if (!status)
		print_field("repeats", "%u runs gave the same bytes", count);
	for (u32 i = 0; i < PASS_MAX_OUTPUTS; i++)
		matrix_free(&first[i]);
	return status;
}

static int write_outputs(const struct pass *pass, const char *folder)
{
	const struct layer *layer = pass->layer;
	struct npy_output files[PASS_MAX_OUTPUTS];

	for (u32 i = 0; i < pass_output_count(pass); i++) {
		const struct matrix *output = &pass->outputs[i];

		files[i] = (struct npy_output){
			output_name(pass, i), 'f', sizeof(u16), { output->rows, output->columns },
			output->data
		};
		if (layer->part == PART_ATTENTION_FRONT) {
			files[i].shape[1] /= layer->config.head_dim;
			files[i].shape[2] = layer->config.head_dim;
		}
	}
	return npy_write_all(folder, files, pass_output_count(pass));
}

/* This covers the tokens that are not compared, too. */
static int check_finite(const struct pass *pass)
{
	for (u32 i = 0; i < pass_output_count(pass); i++) {
		const struct matrix *output = &pass->outputs[i];
		const u16 *halves = output->data;

		for (size_t at = 0; at < (size_t)output->rows * output->columns; at++)
			if (!half_is_finite(halves[at]))
				return fail("%s is not finite for token %zu: past fp16's range",
					    output_name(pass, i), at / output->columns);
	}
	return STATUS_OK;
}

static int judge(const struct pass *pass, u32 most)
{
	const u32 tokens = pass->inputs[0].rows;
	const struct accuracy bound = pass_bound(pass);
	struct accuracy accuracy[PASS_MAX_OUTPUTS] = { 0 };
	int status = STATUS_OK;

	if (!most) {
		print_field("result", "not compared");
		return STATUS_OK;
	}
	pass_check(pass, most, accuracy);
	for (u32 i = 0; i < pass_output_count(pass); i++)
		print_field(output_name(pass, i), "error %.2e, cosine %.7f",
			    accuracy[i].error, 1 - accuracy[i].cosine_gap);
	print_field("bound", "error %.2e, cosine %.7f", bound.error, 1 - bound.cosine_gap);
	for (u32 i = 0; !status && i < pass_output_count(pass); i++)
		if (accuracy[i].error > bound.error || accuracy[i].cosine_gap > bound.cosine_gap)
			status = fail("%s is past the bound, furthest at token %u",
				      output_name(pass, i), accuracy[i].worst_row);
	if (!status)
		print_field("result", "ok: %u of %u token%s compared with float64",
			    min(most, tokens), tokens, plural(tokens));
	return status;
}

static int run_on(struct salvo_device *device, const struct request *request, struct pass *pass)
{
	if (start_report(device, request))
		return STATUS_FAILED;
	print_work(request, pass);
	if (pass_compile(pass, device, &request->placement))
		return fail_in_library();
	print_chain(pass);

	if (pass_run(pass))
		return pass->batch_start ? fail("in the batch from token %u: %s", pass->batch_start,
						salvo_last_error()) : fail_in_library();
	if (request->repeat > 1 && repeat(pass, request->repeat))
		return STATUS_FAILED;
	if (request->output && write_outputs(pass, request->output))
		return STATUS_FAILED;
	return check_finite(pass) ?: judge(pass, request->check_tokens);
}

int run_layer_part(const struct request *request)
{
	struct layer layer = { 0 };
	struct pass pass = { .layer = &layer };
	int status = gather(request, &layer, &pass);

	if (!status) {
		struct salvo_device *device = open_npu();

		status = device ? run_on(device, request, &pass) : STATUS_FAILED;
		salvo_device_close(device);
	}
	pass_free(&pass);
	layer_free(&layer);
	return status;
}

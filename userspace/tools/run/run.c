// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "half.h"
#include "request.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"
#include "tools/common/files.h"
#include "tools/common/options.h"
#include "tools/formats/npy.h"

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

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

static char output_name(const struct pass *pass, u32 index)
{
	return pass->layer->part == PART_ATTENTION_FRONT ? "qkv"[index] : 'y';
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
	const u32 width = pass_input_width(pass->layer, index);
	struct matrix found;
	int status;

	if (npy_read(path, &found))
		return STATUS_FAILED;
	if (found.columns != width)
		status = fail("%s: each row has %u values, and the layer takes %u", path,
			      found.columns, width);
	else if (index && found.rows != pass->inputs[0].rows)
		status = fail("%s: %u tokens, and --input has %u", path, found.rows,
			      pass->inputs[0].rows);
	else
		status = round_to_half(path, &found, &pass->inputs[index]);
	matrix_free(&found);
	return status;
}

static int gather(const struct request *request, struct layer *layer, struct pass *pass)
{
	u64 state = request->seed;

	if (!request->model)
		layer_seed(layer, request->part, layer_shape(request->shape), &state);
	else if (layer_load(layer, request->part, request->model, request->layer))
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
	return request->output ? make_directories(request->output) : STATUS_OK;
}

static void print_work(const struct request *request, const struct pass *pass)
{
	const struct model_config *config = &pass->layer->config;
	const u32 tokens = pass->inputs[0].rows;

	if (request->model)
		print_field("model", "%s, layer %u", request->model, request->layer);
	else
		print_field("model", "seeded weights in the shapes of %s", request->shape);
	if (request->part == PART_ATTENTION_FRONT)
		print_field("shape", "%s: hidden %u, %u query and %u key heads of %u%s%s%s",
			    config->family, config->hidden, config->heads, config->kv_heads,
			    config->head_dim, config->head_norm ? ", head norms" : "",
			    config->qkv_bias ? ", bias" : "",
			    config->rope.factor ? ", llama3 scaling" : "");
	else
		print_field("shape", "%s: hidden %u, intermediate %u", config->family,
			    config->hidden, config->intermediate);
	print_field("input", "%s: %u token%s from position %u", request->inputs[0] ?: "seeded",
		    tokens, plural(tokens), pass->position);
}

static void print_chain(const struct pass *pass)
{
	const struct salvo_chain_info *info = salvo_chain_get_info(pass->chain);
	const u32 tokens = pass->inputs[0].rows;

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
			    DIV_ROUND_UP(tokens, pass->batch), pass->batch);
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
				status = fail("run %u gave other bytes in %c than the first",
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
	int status = STATUS_OK;

	for (u32 i = 0; !status && i < pass_output_count(pass); i++) {
		const struct matrix *output = &pass->outputs[i];
		char *path = xasprintf("%s/%c.npy", folder, output_name(pass, i));
		u32 heads = output->columns / layer->config.head_dim;

		status = npy_write(path, output, layer->part == PART_ATTENTION_FRONT ? heads : 0);
		free(path);
	}
	return status;
}

/* This covers the tokens that are not compared, too. */
static int check_finite(const struct pass *pass)
{
	for (u32 i = 0; i < pass_output_count(pass); i++) {
		const struct matrix *output = &pass->outputs[i];
		const u16 *halves = output->data;

		for (size_t at = 0; at < (size_t)output->rows * output->columns; at++)
			if (!half_is_finite(halves[at]))
				return fail("%c is not finite for token %zu: past fp16's range",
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
		print_field((char[]){ output_name(pass, i), 0 }, "error %.2e, cosine %.7f",
			    accuracy[i].error, 1 - accuracy[i].cosine_gap);
	print_field("bound", "error %.2e, cosine %.7f", bound.error, 1 - bound.cosine_gap);
	for (u32 i = 0; !status && i < pass_output_count(pass); i++)
		if (accuracy[i].error > bound.error || accuracy[i].cosine_gap > bound.cosine_gap)
			status = fail("%c is past the bound, furthest at token %u",
				      output_name(pass, i), accuracy[i].worst_row);
	if (!status)
		print_field("result", "ok: %u of %u token%s compared with float64",
			    min(most, tokens), tokens, plural(tokens));
	return status;
}

static int run_on(struct salvo_device *device, const struct request *request, struct pass *pass)
{
	print_device(device);
	if (salvo_device_set_dispatch(device, request->dispatch))
		return fail_in_library();
	if (print_dispatch(device))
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

int run_command(int argc, char **argv)
{
	struct layer layer = { 0 };
	struct pass pass = { .layer = &layer };
	struct request request;
	int status = request_parse(&request, argc, argv);

	if (status != OPTIONS_PARSED)
		return status;
	status = gather(&request, &layer, &pass);
	if (!status) {
		struct salvo_device *device = open_npu();

		status = device ? run_on(device, &request, &pass) : STATUS_FAILED;
		salvo_device_close(device);
	}
	pass_free(&pass);
	layer_free(&layer);
	return status;
}

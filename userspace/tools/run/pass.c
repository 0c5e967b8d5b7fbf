// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "heads.h"
#include "pass.h"
#include "reference.h"
#include "seeded.h"
#include "tools/common/alloc.h"

/* Tokens whose float64 rows are in memory at once. */
#define CHECK_BLOCK 32

static void append_feed_forward(struct pass *pass, const struct packed_layer *packed)
{
	const struct layer *layer = pass->layer;
	struct salvo_chain *chain = pass->chain;
	struct salvo_tensor *residual, *normed, *gate, *up, *y;

	y = salvo_chain_matmul(chain, pass->input_tensors[1], packed->output);
	residual = salvo_chain_add(chain, pass->input_tensors[0],
				   salvo_chain_name(chain, y, "o_proj"));
	normed = salvo_chain_rms_norm(chain, residual, layer->config.hidden,
				      matrix_array(&layer->gain), layer->config.eps);
	/* Back to back, the two share one fetch of their input. */
	gate = salvo_chain_matmul(chain, normed, packed->gate);
	up = salvo_chain_name(chain, salvo_chain_matmul(chain, normed, packed->up), "up_proj");
	gate = salvo_chain_silu(chain, salvo_chain_name(chain, gate, "gate_proj"));
	y = salvo_chain_matmul(chain, salvo_chain_multiply(chain, gate, up), packed->down);
	y = salvo_chain_add(chain, residual, salvo_chain_name(chain, y, "down_proj"));
	pass->output_tensors[0] = salvo_chain_output(chain, y);
}

static int compile_batch(struct pass *pass, struct salvo_device *device,
			 const struct packed_layer *packed,
			 const struct salvo_chain_options *options)
{
	static const char * const names[] = { "x", "attention" };
	struct salvo_chain *chain;

	salvo_chain_destroy(pass->chain);
	chain = salvo_chain_create(device, pass->batch);
	pass->chain = chain;
	if (!chain)
		return -1;
	for (u32 i = 0; i < PASS_MAX_INPUTS && pass->inputs[i].data; i++) {
		struct salvo_tensor *input;

		input = salvo_chain_input(chain, SALVO_F16, pass->inputs[i].columns);
		pass->input_tensors[i] = salvo_chain_name(chain, input, names[i]);
	}
	if (packed->front)
		salvo_chain_front(chain, pass->input_tensors[0], packed->front,
				  pass->output_tensors);
	else
		append_feed_forward(pass, packed);
	return salvo_chain_compile(chain, options);
}

u32 pass_input_width(const struct layer *layer, u32 index)
{
	if (!index)
		return layer->config.hidden;
	return layer->part == PART_FEED_FORWARD ? layer->config.heads * layer->config.head_dim : 0;
}

u32 pass_output_count(const struct pass *pass)
{
	return pass->layer->part == PART_ATTENTION_FRONT ? 3 : 1;
}

void pass_seed_inputs(struct pass *pass, u32 tokens, u64 *state)
{
	for (u32 i = 0; i < PASS_MAX_INPUTS && pass_input_width(pass->layer, i); i++) {
		matrix_free(&pass->inputs[i]);
		pass->inputs[i] = seeded_matrix(state, ELEMENT_F16, tokens,
						pass_input_width(pass->layer, i), 0, 1);
	}
}

int pass_compile(struct pass *pass, struct salvo_device *device,
		 const struct salvo_chain_options *options)
{
	const struct layer *layer = pass->layer;
	const u32 widths[] = { layer->q.weight.rows ?: layer->config.hidden, layer->k.weight.rows,
			       layer->v.weight.rows };
	struct packed_layer packed = { 0 };
	int result = -1;

	pass->batch = pass->inputs[0].rows;
	if (pack_layer(device, layer, &packed))
		while ((result = compile_batch(pass, device, &packed, options)) &&
		       (errno == E2BIG || errno == ENOSPC) && pass->batch > 1)
			pass->batch = DIV_ROUND_UP(pass->batch, 2);

	packed_layer_free(&packed);
	for (u32 i = 0; !result && i < pass_output_count(pass); i++)
		pass->outputs[i] = matrix_create(ELEMENT_F16, pass->inputs[0].rows, widths[i]);
	return result;
}

static u16 *token_row(const struct matrix *matrix, u32 token)
{
	return (u16 *)matrix->data + (size_t)token * matrix->columns;
}

static int read_output(struct pass *pass, u32 index, u32 first)
{
	const struct model_config *config = &pass->layer->config;
	const u32 width = padded_head_dim(config);
	const size_t heads = (size_t)pass->batch * pass->outputs[index].columns / config->head_dim;
	u16 *rows = token_row(&pass->outputs[index], first), *arranged;
	int result;

	if (pass->layer->part != PART_ATTENTION_FRONT ||
	    !heads_need_arranging(config, width, TENSOR_Q + index))
		return salvo_tensor_read(pass->output_tensors[index], rows, SALVO_F16, 0);
	arranged = xcalloc(heads * width, sizeof(*arranged));
	result = salvo_tensor_read(pass->output_tensors[index], arranged, SALVO_F16, 0);
	heads_restore(config, width, TENSOR_Q + index, arranged, heads, rows);
	free(arranged);
	return result;
}

static int run_batch(struct pass *pass, u32 first)
{
	for (u32 i = 0; i < PASS_MAX_INPUTS && pass->inputs[i].data; i++) {
		struct salvo_array rows = { token_row(&pass->inputs[i], first), SALVO_F16, 0 };

		if (salvo_tensor_write(pass->input_tensors[i], rows))
			return -1;
	}
	if (salvo_chain_set_position(pass->chain, pass->position + first) ||
	    salvo_chain_run(pass->chain))
		return -1;
	for (u32 i = 0; i < pass_output_count(pass); i++)
		if (read_output(pass, i, first))
			return -1;
	return 0;
}

int pass_run(struct pass *pass)
{
	const u32 tokens = pass->inputs[0].rows;

	/* A short last batch starts early, so that one chain serves them all. */
	for (u32 first = 0; first < tokens; first += pass->batch) {
		pass->batch_start = min(first, tokens - pass->batch);
		if (run_batch(pass, pass->batch_start))
			return -1;
	}
	return 0;
}

static double *widen_rows(const struct matrix *matrix, const u32 *tokens, u32 count)
{
	double *rows = xcalloc((size_t)count * matrix->columns, sizeof(*rows));

	for (u32 i = 0; matrix->data && i < count; i++)
		matrix_row(matrix, tokens[i], rows + (size_t)i * matrix->columns);
	return rows;
}

static double largest_magnitude(const double *values, u32 count)
{
	double largest = 0;

	for (u32 i = 0; i < count; i++)
		largest = fmax(largest, fabs(values[i]));
	return largest;
}

static void check_block(const struct pass *pass, const u32 *tokens, u32 count,
			struct accuracy *accuracy)
{
	const bool front = pass->layer->part == PART_ATTENTION_FRONT;
	const u32 hidden = pass->layer->config.hidden;
	double *x = widen_rows(&pass->inputs[0], tokens, count);
	double *attention = widen_rows(&pass->inputs[1], tokens, count);
	double *want[PASS_MAX_OUTPUTS];
	double residuals[CHECK_BLOCK];
	u32 positions[CHECK_BLOCK];

	for (size_t i = 0; i < count; i++) {
		positions[i] = pass->position + tokens[i];
		residuals[i] = front ? 0 : largest_magnitude(x + i * hidden, hidden);
	}
	for (u32 out = 0; out < PASS_MAX_OUTPUTS; out++)
		want[out] = xcalloc((size_t)count * pass->outputs[out].columns, sizeof(double));
	if (front)
		reference_attention_front(pass->layer, x, positions, count, want);
	else
		reference_feed_forward(pass->layer, x, attention, count, want[0]);

	for (u32 out = 0; out < PASS_MAX_OUTPUTS; out++) {
		const struct matrix *got = &pass->outputs[out];

		for (size_t i = 0; got->data && i < count; i++)
			accuracy_add_sum(&accuracy[out], got, tokens[i],
					 want[out] + i * got->columns, residuals[i]);
		free(want[out]);
	}
	free(attention);
	free(x);
}

void pass_check(const struct pass *pass, u32 most, struct accuracy *accuracy)
{
	const u32 last = pass->inputs[0].rows - 1, total = min(most, last + 1);

	for (u32 done = 0; done < total; done += CHECK_BLOCK) {
		const u32 count = min_t(u32, total - done, CHECK_BLOCK);
		u32 tokens[CHECK_BLOCK];

		for (u32 i = 0; i < count; i++)
			tokens[i] = total > 1 ? (u64)(done + i) * last / (total - 1) : last;
		check_block(pass, tokens, count, accuracy);
	}
}

struct accuracy pass_bound(const struct pass *pass)
{
	/* A residual that nearly cancels leaves the rounding of its terms in a short row. */
	if (pass->layer->part == PART_FEED_FORWARD)
		return (struct accuracy){ .error = 0.008, .cosine_gap = 0.001 };
	return (struct accuracy){ .error = BOUND_ERROR, .cosine_gap = BOUND_COSINE_GAP };
}

void pass_free(struct pass *pass)
{
	salvo_chain_destroy(pass->chain);
	for (u32 i = 0; i < PASS_MAX_INPUTS; i++)
		matrix_free(&pass->inputs[i]);
	for (u32 i = 0; i < PASS_MAX_OUTPUTS; i++)
		matrix_free(&pass->outputs[i]);
}

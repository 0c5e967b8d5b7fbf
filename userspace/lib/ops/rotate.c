// SPDX-License-Identifier: MIT
/* RoPE with a row-major result. For one token the rotation is a matrix, and the heads are rows. */
#include "rotate.h"

#include "half.h"

static struct address two_copies(struct lowering *lowering, u32 channels)
{
	struct matrix weights = matrix_start(lowering, 2 * channels, channels);

	for (u32 i = 0; i < weights.outputs; i++)
		matrix_set(weights, i, i % channels, 1);
	return matrix_finish(lowering, weights);
}

/* Weights that make turned halves of a head times the cosines, and then times the sines. */
static struct address combine_products(struct lowering *lowering, u32 channels)
{
	struct matrix weights = matrix_start(lowering, channels, 2 * channels);
	u32 half = channels / 2;

	for (u32 i = 0; i < channels; i++) {
		matrix_set(weights, i, i, 1);
		matrix_set(weights, i, channels + (i + half) % channels, i < half ? -1 : 1);
	}
	return matrix_finish(lowering, weights);
}

void lower_rotate(struct lowering *lowering, const struct step *step)
{
	u32 channels = step->node->heads.cache.head_dim, planes = channels / ATOM_HALVES;
	struct cube x = cube_fold(step->in[0], planes), products;
	struct task task = { .out = cube_lines(step->out, planes) };

	if (step->rows == 1) {
		task.in = x;
		task.weights = step->in[1].at;
		emit_convolution(lowering, task);
		return;
	}
	products = scratch_take(lowering, 2 * planes, x.rows);
	emit_convolution(lowering, (struct task){
		.in = x,
		.weights = two_copies(lowering, channels),
		.op = OP_MULTIPLY,
		.operand = cube_fold(step->in[1], products.planes),
		.out = products,
	});
	task.in = products;
	task.weights = combine_products(lowering, channels);
	emit_convolution(lowering, task);
	scratch_give_back(lowering, products);
}

u32 rotate_input_size(u32 rows, u32 heads, u32 channels)
{
	return rows == 1 ? channels * channels : 2 * channels * heads * rows;
}

/* The cube has each channel's cosine and then its sine, and its rows repeat for each head. */
void rotate_fill(u16 *input, struct tokens tokens, u32 heads, const struct salvo_rope *rope,
		 const u32 *positions)
{
	u32 pairs = rope->head_dim / 2, channels = ALIGN(rope->head_dim, RUN_CHANNELS);
	size_t head_size = (size_t)tokens.rows * ATOM_HALVES;
	u32 half = channels / 2;
	u16 turn[MAX_HEAD_DIM];

	memset(input, 0, sizeof(*input) * rotate_input_size(tokens.rows, heads, channels));
	for (u32 row = 0; row < tokens.rows; row++) {
		int token = tokens_in_row(tokens, row);

		if (token < 0)
			continue;
		rope_pairs(rope, positions ? positions[token] : tokens.first + token, turn);
		for (u32 i = 0; tokens.rows == 1 && i < pairs; i++) {
			input[weight_index(i, i, channels)] = turn[i];
			input[weight_index(i, half + i, channels)] = turn[pairs + i] ^ HALF_SIGN;
			input[weight_index(half + i, i, channels)] = turn[pairs + i];
			input[weight_index(half + i, half + i, channels)] = turn[i];
		}
		for (u32 quarter = 0; tokens.rows > 1 && quarter < 4; quarter++)
			for (u32 i = 0; i < pairs; i++)
				input[cube_index(row, quarter * half + i, heads * tokens.rows)] =
					turn[quarter / 2 * pairs + i];
	}
	for (size_t i = 0; tokens.rows > 1 && i < 2 * channels / ATOM_HALVES * heads; i++)
		if (i % heads)
			memcpy(input + i * head_size, input + (i - 1) * head_size,
			       head_size * sizeof(*input));
}

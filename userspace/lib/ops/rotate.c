// SPDX-License-Identifier: MIT
/* RoPE with a row-major result. For one token the rotation is a matrix, and the heads are rows. */
#include "rotate.h"

#include "half.h"
#include "rope.h"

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
	emit_rope_products(lowering, cube_planes(products, 0, planes),
			   cube_planes(products, planes, planes), x,
			   cube_reshape(step->in[1], step->rows));
	task.in = products;
	task.weights = combine_products(lowering, channels);
	emit_convolution(lowering, task);
	scratch_give_back(lowering, products);
}

u32 rotate_input_size(u32 rows, u32 channels)
{
	return rows == 1 ? channels * channels : 2 * channels * rows;
}

void rotate_fill(u16 *input, struct tokens tokens, u32 channels, const struct salvo_rope *rope,
		 const u32 *positions)
{
	u32 pairs = rope->head_dim / 2, half = channels / 2;
	u16 turn[MAX_HEAD_DIM];

	memset(input, 0, sizeof(*input) * rotate_input_size(tokens.rows, channels));
	for (u32 row = 0; row < tokens.rows; row++) {
		int token = tokens_in_row(tokens, row);

		if (token < 0)
			continue;
		rope_pairs(rope, positions ? positions[token] : tokens.first + token, turn);
		for (u32 i = 0; i < pairs; i++) {
			u16 cosine = turn[i], sine = turn[pairs + i];

			if (tokens.rows == 1) {
				input[weight_index(i, i, channels)] = cosine;
				input[weight_index(i, half + i, channels)] = sine ^ HALF_SIGN;
				input[weight_index(half + i, i, channels)] = sine;
				input[weight_index(half + i, half + i, channels)] = cosine;
				continue;
			}
			for (u32 quarter = 0; quarter < 4; quarter++)
				input[cube_index(row, quarter * half + i, tokens.rows)] =
					quarter < 2 ? cosine : sine;
		}
	}
}

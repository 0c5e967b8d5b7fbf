// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"
#include "tools/common/alloc.h"
#include "tools/formats/rope_angles.h"

#define LANES 16

static double dot(const double *a, const double *b, size_t count)
{
	/* Several sums, so that an addition need not wait for the one before it. */
	double sums[LANES] = { 0 }, total = 0;
	size_t i = 0;

	for (; i + LANES <= count; i += LANES)
		for (size_t lane = 0; lane < LANES; lane++)
			sums[lane] += a[i + lane] * b[i + lane];
	for (; i < count; i++)
		total += a[i] * b[i];
	for (size_t lane = 0; lane < LANES; lane++)
		total += sums[lane];
	return total;
}

void reference_norm(double *rows, size_t count, const struct matrix *gain, double eps)
{
	const u32 width = gain->columns;
	double *gains = matrix_widen(gain);

	for (double *row = rows; row < rows + count * width; row += width) {
		double scale = 1 / sqrt(dot(row, row, width) / width + eps);

		for (u32 i = 0; i < width; i++)
			row[i] *= scale * gains[i];
	}
	free(gains);
}

void reference_project(const struct projection *projection, const double *rows, size_t count,
		       double *results)
{
	const u32 inputs = projection->weight.columns, outputs = projection->weight.rows;
	double *weights = xcalloc(inputs, sizeof(*weights));
	double *bias = xcalloc(outputs, sizeof(*bias));

	if (projection->bias.data)
		matrix_row(&projection->bias, 0, bias);
	for (u32 output = 0; output < outputs; output++) {
		matrix_row(&projection->weight, output, weights);
		for (size_t row = 0; row < count; row++)
			results[row * outputs + output] =
				dot(rows + row * inputs, weights, inputs) + bias[output];
	}
	free(bias);
	free(weights);
}

double reference_frequency(const struct rope_config *rope, u32 head_dim, u32 pair)
{
	return rope_frequency(rope, head_dim, pair);
}

void reference_rope(const struct rope_config *rope, double *row, u32 heads, u32 head_dim,
		    u64 position)
{
	const u32 half = (head_dim - rope->unturned) / 2;
	const double magnitude = rope->magnitude ?: 1;

	for (u32 pair = 0; pair < half; pair++) {
		double angle = position * reference_frequency(rope, head_dim, pair);
		double cosine = magnitude * cos(angle), sine = magnitude * sin(angle);

		for (double *at = row + pair; at < row + heads * head_dim; at += head_dim) {
			double low = at[0], high = at[half];

			at[0] = low * cosine - high * sine;
			at[half] = high * cosine + low * sine;
		}
	}
}

double reference_silu(double value)
{
	return value / (1 + exp(-value));
}

void reference_attend(double *query, const double *keys, const double *values, size_t count,
		      size_t size, size_t stride)
{
	double *scores = xcalloc(count, sizeof(*scores)), best = -INFINITY, sum = 0;

	for (size_t seen = 0; seen < count; seen++) {
		scores[seen] = dot(query, keys + seen * stride, size) / sqrt(size);
		best = fmax(best, scores[seen]);
	}
	memset(query, 0, size * sizeof(*query));
	for (size_t seen = 0; seen < count; seen++) {
		const double odds = exp(scores[seen] - best);

		sum += odds;
		for (size_t i = 0; i < size; i++)
			query[i] += odds * values[seen * stride + i];
	}
	for (size_t i = 0; i < size; i++)
		query[i] /= sum;
	free(scores);
}

void reference_heads(const struct layer *layer, double *x, size_t count, double * const *results)
{
	const struct model_config *config = &layer->config;

	reference_norm(x, count, &layer->gain, config->eps);
	reference_project(&layer->q, x, count, results[0]);
	reference_project(&layer->k, x, count, results[1]);
	reference_project(&layer->v, x, count, results[2]);
	if (config->head_norm) {
		reference_norm(results[0], count * config->heads, &layer->q_gain, config->eps);
		reference_norm(results[1], count * config->kv_heads, &layer->k_gain, config->eps);
	}
}

void reference_attention_front(const struct layer *layer, double *x, const u32 *positions,
			       size_t count, double * const *results)
{
	const struct model_config *config = &layer->config;
	const u32 size = config->head_dim;

	reference_heads(layer, x, count, results);
	for (size_t row = 0; row < count; row++) {
		reference_rope(&config->rope, results[0] + row * config->heads * size,
			       config->heads, size, positions[row]);
		reference_rope(&config->rope, results[1] + row * config->kv_heads * size,
			       config->kv_heads, size, positions[row]);
	}
}

void reference_feed_forward(const struct layer *layer, double *x, const double *attention,
			    size_t count, double *result)
{
	const size_t narrow = count * layer->config.hidden;
	const size_t wide = count * layer->config.intermediate;
	double *gate = xcalloc(2 * wide, sizeof(*gate)), *up = gate + wide;

	reference_project(&layer->output, attention, count, result);
	for (size_t i = 0; i < narrow; i++) {
		x[i] += result[i];
		result[i] = x[i];
	}
	reference_norm(x, count, &layer->gain, layer->config.eps);
	reference_project(&layer->gate, x, count, gate);
	reference_project(&layer->up, x, count, up);
	for (size_t i = 0; i < wide; i++)
		gate[i] = reference_silu(gate[i]) * up[i];
	reference_project(&layer->down, gate, count, x);
	for (size_t i = 0; i < narrow; i++)
		result[i] += x[i];
	free(gate);
}

// SPDX-License-Identifier: MIT
/* The chains that salvo selftest runs, each beside its reference. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "half.h"
#include "tools/run/reference.h"
#include "tools/run/seeded.h"
#include "trial.h"

#define EPSILON		0.000001f
#define HEAD_DIM	128
/* The NPU sums this many products exactly, and then rounds to fp32. */
#define SUM_RUN		32
#define CHAIN_STEPS	320

static const struct rope_config rope_config = { .theta = 1e6 };

static void keep(const struct trial *trial, const double *values)
{
	memcpy(trial->want, values, trial->count * sizeof(*values));
}

static struct salvo_tensor *add(struct trial *trial, struct salvo_tensor *a, struct salvo_tensor *b)
{
	return salvo_chain_add(trial->chain, a, b);
}

static void want_add(const struct trial *trial, double *a, const double *b)
{
	for (size_t i = 0; i < trial->count; i++)
		trial->want[i] = a[i] + b[i];
}

static struct salvo_tensor *multiply(struct trial *trial, struct salvo_tensor *a,
				     struct salvo_tensor *b)
{
	return salvo_chain_multiply(trial->chain, a, b);
}

static void want_multiply(const struct trial *trial, double *a, const double *b)
{
	for (size_t i = 0; i < trial->count; i++)
		trial->want[i] = a[i] * b[i];
}

static struct salvo_tensor *silu(struct trial *trial, struct salvo_tensor *a,
				 struct salvo_tensor *b __maybe_unused)
{
	return salvo_chain_silu(trial->chain, a);
}

static void want_silu(const struct trial *trial, double *a, const double *b __maybe_unused)
{
	for (size_t i = 0; i < trial->count; i++)
		trial->want[i] = reference_silu(a[i]);
}

static struct salvo_tensor *softmax(struct trial *trial, struct salvo_tensor *a,
				    struct salvo_tensor *mask)
{
	return salvo_chain_softmax(trial->chain, a, mask);
}

static void hide_half(struct trial *trial)
{
	u16 *mask = trial->inputs[1].data;

	for (size_t i = 0; i < trial->count; i++)
		mask[i] = mask[i] & HALF_SIGN ? HALF_SIGN | HALF_INFINITY : 0;
}

static void want_softmax(const struct trial *trial, double *a, const double *mask)
{
	const size_t width = trial->operation->columns;

	for (size_t row = 0; row < trial->count; row += width) {
		double sum = 0;

		for (size_t i = row; i < row + width; i++) {
			a[i] = exp(a[i] + (trial->operation->two_inputs ? mask[i] : 0));
			sum += a[i];
		}
		for (size_t i = row; i < row + width; i++)
			trial->want[i] = a[i] / sum;
	}
}

static struct salvo_tensor *norm_by(struct trial *trial, struct salvo_tensor *a, u32 width)
{
	trial->gain = seeded_matrix(&trial->state, ELEMENT_F16, 1, width, 1, 0.25f);
	return salvo_chain_rms_norm(trial->chain, a, width, matrix_array(&trial->gain), EPSILON);
}

static struct salvo_tensor *norm(struct trial *trial, struct salvo_tensor *a,
				 struct salvo_tensor *b __maybe_unused)
{
	return norm_by(trial, a, trial->operation->columns);
}

static struct salvo_tensor *head_norm(struct trial *trial, struct salvo_tensor *a,
				      struct salvo_tensor *b __maybe_unused)
{
	return norm_by(trial, a, HEAD_DIM);
}

static void want_norm(const struct trial *trial, double *a, const double *b __maybe_unused)
{
	reference_norm(a, trial->count / trial->gain.columns, &trial->gain, EPSILON);
	keep(trial, a);
}

static struct salvo_tensor *rope_by(struct trial *trial, struct salvo_tensor *a,
				    enum salvo_pairing pairing)
{
	struct salvo_rope *rope = create_rope(&rope_config, HEAD_DIM, pairing);
	struct salvo_tensor *result = rope ? salvo_chain_rope(trial->chain, a, rope) : NULL;

	salvo_rope_destroy(rope);
	return result;
}

static struct salvo_tensor *neox_rope(struct trial *trial, struct salvo_tensor *a,
				      struct salvo_tensor *b __maybe_unused)
{
	return rope_by(trial, a, SALVO_PAIRING_NEOX);
}

static void want_neox_rope(const struct trial *trial, double *a, const double *b __maybe_unused)
{
	const size_t width = trial->operation->columns;

	for (size_t row = 0; row < trial->operation->rows; row++)
		reference_rope(&rope_config, a + row * width, width / HEAD_DIM, HEAD_DIM,
			       TRIAL_POSITION + row);
	keep(trial, a);
}

static struct salvo_tensor *interleaved_rope(struct trial *trial, struct salvo_tensor *a,
					     struct salvo_tensor *b __maybe_unused)
{
	return rope_by(trial, a, SALVO_PAIRING_INTERLEAVED);
}

static void want_interleaved_rope(const struct trial *trial, double *a,
				  const double *b __maybe_unused)
{
	for (size_t i = 0; i < trial->count; i += 2) {
		size_t position = TRIAL_POSITION + i / trial->operation->columns;
		double angle = reference_frequency(&rope_config, HEAD_DIM, i % HEAD_DIM / 2) *
			       position;

		trial->want[i] = a[i] * cos(angle) - a[i + 1] * sin(angle);
		trial->want[i + 1] = a[i + 1] * cos(angle) + a[i] * sin(angle);
	}
}

static struct salvo_tensor *matmul(struct trial *trial, struct salvo_tensor *a,
				   struct salvo_tensor *b __maybe_unused)
{
	const struct operation *operation = trial->operation;
	/* Results near 1, whatever the size of the inputs. */
	const float deviation = 1 / sqrtf(operation->columns) / (operation->deviation ?: 1);
	struct salvo_weights *weights;
	struct salvo_tensor *result;

	trial->projection.weight = seeded_matrix(&trial->state, ELEMENT_F16,
						 operation->result_columns, operation->columns, 0,
						 deviation);
	weights = pack_projection(trial->device, &trial->projection);
	result = weights ? salvo_chain_matmul(trial->chain, a, weights) : NULL;
	salvo_weights_destroy(weights);
	return result;
}

static struct salvo_tensor *biased_matmul(struct trial *trial, struct salvo_tensor *a,
					  struct salvo_tensor *b)
{
	trial->projection.bias = seeded_matrix(&trial->state, ELEMENT_F16, 1,
					       trial->operation->result_columns, 0, 1);
	return matmul(trial, a, b);
}

static void want_matmul(const struct trial *trial, double *a, const double *b __maybe_unused)
{
	reference_project(&trial->projection, a, trial->operation->rows, trial->want);
}

static float sum_by_runs(const double *a, const double *b, size_t count)
{
	float sum = 0;

	for (size_t start = 0; start < count; start += SUM_RUN) {
		double run = 0;

		for (size_t i = start; i < start + SUM_RUN; i++)
			run += a[i] * b[i];
		sum += (float)run;
	}
	return sum;
}

static void want_ordered_matmul(const struct trial *trial, double *a,
				const double *b __maybe_unused)
{
	const size_t inputs = trial->operation->columns, outputs = trial->operation->result_columns;
	double *weights = matrix_widen(&trial->projection.weight);

	for (size_t i = 0; i < trial->operation->rows * outputs; i++)
		trial->want[i] = sum_by_runs(a + i / outputs * inputs,
					     weights + i % outputs * inputs, inputs);
	free(weights);
}

static struct salvo_tensor *multiply_matmul(struct trial *trial, struct salvo_tensor *a,
					    struct salvo_tensor *b)
{
	return matmul(trial, multiply(trial, a, b), NULL);
}

static void want_multiply_matmul(const struct trial *trial, double *a, const double *b)
{
	for (size_t i = 0; i < trial->count; i++)
		a[i] *= b[i];
	want_matmul(trial, a, NULL);
}

static struct salvo_tensor *norm_matmul(struct trial *trial, struct salvo_tensor *a,
					struct salvo_tensor *b)
{
	return matmul(trial, norm(trial, a, b), NULL);
}

static void want_norm_matmul(const struct trial *trial, double *a, const double *b)
{
	reference_norm(a, trial->operation->rows, &trial->gain, EPSILON);
	want_matmul(trial, a, b);
}

static void make_second_large(struct trial *trial)
{
	u16 *b = trial->inputs[1].data;

	for (size_t i = 0; i < trial->count; i++)
		b[i] = half_from_float(4096);
}

static void keep_signs(struct trial *trial)
{
	for (u32 input = 0; input < 2; input++) {
		u16 *halves = trial->inputs[input].data;

		for (size_t i = 0; i < trial->count; i++)
			halves[i] = (halves[i] & HALF_SIGN) | half_from_float(1);
	}
}

/* Each step moves the columns along by one, times b plus a. On signs, nothing is ever rounded. */
static struct salvo_tensor *many_steps(struct trial *trial, struct salvo_tensor *a,
				       struct salvo_tensor *b)
{
	const u32 width = trial->operation->columns;
	struct salvo_weights *weights;
	struct salvo_tensor *y = a;

	trial->projection.weight = matrix_create(ELEMENT_F16, width, width);
	for (u32 i = 0; i < width; i++)
		((u16 *)trial->projection.weight.data)[i * width + (i + 1) % width] =
			half_from_float(1);
	weights = pack_projection(trial->device, &trial->projection);
	if (!weights)
		return NULL;
	for (u32 step = 0; step < CHAIN_STEPS; step++)
		y = add(trial, multiply(trial, salvo_chain_matmul(trial->chain, y, weights), b), a);
	salvo_weights_destroy(weights);
	return y;
}

static void want_many_steps(const struct trial *trial, double *a, const double *b)
{
	const size_t width = trial->operation->columns;

	keep(trial, a);
	for (size_t row = 0; row < trial->count; row += width) {
		double *y = trial->want + row;

		for (u32 step = 0; step < CHAIN_STEPS; step++) {
			const double first = y[0];

			for (size_t i = 0; i < width; i++)
				y[i] = (i + 1 < width ? y[i + 1] : first) * b[row + i] + a[row + i];
		}
	}
}

const struct operation basic_operations[] = {
	{ "rms_norm", 5, 1024, .append = norm, .reference = want_norm },
	{ "rms_norm of one row", 1, 1024, .append = norm, .reference = want_norm },
	{ "matmul", 5, 300, 200, .append = matmul, .reference = want_matmul },
	{ "matmul with bias", 5, 256, 256, .append = biased_matmul, .reference = want_matmul },
	{ "rope, NeoX", 5, 512, .append = neox_rope, .reference = want_neox_rope },
	{ "rope, interleaved", 5, 512, .append = interleaved_rope,
	  .reference = want_interleaved_rope },
	{ "add", 5, 1024, .two_inputs = true, .append = add, .reference = want_add },
	{ "multiply", 5, 1024, .two_inputs = true, .append = multiply, .reference = want_multiply },
	{ "silu", 5, 1024, .deviation = 4, .append = silu, .reference = want_silu },
	{ "softmax", 5, 256, .append = softmax, .reference = want_softmax },
	{ "softmax with mask", 5, 256, .two_inputs = true, .adjust = hide_half, .append = softmax,
	  .reference = want_softmax },
	{ 0 }
};

const struct operation first_matmul = {
	"the first matmul", 4, 64, 64, .append = matmul, .reference = want_matmul,
};

const struct operation multiply_then_matmul = {
	"multiply feeds a matmul", 8, 256, 64, .two_inputs = true,
	.append = multiply_matmul, .reference = want_multiply_matmul,
};

const struct operation norm_then_matmul = {
	"divide feeds a matmul, in a norm", 8, 256, 64,
	.append = norm_matmul, .reference = want_norm_matmul,
};

/* Seeded values stay within three deviations, so these are all below 2^-14. */
#define SUBNORMAL 0.00001f

const struct operation subnormal_matmul = {
	"subnormals in a matmul", 4, 256, 64, .deviation = SUBNORMAL,
	.append = matmul, .reference = want_matmul,
};

const struct operation subnormal_add = {
	"subnormals in an add", 4, 256, .two_inputs = true, .deviation = SUBNORMAL,
	.append = add, .reference = want_add,
};

const struct operation subnormal_multiply = {
	"subnormals in a multiply", 4, 256, .two_inputs = true, .deviation = SUBNORMAL,
	.adjust = make_second_large, .append = multiply, .reference = want_multiply,
};

const struct operation rounded_multiply = {
	"products round to nearest", 16, 1024, .two_inputs = true,
	.append = multiply, .reference = want_multiply,
};

const struct operation ordered_matmul = {
	"matmuls sum in runs of 32", 64, 512, 256,
	.append = matmul, .reference = want_ordered_matmul,
};

const struct operation streamed_matmul = {
	"64 rows by 2 MB of weights", 64, 1024, 1024, .append = matmul, .reference = want_matmul,
};

const struct operation tall_norm = {
	"a norm of 512 heads", 64, 8 * HEAD_DIM, .append = head_norm, .reference = want_norm,
};

const struct operation long_add = {
	"an add of 63,488 elements", 64, 992, .two_inputs = true,
	.append = add, .reference = want_add,
};

const struct operation long_norm = {
	"a norm of 65,536 elements", 64, 1024, .append = norm, .reference = want_norm,
};

const struct operation long_chain = {
	"a chain of over 616 mixed tasks", 4, 64, .two_inputs = true, .exact = true,
	.adjust = keep_signs, .append = many_steps, .reference = want_many_steps,
};

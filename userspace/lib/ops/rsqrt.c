// SPDX-License-Identifier: MIT
#include "rsqrt.h"

#include <math.h>

#include "half.h"

/* The outer nodes lie this far beyond the range. */
#define MARGIN		3.0

/* In fp16: the largest value whose square fits, the least normal one, and the least of all. */
#define MAX_ROOT	255.0
#define MIN_NORMAL	(1.0 / 16384)
#define MIN_SQUARE	(1.0 / 16777216)

/* With these, denominators and quotients stay normal wherever they matter. */
#define MIN_LENGTH	0.003
#define LANE_SCALE	(1.0 / 16)
#define NUMERATOR	4.0

/*
 * The trapezoid rule on the integral of 1 / (v + t * t), in equal steps of log t. Each outer term
 * stands for all the nodes beyond it too.
 */
void rsqrt_terms(struct rsqrt_term terms[RSQRT_TERMS], double low, double high)
{
	double step = log(high / low * MARGIN * MARGIN) / (RSQRT_TERMS - 1);
	double sum = 1 / (1 - exp(-step)), sum_of_cubes = 1 / (1 - exp(-3 * step));
	struct rsqrt_term *last = &terms[RSQRT_TERMS - 1];

	for (u32 i = 0; i < RSQRT_TERMS; i++) {
		double node = low / MARGIN * exp(i * step);

		terms[i] = (struct rsqrt_term){ node, node * node, M_2_PI * step * node };
	}
	terms[0].weight *= sum;
	terms[0].pole *= sum_of_cubes / sum;
	last->weight *= sum * sum / sum_of_cubes;
	last->pole *= sum / sum_of_cubes;
}

/* The power of two that brings @peak closest to MAX_ROOT from below. */
static double prescale(double peak)
{
	return exp2(fmin(fmax(floor(log2(MAX_ROOT / peak)), -14), 14));
}

double inverse_length_floor(u32 channels, double peak)
{
	return channels * MIN_SQUARE / prescale(peak) / prescale(peak);
}

static struct cube split_numerators(struct lowering *lowering, const u16 *lanes, u32 rows,
				    u32 split)
{
	u16 *data = constant_start(lowering, sizeof(u16) * RUN_CHANNELS * rows);

	for (u32 row = 0; data && row < rows; row++)
		for (u32 i = 0; i < RSQRT_TERMS; i++)
			data[cube_index(row, i + (row >= split) * RSQRT_TERMS, rows)] = lanes[i];
	return constant_finish(lowering, data, RUN_PLANES, rows, 0);
}

struct cube emit_inverse_lengths(struct lowering *lowering, struct cube x, double peak,
				 double floor, u32 split, double *numerator)
{
	double scale = prescale(peak), least = floor * scale * scale;
	double longest = MAX_ROOT * sqrt(x.planes * ATOM_HALVES);
	double lift = exp2(fmax(ceil(log2(MARGIN * longest * MIN_NORMAL)), 0));
	struct cube sums = scratch_take(lowering, RUN_PLANES, x.rows);
	struct cube squares = scratch_like(lowering, x), quotients = scratch_like(lowering, sums);
	struct task square = { .in = x, .op = OP_MULTIPLY, .operand = x, .out = squares };
	u16 offsets[RUN_CHANNELS], numerators[RSQRT_TERMS];
	struct rsqrt_term terms[RSQRT_TERMS];
	float slopes[RUN_CHANNELS];

	rsqrt_terms(terms, fmin(fmax(sqrt(least), MIN_LENGTH), longest / 2), longest);
	for (u32 lane = 0; lane < RUN_CHANNELS; lane++) {
		const struct rsqrt_term *term = &terms[lane % RSQRT_TERMS];
		double slope;

		slopes[lane] = half_to_float(half_from_float((float)(lift / term->node)));
		slope = slopes[lane] * LANE_SCALE / lift;
		offsets[lane] = half_from_float((float)(slope * (term->pole + least)));
		numerators[lane % RSQRT_TERMS] =
			half_from_float((float)(NUMERATOR * slope * term->weight));
	}

	task_scale(&square, scale * scale);
	emit_pass(lowering, square);
	emit_lane_sums(lowering, (struct task){
		.in = squares,
		.bs.multiply = (float)(LANE_SCALE / lift),
		.op = OP_ADD,
		.operand = constant_rows(lowering, offsets, RUN_PLANES, x.rows),
		.out = sums,
	}, &(struct lane_sums){ .weights = slopes, .most_inputs = MAX_SLICE_INPUTS });
	emit_binary(lowering, OP_DIVIDE, quotients,
		    split_numerators(lowering, numerators, x.rows, split), sums);
	scratch_give_back(lowering, squares);
	scratch_give_back(lowering, sums);
	*numerator = NUMERATOR / scale;
	return quotients;
}

// SPDX-License-Identifier: MIT
/*
 * A table's integers are stored as they are, because the output converter's scaling turns a zero
 * into a large number. The next task scales them.
 */
#include "tables.h"

#include <math.h>

#include "half.h"

/* Indices for a unit of the argument: with both tables, and with the upper one alone. */
#define FINE_SCALE		1024
#define COARSE_SIGMOID_SCALE	682
#define COARSE_EXP_SCALE	744

#define COARSE_SIGMOID_ZERO	(LUT_REACH / 2.0f)
#define EXP_ZERO		(LUT_REACH - (1 << LUT_STEP_LOG2))

/* Both ends are exact, so far from zero SiLU is 0 or x itself: 32767 is 2^15 in fp16. */
static double sigmoid(double x)
{
	return fmin(32768 / (1 + exp(-x)), INT16_MAX);
}

static double fine_sigmoid_at(double index)
{
	return sigmoid(index / FINE_SCALE);
}

static double coarse_sigmoid_at(double index)
{
	return sigmoid((index - COARSE_SIGMOID_ZERO) / COARSE_SIGMOID_SCALE);
}

/*
 * The square root of exp(), whose square resolves far smaller values than a table could hold. Only
 * an overflow reaches the last entry, whose square overflows too.
 */
static double half_exp(double index, int scale)
{
	return index > EXP_ZERO ? INT16_MAX : EXP_ONE * exp((index - EXP_ZERO) / scale / 2);
}

static double fine_exp_at(double index)
{
	return half_exp(index, FINE_SCALE);
}

static double coarse_exp_at(double index)
{
	return half_exp(index, COARSE_EXP_SCALE);
}

/* The lower table ends in minus zero, which keeps the bits on their line. */
static double half_bits_at(double index)
{
	return half_from_float((float)(index * HALF_TABLE_UNIT));
}

const struct lut half_table = { .value_at = half_bits_at };

void emit_silu(struct lowering *lowering, struct cube out, struct cube x, bool upper_only)
{
	static const struct lut fine = { .value_at = fine_sigmoid_at };
	static const struct lut coarse = { .value_at = coarse_sigmoid_at, .upper_only = true };
	struct cube gates = scratch_like(lowering, out);
	struct task look_up = { .in = x, .bn.multiply = FINE_SCALE, .lut = &fine, .out = gates };

	if (upper_only) {
		look_up.bn = (struct scalar_stage){
			.multiply = COARSE_SIGMOID_SCALE,
			.add = COARSE_SIGMOID_ZERO,
			.relu = true,
		};
		look_up.lut = &coarse;
	}
	emit_pass(lowering, look_up);
	/* 2^-15 is subnormal, so it comes as two factors. */
	emit_pass(lowering, (struct task){
		.in = gates,
		.bs.multiply = 1.0f / 256,
		.bn.multiply = 1.0f / 128,
		.op = OP_MULTIPLY,
		.operand = x,
		.out = out,
	});
	scratch_give_back(lowering, gates);
}

void emit_exponentials(struct lowering *lowering, struct cube out, struct cube x, bool upper_only)
{
	static const struct lut fine = { .value_at = fine_exp_at };
	static const struct lut coarse = { .value_at = coarse_exp_at, .upper_only = true };
	float scale = upper_only ? COARSE_EXP_SCALE : FINE_SCALE;
	float lowest = upper_only ? 1 : -LUT_REACH;
	struct cube roots = scratch_like(lowering, x);

	/* The ReLU keeps minus infinity from the table. */
	emit_pass(lowering, (struct task){
		.in = x,
		.bs = { .add = (EXP_ZERO - lowest) / scale, .relu = true },
		.bn = { .multiply = scale, .add = lowest },
		.lut = upper_only ? &coarse : &fine,
		.out = roots,
	});
	emit_pass(lowering, (struct task){
		.in = roots,
		.bs.multiply = 1 / EXP_ONE,
		.op = OP_MULTIPLY,
		.operand = roots,
		.out = out,
	});
	scratch_give_back(lowering, roots);
}

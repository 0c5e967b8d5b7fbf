// SPDX-License-Identifier: MIT
/* The DPU's stages on fp16 data, which travels as fp32 and is rounded once, at the output. */
#include <math.h>

#include "half.h"
#include "model.h"

#define HALF_EXPONENT	GENMASK(14, 10)

static inline void add(float *values, size_t count, const struct stage *stage)
{
	float addend = float_from_bits(stage->addend) * (stage->subtract ? -1.0f : 1.0f);

	for (size_t i = 0; stage->add && i < count; i++)
		values[i] += addend;
}

static inline void multiply(float *values, size_t count, const struct stage *stage)
{
	float factor = half_to_float(stage->factor);
	float positive = stage->prelu ? 1.0f : factor;

	for (size_t i = 0; stage->multiply && i < count; i++)
		values[i] *= values[i] >= 0 ? positive : factor;
}

static inline void rectify(float *values, size_t count, const struct relu *relu)
{
	float cap = relu->capped ? float_from_bits(relu->cap) : INFINITY;

	for (size_t i = 0; relu->on && i < count; i++) {
		values[i] = values[i] < 0 ? 0 : values[i];
		values[i] = values[i] > cap ? cap : values[i];
	}
}

/*
 * The divider keeps three bits more than the fp16 result has, and drops the rest. A zero or an
 * infinity takes a short cut that ignores the divisor's sign, and only +0 / +0 makes a new NaN.
 */
static inline float divide(float x, float y)
{
	double quotient = fabs((double)x / y);
	float magnitude;
	u64 bits;

	memcpy(&bits, &quotient, sizeof(bits));
	bits &= ~GENMASK_ULL(52 - (10 + 3) - 1, 0);
	memcpy(&quotient, &bits, sizeof(bits));
	magnitude = (float)quotient;
	if (magnitude < 1.0f / BIT(14))
		magnitude = (float)(s32)(magnitude * BIT(24 + 3)) / BIT(24 + 3);
	if (magnitude > 0 && magnitude < INFINITY)
		return copysignf(magnitude, x * y);
	if (isnan(x) || isnan(y) || !(float_to_bits(x) | float_to_bits(y)))
		return NAN;
	return copysignf(magnitude == 0 ? 0 : INFINITY, quotient > 0 && quotient < 1 ? x * y : x);
}

static inline float apply(enum ew_op op, float x, float y)
{
	switch (op) {
	case EW_MAX:
		return x > y ? x : y;
	case EW_MIN:
		return x < y ? x : y;
	case EW_ADD:
		return x + y;
	case EW_DIVIDE:
		return divide(x, y);
	case EW_SUBTRACT:
		return x - y;
	case EW_ABS:
		return fabsf(x);
	case EW_NEGATE:
		return -x;
	case EW_FLOOR:
		return floorf(x);
	case EW_CEIL:
		return ceilf(x);
	default:
		return x * y;
	}
}

static inline void apply_all(enum ew_op op, float *values, const float *operands, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = apply(op, values[i], operands[i]);
}

/* A constant operation lets the compiler vectorise the loop. */
static VECTORISED void operate(enum ew_op op, float *values, const float *operands, size_t count)
{
	if (op == EW_MULTIPLY)
		apply_all(EW_MULTIPLY, values, operands, count);
	else if (op == EW_ADD)
		apply_all(EW_ADD, values, operands, count);
	else if (op == EW_SUBTRACT)
		apply_all(EW_SUBTRACT, values, operands, count);
	else if (op == EW_DIVIDE)
		apply_all(EW_DIVIDE, values, operands, count);
	else if (op == EW_MAX)
		apply_all(EW_MAX, values, operands, count);
	else if (op != EW_NONE)
		apply_all(op, values, operands, count);
}

/* To nearest even. Floats from 2^23 have no fraction, so adding that rounds the smaller ones. */
static inline s32 to_index(float value)
{
	float rounder = fabsf(value) < 0x1p23f ? copysignf(0x1p23f, value) : 0;
	float whole = value + rounder - rounder;

	whole = whole > -0x1p31f ? whole : -0x1p31f;
	return (s32)select_bits(value < 0x1p31f, (s32)(whole < 0x1p31f ? whole : 0), INT32_MAX);
}

static VECTORISED void look_up(const struct core *core, struct block *block, size_t count)
{
	for (size_t i = 0; i < count; i++)
		block->integer[i] = to_index(block->real[i]);
	lut_look_up(core, block->integer, count);
	for (size_t i = 0; i < count; i++)
		block->real[i] = (float)block->integer[i];
}

/* MINUS_EXP comes off the exponent field with no test for zero, so a zero becomes a spike. */
static VECTORISED void finish_lut(const struct core *core, float *values, u16 *out, size_t count)
{
	const struct converter converter = core->task.dpu.converter;

	for (size_t i = 0; i < count; i++)
		values[i] = (float)((double)values[i] + converter.offset);
	core->npu->loops->narrow(out, values, count);
	for (size_t i = 0; converter.minus_exp && i < count; i++) {
		u32 exponent = FIELD_GET(HALF_EXPONENT, out[i]) - converter.minus_exp;

		out[i] = (out[i] & ~HALF_EXPONENT) | FIELD_PREP(HALF_EXPONENT, exponent);
	}
}

static VECTORISED void run_stages(const struct dpu *dpu, float *values, size_t count)
{
	add(values, count, &dpu->bs);
	multiply(values, count, &dpu->bs);
	rectify(values, count, &dpu->bs.relu);
	multiply(values, count, &dpu->bn);
	add(values, count, &dpu->bn);
	rectify(values, count, &dpu->bn.relu);
}

void dpu_float(const struct core *core, struct block *block, const union packed *operand,
	       union packed *out)
{
	const struct loops *loops = core->npu->loops;
	const struct dpu *dpu = &core->task.dpu;
	size_t count = block->pixels * dpu->lanes;
	float *values = block->real, *operands = core->npu->scratch.reals;
	u32 kept = dpu->drops_low_byte ? GENMASK(31, 8) : U32_MAX;

	run_stages(dpu, values, count);
	if (dpu->ew.in_memory)
		loops->widen(operands, operand->f16, count);
	operate(dpu->ew.op, values, operands, count);
	if (dpu->ew.lut)
		look_up(core, block, count);
	rectify(values, count, &dpu->ew.relu);

	if (dpu->ew.lut)
		finish_lut(core, values, out->f16, count);
	else if (dpu->out_precision == NPU_PRECISION_FP16)
		loops->narrow(out->f16, values, count);
	else
		for (size_t i = 0; i < count; i++)
			out->bits[i] = isnan(values[i]) ? QUIET_NAN :
							  float_to_bits(values[i]) & kept;
}

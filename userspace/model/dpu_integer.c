// SPDX-License-Identifier: MIT
/* The DPU's stages on integer data, and the LUT. Each stage leaves 32 bits. */
#include <math.h>
#include <string.h>

#include "model.h"

/* Doubles this large have no fraction, so adding this rounds to nearest even. */
#define ROUNDER (1.5 * BIT_ULL(52))

static s32 saturate(s64 value)
{
	return (s32)min_t(s64, max_t(s64, value, INT32_MIN), INT32_MAX);
}

/* @value / 2^@shift + @offset, to the nearest integer with ties to even. */
static s64 round_even(s64 value, u32 shift, s64 offset)
{
	u64 fraction, half;
	s64 whole;

	if (!shift || shift > 63)
		return (shift ? 0 : value) + offset;
	whole = (value >> shift) + offset;
	fraction = value & (BIT_ULL(shift) - 1);
	half = BIT_ULL(shift - 1);
	return whole + (fraction > half || (fraction == half && (whole & 1)));
}

static s64 round_away(s64 value, u32 shift)
{
	s64 magnitude = value < 0 ? -value : value;

	if (!shift)
		return value;
	magnitude = ((magnitude >> (shift - 1)) + 1) >> 1;
	return value < 0 ? -magnitude : magnitude;
}

static s32 follow_slope(const struct slope *slope, s64 distance, s32 end)
{
	return saturate(round_even(distance * slope->scale, slope->shift, end));
}

void lut_look_up(const struct core *core, s32 *values, size_t count)
{
	const struct dpu *dpu = &core->task.dpu;
	bool sloped = dpu->below.scale || dpu->above.scale;
	s32 *indices = core->npu->scratch.indices;

	for (size_t i = 0; dpu->ew.coarse && i < count; i++)
		values[i] &= ~LUT_FRACTION;
	if (sloped)
		memcpy(indices, values, count * sizeof(*values));
	core->npu->loops->interpolate(values, count, core->lut.entries);
	for (size_t i = 0; sloped && i < count; i++) {
		/* The lower slope stops at zero. Nobody has tried one that starts below it. */
		s32 least = values[i] < 0 ? INT32_MIN : 0;

		if (indices[i] > LUT_RANGE)
			values[i] = follow_slope(&dpu->above, indices[i] - LUT_RANGE, values[i]);
		else if (indices[i] < -LUT_RANGE)
			values[i] = max(least, follow_slope(&dpu->below, indices[i] + LUT_RANGE,
							    values[i]));
	}
}

static s64 add(const struct stage *stage, s64 value, s64 addend)
{
	if (!stage->add)
		return value;
	return stage->subtract ? value - addend : value + addend;
}

static s64 multiply(const struct stage *stage, s64 value, s64 factor)
{
	if (!stage->multiply || (stage->prelu && value >= 0))
		return value;
	value *= factor;
	return round_even(value, value < 0 ? stage->negative_shift : stage->shift, 0);
}

static void rectify(s32 *values, size_t count, const struct relu *relu)
{
	s32 cap = relu->capped ? (s32)relu->cap : INT32_MAX;

	for (size_t i = 0; relu->on && i < count; i++)
		values[i] = min(max(values[i], 0), cap);
}

/* Mesa scales its bias for the CORE's shift, but not the zero point, so that comes first. */
static void run_bs(const struct task *task, struct block *block, const struct lane_operands *lanes)
{
	const struct dpu *dpu = &task->dpu;
	const struct stage bs = dpu->bs;
	const u32 shift = task->conv.sum_shift, last_lane = dpu->lanes - 1;
	const bool offset = offsets_weights(dpu), away = task->conv.round_away;

	if (!offset && !shift && !bs.add && !bs.multiply)
		return;
	for (size_t i = 0, count = block->pixels * dpu->lanes; i < count; i++) {
		size_t lane = i & last_lane;
		s64 value = block->integer[i];

		if (offset)
			value += (s64)lanes->weight_offset[lane] * block->input_sums[i];
		value = away ? round_away(value, shift) : round_even(value, shift, 0);
		value = multiply(&bs, add(&bs, value, lanes->addend[lane]), lanes->factor[lane]);
		block->integer[i] = saturate(value);
	}
}

static void run_bn(const struct stage *bn, s32 *values, size_t count)
{
	for (size_t i = 0; (bn->add || bn->multiply) && i < count; i++)
		values[i] = saturate(add(bn, multiply(bn, values[i], (s16)bn->factor),
					 (s32)bn->addend));
}

static s64 operate(const struct ew *ew, s64 value, s64 operand)
{
	if (ew->convert)
		operand = saturate(round_even((operand + ew->offset) * ew->scale, ew->shift, 0));
	switch (ew->op) {
	case EW_MAX:
		return max(value, operand);
	case EW_MIN:
		return min(value, operand);
	case EW_ADD:
		return value + operand;
	case EW_SUBTRACT:
		return value - operand;
	case EW_MULTIPLY:
		return value * operand;
	case EW_ABS:
		return max(value, -value);
	case EW_NEGATE:
		return -value;
	default:
		return value;
	}
}

/* The converter in doubles, which vectorise and hold its 48-bit products exactly. */
struct scaling {
	double before, factor, odd, after;
	bool away;
};

static inline double convert(struct scaling scaling, s32 value)
{
	double exact = (value + scaling.before) * scaling.factor + scaling.odd;
	double nearest = exact + ROUNDER - ROUNDER;
	double away = fabs(exact - nearest) == 0.5 ? exact + copysign(0.5, exact) : nearest;

	return (scaling.away ? away : nearest) + scaling.after;
}

static inline s32 clamp(double value, double limit)
{
	value = value < -limit ? -limit : value;
	return (s32)(value > limit - 1 ? limit - 1 : value);
}

static struct scaling scaling_of(const struct converter *converter)
{
	struct scaling scaling = {
		.factor = converter->shift > 63 ? 0 :
			  converter->scale / (double)BIT_ULL(converter->shift),
		.away = converter->round_away,
	};

	if (converter->offset_first) {
		scaling.before = converter->offset;
	} else {
		/* Only an offset's last bit can move a tie. */
		scaling.odd = converter->round_away ? 0 : converter->offset & 1;
		scaling.after = converter->offset - scaling.odd;
	}
	return scaling;
}

static VECTORISED void store(const struct core *core, const s32 *values, size_t count,
			     union packed *out)
{
	const struct scaling scaling = scaling_of(&core->task.dpu.converter);
	u32 precision = core->task.dpu.out_precision;
	float *reals = precision == NPU_PRECISION_FP32 ? out->f32 : core->npu->scratch.reals;

	if (precision == NPU_PRECISION_INT8)
		for (size_t i = 0; i < count; i++)
			out->i8[i] = (s8)clamp(convert(scaling, values[i]), 0x1p7);
	else if (precision == NPU_PRECISION_INT16)
		for (size_t i = 0; i < count; i++)
			out->i16[i] = (s16)clamp(convert(scaling, values[i]), 0x1p15);
	else if (precision == NPU_PRECISION_INT32)
		for (size_t i = 0; i < count; i++)
			out->bits[i] = clamp(convert(scaling, values[i]), 0x1p31);
	else
		for (size_t i = 0; i < count; i++)
			reals[i] = (float)convert(scaling, values[i]);
	if (precision == NPU_PRECISION_FP16)
		core->npu->loops->narrow(out->f16, reals, count);
}

void dpu_integer(const struct core *core, struct block *block, const struct lane_operands *lanes,
		 const union packed *operand, union packed *out)
{
	const struct dpu *dpu = &core->task.dpu;
	size_t count = block->pixels * dpu->lanes;
	s32 *values = block->integer;

	run_bs(&core->task, block, lanes);
	rectify(values, count, &dpu->bs.relu);
	run_bn(&dpu->bn, values, count);
	rectify(values, count, &dpu->bn.relu);
	if (dpu->ew.lut)
		lut_look_up(core, values, count);
	for (size_t i = 0; dpu->ew.op != EW_NONE && i < count; i++)
		values[i] = saturate(operate(&dpu->ew, values[i],
					     packed_integer(operand, dpu->in_size, i)));
	rectify(values, count, &dpu->ew.relu);
	store(core, values, count, out);
}

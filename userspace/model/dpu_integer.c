// SPDX-License-Identifier: MIT
/* The DPU's stages on integer data, and the LUT. */
#include "half.h"
#include "model.h"

#define LUT_STEP_SHIFT 5

static s64 saturate(s64 value, unsigned int bits)
{
	s64 limit = (s64)BIT_ULL(bits - 1);

	return min(max(value, -limit), limit - 1);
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

	if (!shift || shift > 63)
		return shift ? 0 : value;
	magnitude = ((magnitude >> (shift - 1)) + 1) >> 1;
	return value < 0 ? -magnitude : magnitude;
}

s64 lut_look_up(const struct core *core, s32 index)
{
	const struct dpu *dpu = &core->task.dpu;
	const s16 *table = core->lut.tables[index >= 0];
	u32 position, fraction;

	if (index >= LUT_RANGE)
		return round_even((s64)(index - LUT_RANGE) * dpu->above.scale, dpu->above.shift,
				  table[LUT_ENTRIES - 1]);
	if (index < -LUT_RANGE) {
		s64 value = round_even((s64)(index + LUT_RANGE) * dpu->below.scale,
				       dpu->below.shift, table[0]);

		/* The slope stops at zero. Nobody has tried one that starts below it. */
		return table[0] < 0 ? value : max_t(s64, value, 0);
	}
	position = (u32)index % LUT_RANGE;
	fraction = position % BIT(LUT_STEP_SHIFT);
	table += position >> LUT_STEP_SHIFT;
	return table[0] + ((s64)(table[1] - table[0]) * fraction >> LUT_STEP_SHIFT);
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

/* Ends a stage. */
static s64 rectify(const struct relu *relu, s64 value)
{
	value = saturate(value, 32);
	if (!relu->on)
		return value;
	return min_t(s64, max_t(s64, value, 0), relu->capped ? (s32)relu->cap : INT32_MAX);
}

static s64 operate(const struct ew *ew, s64 value, s64 operand)
{
	if (ew->convert)
		operand = round_even((operand + ew->offset) * ew->scale, ew->shift, 0);
	operand = saturate(operand, 32);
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

static s64 convert(const struct converter *converter, s64 value)
{
	if (converter->offset_first)
		return round_even((value + converter->offset) * converter->scale, converter->shift,
				  0);
	if (converter->round_away)
		return round_away(value * converter->scale, converter->shift) + converter->offset;
	return round_even(value * converter->scale, converter->shift, converter->offset);
}

static void store(union packed *out, size_t index, u32 precision, s64 value)
{
	switch (precision) {
	case NPU_PRECISION_INT8:
		out->i8[index] = (s8)saturate(value, 8);
		break;
	case NPU_PRECISION_INT16:
		out->i16[index] = (s16)saturate(value, 16);
		break;
	case NPU_PRECISION_INT32:
		out->bits[index] = saturate(value, 32);
		break;
	case NPU_PRECISION_FP16:
		out->f16[index] = half_from_float((float)value);
		break;
	default:
		out->bits[index] = float_to_bits((float)value);
	}
}

void dpu_integer(const struct core *core, const struct block *block,
		 const struct lane_operands *lanes, const union packed *operand, union packed *out)
{
	const struct dpu *dpu = &core->task.dpu;
	const struct stage *bs = &dpu->bs, *bn = &dpu->bn;

	for (size_t i = 0; i < block->pixels * dpu->lanes; i++) {
		size_t lane = i & (dpu->lanes - 1);
		s64 value = block->integer[i];

		value += (s64)lanes->weight_offset[lane] * block->input_sums[i];
		value = multiply(bs, add(bs, value, lanes->addend[lane]), lanes->factor[lane]);
		value = rectify(&bs->relu, value);
		value = add(bn, multiply(bn, value, (s16)bn->factor), (s32)bn->addend);
		value = rectify(&bn->relu, value);
		if (dpu->ew.lut)
			value = lut_look_up(core, (s32)value);
		else
			value = operate(&dpu->ew, value, packed_integer(operand, dpu->in_size, i));
		value = rectify(&dpu->ew.relu, value);
		store(out, i, dpu->out_precision, convert(&dpu->converter, value));
	}
}

// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The DPU's readers: MRDMA for the main input, BRDMA for BS operands and ERDMA for EW operands. */
#include "rules.h"

#define PER_CHANNEL		0
#define PER_ELEMENT		1
/* MRDMA reads the operand's even planes and ERDMA the odd ones. */
#define COMB_SHARED_OPERAND	5

#define BS_ALL			(BS_ADDEND | BS_CPEND | BS_MULTIPLIER)
#define BS_FETCH_CHANNELS	32

#define FUSED			(IF(CONV) | IF(EW_MEMORY))
#define TWO_INPUTS		(UNLESS(CONV) | IF(EW_MEMORY))

static const struct salvo_rule rules[] = {
	/* Modes and sizes */
	{ ALWAYS, FIELD(RDMA_DATA_CUBE_HEIGHT, EW_LINE_NOTCH_ADDR), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(RDMA_ERDMA_CFG, ERDMA_SURF_MODE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(RDMA_ERDMA_CFG, ERDMA_NONALIGN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(RDMA_ERDMA_CFG, OV4K_BYPASS), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(RDMA_ERDMA_CFG, ERDMA_DATA_MODE),
	  ONE_OF(BIT(PER_CHANNEL) | BIT(PER_ELEMENT)) },
	{ ALWAYS, FIELD(RDMA_FEATURE_MODE_CFG, FLYING_MODE),
	  EQUALS(FIELD(DPU_FEATURE_MODE_CFG, FLYING_MODE)) },
	{ ALWAYS, FIELD(RDMA_FEATURE_MODE_CFG, CONV_MODE),
	  EQUALS(FIELD(DPU_FEATURE_MODE_CFG, CONV_MODE)) },
	{ ALWAYS, FIELD(RDMA_DATA_CUBE_WIDTH, WIDTH), EQUALS(FIELD(DPU_DATA_CUBE_WIDTH, WIDTH)) },
	{ ALWAYS, FIELD(RDMA_DATA_CUBE_HEIGHT, HEIGHT),
	  EQUALS(FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT)) },
	{ ALWAYS, FIELD(RDMA_DATA_CUBE_CHANNEL, CHANNEL),
	  EQUALS(FIELD(DPU_DATA_CUBE_CHANNEL, CHANNEL)) },

	/* A reader without a consumer hangs, as does a consumer without a reader. */
	{ IF(MAIN_READER), FIELD(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE), READER_NEEDS(0) },
	{ UNLESS(MAIN_READER), FIELD(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE), READER_NEEDS(1) },
	{ IF(EW_MEMORY), FIELD(RDMA_ERDMA_CFG, ERDMA_DISABLE), READER_NEEDS(0) },
	{ UNLESS(EW_MEMORY), FIELD(RDMA_ERDMA_CFG, ERDMA_DISABLE), READER_NEEDS(1) },
	{ FUSED, FIELD(RDMA_FEATURE_MODE_CFG, COMB_USE), READER_NEEDS(COMB_SHARED_OPERAND) },
	{ TWO_INPUTS, FIELD(RDMA_FEATURE_MODE_CFG, COMB_USE), READER_NEEDS(0) },
	{ UNLESS(EW_MEMORY), FIELD(RDMA_FEATURE_MODE_CFG, COMB_USE), READER_NEEDS(0) },
	{ ALWAYS, FIELD(RDMA_BRDMA_CFG, BRDMA_DATA_USE), READER_NEEDS(FACT(BS_OPERANDS)) },

	/* BRDMA. Its layouts are known only behind an int8 convolution. */
	{ UNLESS(CONV), FIELD(RDMA_BRDMA_CFG, BRDMA_DATA_USE), NO_KNOWN_BOUND },
	{ IF(FLOAT), FIELD(RDMA_BRDMA_CFG, BRDMA_DATA_USE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(RDMA_BRDMA_CFG, BRDMA_DATA_USE),
	  ONE_OF(BIT(0) | BIT(BS_ADDEND) | BIT(BS_ALL)) },

	/* MRDMA. It widens fp16 for every stage but the divider. */
	{ IF(MAIN_READER), FIELD(RDMA_FEATURE_MODE_CFG, IN_PRECISION),
	  EQUALS(FIELD(DPU_DATA_FORMAT, PROC_PRECISION)) },
	{ IF(MAIN_READER), FIELD(RDMA_FEATURE_MODE_CFG, PROC_PRECISION),
	  EQUALS(FIELD(DPU_DATA_FORMAT, PROC_PRECISION)) },
	{ UNLESS(CONV), FIELD(RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN),
	  EQUALS(FACT(FP16_OUTPUT)) },
	{ FUSED, FIELD(RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN), DEFINED_ONLY_AT(0) },

	/* ERDMA. Whether the stride or the notch sets the pitch is unknown, so they must agree. */
	{ IF(EW_MEMORY), FIELD(RDMA_ERDMA_CFG, ERDMA_DATA_SIZE), EQUALS(FACT(OPERAND_SIZE)) },
	{ TWO_INPUTS | UNLESS(ONE_PLANE), WHOLE(RDMA_EW_SURF_NOTCH), NO_KNOWN_BOUND },
	{ TWO_INPUTS, WHOLE(RDMA_EW_SURF_STRIDE), EQUALS(FACT(OPERAND_PITCH)) },
	{ TWO_INPUTS | IF(PER_CHANNEL), FIELD(DPU_EW_CFG, EW_OP_TYPE), DEFINED_ONLY_AT(1) },
	{ FUSED, FIELD(RDMA_ERDMA_CFG, ERDMA_DATA_MODE), BOUNDED_ONLY_AT(PER_ELEMENT) },
	{ FUSED, WHOLE(RDMA_EW_SURF_STRIDE), AT_LEAST(FACT(PLANE_BYTES)) },
	{ FUSED, WHOLE(RDMA_SURF_NOTCH), EQUALS(FACT(FUSED_NOTCH)) },
	{ FUSED, WHOLE(RDMA_EW_SURF_NOTCH), EQUALS(FACT(FUSED_NOTCH)) },
	{ FUSED, WHOLE(RDMA_EW_BASE_ADDR), EQUALS(FACT(ODD_PLANES)) },
};

static void describe_fused(const struct salvo_task *task, u32 planes, struct salvo_shape *shape)
{
	u64 pitch = salvo_task_value(task, RDMA_EW_SURF_STRIDE);
	u64 plane = shape->facts[SALVO_FACT_PLANE_BYTES];

	shape->facts[SALVO_FACT_FUSED_NOTCH] = 2 * pitch - plane;
	shape->facts[SALVO_FACT_ODD_PLANES] = salvo_task_value(task, RDMA_SRC_BASE_ADDR) + pitch;

	/* Which reader takes which plane is inferred, so the first may take them all. */
	planes = ALIGN(planes, 2);
	shape->reach[SALVO_DMA_MAIN] = salvo_span(planes, pitch, plane);
	shape->reach[SALVO_DMA_EW] = salvo_span(planes - 1, pitch, plane);
	shape->bytes += planes * plane;
}

static void describe_standalone(const struct salvo_task *task, u32 planes,
				struct salvo_shape *shape)
{
	u64 plane = shape->facts[SALVO_FACT_PLANE_BYTES];
	u64 operand_pitch = plane + salvo_task_value(task, RDMA_EW_SURF_NOTCH);

	shape->reach[SALVO_DMA_MAIN] =
		salvo_span(planes, plane + salvo_task_value(task, RDMA_SURF_NOTCH), plane);
	shape->bytes += planes * plane;
	if (!salvo_shape_is(shape, IF(EW_MEMORY)))
		return;

	/* A per-channel operand uses less, but nobody has shown that less is read. */
	shape->facts[SALVO_FACT_OPERAND_PITCH] = operand_pitch;
	shape->reach[SALVO_DMA_EW] = salvo_span(planes, operand_pitch, plane);
	shape->bytes += planes * plane;
}

static void describe(const struct salvo_task *task, struct salvo_shape *shape)
{
	u32 channels = GET(task, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1;
	u32 planes = salvo_planes(channels, GET(task, DPU_DATA_FORMAT, IN_PRECISION));
	u64 bs_operands = shape->facts[SALVO_FACT_BS_OPERANDS];

	salvo_shape_mark(shape, SALVO_TRAIT_ONE_PLANE, planes == 1);
	salvo_shape_mark(shape, SALVO_TRAIT_PER_CHANNEL,
			 GET(task, RDMA_ERDMA_CFG, ERDMA_DATA_MODE) == PER_CHANNEL);

	if (salvo_shape_is(shape, FUSED))
		describe_fused(task, planes, shape);
	else if (salvo_shape_is(shape, UNLESS(CONV)))
		describe_standalone(task, planes, shape);
	salvo_shape_mark(shape, SALVO_TRAIT_MAIN_READER, shape->reach[SALVO_DMA_MAIN]);

	/* An int32 addend for each channel, and with the other two operands an int16 each. */
	if (bs_operands)
		shape->reach[SALVO_DMA_BS] = (bs_operands == BS_ADDEND ? 4 : 8) *
					     ALIGN(channels, BS_FETCH_CHANNELS);
	shape->bytes += shape->reach[SALVO_DMA_BS];
}

const struct salvo_engine salvo_rdma_engine = {
	NPU_ENABLE_RDMA, describe, rules, ARRAY_SIZE(rules)
};

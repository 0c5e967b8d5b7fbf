// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The DPU: the stages BS, BN, EW and LUT, the output converter and the writer. */
#include "rules.h"

#define OUTPUT_TO_MEMORY	2
#define EW_PER_ELEMENT		1
/* A width of 8191 gives wrong elements, and the true limit is disputed. */
#define MAX_STANDALONE_WIDTH	8000

#define FLOAT_PRECISIONS	(PRECISION(FP16) | PRECISION(BF16) | PRECISION(FP32))

#define ALU_MAX			0
#define ALU_MIN			1
#define ALU_ADD			2
#define ALU_DIV			3
#define ALU_SUB			4
#define ALU_ABS			5
#define ALU_NEGATE		6
#define ALU_FLOOR		7
#define ALU_CEIL		8
#define ALU_SUMS		(BIT(ALU_ADD) | BIT(ALU_SUB))
#define ALU_BINARY		(ALU_SUMS | BIT(ALU_MAX) | BIT(ALU_MIN))
#define ALU_UNARY		(BIT(ALU_ABS) | BIT(ALU_NEGATE) | BIT(ALU_FLOOR) | BIT(ALU_CEIL))

/* The only indexing that has been seen: two tables of 512 steps of 32 that meet at zero. */
#define LUT_STEP_SHIFT		5
#define LUT_RANGE		((LUT_ENTRIES - 1) << LUT_STEP_SHIFT)
#define LUT_PRIORITIES		0x68

static const struct salvo_rule rules[] = {
	/* Modes */
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, COMB_USE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, TP_EN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, RGP_TYPE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, NONALIGN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, SURF_LEN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, OUTPUT_MODE), BOUNDED_ONLY_AT(OUTPUT_TO_MEMORY) },
	{ ALWAYS, FIELD(DPU_DATA_FORMAT, MC_SURF_OUT), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_HEIGHT, MINMAX_CTL), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_BS_OW_CFG, RGP_CNTER), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_BS_OW_CFG, TP_ORG_EN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_WDMA_SIZE_0, TP_PRECISION), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_WDMA_SIZE_0, SIZE_C_WDMA), NO_KNOWN_BOUND },
	{ IF(CONV), FIELD(DPU_FEATURE_MODE_CFG, FLYING_MODE), READER_NEEDS(0) },

	/* A task without a convolution */
	{ UNLESS(CONV), FIELD(DPU_FEATURE_MODE_CFG, FLYING_MODE), READER_NEEDS(1) },
	{ UNLESS(CONV), FIELD(DPU_FEATURE_MODE_CFG, CONV_MODE), EQUALS(0) },
	{ UNLESS(CONV), FIELD(DPU_DATA_FORMAT, PROC_PRECISION),
	  ONE_OF(PRECISION(INT8) | PRECISION(INT16) | PRECISION(FP16)) },
	{ UNLESS(CONV), FIELD(DPU_DATA_FORMAT, OUT_PRECISION),
	  EQUALS(FIELD(DPU_DATA_FORMAT, PROC_PRECISION)) },
	{ UNLESS(CONV), FIELD(DPU_DATA_CUBE_WIDTH, WIDTH), AT_MOST(MAX_STANDALONE_WIDTH - 1) },
	{ UNLESS(CONV), FIELD(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL),
	  EQUALS(FIELD(DPU_DATA_CUBE_CHANNEL, CHANNEL)) },

	/* The writer. With unequal notches it is known to write outside its tile. */
	{ ALWAYS, FIELD(DPU_DATA_FORMAT, IN_PRECISION),
	  EQUALS(FIELD(DPU_DATA_FORMAT, PROC_PRECISION)) },
	{ ALWAYS, FIELD(DPU_WDMA_SIZE_0, CHANNEL_WDMA),
	  EQUALS(FIELD(DPU_DATA_CUBE_CHANNEL, CHANNEL)) },
	{ ALWAYS, FIELD(DPU_WDMA_SIZE_1, WIDTH_WDMA), EQUALS(FIELD(DPU_DATA_CUBE_WIDTH, WIDTH)) },
	{ ALWAYS, FIELD(DPU_WDMA_SIZE_1, HEIGHT_WDMA),
	  EQUALS(FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT)) },
	{ ALWAYS, FIELD(DPU_BS_OW_CFG, SIZE_E_0), EQUALS(FACT(SIZE_E)) },
	{ ALWAYS, FIELD(DPU_BS_OW_CFG, SIZE_E_1), EQUALS(FACT(SIZE_E)) },
	{ ALWAYS, FIELD(DPU_BS_OW_CFG, SIZE_E_2), EQUALS(FACT(SIZE_E)) },
	{ UNLESS(ONE_COLUMN), FIELD(DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_0), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_1),
	  EQUALS(FIELD(DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_0)) },

	/* No stage has been tried on the sums of bf16, tf32 or int4. */
	{ IF(BARE_MATMUL), FIELD(DPU_BS_OW_CFG, OD_BYPASS), DEFINED_ONLY_AT(1) },
	{ IF(BARE_MATMUL), FIELD(DPU_BS_CFG, BS_BYPASS), DEFINED_ONLY_AT(1) },
	{ IF(BARE_MATMUL), FIELD(DPU_BN_CFG, BN_BYPASS), DEFINED_ONLY_AT(1) },
	{ IF(BARE_MATMUL), FIELD(DPU_EW_CFG, EW_BYPASS), DEFINED_ONLY_AT(1) },

	/* A stage that waits for an operand hangs if nothing reads it. */
	{ UNLESS(HAS_RDMA) | IF(BS_ADD), FIELD(DPU_BS_CFG, BS_ALU_SRC), READER_NEEDS(0) },
	{ UNLESS(HAS_RDMA) | IF(BS_MUL), FIELD(DPU_BS_MUL_CFG, BS_MUL_SRC), READER_NEEDS(0) },
	{ UNLESS(HAS_RDMA) | IF(CPEND), FIELD(DPU_BS_OW_CFG, OW_SRC), READER_NEEDS(0) },
	{ UNLESS(HAS_RDMA) | IF(EW_OP), FIELD(DPU_EW_CFG, EW_OP_SRC), READER_NEEDS(0) },
	{ ALWAYS, FIELD(DPU_BS_MUL_CFG, BS_TRUNCATE_SRC), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_BN_CFG, BN_ALU_SRC), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_BN_MUL_CFG, BN_MUL_SRC), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(DPU_BN_MUL_CFG, BN_TRUNCATE_SRC), NO_KNOWN_BOUND },

	/* BS and BN */
	{ IF(BS_ADD), FIELD(DPU_BS_CFG, BS_ALU_ALGO), ONE_OF(ALU_SUMS) },
	{ IF(BN_ADD), FIELD(DPU_BN_CFG, BN_ALU_ALGO), ONE_OF(ALU_SUMS) },
	{ IF(BS_MUL) | IF(FLOAT), FIELD(DPU_BS_MUL_CFG, BS_MUL_SHIFT_VALUE), DEFINED_ONLY_AT(0) },
	{ IF(BS_MUL) | IF(FLOAT), FIELD(DPU_DATA_FORMAT, BS_MUL_SHIFT_VALUE_NEG),
	  DEFINED_ONLY_AT(0) },
	{ IF(BN_MUL) | IF(FLOAT), FIELD(DPU_BN_MUL_CFG, BN_MUL_SHIFT_VALUE), DEFINED_ONLY_AT(0) },
	{ IF(BN_MUL) | IF(FLOAT), FIELD(DPU_DATA_FORMAT, BN_MUL_SHIFT_VALUE_NEG),
	  DEFINED_ONLY_AT(0) },
	{ IF(CPEND) | UNLESS(CONV) | UNLESS(FLOAT), FIELD(DPU_BS_OW_OP, OW_OP),
	  DEFINED_ONLY_AT(0) },

	/* EW. The format of a register operand is unknown, which leaves the unary operations. */
	{ IF(EW_OP), FIELD(DPU_EW_CFG, EW_CVT_ROUND), DEFINED_ONLY_AT(0) },
	{ IF(EW_OP), FIELD(DPU_EW_CFG, EW_EQUAL_EN), DEFINED_ONLY_AT(0) },
	{ IF(EW_OP), FIELD(DPU_EW_CFG, EW_BINARY_EN), DEFINED_ONLY_AT(0) },
	{ IF(EW_OP), FIELD(DPU_EW_CFG, EW_MUL_PRELU), DEFINED_ONLY_AT(0) },
	{ IF(EW_OP), FIELD(DPU_EW_CVT_SCALE_VALUE, EW_TRUNCATE), DEFINED_ONLY_AT(0) },
	{ IF(EW_OP), FIELD(DPU_DATA_FORMAT, EW_TRUNCATE_NEG), DEFINED_ONLY_AT(0) },
	{ IF(EW_OP) | UNLESS(EW_MEMORY), FIELD(DPU_EW_CFG, EW_OP_TYPE), DEFINED_ONLY_AT(0) },
	{ IF(EW_ALU) | UNLESS(EW_MEMORY), FIELD(DPU_EW_CFG, EW_ALU_ALGO), ONE_OF(ALU_UNARY) },
	{ IF(EW_ALU) | IF(EW_MEMORY) | UNLESS(DIVIDE), FIELD(DPU_EW_CFG, EW_ALU_ALGO),
	  ONE_OF(ALU_BINARY | ALU_UNARY) },
	{ IF(EW_MEMORY), FIELD(DPU_EW_CFG, EW_DATA_MODE), BOUNDED_ONLY_AT(EW_PER_ELEMENT) },
	{ IF(EW_MEMORY), FIELD(DPU_EW_CFG, EDATA_SIZE), EQUALS(FACT(OPERAND_SIZE)) },
	{ IF(EW_CONVERTER) | UNLESS(FLOAT), FIELD(DPU_EW_CFG, EW_CVT_TYPE), DEFINED_ONLY_AT(1) },

	/* Division takes its input as fp16, which no other stage does. */
	{ IF(DIVIDE), FIELD(DPU_BS_CFG, BS_BYPASS), DEFINED_ONLY_AT(1) },
	{ IF(DIVIDE), FIELD(DPU_BN_CFG, BN_BYPASS), DEFINED_ONLY_AT(1) },
	{ IF(DIVIDE), FIELD(DPU_EW_CFG, EW_RELU_BYPASS), DEFINED_ONLY_AT(1) },

	/* The LUT. Whether it comes before or after an operation is unknown. */
	{ IF(EW_MEMORY), FIELD(DPU_EW_CFG, EW_LUT_BYPASS), DEFINED_ONLY_AT(1) },
	{ IF(LUT), WHOLE(DPU_LUT_CFG), DEFINED_ONLY_AT(LUT_PRIORITIES) },
	{ IF(LUT), FIELD(DPU_LUT_INFO, LUT_LE_INDEX_SELECT), DEFINED_ONLY_AT(LUT_STEP_SHIFT) },
	{ IF(LUT), FIELD(DPU_LUT_INFO, LUT_LO_INDEX_SELECT), DEFINED_ONLY_AT(LUT_STEP_SHIFT) },
	{ IF(LUT), WHOLE(DPU_LUT_LE_START), DEFINED_ONLY_AT((u32)-LUT_RANGE) },
	{ IF(LUT), WHOLE(DPU_LUT_LE_END), DEFINED_ONLY_AT(0) },
	{ IF(LUT), WHOLE(DPU_LUT_LO_START), DEFINED_ONLY_AT(0) },
	{ IF(LUT), WHOLE(DPU_LUT_LO_END), DEFINED_ONLY_AT(LUT_RANGE) },
	{ IF(LUT) | IF(FLOAT), FIELD(DPU_DATA_FORMAT, OUT_PRECISION),
	  DEFINED_ONLY_AT(NPU_PRECISION_FP16) },

	/* The output converter. An fp16 output that is not narrowed hangs. */
	{ ALWAYS, FIELD(DPU_OUT_CVT_SCALE, FP32TOFP16_EN), EQUALS(FACT(FP16_OUTPUT)) },
	{ IF(FLOAT), FIELD(DPU_OUT_CVT_SHIFT, OUT_CVT_SHIFT), DEFINED_ONLY_AT(0) },
	{ IF(FLOAT) | UNLESS(LUT), FIELD(DPU_OUT_CVT_SHIFT, MINUS_EXP), DEFINED_ONLY_AT(0) },
	{ IF(FLOAT) | UNLESS(LUT), WHOLE(DPU_OUT_CVT_OFFSET), DEFINED_ONLY_AT(0) },
	{ UNLESS(FLOAT) | IF(OFFSET_FIRST), FIELD(DPU_OUT_CVT_SHIFT, CVT_ROUND),
	  DEFINED_ONLY_AT(0) },
};

static void describe_bs_bn(const struct salvo_task *task, struct salvo_shape *shape)
{
	bool bs = !GET(task, DPU_BS_CFG, BS_BYPASS);
	bool bn = !GET(task, DPU_BN_CFG, BN_BYPASS);
	bool add = bs && !GET(task, DPU_BS_CFG, BS_ALU_BYPASS);
	bool mul = bs && !GET(task, DPU_BS_CFG, BS_MUL_BYPASS);
	bool cpend = !GET(task, DPU_BS_OW_CFG, OD_BYPASS);

	salvo_shape_mark(shape, SALVO_TRAIT_CPEND, cpend);
	salvo_shape_mark(shape, SALVO_TRAIT_BS_ADD, add);
	salvo_shape_mark(shape, SALVO_TRAIT_BS_MUL, mul);
	salvo_shape_mark(shape, SALVO_TRAIT_BN_ADD, bn && !GET(task, DPU_BN_CFG, BN_ALU_BYPASS));
	salvo_shape_mark(shape, SALVO_TRAIT_BN_MUL, bn && !GET(task, DPU_BN_CFG, BN_MUL_BYPASS));

	shape->facts[SALVO_FACT_BS_OPERANDS] =
		(add && GET(task, DPU_BS_CFG, BS_ALU_SRC) ? BS_ADDEND : 0) |
		(cpend && GET(task, DPU_BS_OW_CFG, OW_SRC) ? BS_CPEND : 0) |
		(mul && GET(task, DPU_BS_MUL_CFG, BS_MUL_SRC) ? BS_MULTIPLIER : 0);
}

static void describe_ew(const struct salvo_task *task, struct salvo_shape *shape)
{
	bool stage = !GET(task, DPU_EW_CFG, EW_BYPASS);
	bool lut = stage && !GET(task, DPU_EW_CFG, EW_LUT_BYPASS);
	bool enabled = stage && !GET(task, DPU_EW_CFG, EW_OP_BYPASS);
	bool memory = enabled && GET(task, DPU_EW_CFG, EW_OP_SRC);
	/* Working LUT programs leave a register operation enabled, and it has no effect. */
	bool operates = memory || (enabled && !lut);
	bool alu = operates && !GET(task, DPU_EW_CFG, EW_OP_TYPE);

	salvo_shape_mark(shape, SALVO_TRAIT_LUT, lut);
	salvo_shape_mark(shape, SALVO_TRAIT_EW_OP, operates);
	salvo_shape_mark(shape, SALVO_TRAIT_EW_ALU, alu);
	salvo_shape_mark(shape, SALVO_TRAIT_EW_MEMORY, memory);
	salvo_shape_mark(shape, SALVO_TRAIT_EW_CONVERTER,
			 memory && !GET(task, DPU_EW_CFG, EW_OP_CVT_BYPASS));
	salvo_shape_mark(shape, SALVO_TRAIT_DIVIDE,
			 alu && GET(task, DPU_EW_CFG, EW_ALU_ALGO) == ALU_DIV &&
			 salvo_shape_is(shape, IF(FLOAT) | UNLESS(CONV)));
}

/* Planes come in groups. A group, a plane within it and a row each have their own pitch. */
static void describe_writer(const struct salvo_task *task, struct salvo_shape *shape)
{
	u32 planes = salvo_planes(GET(task, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1,
				  GET(task, DPU_DATA_FORMAT, OUT_PRECISION));
	u32 width = GET(task, DPU_DATA_CUBE_WIDTH, WIDTH) + 1;
	u32 height = GET(task, DPU_DATA_CUBE_HEIGHT, HEIGHT) + 1;
	u32 notch = GET(task, DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_0);
	u32 group_planes = GET(task, DPU_BS_OW_CFG, SIZE_E_0) + 1;
	u64 plane = salvo_span(height, ATOM_BYTES * (width + notch), ATOM_BYTES * width);
	u64 group = salvo_span(group_planes, salvo_task_value(task, DPU_DST_SURF_STRIDE), plane);

	salvo_shape_mark(shape, SALVO_TRAIT_ONE_COLUMN, width == 1);
	shape->facts[SALVO_FACT_OUT_WIDTH] = width;
	shape->facts[SALVO_FACT_OUT_PIXELS] = width * height;
	shape->facts[SALVO_FACT_PLANE_BYTES] = ATOM_BYTES * width * height;
	shape->reach[SALVO_DMA_OUTPUT] = salvo_span(DIV_ROUND_UP(planes, group_planes),
						    salvo_task_value(task, DPU_SURFACE_ADD), group);
	shape->bytes += planes * shape->facts[SALVO_FACT_PLANE_BYTES];
}

static void describe(const struct salvo_task *task, struct salvo_shape *shape)
{
	u32 precision = GET(task, DPU_DATA_FORMAT, PROC_PRECISION);

	salvo_shape_mark(shape, SALVO_TRAIT_HAS_RDMA, task->enable & NPU_ENABLE_RDMA);
	salvo_shape_mark(shape, SALVO_TRAIT_FLOAT, BIT(precision) & FLOAT_PRECISIONS);
	salvo_shape_mark(shape, SALVO_TRAIT_INT16, precision == NPU_PRECISION_INT16);
	salvo_shape_mark(shape, SALVO_TRAIT_OFFSET_FIRST, GET(task, DPU_OUT_CVT_SHIFT, CVT_TYPE));
	describe_bs_bn(task, shape);
	describe_ew(task, shape);
	describe_writer(task, shape);

	/* For 8 and 16 bits, the size's code is the size in bytes. */
	shape->facts[SALVO_FACT_OPERAND_SIZE] = salvo_bytes(1, precision);
	shape->facts[SALVO_FACT_FP16_OUTPUT] =
		GET(task, DPU_DATA_FORMAT, OUT_PRECISION) == NPU_PRECISION_FP16 &&
		salvo_shape_is(shape, UNLESS(DIVIDE));
}

const struct salvo_engine salvo_dpu_engine = {
	NPU_ENABLE_DPU, describe, rules, ARRAY_SIZE(rules)
};

// SPDX-License-Identifier: GPL-2.0-only
/* What a task may reach: its slots, and what earlier tasks left in CBUF and the LUT. */
#include "salvo_image_fixture.h"

#define READS	DRM_SALVO_ACCESS_READ
#define WRITES	DRM_SALVO_ACCESS_WRITE

/* Each size was worked out from the layout, and not by the validator's formulas. */
static const struct extent {
	const char *name;
	const struct sample_task *task;
	u32 reg;
	enum sample_slot slot;
	u32 access;
	u32 size;
	u64 with;
	u32 with_value;
} extents[] = {
	{ "input cube", TASK(.y = { 8 }), CNA_FEATURE_DATA_ADDR, SLOT_INPUT, READS, 8 * 32 * 2 },
	{ "input cube, last rows fetched in fours", TASK(.y = { 5 }), CNA_FEATURE_DATA_ADDR,
	  SLOT_INPUT, READS, 5 * 32 * 2 + 3 * 16 },
	{ "input cube of one row", TASK(), CNA_FEATURE_DATA_ADDR, SLOT_INPUT, READS, 64 + 48 },
	{ "8 rows of a cube of 100", TASK(.y = { 8 }), CNA_FEATURE_DATA_ADDR, SLOT_INPUT, READS,
	  3 * 1600 + 8 * 16, WHOLE(CNA_DMA_CON2), 96 },
	{ "input image", TASK(.x = { 5 }, .y = { 4 }), CNA_FEATURE_DATA_ADDR, SLOT_INPUT, READS,
	  5 * 4 * 32 * 2 },
	{ "input rows 160 bytes apart", TASK(.row_major = true, .y = { 3 }), CNA_FEATURE_DATA_ADDR,
	  SLOT_INPUT, READS, 2 * 160 + 64, WHOLE(CNA_DMA_CON1), 10 },
	{ "weights", TASK(.x = { 3, 3 }, .kernels = 48), CNA_DCOMP_ADDR0, SLOT_WEIGHTS, READS,
	  48 * 3 * 32 * 2 },
	{ "a partial tile of weights", TASK(.types = SAMPLE_INT8, .channels = 16, .kernels = 3),
	  CNA_DCOMP_ADDR0, SLOT_WEIGHTS, READS, 32 * 32 },
	{ "depthwise weights", TASK(SAMPLE_DEPTHWISE, .x = { 3, 3 }, .y = { 3, 3 }),
	  CNA_DCOMP_ADDR0, SLOT_WEIGHTS, READS, 9 * 32 * 2 },
	{ "a partial group of depthwise weights",
	  TASK(SAMPLE_DEPTHWISE, SAMPLE_INT8, .x = { 3, 3 }, .y = { 3, 3 }, .channels = 96),
	  CNA_DCOMP_ADDR0, SLOT_WEIGHTS, READS, 9 * 128 },
	{ "input of a partial depthwise group",
	  TASK(SAMPLE_DEPTHWISE, SAMPLE_INT8, .y = { 4 }, .channels = 96), CNA_FEATURE_DATA_ADDR,
	  SLOT_INPUT, READS, 4 * 96 },
	{ "output of a partial depthwise group",
	  TASK(SAMPLE_DEPTHWISE, SAMPLE_INT8, .y = { 3 }, .channels = 16), DPU_DST_BASE_ADDR,
	  SLOT_OUTPUT, WRITES, 3 * 64 },
	{ "input narrower than its rows in CBUF", TASK(.x = { 8 }, .y = { 4 }, .slack = 8),
	  CNA_FEATURE_DATA_ADDR, SLOT_INPUT, READS, 8 * 4 * 32 * 2 },
	{ "bf16 input", TASK(.types = SAMPLE_BF16_TO_FP32, .y = { 4 }), CNA_FEATURE_DATA_ADDR,
	  SLOT_INPUT, READS, 4 * 32 * 2 },
	{ "tf32 input", TASK(.types = SAMPLE_TF32_TO_FP32, .y = { 4 }), CNA_FEATURE_DATA_ADDR,
	  SLOT_INPUT, READS, 4 * 32 * 4 },
	{ "tf32 weights", TASK(.types = SAMPLE_TF32_TO_FP32, .channels = 48, .kernels = 16),
	  CNA_DCOMP_ADDR0, SLOT_WEIGHTS, READS, 48 * 16 * 4 },
	{ "int4 input", TASK(.types = SAMPLE_INT4_TO_INT16, .y = { 4 }, .channels = 96),
	  CNA_FEATURE_DATA_ADDR, SLOT_INPUT, READS, 4 * 96 / 2 },
	{ "int4 weights", TASK(.types = SAMPLE_INT4_TO_INT16), CNA_DCOMP_ADDR0, SLOT_WEIGHTS, READS,
	  64 * 32 / 2 },
	{ "int4's output", TASK(.types = SAMPLE_INT4_TO_INT16, .y = { 3 }), DPU_DST_BASE_ADDR,
	  SLOT_OUTPUT, WRITES, 3 * 64 * 2 },
	{ "output cube", TASK(.types = SAMPLE_INT8_TO_INT32, .y = { 3 }), DPU_DST_BASE_ADDR,
	  SLOT_OUTPUT, WRITES, 3 * 32 * 4 },
	{ "output groups 1000 atoms apart", TASK(.y = { 3 }), DPU_DST_BASE_ADDR, SLOT_OUTPUT,
	  WRITES, 16000 + 3 * 16 * 2, WHOLE(DPU_SURFACE_ADD), 16000 },
	{ "output rows 160 bytes apart", TASK(.row_major = true, .y = { 3 }), DPU_DST_BASE_ADDR,
	  SLOT_OUTPUT, WRITES, 2 * 160 + 64, WHOLE(DPU_DATA_CUBE_NOTCH_ADDR), 0x90009 },
	{ "output of a partial group", TASK(.types = SAMPLE_INT8, .kernels = 3), DPU_DST_BASE_ADDR,
	  SLOT_OUTPUT, WRITES, 32 },
	{ "main input with a notch", TASK(SAMPLE_STANDALONE, .x = { 5 }), RDMA_SRC_BASE_ADDR,
	  SLOT_INPUT, READS, 5 * 32 * 2 + 3 * 48, WHOLE(RDMA_SURF_NOTCH), 48 },
	{ "operand", TASK(SAMPLE_STANDALONE, SAMPLE_INT8, SAMPLE_MUL, .x = { 5 }),
	  RDMA_EW_BASE_ADDR, SLOT_OPERAND, READS, 5 * 32 },
	{ "per-channel operand", TASK(SAMPLE_STANDALONE, .ew = SAMPLE_CHANNEL_MUL, .x = { 5 }),
	  RDMA_EW_BASE_ADDR, SLOT_OPERAND, READS, 5 * 32 * 2 },
	{ "bias", TASK(.types = SAMPLE_INT8, .bs = SAMPLE_BIAS, .kernels = 33), RDMA_BS_BASE_ADDR,
	  SLOT_BIAS, READS, 64 * 4 },
	{ "bias and scale", TASK(.types = SAMPLE_INT8, .bs = SAMPLE_BIAS_SCALE), RDMA_BS_BASE_ADDR,
	  SLOT_BIAS, READS, 32 * 8 },
	{ "pooling input", TASK(SAMPLE_POOL, .x = { 6, 2, 2 }, .y = { 3 }, .channels = 9),
	  PPU_RDMA_SRC_BASE_ADDR, SLOT_INPUT, READS, 6 * 3 * 16 * 2 },
	{ "pooling output", TASK(SAMPLE_POOL, .x = { 6, 2, 2 }, .y = { 3 }, .channels = 9),
	  PPU_DST_BASE_ADDR, SLOT_OUTPUT, WRITES, 3 * 3 * 16 * 2 },
	{ "pooling output, planes 12 atoms apart",
	  TASK(SAMPLE_POOL, .x = { 4, 2 }, .y = { 4, 2 }, .channels = 24, .slack = 3),
	  PPU_DST_BASE_ADDR, SLOT_OUTPUT, WRITES, (12 + 12 + 9) * 16 },
};

KUNIT_ARRAY_PARAM_DESC(extent, extents, name);

static struct sample *write_access(struct kunit *test, u32 slot, u32 offset)
{
	const struct extent *extent = test->param_value;
	struct sample *sample = fixture_restart(test);

	sample_describe(sample, extent->task);
	if (extent->with)
		sample_set(sample, extent->with, extent->with_value);
	sample->values[REG_INDEX(extent->reg)] = offset;
	sample->address_slots[REG_INDEX(extent->reg)] = slot;
	fixture_close(sample);
	return sample;
}

static void access_stays_in_its_slot(struct kunit *test)
{
	const struct extent *extent = test->param_value;
	struct sample *sample = write_access(test, extent->slot, 32);
	struct drm_salvo_slot *slot = &sample->slots[extent->slot];
	const struct drm_salvo_refusal *refusal;

	slot->size = 32 + extent->size;
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->slots[extent->slot].access, extent->access);

	slot->size--;
	refusal = fixture_refuse(test, REASON(EXTENT));
	KUNIT_EXPECT_EQ(test, refusal->word, fixture_last_write(sample, extent->reg));
	KUNIT_EXPECT_EQ(test, refusal->slot, extent->slot);
	KUNIT_EXPECT_EQ(test, refusal->access, extent->access);
	KUNIT_EXPECT_EQ(test, refusal->value, 32);
	KUNIT_EXPECT_EQ(test, refusal->size, extent->size);
	KUNIT_EXPECT_EQ(test, refusal->limit, slot->size);

	slot->size++;
	slot->access = extent->access;
	fixture_accept(test);
	slot->access ^= READS | WRITES;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(ACCESS))->reg, extent->reg);

	write_access(test, extent->slot, 0xfffffff0);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(EXTENT))->reg, extent->reg);
	write_access(test, extent->slot, 8);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(NOT_MULTIPLE))->reg, extent->reg);
	write_access(test, DRM_SALVO_NONE, 32);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(NO_RELOC))->reg, extent->reg);
}

static void extent_does_not_wrap(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_describe(sample, TASK(.kernels = 48));
	sample_set(sample, WHOLE(DPU_SURFACE_ADD), 0x80000000);
	fixture_close(sample);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(EXTENT))->size, BIT_ULL(32) + 32);
}

static void fused_operand_lies_in_one_slot(struct kunit *test)
{
	const struct sample_task *task = TASK(.ew = SAMPLE_MUL, .y = { 4 }, .kernels = 48);
	struct sample *sample = fixture_restart(test);

	sample_add(sample, task);
	sample->slots[SLOT_OPERAND].size = 4 * 48 * 2;
	fixture_accept(test);
	sample->slots[SLOT_OPERAND].size--;
	fixture_refuse(test, REASON(EXTENT));

	sample = fixture_restart(test);
	sample_describe(sample, task);
	sample->address_slots[REG_INDEX(RDMA_EW_BASE_ADDR)] = SLOT_BIAS;
	fixture_close(sample);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(SPLIT_OPERAND))->limit, SLOT_OPERAND);
}

static void relocation_ends_with_the_next_write(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK());
	fixture_repeat(sample, 1);
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->slots[SLOT_OUTPUT].patch_count, 2);

	sample_write(sample, DPU_DST_BASE_ADDR, 0);
	fixture_repeat(sample, 1);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(NO_RELOC))->task, 2);
}

#define DATA	BIT(0)
#define WEIGHTS	BIT(1)

/* What follows TASK(.y = { 4 }), and which operands it can then no longer reuse. */
static const struct reuse {
	const char *name;
	const struct sample_task *task;
	u32 lost;
	u32 reg;
	u32 value;
	u32 slot;
} reuses[] = {
	{ "the same task", TASK(.y = { 4 }) },
	{ "other rows", TASK(.y = { 8 }), DATA },
	{ "other kernels", TASK(.y = { 4 }, .kernels = 16), WEIGHTS },
	{ "other channels", TASK(.y = { 4 }, .channels = 64), DATA | WEIGHTS },
	{ "other precision", TASK(.y = { 4 }, .types = SAMPLE_INT8), DATA | WEIGHTS },
	{ "other mode", TASK(SAMPLE_DEPTHWISE, .y = { 4 }), DATA | WEIGHTS },
	{ "other banks", TASK(.y = { 4 }, .data_banks = 2), DATA | WEIGHTS },
	{ "other layout", TASK(.y = { 4 }, .row_major = true), DATA },
	{ "other plane pitch", TASK(.y = { 4 }), DATA, CNA_DMA_CON2, 4, DRM_SALVO_NONE },
	{ "other input offset", TASK(.y = { 4 }), DATA, CNA_FEATURE_DATA_ADDR, 16, SLOT_INPUT },
	{ "other input slot", TASK(.y = { 4 }), DATA, CNA_FEATURE_DATA_ADDR, 0, SLOT_BIAS },
	{ "other weight offset", TASK(.y = { 4 }), WEIGHTS, CNA_DCOMP_ADDR0, 16, SLOT_WEIGHTS },
	{ "other weight slot", TASK(.y = { 4 }), WEIGHTS, CNA_DCOMP_ADDR0, 0, SLOT_BIAS },
};

KUNIT_ARRAY_PARAM_DESC(reuse, reuses, name);

static void describe_reuse(struct sample *sample, const struct sample_task *task, u32 operands)
{
	sample_describe(sample, task);
	sample_set(sample, FIELD(CNA_CBUF_CON0, DATA_REUSE), !!(operands & DATA));
	sample_set(sample, FIELD(CNA_CBUF_CON0, WEIGHT_REUSE), !!(operands & WEIGHTS));
}

static void reuse_needs_the_same_operand(struct kunit *test)
{
	const struct reuse *reuse = test->param_value;
	u32 operand;

	for (operand = DATA; operand <= WEIGHTS; operand++) {
		struct sample *sample = fixture_restart(test);

		sample_add(sample, TASK(.y = { 4 }));
		describe_reuse(sample, reuse->task, operand);
		sample_registers(sample);
		if (reuse->reg)
			sample_address(sample, reuse->reg, reuse->slot, reuse->value);
		fixture_repeat(sample, 2);

		if (reuse->lost & operand)
			KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(REUSE))->task, 1);
		else
			fixture_accept(test);
	}
}

static void reuse_needs_a_convolution_right_before(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	describe_reuse(sample, TASK(), DATA);
	fixture_close(sample);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(REUSE))->limit, DRM_SALVO_NONE);

	sample = fixture_restart(test);
	sample_add(sample, TASK());
	sample_add(sample, TASK(SAMPLE_STANDALONE));
	describe_reuse(sample, TASK(), WEIGHTS);
	fixture_close(sample);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(REUSE))->task, 2);
}

/* The second task declares the same rows, and would compute on pixels that were not fetched. */
static void reuse_needs_the_same_fetch(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK(.x = { 8 }, .y = { 4 }, .slack = 8));
	describe_reuse(sample, TASK(.x = { 16 }, .y = { 4 }), DATA);
	fixture_close(sample);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(REUSE))->task, 1);
}

static void lut_needs_both_tables(struct kunit *test)
{
	u32 tables, table;

	for (tables = 0; tables < 4; tables++) {
		struct sample *sample = fixture_restart(test);

		for (table = 0; table < LUT_TABLES; table++) {
			if (tables & BIT(table))
				sample_upload(sample, table);
			sample_add(sample, TASK(SAMPLE_STANDALONE));
		}
		sample_describe(sample, TASK(SAMPLE_STANDALONE, .ew = SAMPLE_LUT));
		fixture_close(sample);

		if (tables == 3)
			fixture_accept(test);
		else
			KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(LUT_EMPTY))->value,
					tables != 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(access_stays_in_its_slot, extent_gen_params),
	KUNIT_CASE(extent_does_not_wrap),
	KUNIT_CASE(fused_operand_lies_in_one_slot),
	KUNIT_CASE(relocation_ends_with_the_next_write),
	KUNIT_CASE_PARAM(reuse_needs_the_same_operand, reuse_gen_params),
	KUNIT_CASE(reuse_needs_a_convolution_right_before),
	KUNIT_CASE(reuse_needs_the_same_fetch),
	KUNIT_CASE(lut_needs_both_tables),
	{}
};

static struct kunit_suite reach_suite = {
	.name = "salvo_reach",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(reach_suite);

// SPDX-License-Identifier: GPL-2.0-only
/* What the NPU is given: whole tasks, their trailers, the kicks and the timeout. */
#include "salvo_image_fixture.h"

#define SYNC	0x0041000000000000ULL

/* The value that the @nth write of @reg in @words carries, or -1. */
static s64 written(const u64 *words, u32 count, u32 reg, u32 nth)
{
	u32 i;

	for (i = 0; i < count; i++)
		if (FIELD_GET(NPU_WORD_REG, words[i]) == reg && !nth--)
			return FIELD_GET(NPU_WORD_VALUE, words[i]);
	return -1;
}

static s64 emitted(const struct salvo_image *image, u32 reg, u32 nth)
{
	return written(image->words, image->word_count, reg, nth);
}

static void expect_kick(struct kunit *test, const struct salvo_kick *kick, u32 offset, u32 amount,
			u32 task_count, u32 irq_mask)
{
	KUNIT_EXPECT_EQ(test, kick->offset, offset);
	KUNIT_EXPECT_EQ(test, kick->amount, amount);
	KUNIT_EXPECT_EQ(test, kick->task_count, task_count);
	KUNIT_EXPECT_EQ(test, kick->irq_mask, irq_mask);
}

/* With their trailers these take 73, 126 and 30 words, at words 0, 80 and 208. */
static struct sample *add_three_kinds(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK(SAMPLE_STANDALONE));
	sample_add(sample, TASK(.rdma = true));
	sample_add(sample, TASK(SAMPLE_POOL));
	return sample;
}

static void linked_tasks_form_one_chain(struct kunit *test)
{
	static const u64 first_trailer[] = {
		0x0101001002800010, 0x01010000003e0014, SYNC, 0x0081000000180008, 0
	};
	static const u64 second_trailer[] = {
		0x0101001006800010, 0x01010000000e0014, SYNC, 0x00810000001d0008
	};
	static const u64 last_trailer[] = { 0, 0x0101000000000014, SYNC, 0x0081000000600008, 0, 0 };
	struct salvo_image *image;
	u64 *copy;

	add_three_kinds(test);
	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->word_count, 240);
	KUNIT_ASSERT_EQ(test, image->kick_count, 1);
	expect_kick(test, &image->kicks[0], 0, 36, 3, NPU_IRQ_PPU);

	copy = kunit_kcalloc(test, image->word_count, sizeof(*copy), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, copy);
	salvo_image_place(image, copy, 0x100000);
	KUNIT_EXPECT_EQ(test, copy[0], 0x10010000000e4004);
	KUNIT_EXPECT_EQ(test, copy[1], 0x20010000000e5004);
	KUNIT_EXPECT_MEMEQ(test, &copy[69], first_trailer, sizeof(first_trailer));
	KUNIT_EXPECT_MEMEQ(test, &copy[80 + 122], second_trailer, sizeof(second_trailer));
	KUNIT_EXPECT_MEMEQ(test, &copy[208 + 26], last_trailer, sizeof(last_trailer));
}

static void stepped_tasks_each_have_a_kick(struct kunit *test)
{
	struct salvo_image *image;

	add_three_kinds(test)->source.dispatch = DRM_SALVO_DISPATCH_STEPPED;
	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->kick_count, 3);
	expect_kick(test, &image->kicks[0], 0, 36, 1, NPU_IRQ_DPU);
	expect_kick(test, &image->kicks[1], 80 * 8, 62, 1, NPU_IRQ_DPU);
	expect_kick(test, &image->kicks[2], 208 * 8, 14, 1, NPU_IRQ_PPU);
	KUNIT_EXPECT_EQ(test, emitted(image, PC_BASE_ADDRESS, 0), -1);
}

static void inline_tasks_keep_their_closing_words(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	struct salvo_image *image;

	sample->source.dispatch = DRM_SALVO_DISPATCH_INLINE;
	sample_add(sample, TASK(SAMPLE_STANDALONE));
	sample_word(sample, SYNC);
	fixture_repeat(sample, 1);
	sample_add(sample, TASK(SAMPLE_POOL));

	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->kick_count, 1);
	expect_kick(test, &image->kicks[0], 0, 85, 1, NPU_IRQ_PPU);
	KUNIT_EXPECT_EQ(test, image->words[69], DRM_SALVO_WAIT_WORD);
	KUNIT_EXPECT_EQ(test, image->words[139], SYNC);
	KUNIT_EXPECT_EQ(test, image->words[140], 0x0081000000180008);
	KUNIT_EXPECT_EQ(test, image->words[170], DRM_SALVO_WAIT_WORD);
	KUNIT_EXPECT_EQ(test, image->words[171], 0);
}

static void inline_program_fits_one_fetch(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample->source.dispatch = DRM_SALVO_DISPATCH_INLINE;
	sample_add(sample, TASK(.rdma = true));
	fixture_repeat(sample, 1023);
	KUNIT_EXPECT_LE(test, fixture_accept(test)->kicks[0].amount, 0xffff);
	fixture_repeat(sample, 1);
	fixture_refuse(test, REASON(INLINE_TOO_LONG));
}

static void chain_is_cut_at_4095_tasks(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	struct salvo_image *image;

	sample_add(sample, TASK(SAMPLE_POOL));
	fixture_repeat(sample, 4094);
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->kick_count, 1);

	sample_add(sample, TASK(SAMPLE_STANDALONE));
	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->kick_count, 2);
	expect_kick(test, &image->kicks[0], 0, 14, 4095, NPU_IRQ_PPU);
	expect_kick(test, &image->kicks[1], 4095 * 32 * 8, 36, 1, NPU_IRQ_DPU);
	KUNIT_EXPECT_EQ(test, emitted(image, PC_BASE_ADDRESS, 4094), -1);
}

static const struct transition {
	const char *name;
	const struct sample_task *first, *second;
	u32 kicks;
	bool clear_qd;
	bool bypass_od;
} transitions[] = {
	{ "int8 matmul, int16 per-channel multiply", TASK(.types = SAMPLE_INT8),
	  TASK(SAMPLE_STANDALONE, SAMPLE_INT16, SAMPLE_CHANNEL_MUL), 2 },
	{ "int8 matmul, int16 add", TASK(.types = SAMPLE_INT8_TO_INT16),
	  TASK(SAMPLE_STANDALONE, SAMPLE_INT16, SAMPLE_ADD), 2 },
	{ "int8 matmul, int16 LUT", TASK(.types = SAMPLE_INT8),
	  TASK(SAMPLE_STANDALONE, SAMPLE_INT16, SAMPLE_LUT), 1 },
	{ "int8 matmul, int8 multiply", TASK(.types = SAMPLE_INT8),
	  TASK(SAMPLE_STANDALONE, SAMPLE_INT8, SAMPLE_MUL), 1 },
	{ "fp16 matmul, int16 add", TASK(), TASK(SAMPLE_STANDALONE, SAMPLE_INT16, SAMPLE_ADD), 1 },
	{ "int8 matmuls", TASK(.types = SAMPLE_INT8), TASK(.types = SAMPLE_INT8), 1 },
	{ "int8 matmuls without QD", TASK(.types = SAMPLE_INT8), TASK(.types = SAMPLE_INT8), 1,
	  true },
	{ "int8 matmuls without QD and OD", TASK(.types = SAMPLE_INT8), TASK(.types = SAMPLE_INT8),
	  2, true, true },
	{ "fp16 matmuls without QD and OD", TASK(), TASK(), 1, true, true },
	{ "fp16 matmul, int8 without QD and OD", TASK(), TASK(.types = SAMPLE_INT8), 2, true,
	  true },
	{ "fp16 matmul, int4 matmul", TASK(), TASK(.types = SAMPLE_INT4_TO_INT16), 2 },
	{ "int4 matmul, fp16 matmul", TASK(.types = SAMPLE_INT4_TO_INT16), TASK(), 2 },
	{ "bf16 matmul, tf32 matmul", TASK(.types = SAMPLE_BF16_TO_FP32),
	  TASK(.types = SAMPLE_TF32_TO_FP32), 1, true },
};

KUNIT_ARRAY_PARAM_DESC(transition, transitions, name);

static void chain_is_cut_where_it_would_fail(struct kunit *test)
{
	const struct transition *transition = test->param_value;
	struct sample *sample = fixture_restart(test);

	sample_upload(sample, 0);
	sample_upload(sample, 1);
	sample_add(sample, transition->first);
	sample_describe(sample, transition->second);
	if (transition->clear_qd)
		sample_set(sample, FIELD(CORE_MISC_CFG, QD_EN), 0);
	if (transition->bypass_od)
		sample_set(sample, FIELD(DPU_BS_OW_CFG, OD_BYPASS), 1);
	fixture_close(sample);
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->kick_count, transition->kicks);
}

static void unwritten_registers_get_defaults(struct kunit *test)
{
	static const u32 defaults[][2] = {
		{ DPU_BS_CFG, 0x53 }, { DPU_BN_CFG, 0x53 }, { DPU_EW_CFG, 0x383 },
		{ DPU_BS_OW_CFG, 2 }, { DPU_EW_CVT_SCALE_VALUE, 1 }, { DPU_OUT_CVT_SCALE, 1 },
		{ RDMA_ERDMA_CFG, 1 }, { RDMA_WEIGHT, 0x01010101 }, { DPU_WDMA_SIZE_0, 31 },
		{ DPU_WDMA_SIZE_1, 0x20004 }, { DPU_DST_SURF_STRIDE, 240 },
		{ DPU_SURFACE_ADD, 240 }, { RDMA_EW_SURF_STRIDE, 240 }, { DPU_OFFSET_PEND, 0 },
	};
	struct sample *sample = fixture_restart(test);
	struct salvo_image *image;
	u32 i;

	sample_add(sample, TASK(SAMPLE_STANDALONE, SAMPLE_INT8, .x = { 5 }, .y = { 3 }));
	for (i = 0; i < ARRAY_SIZE(defaults); i++)
		sample->words[fixture_last_write(sample, defaults[i][0])] = 0;
	/* A second task of another width, which writes one pitch and leaves the others. */
	sample_write(sample, DPU_DATA_CUBE_WIDTH, 1);
	sample_write(sample, RDMA_DATA_CUBE_WIDTH, 1);
	sample_write(sample, DPU_SURFACE_ADD, 1024);
	fixture_repeat(sample, 2);

	image = fixture_accept(test);
	for (i = 0; i < ARRAY_SIZE(defaults); i++)
		KUNIT_EXPECT_EQ(test, emitted(image, defaults[i][0], 0), defaults[i][1]);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_DST_SURF_STRIDE, 1), 96);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_SURFACE_ADD, 2), 1024);
	KUNIT_EXPECT_EQ(test, emitted(image, RDMA_FEATURE_MODE_CFG, 2), 0x7801);
}

static void upload_is_emitted_once_and_closed(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	struct salvo_image *image;

	sample_add(sample, TASK(SAMPLE_STANDALONE, .ew = SAMPLE_LUT));
	sample->words[1] = salvo_word(NPU_TARGET_DPU, DPU_LUT_ACCESS_DATA, 0xffff8000);
	fixture_repeat(sample, 1);

	image = fixture_accept(test);
	KUNIT_EXPECT_EQ(test, image->word_count, 1104 + 80);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_LUT_ACCESS_CFG, 0), 0x20000);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_LUT_ACCESS_CFG, 1), 0x30000);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_LUT_ACCESS_CFG, 2), 0);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_LUT_ACCESS_DATA, 0), 0x8000);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_LUT_ACCESS_DATA, 1025), 1025);
	KUNIT_EXPECT_EQ(test, emitted(image, DPU_LUT_ACCESS_DATA, 1026), 0);
}

static void binding_patches_only_its_slot(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	struct salvo_image *image;
	u64 *copy;

	sample_add(sample, TASK(.rdma = true));
	sample_address(sample, DPU_DST_BASE_ADDR, SLOT_OUTPUT, 0x40);
	/* Addresses that no reader uses: one raw, one relocated. */
	sample_write(sample, RDMA_BN_BASE_ADDR, 0xdead0000);
	sample_address(sample, RDMA_EW_BASE_ADDR, SLOT_OUTPUT, 0x80);
	fixture_repeat(sample, 1);

	image = fixture_accept(test);
	copy = kunit_kcalloc(test, image->word_count, sizeof(*copy), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, copy);
	salvo_image_place(image, copy, 0x1000);
	salvo_image_drop_words(image);
	salvo_image_bind(image, copy, SLOT_OUTPUT, 0x5000);
	salvo_image_bind(image, copy, SLOT_OUTPUT, 0xf0000000);

	KUNIT_EXPECT_EQ(test, written(copy, image->word_count, DPU_DST_BASE_ADDR, 0), 0xf0000000);
	KUNIT_EXPECT_EQ(test, written(copy, image->word_count, DPU_DST_BASE_ADDR, 1), 0xf0000040);
	KUNIT_EXPECT_EQ(test, written(copy, image->word_count, CNA_DCOMP_ADDR0, 1), 0);
	KUNIT_EXPECT_EQ(test, written(copy, image->word_count, RDMA_BN_BASE_ADDR, 1), 0);
	KUNIT_EXPECT_EQ(test, written(copy, image->word_count, RDMA_EW_BASE_ADDR, 1), 0);
}

/*
 * How long each task takes at 200 MHz by its slowest resource: a bus of 16 bytes, or an array of
 * 512 fp16 or 256 tf32 MACs, a cycle. A task costs 5 us in a chain and 50 us in a kick of its own.
 */
static const struct workload {
	const char *name;
	const struct sample_task *task;
	u32 needed_us;
	enum drm_salvo_dispatch dispatch;
} workloads[] = {
	{ "8 MiB of weights", TASK(.channels = 1024, .kernels = 4096), 2621 },
	{ "4 MiB copied", TASK(SAMPLE_STANDALONE, .x = { 4096 }, .channels = 512), 2621 },
	{ "2^30 fp16 MACs", TASK(.y = { 512 }, .channels = 256, .kernels = 8160), 10445 },
	{ "2^29 tf32 MACs",
	  TASK(.types = SAMPLE_TF32_TO_FP32, .y = { 256 }, .channels = 256, .kernels = 8160),
	  10445 },
	{ "a small task", TASK(), 5 },
	{ "a small kick", TASK(), 50, DRM_SALVO_DISPATCH_STEPPED },
};

KUNIT_ARRAY_PARAM_DESC(workload, workloads, name);

/* Too little would kill a healthy job, and too much would let a hang hold the core. */
static void timeout_allows_10_to_50_times_the_work(struct kunit *test)
{
	const struct workload *workload = test->param_value;
	u64 needed_ns = 100 * NSEC_PER_USEC * (u64)workload->needed_us;
	struct sample *sample = fixture_restart(test);
	u64 first_ns, more_ns;

	sample->source.dispatch = workload->dispatch;
	sample_add(sample, workload->task);
	first_ns = fixture_accept(test)->timeout_ns;
	KUNIT_EXPECT_GE(test, first_ns, NSEC_PER_SEC / 2);
	KUNIT_EXPECT_LT(test, first_ns, NSEC_PER_SEC);

	fixture_repeat(sample, 100);
	more_ns = fixture_accept(test)->timeout_ns - first_ns;
	KUNIT_EXPECT_GE(test, more_ns, 10 * needed_ns);
	KUNIT_EXPECT_LE(test, more_ns, 50 * needed_ns);
}

static void timeout_ends_at_a_minute(struct kunit *test)
{
	const u64 minute_ns = 60ULL * NSEC_PER_SEC;
	struct sample *sample = fixture_restart(test);
	const struct drm_salvo_refusal *refusal;

	sample_add(sample, workloads[0].task);
	fixture_repeat(sample, 3000);
	refusal = fixture_refuse(test, REASON(TOO_SLOW));
	KUNIT_EXPECT_GT(test, refusal->value, minute_ns);

	sample->source.word_count = refusal->word;
	KUNIT_EXPECT_LE(test, fixture_accept(test)->timeout_ns, minute_ns);
}

/* The signal is taken back before any assertion, so that the test's thread lives on. */
static void validation_can_be_killed(struct kunit *test)
{
	struct sample *sample = add_three_kinds(test);
	struct drm_salvo_refusal refusal;
	struct salvo_image image;
	int ret;

	allow_signal(SIGKILL);
	send_sig(SIGKILL, current, 1);
	ret = salvo_image_build(&image, &sample->source, &refusal);
	disallow_signal(SIGKILL);
	flush_signals(current);

	KUNIT_EXPECT_EQ(test, ret, -EINTR);
	KUNIT_EXPECT_EQ(test, refusal.reason, REASON(NONE));
	salvo_image_free(&image);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(linked_tasks_form_one_chain),
	KUNIT_CASE(stepped_tasks_each_have_a_kick),
	KUNIT_CASE(inline_tasks_keep_their_closing_words),
	KUNIT_CASE(inline_program_fits_one_fetch),
	KUNIT_CASE_SLOW(chain_is_cut_at_4095_tasks),
	KUNIT_CASE_PARAM(chain_is_cut_where_it_would_fail, transition_gen_params),
	KUNIT_CASE(unwritten_registers_get_defaults),
	KUNIT_CASE(upload_is_emitted_once_and_closed),
	KUNIT_CASE(binding_patches_only_its_slot),
	KUNIT_CASE_PARAM(timeout_allows_10_to_50_times_the_work, workload_gen_params),
	KUNIT_CASE(timeout_ends_at_a_minute),
	KUNIT_CASE(validation_can_be_killed),
	{}
};

static struct kunit_suite link_suite = {
	.name = "salvo_link",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(link_suite);

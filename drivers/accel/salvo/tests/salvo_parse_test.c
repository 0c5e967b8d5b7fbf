// SPDX-License-Identifier: GPL-2.0-only
/* The form of a program: its counts, slots, relocations and words. */
#include "salvo_image_fixture.h"

#define LINK	0x0101123456700010ULL
#define AMOUNT	0x0101000200370014ULL
#define SYNC	0x0041000000000000ULL
#define FILLER	0x0001000000000000ULL

static void counts_have_limits(struct kunit *test)
{
	const struct salvo_source most = {
		.word_count = SALVO_MAX_WORDS,
		.reloc_count = SALVO_MAX_RELOCS,
		.slot_count = SALVO_MAX_SLOTS,
	};
	struct salvo_source *source = &fixture_restart(test)->source;
	struct drm_salvo_refusal refusal;

	KUNIT_EXPECT_EQ(test, salvo_source_check_counts(&most, &refusal), 0);

	/* The arrays are NULL: none may be read. */
	*source = most;
	source->word_count++;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(TOO_MANY_WORDS))->limit, SALVO_MAX_WORDS);
	*source = most;
	source->reloc_count++;
	fixture_refuse(test, REASON(TOO_MANY_RELOCS));
	*source = most;
	source->slot_count++;
	fixture_refuse(test, REASON(TOO_MANY_SLOTS));
}

static void tasks_have_a_limit(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK(SAMPLE_POOL));
	fixture_repeat(sample, SALVO_MAX_TASKS - 1);
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->task_count, SALVO_MAX_TASKS);
	fixture_repeat(sample, 1);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(TOO_MANY_TASKS))->task, SALVO_MAX_TASKS);
}

static void program_needs_a_closed_task(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	u32 end;

	fixture_refuse(test, REASON(NO_TASK));
	sample_word(sample, 0);
	fixture_refuse(test, REASON(NO_TASK));

	sample_add(sample, TASK());
	sample_word(sample, FILLER);
	fixture_accept(test);
	end = sample->source.word_count;
	sample_registers(sample);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(UNCLOSED))->word, end);
}

static const struct slot_row {
	const char *name;
	struct drm_salvo_slot good, bad;
	enum drm_salvo_reason reason;
} slot_rows[] = {
	{ "smallest", { 1, 1 }, { 0, 1 }, REASON(SLOT_SIZE) },
	{ "largest", { U32_MAX, 1 }, { BIT_ULL(32), 1 }, REASON(SLOT_SIZE) },
	{ "no access", { 1, 2 }, { 1, 0 }, REASON(SLOT_FLAGS) },
	{ "unknown access", { 1, 3 }, { 1, 5 }, REASON(SLOT_FLAGS) },
	{ "padding", { 1, 1, 0 }, { 1, 1, 1 }, REASON(SLOT_PAD) },
};

KUNIT_ARRAY_PARAM_DESC(slot, slot_rows, name);

static void unused_slot_is_checked(struct kunit *test)
{
	const struct slot_row *row = test->param_value;
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK());
	sample->slots[SLOT_BIAS] = row->good;
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->slots[SLOT_BIAS].access, 0);
	sample->slots[SLOT_BIAS] = row->bad;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, row->reason)->slot, SLOT_BIAS);
}

static void relocations_are_checked(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	struct drm_salvo_reloc *last = &sample->relocs[2];

	sample_add(sample, TASK());
	last->slot = SAMPLE_SLOTS - 1;
	fixture_accept(test);
	last->slot++;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(RELOC_SLOT))->value, 2);

	last->slot = SLOT_OUTPUT;
	last->word++;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(RELOC_TARGET))->word, last->word);
	last->word = last[-1].word;
	fixture_refuse(test, REASON(RELOC_ORDER));
	last->word = sample->source.word_count - 1;
	fixture_refuse(test, REASON(RELOC_TARGET));
	last->word++;
	fixture_refuse(test, REASON(RELOC_WORD));
}

/* Words to put between a matmul's registers and its wait word, and which of them is at fault. */
static const struct word_row {
	const char *name;
	u64 words[4];
	enum drm_salvo_reason reason;
	u32 fault;
} word_rows[] = {
	{ "a whole trailer", { LINK, AMOUNT, SYNC } },
	{ "padding in a trailer", { LINK, FILLER, AMOUNT, SYNC } },
	{ "a trailer too long", { SYNC, LINK, AMOUNT, SYNC }, REASON(TRAILER) },
	{ "a link among the registers", { FILLER, LINK, 0x1001000000004014 }, REASON(TRAILER), 1 },
	{ "a sync with a value", { SYNC | 0x10000 }, REASON(TARGET) },
	{ "no target", { 0x0000000000004014 }, REASON(TARGET) },
	{ "no target and no unit", { 0x0000000000002010 }, REASON(TARGET) },
	{ "two targets", { 0x3001000000004014 }, REASON(TARGET) },
	{ "another unit's register", { 0x0201000000004014 }, REASON(TARGET) },
	{ "the absent unit", { 0x0401000000002010 }, REASON(TARGET) },
	{ "an enable of another register", { 0x00810000000d000c }, REASON(TARGET) },
	{ "the PC's task count", { 0x0101000000010030 }, REASON(REGISTER) },
	{ "the PC's data base", { 0x0101000010000034 }, REASON(REGISTER) },
	{ "a unit's own enable", { 0x1001000000014008 }, REASON(REGISTER) },
	{ "the CNA's pointer", { 0x02010000000e1004 }, REASON(REGISTER) },
	{ "clock gating", { 0x0201000000001090 }, REASON(REGISTER) },
	{ "an unaligned register", { 0x1001000000004015 }, REASON(REGISTER) },
	{ "an alias of a register", { 0x1001000000004214 }, REASON(REGISTER) },
	{ "an offset above 0x8000", { 0x100100000000c014 }, REASON(REGISTER) },
	{ "both pointer values", { 0x10010000000e4004, 0x1001000000304004 } },
	{ "another pointer value", { 0x10010000000f4004 }, REASON(MISMATCH) },
	{ "the pointer of a reader that stays off", { 0x2001000000005004 } },
	{ "the pooling reader's own enable", { SYNC, 0x8001000000017008 } },
	{ "another value for that enable", { 0x8001000000037008 }, REASON(REGISTER) },
	{ "the last write counts", { 0x1001ffffffff4014, 0x1001000000004014 } },
	{ "zeros to the LUT's port", { 0x1001000000004100, 0x1001000000004104 } },
	{ "an entry outside an upload", { 0x1001000200004104 }, REASON(LUT_UPLOAD) },
	{ "an upload from entry 1", { 0x1001000200014100 }, REASON(LUT_UPLOAD) },
	{ "a read of the LUT", { 0x1001000100004100 }, REASON(LUT_UPLOAD) },
	{ "an unknown enable mask", { 0x00810000001c0008 }, REASON(ENABLE) },
	{ "units that are no task", { 0x400100000000600c }, REASON(WAIT), 4 },
};

KUNIT_ARRAY_PARAM_DESC(word, word_rows, name);

static void word_gets_its_verdict(struct kunit *test)
{
	const struct word_row *row = test->param_value;
	struct sample *sample = fixture_restart(test);
	u32 first, i;

	sample_describe(sample, TASK());
	sample_registers(sample);
	first = sample->source.word_count;
	for (i = 0; i < ARRAY_SIZE(row->words); i++)
		sample_word(sample, row->words[i]);
	sample_word(sample, DRM_SALVO_WAIT_WORD);

	if (row->reason)
		KUNIT_EXPECT_EQ(test, fixture_refuse(test, row->reason)->word, first + row->fault);
	else
		fixture_accept(test);
}

static void upload_is_whole(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_upload(sample, 1);
	sample_add(sample, TASK());
	fixture_accept(test);

	sample->words[LUT_ENTRIES] = 0;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(LUT_UPLOAD))->limit, 1);

	sample = fixture_restart(test);
	sample_upload(sample, 1);
	sample_write(sample, DPU_LUT_ACCESS_DATA, 1);
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(LUT_UPLOAD))->word, 1 + LUT_ENTRIES);

	sample = fixture_restart(test);
	sample_add(sample, TASK(SAMPLE_POOL));
	sample_upload(sample, 0);
	fixture_repeat(sample, 1);
	fixture_refuse(test, REASON(LUT_NO_DPU));
}

static void expect_bit_refused(struct kunit *test, u32 reg, u32 bit)
{
	bool zero_only = salvo_registers[REG_INDEX(reg)].kind == SALVO_REG_ZERO;
	const struct drm_salvo_refusal *refusal;
	struct sample *sample = fixture_restart(test);

	sample_describe(sample, reg < PPU_S_STATUS ? TASK(.rdma = true) : TASK(SAMPLE_POOL));
	sample->values[REG_INDEX(reg)] |= BIT(bit);
	fixture_close(sample);
	refusal = fixture_refuse(test, zero_only ? REASON(UNBOUNDED) : REASON(RESERVED));
	KUNIT_EXPECT_EQ(test, refusal->reg, reg);
}

static void forbidden_bits_are_refused(struct kunit *test)
{
	u32 writable = 0, reg;

	for (reg = 0; reg < 0x8000; reg += sizeof(u32)) {
		u32 forbidden = salvo_registers[REG_INDEX(reg)].forbidden_bits;

		if (salvo_word_kind(salvo_word(salvo_units[UNIT_OF(reg)].target, reg, 0)) ==
		    SALVO_REG_FORBIDDEN)
			continue;
		writable++;
		if (forbidden)
			expect_bit_refused(test, reg, __ffs(forbidden));
	}
	KUNIT_EXPECT_EQ(test, writable, 122 + 26);
}

static void idle_units_are_not_judged(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	const struct drm_salvo_refusal *refusal;

	sample_add(sample, TASK(.rdma = true));
	sample_write(sample, RDMA_PAD_CFG, 1);
	sample->enable = ENABLE_CONV;
	fixture_repeat(sample, 1);
	fixture_accept(test);

	sample->enable = ENABLE_CONV_RDMA;
	fixture_repeat(sample, 1);
	refusal = fixture_refuse(test, REASON(UNBOUNDED));
	KUNIT_EXPECT_EQ(test, refusal->task, 2);
	KUNIT_EXPECT_EQ(test, refusal->word, fixture_last_write(sample, RDMA_PAD_CFG));
}

static void default_at_fault_names_the_closing_word(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK());
	sample->words[fixture_last_write(sample, CNA_CVT_CON0)] = 0;
	KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(UNDEFINED))->word,
			sample->source.word_count - 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(counts_have_limits),
	KUNIT_CASE_SLOW(tasks_have_a_limit),
	KUNIT_CASE(program_needs_a_closed_task),
	KUNIT_CASE_PARAM(unused_slot_is_checked, slot_gen_params),
	KUNIT_CASE(relocations_are_checked),
	KUNIT_CASE_PARAM(word_gets_its_verdict, word_gen_params),
	KUNIT_CASE(upload_is_whole),
	KUNIT_CASE(forbidden_bits_are_refused),
	KUNIT_CASE(idle_units_are_not_judged),
	KUNIT_CASE(default_at_fault_names_the_closing_word),
	{}
};

static struct kunit_suite parse_suite = {
	.name = "salvo_parse",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(parse_suite);

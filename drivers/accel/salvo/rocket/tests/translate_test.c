// SPDX-License-Identifier: GPL-2.0-only
/* A SUBMIT through the translator and then the validator. */
#include <kunit/test.h>
#include <linux/sizes.h>

#include "../../tests/salvo_sample.h"
#include "fake_file.h"

#define REASON(name)	DRM_SALVO_REASON_##name
#define TASK(...)	(&(const struct sample_task){ __VA_ARGS__ })
#define HANDLE(slot)	((slot) + 1)

#define JOBS		3
#define BUFFER_SIZE	SZ_64K
/* Each of a sample's slots has a buffer. Then come these, and single pages up to the limit. */
#define COMMANDS	SAMPLE_SLOTS
#define FIRST_PAGE	(COMMANDS + 1)
#define COMMAND_WORDS	(ROCKET_MAX_TASK_WORDS + 512)

struct rig {
	struct fake_file file;
	struct fake_buffer buffers[ROCKET_MAX_BUFFERS + 1];
	u32 handles[ROCKET_MAX_BUFFERS + 1];
	u64 commands[COMMAND_WORDS];
	u32 command_count;
	struct rocket_task tasks[SALVO_MAX_TASKS + 1];
	u32 task_count;
	struct rocket_job jobs[JOBS];
	struct rocket_submit submit;

	struct sample sample;
	u64 words[SAMPLE_TASK_WORDS + 8];
	struct drm_salvo_reloc relocs[2 * SAMPLE_TASK_RELOCS];

	struct salvo_translation translation;
	struct salvo_image image;
	struct drm_salvo_refusal refusal;
};

/* Start over, with buffers in descending order from @top and a page between each two. */
static struct rig *restart_below(struct kunit *test, u64 top)
{
	struct rig *rig = test->priv;

	salvo_translation_free(&rig->translation);
	KUNIT_EXPECT_TRUE(test, fake_file_is_idle(&rig->file));
	rig->file = (struct fake_file){ rig->buffers, ARRAY_SIZE(rig->buffers) };
	for (u32 i = 0; i < ARRAY_SIZE(rig->buffers); i++) {
		u32 size = i < COMMANDS ? BUFFER_SIZE : SZ_4K;

		if (i == COMMANDS)
			size = sizeof(rig->commands);
		rig->buffers[i] = (struct fake_buffer){ top - size, size };
		rig->handles[i] = HANDLE(i);
		top -= size + SZ_4K;
	}
	rig->buffers[COMMANDS].data = rig->commands;
	rig->command_count = 0;
	rig->task_count = 0;
	rig->submit = (struct rocket_submit){ (uintptr_t)rig->jobs, 0, sizeof(*rig->jobs) };
	sample_init(&rig->sample, rig->words, rig->relocs);
	return rig;
}

static struct rig *restart(struct kunit *test)
{
	return restart_below(test, BIT_ULL(32));
}

/* As Teflon does, it lists neither its commands nor its weights. */
static struct rocket_job *add_job(struct rig *rig)
{
	struct rocket_job *job = &rig->jobs[rig->submit.job_count++];

	*job = (struct rocket_job){
		.tasks = (uintptr_t)&rig->tasks[rig->task_count],
		.task_stride = sizeof(*rig->tasks),
		.in_handles = (uintptr_t)&rig->handles[SLOT_INPUT],
		.in_count = 1,
		.out_handles = (uintptr_t)&rig->handles[SLOT_OUTPUT],
		.out_count = 1,
	};
	return job;
}

static void add_descriptor(struct rig *rig, struct rocket_task task)
{
	rig->tasks[rig->task_count++] = task;
	rig->jobs[rig->submit.job_count - 1].task_count++;
}

/* Close the sample's words, and move them into the commands as a task of the latest job. */
static u64 *close_task(struct rig *rig)
{
	u64 *words = &rig->commands[rig->command_count];
	u32 address = rig->buffers[COMMANDS].address + rig->command_count * sizeof(u64);
	struct sample *sample = &rig->sample;
	u32 addresses[SAMPLE_SLOTS];

	for (u32 i = 0; i < SAMPLE_SLOTS; i++)
		addresses[i] = rig->buffers[i].address;
	sample_word(sample, salvo_word(NPU_TARGET_PC, PC_BASE_ADDRESS, address + SZ_1K));
	sample_word(sample, salvo_word(NPU_TARGET_ENABLE, PC_OPERATION_ENABLE, sample->enable));
	fake_place(&sample->source, addresses, words);

	add_descriptor(rig, (struct rocket_task){ address, sample->source.word_count });
	rig->command_count += ALIGN(sample->source.word_count, 8);
	sample_init(sample, rig->words, rig->relocs);
	return words;
}

static u64 *add_task(struct rig *rig, const struct sample_task *task)
{
	sample_describe(&rig->sample, task);
	sample_registers(&rig->sample);
	return close_task(rig);
}

/* Returns the index of the word. */
static u32 rewrite(u64 *words, u32 reg, u32 value)
{
	u32 i = 0;

	while (FIELD_GET(NPU_WORD_REG, words[i]) != reg)
		i++;
	words[i] = salvo_word(FIELD_GET(NPU_WORD_TARGET, words[i]), reg, value);
	return i;
}

static int translate(struct rig *rig)
{
	salvo_translation_free(&rig->translation);
	return salvo_rocket_translate(&rig->translation, &fake_host, &rig->file, &rig->submit,
				      &rig->refusal);
}

static int submit(struct rig *rig)
{
	int ret = translate(rig);

	if (ret)
		return ret;
	salvo_image_free(&rig->image);
	ret = salvo_image_build(&rig->image, &rig->translation.source, &rig->refusal);
	return salvo_rocket_restate(&rig->translation, ret, &rig->refusal);
}

static void expect_accepted(struct kunit *test)
{
	struct rig *rig = test->priv;
	int ret = submit(rig);

	KUNIT_ASSERT_EQ_MSG(test, ret, 0, "reason %u, register %#x", rig->refusal.reason,
			    rig->refusal.reg);
}

static const struct drm_salvo_refusal *expect_refused(struct kunit *test,
						      enum drm_salvo_reason reason)
{
	struct rig *rig = test->priv;

	KUNIT_EXPECT_EQ(test, submit(rig), -EINVAL);
	KUNIT_ASSERT_EQ(test, rig->refusal.reason, reason);
	return &rig->refusal;
}

static const struct salvo_rocket_use *use_of(struct kunit *test, u32 index)
{
	struct rig *rig = test->priv;

	for (u32 i = 0; i < rig->translation.uses.count; i++)
		if (rig->translation.uses.items[i].buffer.handle == HANDLE(index))
			return &rig->translation.uses.items[i];
	KUNIT_ASSERT_TRUE_MSG(test, false, "buffer %u has no use", index);
	return NULL;
}

static void addresses_become_relocations(struct kunit *test)
{
	struct rig *rig = restart(test);
	const struct salvo_source *source = &rig->translation.source;
	const struct salvo_rocket_use *weights;
	u32 word;

	add_job(rig);
	word = rewrite(add_task(rig, TASK()), CNA_DCOMP_ADDR0,
		       rig->buffers[SLOT_WEIGHTS].address + 0x130);
	expect_accepted(test);

	weights = use_of(test, SLOT_WEIGHTS);
	KUNIT_EXPECT_EQ(test, source->slot_count, 3);
	KUNIT_EXPECT_EQ(test, FIELD_GET(NPU_WORD_VALUE, source->words[word]), 0x130);
	KUNIT_EXPECT_EQ(test, source->relocs[1].word, word);
	KUNIT_ASSERT_EQ(test, source->relocs[1].slot, weights->slot);
	KUNIT_EXPECT_EQ(test, rig->translation.addresses.items[weights->slot],
			rig->buffers[SLOT_WEIGHTS].address);
	KUNIT_EXPECT_EQ(test, source->slots[weights->slot].size, BUFFER_SIZE);
	KUNIT_EXPECT_EQ(test, source->slots[weights->slot].access, DRM_SALVO_ACCESS_READ);
}

static void what_is_listed_or_addressed_is_fenced(struct kunit *test)
{
	struct rig *rig = restart(test);

	/* The output, and two buffers that no task touches. */
	add_job(rig)->out_count = 3;
	add_task(rig, TASK());
	expect_accepted(test);

	for (u32 i = 0; i <= COMMANDS; i++) {
		KUNIT_EXPECT_EQ(test, use_of(test, i)->fenced, i != COMMANDS);
		KUNIT_EXPECT_EQ(test, use_of(test, i)->output_of != DRM_SALVO_NONE,
				i >= SLOT_OUTPUT && i < COMMANDS);
		KUNIT_EXPECT_EQ(test, rig->buffers[i].references, 1);
	}
}

static void a_buffer_can_be_input_and_output(struct kunit *test)
{
	struct rig *rig = restart(test);

	add_job(rig)->in_count = SAMPLE_SLOTS;
	add_task(rig, TASK());
	expect_accepted(test);
	KUNIT_EXPECT_EQ(test, rig->buffers[SLOT_OUTPUT].references, 1);
}

static void all_jobs_are_one_chain(struct kunit *test)
{
	struct rig *rig = restart(test);

	for (u32 job = 0; job < JOBS; job++) {
		add_job(rig);
		add_task(rig, TASK());
		add_task(rig, TASK(SAMPLE_POOL));
	}
	expect_accepted(test);
	KUNIT_EXPECT_EQ(test, rig->image.task_count, 2 * JOBS);
	KUNIT_EXPECT_EQ(test, rig->image.kick_count, 1);
	KUNIT_EXPECT_EQ(test, rig->image.slot_count, 3);
}

static void the_program_holds_no_address(struct kunit *test)
{
	u64 *first = kunit_kcalloc(test, SAMPLE_TASK_WORDS, sizeof(u64), GFP_KERNEL);
	struct rig *rig = restart(test);
	const struct salvo_source *source = &rig->translation.source;

	KUNIT_ASSERT_NOT_NULL(test, first);
	add_job(rig);
	add_task(rig, TASK());
	expect_accepted(test);
	memcpy(first, source->words, source->word_count * sizeof(u64));

	add_job(restart_below(test, SZ_1G));
	add_task(rig, TASK());
	expect_accepted(test);
	KUNIT_EXPECT_EQ(test, memcmp(first, source->words, source->word_count * sizeof(u64)), 0);
}

static void an_access_stays_in_its_buffer(struct kunit *test)
{
	/* A row of 32 fp16 outputs. */
	const u32 last_fit = BUFFER_SIZE - 64;
	struct rig *rig = restart(test);
	u32 address = rig->buffers[SLOT_OUTPUT].address, word;
	const struct drm_salvo_refusal *refusal;
	u64 *words;

	add_job(rig);
	add_task(rig, TASK());
	words = add_task(rig, TASK());
	word = rewrite(words, DPU_DST_BASE_ADDR, address + last_fit);
	expect_accepted(test);

	rewrite(words, DPU_DST_BASE_ADDR, address + last_fit + ATOM_BYTES);
	refusal = expect_refused(test, REASON(EXTENT));
	KUNIT_EXPECT_EQ(test, refusal->task, 1);
	KUNIT_EXPECT_EQ(test, refusal->word, word);
	KUNIT_EXPECT_EQ(test, refusal->slot, HANDLE(SLOT_OUTPUT));

	/* In the page after it, in the one before, and zero. */
	rewrite(words, DPU_DST_BASE_ADDR, address + BUFFER_SIZE);
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(NO_RELOC))->value, address + BUFFER_SIZE);
	rewrite(words, DPU_DST_BASE_ADDR, address - ATOM_BYTES);
	expect_refused(test, REASON(NO_RELOC));
	rewrite(words, DPU_DST_BASE_ADDR, 0);
	expect_refused(test, REASON(NO_RELOC));
}

static void only_its_own_outputs_are_writable_to_a_job(struct kunit *test)
{
	static const enum sample_kind kinds[] = { SAMPLE_CONV, SAMPLE_POOL };

	for (u32 i = 0; i < JOBS * ARRAY_SIZE(kinds); i++) {
		struct rig *rig = restart(test);
		const struct drm_salvo_refusal *refusal;

		for (u32 job = 0; job < JOBS; job++) {
			add_job(rig);
			add_task(rig, TASK(kinds[i / JOBS]));
		}
		/* It lists the buffer as an input, while the other jobs may write it. */
		rig->jobs[i % JOBS].in_count = SAMPLE_SLOTS;
		rig->jobs[i % JOBS].out_count = 0;
		refusal = expect_refused(test, REASON(ACCESS));
		KUNIT_EXPECT_EQ(test, refusal->task, i % JOBS);
		KUNIT_EXPECT_EQ(test, refusal->slot, HANDLE(SLOT_OUTPUT));
	}
}

static void an_idle_unit_may_point_anywhere(struct kunit *test)
{
	struct rig *rig = restart(test);

	add_job(rig);
	sample_address(&rig->sample, PPU_DST_BASE_ADDR, SLOT_BIAS, 0);
	sample_write(&rig->sample, PPU_RDMA_SRC_BASE_ADDR, 0x1230);
	add_task(rig, TASK());
	expect_accepted(test);
	KUNIT_EXPECT_EQ(test, use_of(test, SLOT_BIAS)->output_of, DRM_SALVO_NONE);
}

/* The second task repeats the first: it writes no register, or it only reuses what that left. */
static void add_dependent_tasks(struct rig *rig, u32 kind, bool in_one_job)
{
	const struct sample_task *task = TASK(.ew = kind == 1 ? SAMPLE_LUT : SAMPLE_NO_EW);

	add_job(rig);
	for (u32 table = 0; kind == 1 && table < LUT_TABLES; table++)
		sample_upload(&rig->sample, table);
	add_task(rig, task);
	if (!in_one_job)
		add_job(rig);
	sample_describe(&rig->sample, task);
	sample_set(&rig->sample, FIELD(CNA_CBUF_CON0, WEIGHT_REUSE), kind == 2);
	if (kind)
		sample_registers(&rig->sample);
	close_task(rig);
}

static void nothing_is_inherited_across_jobs(struct kunit *test)
{
	static const enum drm_salvo_reason reasons[] = { 0, REASON(LUT_EMPTY), REASON(REUSE) };

	for (u32 kind = 0; kind < ARRAY_SIZE(reasons); kind++) {
		struct rig *rig = restart(test);

		add_dependent_tasks(rig, kind, true);
		expect_accepted(test);
		add_dependent_tasks(restart(test), kind, false);
		KUNIT_EXPECT_EQ(test, submit(rig), -EINVAL);
		KUNIT_EXPECT_EQ(test, rig->refusal.task, 1);
		if (kind)
			KUNIT_EXPECT_EQ(test, rig->refusal.reason, reasons[kind]);
	}
}

static void a_task_ends_with_its_enable_word(struct kunit *test)
{
	struct rig *rig = restart(test);
	u64 *end;

	add_job(rig);
	end = add_task(rig, TASK());
	end += rig->tasks[0].word_count;
	end[0] = 0;
	end[1] = salvo_word(1, 0, 0);
	rig->tasks[0].word_count += 2;
	expect_accepted(test);

	end[0] = salvo_word(NPU_TARGET_DPU, DPU_DST_BASE_ADDR, rig->buffers[SLOT_OUTPUT].address);
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(UNCLOSED))->word,
			rig->tasks[0].word_count - 2);
	rig->tasks[0].word_count -= 3;
	expect_refused(test, REASON(UNCLOSED));
	rig->tasks[0].address = rig->buffers[FIRST_PAGE].address;
	expect_refused(test, REASON(UNCLOSED));
}

static void markers_are_refused(struct kunit *test)
{
	static const u64 markers[] = {
		DRM_SALVO_CUT_WORD, DRM_SALVO_STRAND_WORD, DRM_SALVO_BARRIER_WORD
	};

	for (u32 i = 0; i < ARRAY_SIZE(markers); i++) {
		struct rig *rig = restart(test);

		add_job(rig);
		add_task(rig, TASK());
		sample_word(&rig->sample, markers[i]);
		add_task(rig, TASK());
		KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(TARGET))->value, markers[i]);
	}
}

static void commands_lie_inside_a_buffer(struct kunit *test)
{
	struct rig *rig = restart(test);
	struct rocket_task *task = &rig->tasks[0];
	u64 *words;

	add_job(rig);
	words = add_task(rig, TASK());
	memset(words + task->word_count, 0, 2 * sizeof(u64));
	task->word_count = ALIGN(task->word_count, 2);
	memcpy(rig->commands + COMMAND_WORDS - task->word_count, words,
	       task->word_count * sizeof(u64));
	task->address += (COMMAND_WORDS - task->word_count) * sizeof(u64);
	expect_accepted(test);

	task->word_count++;
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(EXTENT))->slot, HANDLE(COMMANDS));
	task->address -= sizeof(u64);
	expect_refused(test, REASON(NOT_MULTIPLE));
	task->address = rig->buffers[COMMANDS].address + sizeof(rig->commands);
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(NO_RELOC))->reg, PC_BASE_ADDRESS);
}

/* The defect is in the second job, so that the first has taken references by then. */
#define EXPECT_ERROR_AFTER(change, error) do {		\
	struct rig *rig = restart(test);		\
							\
	for (u32 job = 0; job < 2; job++) {		\
		add_job(rig);				\
		add_task(rig, TASK());			\
	}						\
	(void)(change);					\
	KUNIT_EXPECT_EQ(test, submit(rig), error);	\
} while (0)

static void malformed_arguments_get_their_errno(struct kunit *test)
{
	EXPECT_ERROR_AFTER(rig->submit.reserved = 1, -EINVAL);
	EXPECT_ERROR_AFTER(rig->submit.job_stride--, -EINVAL);
	EXPECT_ERROR_AFTER(rig->submit.jobs = 0, -EFAULT);
	EXPECT_ERROR_AFTER(rig->jobs[1].task_count = 0, -EINVAL);
	EXPECT_ERROR_AFTER(rig->jobs[1].task_stride--, -EINVAL);
	EXPECT_ERROR_AFTER(rig->jobs[1].tasks = 0, -EFAULT);
	EXPECT_ERROR_AFTER(rig->jobs[1].in_handles = 0, -EFAULT);
	EXPECT_ERROR_AFTER(rig->jobs[1].out_handles = 0, -EFAULT);
	EXPECT_ERROR_AFTER(rig->tasks[1].word_count = 0, -EINVAL);
	EXPECT_ERROR_AFTER(rig->handles[SLOT_INPUT] = 0, -ENOENT);
	EXPECT_ERROR_AFTER(rig->handles[SLOT_OUTPUT] = U32_MAX, -ENOENT);
}

static void structures_may_be_longer(struct kunit *test)
{
	struct rig *rig = restart(test);

	for (u32 job = 0; job < JOBS; job++) {
		add_job(rig);
		for (u32 task = 0; task < 3; task++)
			add_task(rig, TASK());
	}
	/* Every second one now counts as the tail of the one before. */
	rig->submit.job_count = 2;
	rig->submit.job_stride *= 2;
	rig->jobs[1].tasks = 0;
	rig->jobs[2].task_count = 2;
	rig->jobs[2].task_stride *= 2;
	rig->tasks[7].address = 0;
	expect_accepted(test);
	KUNIT_EXPECT_EQ(test, rig->image.task_count, 5);
}

static void buffers_have_limits(struct kunit *test)
{
	struct rig *rig = restart(test);
	struct rocket_job *job = add_job(rig);
	u32 i;

	add_task(rig, TASK());
	job->in_count = ROCKET_MAX_BUFFERS;
	expect_accepted(test);
	job->in_count++;
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(TOO_MANY_SLOTS))->limit,
			ROCKET_MAX_BUFFERS);
	job->in_count = U32_MAX;
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(TOO_MANY_SLOTS))->limit,
			ROCKET_MAX_HANDLES);

	job->in_count = 0;
	for (i = 0; i <= SALVO_MAX_SLOTS - 3; i++) {
		if (i == SALVO_MAX_SLOTS - 3) {
			expect_accepted(test);
			KUNIT_EXPECT_EQ(test, rig->image.slot_count, SALVO_MAX_SLOTS);
		}
		sample_write(&rig->sample, CNA_DCOMP_ADDR0, rig->buffers[FIRST_PAGE + i].address);
		close_task(rig);
	}
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(TOO_MANY_SLOTS))->limit, SALVO_MAX_SLOTS);
}

static void tasks_have_limits(struct kunit *test)
{
	struct rig *rig = restart(test);

	add_job(rig);
	add_task(rig, TASK(SAMPLE_POOL));
	close_task(rig);
	while (rig->task_count < SALVO_MAX_TASKS)
		add_descriptor(rig, rig->tasks[1]);
	KUNIT_EXPECT_EQ(test, translate(rig), 0);
	add_job(rig);
	add_descriptor(rig, rig->tasks[0]);
	expect_refused(test, REASON(TOO_MANY_TASKS));
}

static void words_have_limits(struct kunit *test)
{
	struct rig *rig = restart(test);

	memset(rig->commands, 0, sizeof(rig->commands));
	add_job(rig);
	add_task(rig, TASK());
	rig->tasks[0].word_count = ROCKET_MAX_TASK_WORDS + 1;
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(TOO_MANY_WORDS))->limit,
			ROCKET_MAX_TASK_WORDS);

	/* Nearly all of it is padding, which is dropped and counts all the same. */
	rig->tasks[0].word_count--;
	while (rig->task_count < SALVO_MAX_WORDS / ROCKET_MAX_TASK_WORDS)
		add_descriptor(rig, rig->tasks[0]);
	expect_accepted(test);
	add_descriptor(rig, (struct rocket_task){ rig->tasks[0].address, 1 });
	KUNIT_EXPECT_EQ(test, expect_refused(test, REASON(TOO_MANY_WORDS))->limit, SALVO_MAX_WORDS);
}

static int rig_init(struct kunit *test)
{
	struct rig *rig = kvzalloc(sizeof(*rig), GFP_KERNEL);

	test->priv = rig;
	return rig ? 0 : -ENOMEM;
}

static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	restart(test);
	salvo_image_free(&rig->image);
	kvfree(rig);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(addresses_become_relocations),
	KUNIT_CASE(what_is_listed_or_addressed_is_fenced),
	KUNIT_CASE(a_buffer_can_be_input_and_output),
	KUNIT_CASE(all_jobs_are_one_chain),
	KUNIT_CASE(the_program_holds_no_address),
	KUNIT_CASE(an_access_stays_in_its_buffer),
	KUNIT_CASE(only_its_own_outputs_are_writable_to_a_job),
	KUNIT_CASE(an_idle_unit_may_point_anywhere),
	KUNIT_CASE(nothing_is_inherited_across_jobs),
	KUNIT_CASE(a_task_ends_with_its_enable_word),
	KUNIT_CASE(markers_are_refused),
	KUNIT_CASE(commands_lie_inside_a_buffer),
	KUNIT_CASE(malformed_arguments_get_their_errno),
	KUNIT_CASE(structures_may_be_longer),
	KUNIT_CASE_SLOW(buffers_have_limits),
	KUNIT_CASE_SLOW(tasks_have_limits),
	KUNIT_CASE_SLOW(words_have_limits),
	{}
};

static struct kunit_suite translate_suite = {
	.name = "salvo_rocket_translate",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(translate_suite);

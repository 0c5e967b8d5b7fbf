// SPDX-License-Identifier: GPL-2.0-only
#include "salvo_image_fixture.h"

int fixture_init(struct kunit *test)
{
	struct fixture *fixture = kvmalloc(sizeof(*fixture), GFP_KERNEL);

	if (!fixture)
		return -ENOMEM;
	fixture->image = (struct salvo_image){};
	test->priv = fixture;
	fixture_restart(test);
	return 0;
}

void fixture_exit(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	if (fixture)
		salvo_image_free(&fixture->image);
	kvfree(fixture);
}

struct sample *fixture_restart(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	sample_init(&fixture->sample, fixture->words, fixture->relocs);
	return &fixture->sample;
}

void fixture_close(struct sample *sample)
{
	sample_registers(sample);
	sample_word(sample, DRM_SALVO_WAIT_WORD);
}

void fixture_repeat(struct sample *sample, u32 count)
{
	while (count--)
		sample_word(sample,
			    salvo_word(NPU_TARGET_ENABLE, PC_OPERATION_ENABLE, sample->enable));
}

u32 fixture_last_write(const struct sample *sample, u32 reg)
{
	u32 i = sample->source.word_count - 1;

	while (i && FIELD_GET(NPU_WORD_REG, sample->words[i]) != reg)
		i--;
	return i;
}

static int build(struct fixture *fixture)
{
	salvo_image_free(&fixture->image);
	return salvo_image_build(&fixture->image, &fixture->sample.source, &fixture->refusal);
}

struct salvo_image *fixture_accept(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	const struct drm_salvo_refusal *refusal = &fixture->refusal;
	int ret = build(fixture);

	KUNIT_ASSERT_EQ_MSG(test, ret, 0, "reason %u, register %#x, value %llu, limit %llu",
			    refusal->reason, refusal->reg, refusal->value, refusal->limit);
	KUNIT_EXPECT_EQ(test, refusal->reason, REASON(NONE));
	return &fixture->image;
}

const struct drm_salvo_refusal *fixture_refuse(struct kunit *test, enum drm_salvo_reason reason)
{
	bool past_limit = reason <= REASON(INLINE_TOO_LONG);
	struct fixture *fixture = test->priv;
	const struct drm_salvo_refusal *refusal = &fixture->refusal;
	int ret = build(fixture);

	KUNIT_ASSERT_EQ_MSG(test, refusal->reason, reason, "register %#x, value %llu, limit %llu",
			    refusal->reg, refusal->value, refusal->limit);
	KUNIT_EXPECT_EQ(test, ret, past_limit ? -E2BIG : -EINVAL);
	KUNIT_EXPECT_NULL(test, fixture->image.slots);
	return refusal;
}

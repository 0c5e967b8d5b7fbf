/* SPDX-License-Identifier: GPL-2.0-only */
/* What the suites of the validator and the linker share. */
#ifndef SALVO_IMAGE_FIXTURE_H
#define SALVO_IMAGE_FIXTURE_H

#include <kunit/test.h>

#include "salvo_sample.h"

#define REASON(name)	DRM_SALVO_REASON_##name
#define TASK(...)	(&(const struct sample_task){ __VA_ARGS__ })

/* Enough for the most tasks, if each is only a closing word. */
#define FIXTURE_WORDS	(SALVO_MAX_TASKS + 8 * SAMPLE_TASK_WORDS)

struct fixture {
	struct sample sample;
	struct salvo_image image;
	struct drm_salvo_refusal refusal;
	u64 words[FIXTURE_WORDS];
	struct drm_salvo_reloc relocs[64];
};

/* A suite's init and exit. They keep a fixture with an empty program in &kunit.priv. */
int fixture_init(struct kunit *test);
void fixture_exit(struct kunit *test);

/* Start over with an empty program. */
struct sample *fixture_restart(struct kunit *test);

/* Append the task in the sample's registers, and the wait word. */
void fixture_close(struct sample *sample);

/* Append @count tasks that inherit every register of the last one. */
void fixture_repeat(struct sample *sample, u32 count);

/* The index of the last word of the program that writes @reg. */
u32 fixture_last_write(const struct sample *sample, u32 reg);

/* Build the program, and end the test unless the verdict is the one named. */
struct salvo_image *fixture_accept(struct kunit *test);
const struct drm_salvo_refusal *fixture_refuse(struct kunit *test, enum drm_salvo_reason reason);

#endif

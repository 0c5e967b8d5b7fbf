// SPDX-License-Identifier: MIT
/*
 * The property: if a program is accepted, the model runs it without a complaint or a hang, every
 * byte that it touches lies inside a slot that allows the access, and its output does not depend on
 * what an earlier job left in registers, LUT or CBUF.
 *
 * The harness plays a client that gives way as little as it must. It grows each slot to just the
 * size that a refusal asks for, and sets a refused field to just the limit that the refusal names.
 */
#include <stdio.h>

#include "fuzz.h"
#include "refusal.h"
#include "validator/oracle.h"
#include "validator/recipe.h"
#include "validator/repair.h"

/* The share of a timeout that grows with bytes and MACs, past which the model takes too long. */
#define MAX_WORK_NS	8000000
#define FIXED_NS	(500000000 + RECIPE_TASKS * 550000)

static struct {
	unsigned long inputs, refused, too_large, run;
} counts;

/* The rules are data, so edge coverage cannot tell them apart. libFuzzer also counts these. */
static u8 rules_met[8192] __attribute__((__used__, __section__("__libfuzzer_extra_counters")));

static void note_rule(const struct drm_salvo_refusal *refusal)
{
	u64 rule = FIELD_AT(refusal->reason << 16 ^ refusal->reg,
			    refusal->access ? 0 : refusal->size);

	rules_met[(rule * 0x9e3779b97f4a7c15 >> 32) % ARRAY_SIZE(rules_met)] = 1;
}

static bool grow_slot(struct program *program, const struct drm_salvo_refusal *refusal)
{
	u64 size = refusal->value + refusal->size;

	if (refusal->size > U32_MAX)
		return false;
	if (refusal->slot == program->short_slot)
		size -= min_t(u64, size, program->shortfall);
	if (size <= program->slots[refusal->slot].size)
		return false;
	program->slots[refusal->slot].size = size;
	return true;
}

static bool give_way(struct program *program, const struct drm_salvo_refusal *refusal)
{
	note_rule(refusal);
	if (refusal->reason == DRM_SALVO_REASON_EXTENT)
		return grow_slot(program, refusal);
	if (refusal->reason != DRM_SALVO_REASON_ACCESS)
		return repair_field(program->words, &program->repairs, refusal);
	program->slots[refusal->slot].access |= refusal->access;
	return true;
}

static bool fits_model(const struct salvo_image *image)
{
	for (u32 i = 0; i < image->slot_count; i++)
		if (image->slots[i].size > ORACLE_SLOT_SIZE)
			return false;
	return image->timeout_ns <= FIXED_NS + MAX_WORK_NS;
}

static void check_refusal(int error, const struct drm_salvo_refusal *refusal)
{
	char text[SALVO_REFUSAL_TEXT_SIZE];

	salvo_refusal_format(refusal, text, sizeof(text));
	if ((error != -EINVAL && error != -E2BIG) || !refusal->reason ||
	    strlen(text) == sizeof(text) - 1) {
		fprintf(stderr, "error %d with a poor explanation: %s\n", error, text);
		abort();
	}
}

static void print_counts(void)
{
	fprintf(stderr,
		"validator: inputs=%lu refused=%lu accepted_and_run=%lu too_large_to_run=%lu\n",
		counts.inputs, counts.refused, counts.run, counts.too_large);
}

int LLVMFuzzerInitialize(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	return atexit(print_counts);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct drm_salvo_refusal refusal;
	struct salvo_image image;
	struct program program;
	int error;

	program_from_recipe(&program, data, size);
	do {
		error = salvo_image_build(&image, &program.source, &refusal);
	} while (error && give_way(&program, &refusal));

	counts.inputs++;
	if (error) {
		counts.refused++;
		check_refusal(error, &refusal);
	} else if (fits_model(&image)) {
		counts.run++;
		oracle_check(&image, &program.source);
	} else {
		counts.too_large++;
	}
	salvo_image_free(&image);
	program_free(&program);
	return 0;
}

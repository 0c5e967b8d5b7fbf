/* SPDX-License-Identifier: MIT */
/* From a fuzzer's bytes to a program that lies near the edge of what the validator accepts. */
#ifndef SALVO_FUZZ_RECIPE_H
#define SALVO_FUZZ_RECIPE_H

#include "tests/salvo_sample.h"

#define RECIPE_TASKS	4
/* Each task may add a marker and a trailer. */
#define RECIPE_WORDS	(RECIPE_TASKS * (SAMPLE_TASK_WORDS + 4))

/* The arrays have their exact sizes, so that ASan sees a read past them. */
struct program {
	struct salvo_source source;
	u64 *words;
	struct drm_salvo_reloc *relocs;
	struct drm_salvo_slot slots[SAMPLE_SLOTS];
	/* How often a refused field is set to what the refusal asks for. */
	u32 repairs;
	/* One slot is this much shorter than the validator asks for. */
	u32 short_slot, shortfall;
};

/* Correct tasks, edited in their fields and then in their words. Every slot has one byte. */
void program_from_recipe(struct program *program, const u8 *data, size_t size);
void program_free(struct program *program);

#endif

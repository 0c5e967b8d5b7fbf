/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing accepted tasks into an image. */
#ifndef SALVO_IMAGE_LINK_H
#define SALVO_IMAGE_LINK_H

#include "rules.h"

/* What the PC's TASK_NUMBER and REGISTER_AMOUNTS can count. */
#define MAX_CHAIN_TASKS		4095
#define MAX_FETCH_WORDS		131072

/**
 * struct salvo_task_plan - What validation decided about a task.
 * @channels: Bit N is set if it uses &enum salvo_dma N.
 * @starts_kick: Whether a kick starts it, and not the task before.
 */
struct salvo_task_plan {
	u8 channels;
	bool starts_kick;
};

/**
 * struct salvo_linker - An image being written.
 * @image: The image, with its arrays allocated. Its counts of words, kicks and patches grow.
 * @source: The program.
 * @unit_words: How many registers each unit has.
 * @link: The previous task's two link words.
 */
struct salvo_linker {
	struct salvo_image *image;
	const struct salvo_source *source;
	u32 unit_words[UNIT_COUNT];
	u64 *link;
};

void salvo_linker_init(struct salvo_linker *linker, struct salvo_image *image,
		       const struct salvo_source *source);

/* The most words that salvo_link_task() adds for @task. */
u32 salvo_link_size(const struct salvo_linker *linker, const struct salvo_task *task);

void salvo_link_task(struct salvo_linker *linker, const struct salvo_task *task,
		     const struct salvo_task_plan *plan);

#endif

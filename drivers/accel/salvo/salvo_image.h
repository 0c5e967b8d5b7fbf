/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From a client's words to the words that the NPU fetches. Pure functions over arrays. */
#ifndef SALVO_IMAGE_H
#define SALVO_IMAGE_H

#include "salvo_portable.h"

#include <drm/salvo_accel.h>

/**
 * struct salvo_source - A private copy of an untrusted program.
 * @words: The command words.
 * @relocs: The relocations.
 * @slots: The slots.
 * @restarts: Where programs that were joined into this one begin, as ascending word indices. A
 *	task there starts with default registers, no LUT and nothing in CBUF, but in the same kick.
 * @word_count: Length of @words.
 * @reloc_count: Length of @relocs.
 * @slot_count: Length of @slots.
 * @restart_count: Length of @restarts.
 * @dispatch: The mode to link for.
 */
struct salvo_source {
	const u64 *words;
	const struct drm_salvo_reloc *relocs;
	const struct drm_salvo_slot *slots;
	const u32 *restarts;
	u32 word_count;
	u32 reloc_count;
	u32 slot_count;
	u32 restart_count;
	enum drm_salvo_dispatch dispatch;
};

/**
 * struct salvo_kick - One start of the PC, which ends in one interrupt.
 * @offset: Where its first task lies in a copy, in bytes.
 * @amount: The value for PC REGISTER_AMOUNTS.
 * @task_count: The value for TASK_NUMBER.
 * @irq_mask: The interrupt bits, either of which says that its last task is done.
 * @first_task: The index of its first task.
 */
struct salvo_kick {
	u32 offset;
	u32 amount;
	u16 task_count;
	u16 irq_mask;
	u32 first_task;
};

/**
 * struct salvo_strand - Kicks that run one after another, on a core that nobody else uses between.
 * @first_kick: Its first entry in &salvo_image.kicks.
 * @kick_count: How many entries it has there.
 * @starts_phase: It may start only when all earlier strands have ended.
 */
struct salvo_strand {
	u32 first_kick;
	u32 kick_count;
	bool starts_phase;
};

/**
 * struct salvo_patch - A word of a copy that holds an address.
 * @word: The word, with an offset into the slot as its value.
 * @index: Where it lies in a copy, in words.
 */
struct salvo_patch {
	u64 word;
	u32 index;
};

/**
 * struct salvo_image_slot - What a job needs to know about a slot.
 * @size: The declared size.
 * @access: The DRM_SALVO_ACCESS_* bits that the tasks really use.
 * @first_patch: Its first entry in &salvo_image.patches.
 * @patch_count: How many entries it has there.
 */
struct salvo_image_slot {
	u32 size;
	u32 access;
	u32 first_patch;
	u32 patch_count;
};

/**
 * struct salvo_image - A validated and linked program.
 * @words: The words, as if placed at address zero.
 * @kicks: The kicks of one job, in written order.
 * @strands: The strands, in written order. There is at least one.
 * @slots: The slots.
 * @patches: The words that hold addresses, grouped by slot.
 * @word_count: Length of @words, and so of a copy.
 * @kick_count: Length of @kicks.
 * @strand_count: Length of @strands.
 * @slot_count: Length of @slots.
 * @task_count: Number of tasks.
 * @timeout_ns: How long a healthy job can take at the slowest clock, with a wide margin.
 */
struct salvo_image {
	u64 *words;
	struct salvo_kick *kicks;
	struct salvo_strand *strands;
	struct salvo_image_slot *slots;
	struct salvo_patch *patches;
	u32 word_count;
	u32 kick_count;
	u32 strand_count;
	u32 slot_count;
	u32 task_count;
	u64 timeout_ns;
};

/* The task of @kick that is running when the PC's task counter reads @counter. */
static inline u32 salvo_kick_task(const struct salvo_kick *kick, u32 counter)
{
	return kick->first_task + min_t(u32, counter, kick->task_count - 1);
}

/* Refuse counts past the limits, before anything is copied. Reads none of the arrays. */
int salvo_source_check_counts(const struct salvo_source *source, struct drm_salvo_refusal *refusal);

/* Returns 0, -EINVAL or -E2BIG with @refusal filled, -ENOMEM, or -EINTR on a fatal signal. */
int salvo_image_build(struct salvo_image *image, const struct salvo_source *source,
		      struct drm_salvo_refusal *refusal);

/* Fill @copy, which the NPU sees at the 64-byte aligned @address. Never reads @copy. */
void salvo_image_place(const struct salvo_image *image, u64 *copy, u32 address);

/* Fill @copy from the copy @from, which the NPU sees @distance bytes lower. Then bind each slot. */
void salvo_image_move(const struct salvo_image *image, u64 *copy, const u64 *from, u32 distance);

/* Free what only salvo_image_place() needs. */
void salvo_image_drop_words(struct salvo_image *image);

/* Point every use of @slot in @copy at @address. Never reads @copy. */
void salvo_image_bind(const struct salvo_image *image, u64 *copy, u32 slot, u32 address);

/* Accepts a zeroed image, and one whose build failed. */
void salvo_image_free(struct salvo_image *image);

#endif

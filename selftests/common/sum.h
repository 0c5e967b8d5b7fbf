/* SPDX-License-Identifier: MIT */
/* The tests' workload: out = a + b in fp16, as one task per 64 bytes. */
#ifndef SELFTESTS_SUM_H
#define SELFTESTS_SUM_H

#include "uapi.h"

#define SUM_TASK_BYTES DRM_SALVO_ALIGN

enum sum_slot { SLOT_A, SLOT_B, SLOT_OUT, SUM_SLOTS };

/* A program as a client hands it over. */
struct source {
	u64 *words;
	struct drm_salvo_reloc *relocs;
	struct drm_salvo_slot slots[SUM_SLOTS];
	u32 word_count;
	u32 reloc_count;
	u32 dispatch;
};

u64 target_of(u32 reg);

void source_init(struct source *source, u32 tasks);
void source_free(struct source *source);
void source_write(struct source *source, u32 reg, u32 value);
void source_address(struct source *source, u32 reg, enum sum_slot slot, u32 offset);
void source_end_task(struct source *source);
/* Writes what the first task of a sum needs, and leaves the task open. */
void source_begin_sum(struct source *source);
/* Gives the open task its addresses, and closes it. */
void source_sum_task(struct source *source, u32 task);
/* The marker sits in a register that no stage uses. The model can be told to fail on it. */
void source_marked_sum(struct source *source, u32 tasks, u32 first_marked, u32 marker);
void source_sum(struct source *source, u32 tasks);
struct drm_salvo_program_create source_args(const struct source *source);
u32 program_from(int fd, const struct source *source);

/* A job with buffers of its own. It points into itself, so it must not be copied. */
struct sum {
	int fd;
	struct buffer buffers[SUM_SLOTS];
	struct drm_salvo_binding bindings[SUM_SLOTS];
	struct drm_salvo_sync in;
	struct drm_salvo_sync out;
	struct drm_salvo_job job;
	u32 seed;
};

/* With a new queue on @core_mask, and inputs already filled. */
void sum_init_from(struct sum *sum, int fd, const struct source *source, u32 core_mask);
void sum_init(struct sum *sum, int fd, u32 tasks, u32 core_mask);
/* New inputs, and a zeroed output. */
void sum_refill(struct sum *sum, u32 seed);
void sum_after(struct sum *sum, u32 syncobj, u64 point);
void sum_signal(struct sum *sum, u32 syncobj, u64 point);
void sum_submit(struct sum *sum);
/* Submits, and returns the job's fence as a sync_file. */
int sum_submit_fenced(struct sum *sum);
bool sum_matches(const struct sum *sum, const void *out);
bool sum_is_right(struct sum *sum);
bool sum_is_untouched(struct sum *sum);
/* Whether the latest job ends as done, with the right output. */
bool sum_completes(struct sum *sum);
/* Whether one more job, on new inputs, does. */
bool sum_runs(struct sum *sum);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The workload for strands. Each task adds a row of input to the result of the task before it, and
 * a strand begins with what its neighbour left in the phase before. Strands differ in length, so a
 * phase that starts early reads zeros.
 */
#ifndef SELFTESTS_WEAVE_H
#define SELFTESTS_WEAVE_H

#include "sum.h"

struct weave_shape {
	u32 phases;
	u32 strands;
	/* Strands have from 1 to this many tasks. Keep phases * longest within 256. */
	u32 longest;
	u32 dispatch;
	/* Whether the second task of each strand starts a kick. */
	bool cuts;
	/* Tasks on which the model can be told to fail. A marker of zero marks none. */
	struct {
		u32 task;
		u32 marker;
	} marks[2];
};

/* The job and its buffers are a sum's, so sum_submit() and its kin apply. */
struct weave {
	struct sum sum;
	struct weave_shape shape;
};

/* The index of a strand's first task. That of phase @shape.phases is the number of tasks. */
u32 weave_first_task(const struct weave_shape *shape, u32 phase, u32 strand);

/* With a new queue, and inputs already filled. */
void weave_init(struct weave *weave, int fd, const struct weave_shape *shape,
		struct drm_salvo_queue_create queue);
/* New inputs, and a zeroed output. */
void weave_refill(struct weave *weave, u32 seed);
/* Whether the tasks from @first up to @end have left the right results. */
bool weave_tasks_are_right(struct weave *weave, u32 first, u32 end);
bool weave_is_right(struct weave *weave);
/* Whether no task of @phase or a later one has written anything. */
bool weave_stopped_before(struct weave *weave, u32 phase);
/* All that WAIT says of the latest job. */
struct drm_salvo_wait_job weave_await(const struct weave *weave, s64 timeout_ns);
/* Whether the latest job ends as done, with the right output. */
bool weave_completes(struct weave *weave);
/* Whether one more job, on new inputs, does. */
bool weave_runs(struct weave *weave);

#define BORROWING(mask) \
	((struct drm_salvo_queue_create){ .core_mask = (mask), .flags = DRM_SALVO_QUEUE_BORROW })

#endif

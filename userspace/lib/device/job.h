/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_JOB_H
#define SALVO_LIB_JOB_H

#include "device.h"

struct job_ranges {
	DECLARE_ARRAY(struct drm_salvo_range, list);
	DECLARE_ARRAY(struct salvo_buffer *, buffers);
};

/* Holds the arrays in the form that the ioctls take, so that a run builds nothing. */
struct salvo_job {
	struct salvo_queue *queue;
	struct salvo_program *program;
	struct drm_salvo_binding *bindings;
	struct salvo_buffer **bound;
	struct job_ranges cleans;
	struct job_ranges invalidates;
	/* Syncobjs, made when first needed. */
	struct drm_salvo_sync in_sync;
	struct drm_salvo_sync out_sync;
	bool has_in_fence;
	/* Of its latest run, or zero. */
	u64 seqno;
};

/* Creates the syncobj unless it exists. */
int job_prepare_sync(struct salvo_job *job, struct drm_salvo_sync *sync);

#endif

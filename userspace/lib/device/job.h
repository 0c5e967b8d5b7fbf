/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_JOB_H
#define SALVO_LIB_JOB_H

#include "device.h"

/* What one call takes, if the driver takes as many. Its arrays are on the stack. */
#define CALL_MAX_JOBS	64U
#define CALL_MAX_RANGES	256U

struct job_ranges {
	DECLARE_ARRAY(struct drm_salvo_range, list);
	DECLARE_ARRAY(struct salvo_buffer *, buffers);
	/* Other drivers' buffers, which the ioctls do not maintain. */
	DECLARE_ARRAY(struct salvo_buffer *, foreign);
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

static inline u32 device_max_ranges(const struct salvo_device *device)
{
	return min_t(u64, device->limits.ranges, CALL_MAX_RANGES);
}

/* Names the job's latest run to WAIT. */
static inline struct drm_salvo_wait_job job_wait_entry(const struct salvo_job *job)
{
	return (struct drm_salvo_wait_job){ .queue = job->queue->handle, .seqno = job->seqno };
}

/* Creates the syncobj unless it exists. */
int job_prepare_sync(struct salvo_job *job, struct drm_salvo_sync *sync);

#endif

// SPDX-License-Identifier: GPL-2.0-only
/* WAIT: sleep until jobs have ended, report how, and invalidate what they wrote. */

#include "salvo_array.h"
#include "salvo_cache.h"
#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_drv.h"
#include "salvo_queue.h"

/* At the deadline, the outcome is still pending. */
static int await_outcome(struct salvo_queue *queue, u64 seqno, s64 deadline_ns,
			 struct salvo_record *record)
{
	long left;
	int ret;

	ret = salvo_queue_recall(queue, seqno, record);
	if (ret || !record->fence)
		return ret;

	left = dma_fence_wait_timeout(record->fence, true,
				      drm_timeout_abs_to_jiffies(max_t(s64, deadline_ns, 0)));
	dma_fence_put(record->fence);
	if (left < 0)
		return left;

	ret = salvo_queue_recall(queue, seqno, record);
	if (!ret)
		dma_fence_put(record->fence);
	return ret;
}

/* Returns the verdict, which it has also given to the caller, or an error. */
static int wait_for_job(struct salvo_client *client, const struct drm_salvo_wait *args, u32 index)
{
	struct drm_salvo_wait_job __user *user = salvo_array_at(&args->jobs, index);
	struct drm_salvo_wait_job job;
	struct salvo_record record;
	struct salvo_queue *queue;
	int ret;

	ret = salvo_array_read(&args->jobs, index, &job, sizeof(job));
	if (ret)
		return ret;
	if (job.pad)
		return -EINVAL;

	queue = salvo_queue_lookup(client, job.queue);
	if (!queue)
		return -ENOENT;
	ret = await_outcome(queue, job.seqno, args->deadline_ns, &record);
	salvo_queue_put(queue);
	if (ret)
		return ret;

	job.verdict = record.outcome.verdict;
	job.fault_slot = record.outcome.fault_slot;
	job.fault_offset = record.outcome.fault_offset;
	return copy_to_user(user, &job, sizeof(job)) ? -EFAULT : job.verdict;
}

int salvo_ioctl_wait(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_salvo_wait *args = data;
	bool pending = false, failed = false;
	int ret;

	if (args->flags || args->pad || !args->jobs.count)
		return -EINVAL;
	ret = salvo_array_check(&args->jobs, sizeof(struct drm_salvo_wait_job), SALVO_MAX_JOBS) ?:
	      salvo_array_check(&args->invalidates, sizeof(struct drm_salvo_range),
				SALVO_MAX_RANGES);
	if (ret)
		return ret;

	for (u32 i = 0; i < args->jobs.count; i++) {
		int verdict = wait_for_job(file->driver_priv, args, i);

		if (verdict < 0)
			return verdict;
		pending |= verdict == DRM_SALVO_VERDICT_PENDING;
		failed |= verdict != DRM_SALVO_VERDICT_DONE;
	}

	if (pending)
		return -ETIME;
	if (failed)
		return -EIO;
	return salvo_cache_sync_array(file, &args->invalidates, DRM_SALVO_CACHE_INVALIDATE);
}

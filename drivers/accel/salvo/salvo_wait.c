// SPDX-License-Identifier: GPL-2.0-only
/* WAIT: sleep until jobs have ended, report how, and invalidate what they wrote. */

#include "salvo_array.h"
#include "salvo_cache.h"
#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_drv.h"
#include "salvo_queue.h"

#define FIRST_WAIT_JOB_SIZE offsetof(struct drm_salvo_wait_job, failed_task)

/* Returns the verdict, which it has also given to the caller, or an error. */
static int wait_for_job(struct salvo_client *client, const struct drm_salvo_wait *args, u32 index)
{
	struct drm_salvo_wait_job __user *user = salvo_array_at(&args->jobs, index);
	struct drm_salvo_wait_job job;
	struct salvo_outcome outcome;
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
	/* After a late tick, a sleep that is counted in ticks ends early. */
	do {
		long timeout = drm_timeout_abs_to_jiffies(max_t(s64, args->deadline_ns, 0));

		ret = salvo_queue_await(queue, job.seqno, timeout, &outcome);
	} while (!ret && outcome.verdict == DRM_SALVO_VERDICT_PENDING &&
		 ktime_before(ktime_get(), args->deadline_ns));
	salvo_queue_put(queue);
	if (ret)
		return ret;

	job.verdict = outcome.verdict;
	job.fault_slot = outcome.fault_slot;
	job.fault_offset = outcome.fault_offset;
	job.failed_task = outcome.task;
	job.failed_core = outcome.core;
	if (copy_to_user(user, &job, min_t(size_t, sizeof(job), args->jobs.stride)))
		return -EFAULT;
	return job.verdict;
}

int salvo_ioctl_wait(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_salvo_wait *args = data;
	bool pending = false, failed = false;
	int ret;

	if (args->flags || args->pad || !args->jobs.count)
		return -EINVAL;
	ret = salvo_array_check(&args->jobs, FIRST_WAIT_JOB_SIZE, SALVO_MAX_JOBS) ?:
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

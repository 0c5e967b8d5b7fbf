// SPDX-License-Identifier: MIT
/*
 * One fence for several jobs. The kernel's merge of sync files loses errors in two ways: it drops
 * a fence that has signalled, and it gathers the others' errors only once someone waits.
 */
#include "fence.h"

#include <libsync.h>
#include <poll.h>
#include <xf86drm.h>

static void close_quietly(int fd)
{
	int saved = errno;

	if (fd >= 0)
		close(fd);
	errno = saved;
}

static int export_sync(const struct salvo_job *job)
{
	int fence;

	return drmSyncobjExportSyncFile(job->queue->device->fd, job->out_sync.handle, &fence) ?
		-1 : fence;
}

static int merge(struct salvo_job *const *jobs, u32 count)
{
	int merged = export_sync(jobs[0]);

	for (u32 i = 1; merged >= 0 && i < count; i++) {
		int earlier = merged, next = export_sync(jobs[i]);

		merged = next < 0 ? -1 : sync_merge("salvo", earlier, next);
		close_quietly(earlier);
		close_quietly(next);
	}
	return merged;
}

/* Returns the index of a job that has failed, @count if none has, or -1. */
static int find_failure(struct salvo_job *const *jobs, u32 count, s64 deadline_ns)
{
	struct drm_salvo_wait_job entries[CALL_MAX_JOBS];
	struct drm_salvo_wait args = {
		.jobs = DRM_ARRAY(entries, count),
		.deadline_ns = deadline_ns,
	};
	u32 index = 0;

	for (u32 i = 0; i < count; i++)
		entries[i] = job_wait_entry(jobs[i]);
	if (device_ioctl(jobs[0]->queue->device, DRM_IOCTL_SALVO_WAIT, &args) && errno != ETIME &&
	    errno != EIO)
		return -1;
	while (index < count && (entries[index].verdict == DRM_SALVO_VERDICT_PENDING ||
				 entries[index].verdict == DRM_SALVO_VERDICT_DONE))
		index++;
	return (int)index;
}

/*
 * The driver keeps every error of the fences that a job waits for. So a job that waits for all of
 * these, of which one has failed, is cancelled when the last ends, and never runs. It gets a queue
 * of its own, where it can cancel nothing else.
 */
static int join_by_cancelled_job(struct salvo_job *const *jobs, u32 count, struct salvo_job *failed)
{
	struct salvo_queue *queue = salvo_queue_create(failed->queue->device, 0, 0);
	struct drm_salvo_sync syncs[CALL_MAX_JOBS];
	struct drm_salvo_job entry = {
		.queue = queue ? queue->handle : 0,
		.program = failed->program->handle,
		.bindings = DRM_ARRAY(failed->bindings, failed->program->info.slots),
		.in_syncs = DRM_ARRAY(syncs, count),
		.out_syncs = DRM_ARRAY(&failed->out_sync, 1),
	};
	struct drm_salvo_submit args = { .jobs = DRM_ARRAY(&entry, 1) };
	int result;

	if (!queue)
		return -1;
	for (u32 i = 0; i < count; i++)
		syncs[i] = jobs[i]->out_sync;
	result = device_ioctl(queue->device, DRM_IOCTL_SALVO_SUBMIT, &args);
	salvo_queue_destroy(queue);
	return result;
}

int fence_of_jobs(struct salvo_job *const *jobs, u32 count)
{
	struct pollfd merged = { .fd = merge(jobs, count), .events = POLLIN };
	int failed;

	if (merged.fd < 0 || count == 1)
		return merged.fd;
	/* Once it has been polled, the merged fence sees every failure that is still to come. */
	failed = TEMP_FAILURE_RETRY(poll(&merged, 1, 0)) < 0 ? -1 : find_failure(jobs, count, 0);
	if (failed == (int)count)
		return merged.fd;
	close_quietly(merged.fd);
	if (failed < 0)
		return -1;
	/* With no queue to spare, the failed job's own fence will do once the others have ended. */
	if (join_by_cancelled_job(jobs, count, jobs[failed]) &&
	    find_failure(jobs, count, INT64_MAX) < 0)
		return -1;
	return export_sync(jobs[failed]);
}

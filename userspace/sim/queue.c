// SPDX-License-Identifier: MIT
/* Queues, and waiting for the verdicts that they keep. */
#include <string.h>

#include "sim.h"

#define FIRST_WAIT_JOB_SIZE offsetof(struct drm_salvo_wait_job, failed_task)

/* A queue keeps its client alive, and each job keeps its queue. */
void queue_put(struct queue *queue)
{
	if (!queue || --queue->refs)
		return;
	queue->client->queue_count--;
	client_put(queue->client);
	free(queue);
}

void queue_close(struct queue *queue)
{
	if (!queue)
		return;
	queue->doomed = queue->submitted;
	queue_put(queue);
	sim_wake();
}

int queue_create(struct client *client, void *argument)
{
	struct drm_salvo_queue_create *args = argument;
	struct queue *queue;

	if ((args->flags & ~DRM_SALVO_QUEUE_BORROW) || (args->core_mask & ~ALL_CORES) ||
	    args->priority > DRM_SALVO_PRIORITY_HIGH)
		return -EINVAL;
	if (client->queue_count == SALVO_MAX_QUEUES)
		return -ENOSPC;
	queue = calloc(1, sizeof(*queue));
	if (!queue || table_add(&client->queues, queue, &args->queue)) {
		free(queue);
		return -ENOMEM;
	}
	queue->refs = 1;
	queue->client = client;
	queue->core_mask = args->core_mask ?: ALL_CORES;
	queue->priority = args->priority;
	queue->borrows = args->flags & DRM_SALVO_QUEUE_BORROW;
	client->refs++;
	client->queue_count++;
	return 0;
}

int queue_destroy(struct client *client, void *argument)
{
	const struct drm_salvo_queue_destroy *args = argument;
	struct queue *queue;

	if (args->pad)
		return -EINVAL;
	queue = table_remove(&client->queues, args->queue);
	if (!queue)
		return -ENOENT;
	queue_close(queue);
	return 0;
}

static int await_verdict(const struct queue *queue, u64 seqno, s64 deadline_ns,
			 struct verdict *verdict)
{
	if (!seqno || seqno > queue->submitted)
		return -EINVAL;
	if (queue->submitted - seqno >= SALVO_VERDICT_HISTORY)
		return -ESTALE;
	while (seqno > queue->ended && sim_wait(deadline_ns))
		;
	if (seqno > queue->ended)
		*verdict = VERDICT(DRM_SALVO_VERDICT_PENDING);
	else if (queue->ended - seqno < SALVO_VERDICT_HISTORY)
		*verdict = queue->verdicts[seqno % SALVO_VERDICT_HISTORY];
	else
		return -ESTALE;
	return 0;
}

/* Returns the verdict, which it has also given to the caller, or an error. */
static int wait_for_job(struct client *client, const struct drm_salvo_wait *args, u32 index)
{
	size_t size = min_t(size_t, args->jobs.stride, sizeof(struct drm_salvo_wait_job));
	struct drm_salvo_wait_job job = {};
	struct verdict verdict;
	struct queue *queue;
	int error;

	memcpy(&job, array_at(&args->jobs, index), size);
	if (job.pad)
		return -EINVAL;
	queue = table_get(&client->queues, job.queue);
	if (!queue)
		return -ENOENT;
	queue->refs++;
	error = await_verdict(queue, job.seqno, args->deadline_ns, &verdict);
	queue_put(queue);
	if (error)
		return error;
	job.verdict = verdict.verdict;
	job.fault_slot = verdict.fault_slot;
	job.fault_offset = verdict.fault_offset;
	job.failed_task = verdict.task;
	job.failed_core = verdict.core;
	memcpy(array_at(&args->jobs, index), &job, size);
	return (int)verdict.verdict;
}

/* As in the driver, a bad range is noticed only once every job is done. */
int queue_wait(struct client *client, void *argument)
{
	const struct drm_salvo_wait *args = argument;
	bool pending = false, failed = false;
	int error;

	if (args->flags || args->pad || !args->jobs.count)
		return -EINVAL;
	error = grown_array_check(&args->jobs, FIRST_WAIT_JOB_SIZE,
				  sizeof(struct drm_salvo_wait_job), SALVO_MAX_JOBS) ?:
		array_check(&args->invalidates, sizeof(struct drm_salvo_range), SALVO_MAX_RANGES);
	if (error)
		return error;
	for (u32 i = 0; i < args->jobs.count; i++) {
		int verdict = wait_for_job(client, args, i);

		if (verdict < 0)
			return verdict;
		pending |= verdict == DRM_SALVO_VERDICT_PENDING;
		failed |= verdict != DRM_SALVO_VERDICT_DONE;
	}
	if (pending || failed)
		return pending ? -ETIME : -EIO;
	error = ranges_check(client, &args->invalidates);
	if (!error)
		ranges_sync(client, &args->invalidates, DRM_SALVO_CACHE_INVALIDATE);
	return error;
}

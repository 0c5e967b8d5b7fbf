// SPDX-License-Identifier: MIT
/* Queues, and waiting for the verdicts that they keep. */
#include "sim.h"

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

	if (args->flags || (args->core_mask & ~ALL_CORES) ||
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

static int find_queue(const struct client *client, const struct drm_salvo_wait_job *job,
		      struct queue **found)
{
	struct queue *queue = table_get(&client->queues, job->queue);

	if (job->pad)
		return -EINVAL;
	if (!queue)
		return -ENOENT;
	if (!job->seqno || job->seqno > queue->submitted)
		return -EINVAL;
	queue->refs++;
	*found = queue;
	return 0;
}

static int read_verdicts(const struct drm_salvo_array *jobs, struct queue *const *queues)
{
	int error = 0;

	for (u32 i = 0; i < jobs->count; i++) {
		struct verdict verdict = { DRM_SALVO_VERDICT_PENDING, DRM_SALVO_NONE, 0 };
		struct drm_salvo_wait_job *job = array_at(jobs, i);

		if (queues[i]->submitted - job->seqno >= SALVO_VERDICT_HISTORY)
			return -ESTALE;
		if (job->seqno <= queues[i]->ended)
			verdict = queues[i]->verdicts[job->seqno % SALVO_VERDICT_HISTORY];
		job->verdict = verdict.verdict;
		job->fault_slot = verdict.fault_slot;
		job->fault_offset = verdict.fault_offset;
		if (verdict.verdict == DRM_SALVO_VERDICT_PENDING)
			error = -ETIME;
		else if (verdict.verdict != DRM_SALVO_VERDICT_DONE)
			error = error ?: -EIO;
	}
	return error;
}

int queue_wait(struct client *client, void *argument)
{
	const struct drm_salvo_wait *args = argument;
	struct queue *queues[SALVO_MAX_JOBS] = {};
	int error;

	if (args->flags || args->pad || !args->jobs.count)
		return -EINVAL;
	error = array_check(&args->jobs, sizeof(struct drm_salvo_wait_job), SALVO_MAX_JOBS);
	error = error ?: ranges_check(client, &args->invalidates);
	for (u32 i = 0; !error && i < args->jobs.count; i++)
		error = find_queue(client, array_at(&args->jobs, i), &queues[i]);
	if (!error) {
		do
			error = read_verdicts(&args->jobs, queues);
		while (error == -ETIME && sim_wait(args->deadline_ns));
	}
	/* Another thread may have closed a buffer meanwhile. */
	error = error ?: ranges_check(client, &args->invalidates);
	if (!error)
		ranges_sync(client, &args->invalidates, DRM_SALVO_CACHE_INVALIDATE);
	for (u32 i = 0; i < SALVO_MAX_JOBS; i++)
		queue_put(queues[i]);
	return error;
}

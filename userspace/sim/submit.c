// SPDX-License-Identifier: MIT
/* SUBMIT: prepare every job, and only then queue them. */
#include "sim.h"

void job_free(struct job *job)
{
	if (!job)
		return;
	for (size_t i = 0; i < job->dependencies.count; i++)
		fence_put(job->dependencies.items[i].fence);
	for (size_t i = 0; i < job->bindings.count; i++)
		buffer_put(job->bindings.items[i].buffer);
	free(job->dependencies.items);
	free(job->bindings.items);
	free(job->strands.items);
	fence_put(job->fence);
	program_put(job->program);
	queue_put(job->queue);
	free(job);
}

static int depend(struct job *job, struct fence *fence, bool is_explicit)
{
	struct dependency dependency = { fence, is_explicit };

	if (!array_append(&job->dependencies, dependency))
		return -ENOMEM;
	fence_get(fence);
	return 0;
}

static bool writes(const struct job *job, u32 slot)
{
	return job->program->image.slots[slot].access & DRM_SALVO_ACCESS_WRITE;
}

static int bind(struct job *job, u32 slot, const struct drm_salvo_binding *wanted)
{
	struct buffer *buffer = table_get(&job->queue->client->buffers, wanted->handle);
	struct binding binding = { .buffer = buffer };
	int error = 0;

	if ((wanted->flags & ~DRM_SALVO_BINDING_NO_IMPLICIT_WAIT) ||
	    !IS_ALIGNED(wanted->offset, DRM_SALVO_ALIGN))
		return -EINVAL;
	if (!buffer)
		return -ENOENT;
	if (wanted->offset > buffer->extent.size ||
	    job->program->image.slots[slot].size > buffer->extent.size - wanted->offset)
		return -ERANGE;
	binding.iova = buffer->extent.iova + wanted->offset;
	if (!array_append(&job->bindings, binding))
		return -ENOMEM;
	buffer->refs++;
	if (wanted->flags & DRM_SALVO_BINDING_NO_IMPLICIT_WAIT)
		return 0;
	for (size_t i = 0; !error && i < buffer->uses.count; i++)
		if (buffer->uses.items[i].write || writes(job, slot))
			error = depend(job, buffer->uses.items[i].fence, false);
	return error;
}

/* With a @job, that job comes to depend on them. */
static int check_syncs(const struct client *client, const struct drm_salvo_array *syncs,
		       struct job *job)
{
	int error = array_check(syncs, sizeof(struct drm_salvo_sync), SALVO_MAX_SYNCS);

	for (u32 i = 0; !error && i < syncs->count; i++) {
		const struct drm_salvo_sync *sync = array_at(syncs, i);
		const struct syncobj *syncobj = table_get(&client->syncobjs, sync->handle);
		struct fence *fence;

		if (sync->flags)
			return -EINVAL;
		if (!syncobj)
			return -ENOENT;
		fence = syncobj_find(syncobj, sync->point);
		if (job)
			error = fence ? depend(job, fence, true) : -EINVAL;
	}
	return error;
}

static int prepare(const struct client *client, const struct drm_salvo_job *wanted, struct job *job)
{
	struct program *program = table_get(&client->programs, wanted->program);
	struct queue *queue = table_get(&client->queues, wanted->queue);
	int error;

	if (wanted->flags || wanted->pad)
		return -EINVAL;
	if (!program || !queue)
		return -ENOENT;
	job->program = program;
	job->queue = queue;
	program->refs++;
	queue->refs++;
	job->fence = fence_create();
	error = array_check(&wanted->bindings, sizeof(struct drm_salvo_binding), SALVO_MAX_SLOTS);
	if (!error && wanted->bindings.count != program->image.slot_count)
		return -EINVAL;
	for (u32 slot = 0; !error && slot < wanted->bindings.count; slot++)
		error = bind(job, slot, array_at(&wanted->bindings, slot));
	error = error ?: ranges_check(client, &wanted->cleans);
	error = error ?: check_syncs(client, &wanted->in_syncs, job);
	return error ?: check_syncs(client, &wanted->out_syncs, NULL);
}

static int check_room(struct job *const *jobs, u32 index)
{
	const struct queue *queue = jobs[index]->queue;
	u64 queued = queue->submitted - queue->ended;

	for (u32 i = 0; i <= index; i++)
		queued += jobs[i]->queue == queue;
	return queued > SALVO_MAX_QUEUED_JOBS ? -EAGAIN : 0;
}

static void push(const struct client *client, struct drm_salvo_job *wanted, struct job *job)
{
	ranges_sync(client, &wanted->cleans, DRM_SALVO_CACHE_CLEAN);
	job->seqno = ++job->queue->submitted;
	wanted->seqno = job->seqno;
	for (u32 slot = 0; slot < job->bindings.count; slot++)
		buffer_add_use(job->bindings.items[slot].buffer, job->fence, writes(job, slot));
	for (u32 i = 0; i < wanted->out_syncs.count; i++) {
		const struct drm_salvo_sync *sync = array_at(&wanted->out_syncs, i);

		syncobj_set(table_get(&client->syncobjs, sync->handle), sync->point, job->fence);
	}
	scheduler_push(job);
}

int job_submit(struct client *client, void *argument)
{
	const struct drm_salvo_submit *args = argument;
	struct job *jobs[SALVO_MAX_JOBS];
	u32 count = 0;
	int error;

	if (args->flags || args->pad || !args->jobs.count)
		return -EINVAL;
	error = array_check(&args->jobs, sizeof(struct drm_salvo_job), SALVO_MAX_JOBS);
	for (; !error && count < args->jobs.count; count++) {
		jobs[count] = calloc(1, sizeof(struct job));
		error = jobs[count] ? prepare(client, array_at(&args->jobs, count), jobs[count]) :
				      -ENOMEM;
		error = error ?: check_room(jobs, count);
	}
	for (u32 i = 0; i < count; i++) {
		if (error)
			job_free(jobs[i]);
		else
			push(client, array_at(&args->jobs, i), jobs[i]);
	}
	return error;
}

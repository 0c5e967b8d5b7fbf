// SPDX-License-Identifier: MIT
/* Describing a job. submit.c runs it. */
#include "job.h"

#include <stdlib.h>
#include <xf86drm.h>

struct salvo_job *salvo_job_create(struct salvo_queue *queue, struct salvo_program *program)
{
	struct salvo_job *job;

	if (missing(queue) || missing(program))
		return NULL;
	if (queue->device != program->device)
		return fail_null(EINVAL, "the queue and the program are on different handles");
	job = zalloc(sizeof(*job));
	if (!job)
		return NULL;
	job->queue = hold(queue);
	job->program = hold(program);
	job->bindings = zalloc(program->info.slots * sizeof(*job->bindings));
	job->bound = zalloc(program->info.slots * sizeof(struct salvo_buffer *));
	if (!job->bindings || !job->bound) {
		salvo_job_destroy(job);
		return NULL;
	}
	return job;
}

static void destroy_sync(struct salvo_job *job, const struct drm_salvo_sync *sync)
{
	if (sync->handle)
		device_free_ioctl(job->queue->device, DRM_IOCTL_SYNCOBJ_DESTROY,
				  &(struct drm_syncobj_destroy){ .handle = sync->handle });
}

void salvo_job_destroy(struct salvo_job *job)
{
	if (!job)
		return;
	salvo_job_clear_ranges(job);
	destroy_sync(job, &job->in_sync);
	destroy_sync(job, &job->out_sync);
	for (u32 slot = 0; job->bound && slot < job->program->info.slots; slot++)
		salvo_buffer_destroy(job->bound[slot]);
	free(job->bound);
	free(job->bindings);
	salvo_program_destroy(job->program);
	salvo_queue_destroy(job->queue);
	free(job);
}

static int check_buffer(const struct salvo_job *job, const struct salvo_buffer *buffer)
{
	if (missing(job) || missing(buffer))
		return -1;
	if (buffer->device != job->queue->device)
		return fail(EINVAL, "the buffer and the job are on different handles");
	return 0;
}

int salvo_job_bind(struct salvo_job *job, uint32_t slot, struct salvo_buffer *buffer, size_t offset,
		   uint32_t flags)
{
	struct salvo_buffer *previous;

	if (check_buffer(job, buffer))
		return -1;
	if (slot >= job->program->info.slots)
		return fail(EINVAL, "there is no slot %u in a program of %u", slot,
			    job->program->info.slots);
	if (!IS_ALIGNED(offset, SALVO_ALIGN))
		return fail(EINVAL, "offset %zu is not a multiple of %d", offset, SALVO_ALIGN);
	if (flags & ~SALVO_BIND_NO_IMPLICIT_WAIT)
		return fail(EINVAL, "unknown binding flags %#x", flags);

	previous = job->bound[slot];
	job->bound[slot] = hold(buffer);
	salvo_buffer_destroy(previous);
	job->bindings[slot] = (struct drm_salvo_binding){
		.handle = buffer->handle,
		.flags = flags ? DRM_SALVO_BINDING_NO_IMPLICIT_WAIT : 0,
		.offset = offset,
	};
	return 0;
}

static int add_range(struct salvo_job *job, struct job_ranges *ranges, struct salvo_buffer *buffer,
		     size_t offset, size_t size)
{
	u32 most = device_max_ranges(job->queue->device);
	size_t index = ranges->list.count;
	struct drm_salvo_range range;

	if (index + ranges->foreign.count == most)
		return fail(E2BIG, "a job takes at most %u ranges each way", most);
	if (buffer_range(buffer, offset, size, &range))
		return -1;
	if (buffer->foreign_fd >= 0)
		return array_append(&ranges->foreign, hold(buffer)) ? 0 : fail_no_memory();
	if (!array_reserve(&ranges->list, index + 1) || !array_reserve(&ranges->buffers, index + 1))
		return fail_no_memory();
	ranges->list.items[ranges->list.count++] = range;
	ranges->buffers.items[ranges->buffers.count++] = hold(buffer);
	return 0;
}

int salvo_job_clean(struct salvo_job *job, struct salvo_buffer *buffer, size_t offset, size_t size)
{
	return check_buffer(job, buffer) ?: add_range(job, &job->cleans, buffer, offset, size);
}

int salvo_job_invalidate(struct salvo_job *job, struct salvo_buffer *buffer, size_t offset,
			 size_t size)
{
	return check_buffer(job, buffer) ?: add_range(job, &job->invalidates, buffer, offset, size);
}

static void clear_ranges(struct job_ranges *ranges)
{
	for (u32 i = 0; i < ranges->buffers.count; i++)
		salvo_buffer_destroy(ranges->buffers.items[i]);
	for (u32 i = 0; i < ranges->foreign.count; i++)
		salvo_buffer_destroy(ranges->foreign.items[i]);
	free(ranges->foreign.items);
	free(ranges->list.items);
	free(ranges->buffers.items);
	*ranges = (struct job_ranges){};
}

void salvo_job_clear_ranges(struct salvo_job *job)
{
	if (!job)
		return;
	clear_ranges(&job->cleans);
	clear_ranges(&job->invalidates);
}

int job_prepare_sync(struct salvo_job *job, struct drm_salvo_sync *sync)
{
	if (!sync->handle && drmSyncobjCreate(job->queue->device->fd, 0, &sync->handle))
		return fail_errno("cannot create a syncobj");
	return 0;
}

int salvo_job_after(struct salvo_job *job, int fence)
{
	if (missing(job) || job_prepare_sync(job, &job->in_sync))
		return -1;
	if (drmSyncobjImportSyncFile(job->queue->device->fd, job->in_sync.handle, fence))
		return fail(errno, "cannot use descriptor %d as a fence: %m", fence);
	job->has_in_fence = true;
	return 0;
}

// SPDX-License-Identifier: MIT
/* rocket's ioctls, through the driver's own translator and cache. */
#include "rocket.h"

#include <time.h>

#include "rocket/cache.h"
#include "rocket/translate.h"
#include "rocket_refusal.h"

struct rocket_file {
	struct queue *queue;
	struct salvo_rocket_cache cache;
};

static void release_program(void *program)
{
	program_put(program);
}

int rocket_open(struct client *client)
{
	struct drm_salvo_queue_create create = {};
	struct rocket_file *file = calloc(1, sizeof(*file));
	int error = file ? queue_create(client, &create) : -ENOMEM;

	if (error) {
		free(file);
		return error;
	}
	file->queue = table_get(&client->queues, create.queue);
	file->queue->keeps_going = true;
	file->cache.release = release_program;
	client->rocket = file;
	return 0;
}

void rocket_close(struct client *client)
{
	if (!client->rocket)
		return;
	salvo_rocket_cache_clear(&client->rocket->cache);
	free(client->rocket);
	client->rocket = NULL;
}

int rocket_create_bo(struct client *client, void *argument)
{
	struct rocket_create_bo *args = argument;
	struct drm_salvo_bo_create create = { .size = args->size };
	int error = buffer_create(client, &create);

	if (error)
		return error;
	args->handle = create.handle;
	args->address = ((struct buffer *)table_get(&client->buffers, create.handle))->extent.iova;
	args->mmap_offset = create.mmap_offset;
	return 0;
}

static int sync_whole(struct client *client, u32 handle, enum drm_salvo_cache_op op)
{
	const struct buffer *buffer = table_get(&client->buffers, handle);
	struct drm_salvo_bo_sync sync = { .range.handle = handle, .op = op };

	sync.range.size = buffer ? buffer->extent.size : 0;
	return buffer_sync(client, &sync);
}

static bool is_busy(const struct client *client, u32 handle, bool with_readers)
{
	const struct buffer *buffer = table_get(&client->buffers, handle);

	for (size_t i = 0; buffer && i < buffer->uses.count; i++)
		if (!buffer->uses.items[i].fence->signalled &&
		    (with_readers || buffer->uses.items[i].write))
			return true;
	return false;
}

static bool has_passed(s64 deadline_ns)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return deadline_ns <= (s64)now.tv_sec * 1000000000 + now.tv_nsec;
}

int rocket_prep_bo(struct client *client, void *argument)
{
	const struct rocket_prep_bo *args = argument;
	bool polls = has_passed(args->deadline_ns);

	if (args->reserved)
		return -EINVAL;
	while (is_busy(client, args->handle, true) && sim_wait(args->deadline_ns))
		;
	if (is_busy(client, args->handle, false))
		return polls ? -EBUSY : -ETIMEDOUT;
	return sync_whole(client, args->handle, DRM_SALVO_CACHE_INVALIDATE);
}

int rocket_fini_bo(struct client *client, void *argument)
{
	const struct rocket_fini_bo *args = argument;

	return args->reserved ? -EINVAL : sync_whole(client, args->handle, DRM_SALVO_CACHE_CLEAN);
}

static int read_client(void *client __maybe_unused, void *to, u64 from, size_t size)
{
	if (from < MMU_PAGE_SIZE)
		return -EFAULT;
	memcpy(to, user_memory(from), size);
	return 0;
}

static bool find_handle(void *client, u32 handle, struct salvo_rocket_buffer *found)
{
	struct buffer *buffer = table_get(&((struct client *)client)->buffers, handle);

	if (!buffer)
		return false;
	buffer->refs++;
	*found = (struct salvo_rocket_buffer){ buffer, handle, buffer->extent.iova,
					       buffer->extent.size };
	return true;
}

static bool find_address(void *client, u32 address, struct salvo_rocket_buffer *found)
{
	const struct table *buffers = &((struct client *)client)->buffers;

	for (size_t i = 0; i < buffers->entries.count; i++) {
		const struct buffer *buffer = buffers->entries.items[i].object;

		if (address - buffer->extent.iova < buffer->extent.size)
			return find_handle(client, buffers->entries.items[i].handle, found);
	}
	return false;
}

static void copy_bytes(void *buffer, u32 offset, void *to, size_t size)
{
	memcpy(to, ((struct buffer *)buffer)->cpu_view + offset, size);
}

static void release_buffer(void *buffer)
{
	buffer_put(buffer);
}

static const struct salvo_rocket_host host = {
	.read = read_client,
	.find_handle = find_handle,
	.find_address = find_address,
	.copy = copy_bytes,
	.release = release_buffer,
};

/* On success the caller has a reference. */
static int find_program(struct client *client, const struct salvo_source *source,
			struct drm_salvo_refusal *refusal, struct program **program)
{
	struct salvo_rocket_cache *cache = &client->rocket->cache;
	bool cached;
	int error;

	*program = salvo_rocket_cache_find(cache, source);
	cached = *program;
	error = cached ? 0 : program_build(client, source, refusal, program);
	if (error)
		return error;
	(*program)->refs++;
	if (!cached)
		salvo_rocket_cache_add(cache, source, *program, (*program)->extent.size);
	return 0;
}

/* No other queue can reach these buffers, so the job has no dependency. */
static void queue_job(struct queue *queue, struct program *program,
		      const struct salvo_translation *translation)
{
	struct job *job = calloc(1, sizeof(*job));

	require_memory(job);
	job->program = program;
	job->queue = queue;
	queue->refs++;
	job->fence = fence_create();
	for (u32 slot = 0; slot < translation->source.slot_count; slot++) {
		struct buffer *buffer = salvo_rocket_slot_use(translation, slot)->buffer.owner;
		struct binding binding = { buffer, buffer->extent.iova };

		require_memory(array_append(&job->bindings, binding));
		buffer->refs++;
	}
	for (u32 i = 0; i < translation->uses.count; i++) {
		const struct salvo_rocket_use *use = &translation->uses.items[i];

		if (use->fenced)
			buffer_add_use(use->buffer.owner, job->fence,
				       use->output_of != DRM_SALVO_NONE);
	}
	job->seqno = ++queue->submitted;
	scheduler_push(job);
}

static int run(struct client *client, struct salvo_translation *translation,
	       struct drm_salvo_refusal *refusal)
{
	bool linked = sim.shared->rocket_linked && !sim.shared->stepped;
	struct program *program;
	int error;

	translation->source.dispatch = linked ? DRM_SALVO_DISPATCH_LINKED :
						DRM_SALVO_DISPATCH_STEPPED;
	error = find_program(client, &translation->source, refusal, &program);
	if (error)
		return salvo_rocket_restate(translation, error, refusal);
	queue_job(client->rocket->queue, program, translation);
	return 0;
}

static bool is_full(const struct queue *queue)
{
	return queue->submitted - queue->ended >= SALVO_MAX_QUEUED_JOBS;
}

int rocket_submit(struct client *client, void *argument)
{
	const struct rocket_submit *args = argument;
	char text[SALVO_REFUSAL_TEXT_SIZE];
	struct salvo_translation translation;
	struct drm_salvo_refusal refusal;
	int error;

	if (!args->job_count)
		return 0;
	/* Another thread may close the file meanwhile. */
	while (client->rocket && is_full(client->rocket->queue))
		sim_wait(INT64_MAX);
	if (!client->rocket)
		return -EBADF;

	error = salvo_rocket_translate(&translation, &host, client, args, &refusal) ?:
		run(client, &translation, &refusal);
	salvo_translation_free(&translation);
	if (error) {
		salvo_rocket_refusal_format(-error, &refusal, text, sizeof(text));
		report("refused a SUBMIT of rocket's: %s", text);
	}
	return error;
}

// SPDX-License-Identifier: MIT
/* A sequence's life and settings. */
#include "sequence.h"

static void count_cache(struct runner *runner, s64 bytes)
{
	pthread_mutex_lock(&runner->lock);
	runner->cache_bytes += bytes;
	if (bytes < 0)
		runner_release_caches(runner);
	pthread_mutex_unlock(&runner->lock);
}

struct salvo_sequence *sequence_create(struct runner *runner, u32 capacity)
{
	struct cache_shape shape = runner_cache(runner, capacity);
	struct salvo_sequence *sequence = zalloc(sizeof(*sequence));

	if (!sequence)
		return NULL;
	sequence->cache = salvo_buffer_create(runner->queue->device, cache_bytes(&shape));
	if (!sequence->cache) {
		free(sequence);
		return fail_null(errno, "cannot make the cache for %u tokens: %s", capacity,
				 salvo_last_error());
	}
	sequence->runner = hold(runner);
	sequence->rope = hold(runner->model.rope);
	sequence->shape = shape;
	sequence->capacity = capacity;
	count_cache(runner, (s64)sequence->cache->size);
	return sequence;
}

void salvo_sequence_destroy(struct salvo_sequence *sequence)
{
	int code = errno;

	if (!sequence)
		return;
	/* Its job writes memory that the next one will. */
	pthread_mutex_lock(&sequence->runner->lock);
	if (sequence->runner->running == sequence) {
		salvo_jobs_wait(&sequence->flight.program->executable.job, 1, SALVO_FOREVER);
		sequence->runner->running = NULL;
		sequence->runner->in_flight = NULL;
	}
	pthread_mutex_unlock(&sequence->runner->lock);

	count_cache(sequence->runner, -(s64)sequence->cache->size);
	salvo_buffer_destroy(sequence->cache);
	salvo_rope_destroy(sequence->rope);
	if (release(sequence->runner))
		sequence->runner->model.destroy(sequence->runner);
	free(sequence);
	errno = code;
}

int sequence_check_idle(const struct salvo_sequence *sequence)
{
	if (missing(sequence))
		return -1;
	if (sequence->flight.pending)
		return fail(EBUSY, "the sequence has a feed in flight; wait for it first");
	return 0;
}

uint32_t salvo_sequence_position(const struct salvo_sequence *sequence)
{
	u32 position;

	if (missing(sequence))
		return 0;
	pthread_mutex_lock(&sequence->runner->lock);
	position = sequence->position;
	pthread_mutex_unlock(&sequence->runner->lock);
	return position;
}

int salvo_sequence_seek(struct salvo_sequence *sequence, uint32_t position)
{
	if (sequence_check_idle(sequence))
		return -1;
	if (position > sequence->capacity)
		return fail(ERANGE, "position %u is past the sequence's %u rows", position,
			    sequence->capacity);
	sequence->position = position;
	return 0;
}

int salvo_sequence_set_rope(struct salvo_sequence *sequence, struct salvo_rope *rope)
{
	struct salvo_rope *previous;

	if (sequence_check_idle(sequence) || missing(rope))
		return -1;
	previous = sequence->rope;
	if (rope->head_dim != previous->head_dim || rope->pairing != previous->pairing)
		return fail(EINVAL, "the rope must have the decoder's head_dim and pairing");
	sequence->rope = hold(rope);
	salvo_rope_destroy(previous);
	return 0;
}

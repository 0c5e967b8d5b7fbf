// SPDX-License-Identifier: MIT
/* Running a feed, piece by piece. Only a shape that has no program yet allocates. */
#include <stdio.h>

#include "cache_rows.h"
#include "feed_io.h"

/* A NaN spreads to the other tokens of its block, and even a hidden one would spoil later runs. */
static int fail_overflow(struct salvo_sequence *sequence)
{
	struct tokens tokens = sequence->flight.piece.tokens;
	int lost = sequence_scrub(sequence, tokens_block(tokens, 0),
				  ALIGN(tokens.first + tokens.count, BLOCK_TOKENS));

	if (lost < 0)
		return -1;
	sequence->position = min_t(u32, sequence->position, lost);
	return fail(ERANGE,
		    "fp16 overflowed in the tokens from position %u; the position is now %u",
		    tokens.first, sequence->position);
}

/* Fails with ETIME while the piece runs. Otherwise the NPU is free afterwards. */
static int end_piece(struct salvo_sequence *sequence, s64 timeout_ns)
{
	struct flight *flight = &sequence->flight;
	struct runner *runner = sequence->runner;
	int result = salvo_jobs_wait(&flight->program->executable.job, 1, timeout_ns);
	enum outcome outcome;

	if (result && errno == ETIME)
		return -1;
	runner->running = NULL;
	runner->in_flight = NULL;
	if (result)
		return -1;
	outcome = feed_read(sequence);
	if (outcome == OUTCOME_OVERFLOW)
		return fail_overflow(sequence);
	if (outcome == OUTCOME_PAST_GUARD) {
		runner->guarded = false;
		return fail(EAGAIN,
			    "a state passed the range of the fast norm; feed the tokens again");
	}
	if (flight->piece.logits)
		flight->logits += (size_t)flight->piece.logits * runner->model.vocabulary;
	return 0;
}

/* Waits for the feed's last piece, and keeps the result for the sequence's own wait. */
static int land(struct salvo_sequence *sequence, s64 timeout_ns)
{
	struct flight *flight = &sequence->flight;

	if (!end_piece(sequence, timeout_ns)) {
		sequence->position = flight->piece.tokens.first + flight->piece.tokens.count;
		return 0;
	}
	if (sequence->runner->running)
		return -1;
	flight->error = errno;
	snprintf(flight->error_text, sizeof(flight->error_text), "%s", salvo_last_error());
	return 0;
}

static struct tokens_left left_after(const struct salvo_sequence *sequence,
				     const struct salvo_feed *feed, u32 done, u32 seen)
{
	return (struct tokens_left){
		sequence->capacity, sequence->flight.first + done, feed->count - done,
		feed->logit_rows, seen,
	};
}

static int start_piece(struct salvo_sequence *sequence, const struct salvo_feed *feed, u32 done,
		       u32 seen, int *fence)
{
	struct flight *flight = &sequence->flight;
	struct runner *runner = sequence->runner;
	struct tokens_left left = left_after(sequence, feed, done, seen);

	flight->program = runner_prepare(runner, left, &flight->piece);
	if (!flight->program || feed_write(sequence, feed))
		return -1;
	executable_bind_cache(&flight->program->executable, sequence->cache, &sequence->shape,
			      flight->piece.tokens);
	if (salvo_jobs_submit(&flight->program->executable.job, 1,
			      flight->piece.tokens.count == left.count ? fence : NULL))
		return -1;
	runner->running = sequence;
	runner->in_flight = &flight->program->executable;
	return 0;
}

static int submit_locked(struct salvo_sequence *sequence, struct salvo_feed *feed, int *fence)
{
	struct flight *flight = &sequence->flight;
	u32 seen, done = 0;
	struct piece next;

	if (feed_check(sequence, feed, &seen))
		return -1;
	/* Sequences share the inputs and the scratch. */
	if (sequence->runner->running)
		land(sequence->runner->running, SALVO_FOREVER);
	flight->first = sequence->position;
	flight->logits = feed->logits;
	flight->error = 0;
	while (!start_piece(sequence, feed, done, seen, fence)) {
		done += flight->piece.tokens.count;
		if (done == feed->count) {
			flight->pending = true;
			return 0;
		}
		/* Made while this piece runs. If that fails, it will again when its turn comes. */
		runner_prepare(sequence->runner, left_after(sequence, feed, done, seen), &next);
		if (end_piece(sequence, SALVO_FOREVER))
			break;
	}
	return -1;
}

int salvo_sequence_submit(struct salvo_sequence *sequence, const struct salvo_feed *feed,
			  int *fence)
{
	struct salvo_feed copy;
	int result;

	if (sequence_check_idle(sequence) || copy_sized(&copy, sizeof(copy), feed, "salvo_feed"))
		return -1;
	pthread_mutex_lock(&sequence->runner->lock);
	result = submit_locked(sequence, &copy, fence);
	pthread_mutex_unlock(&sequence->runner->lock);
	return result;
}

int salvo_sequence_wait(struct salvo_sequence *sequence, int64_t timeout_ns)
{
	int result = 0;

	if (missing(sequence))
		return -1;
	if (!sequence->flight.pending)
		return fail(EINVAL, "the sequence has no feed in flight");
	pthread_mutex_lock(&sequence->runner->lock);
	if (sequence->runner->running == sequence)
		result = land(sequence, timeout_ns);
	pthread_mutex_unlock(&sequence->runner->lock);
	if (result)
		return -1;
	sequence->flight.pending = false;
	return sequence->flight.error ?
	       fail(sequence->flight.error, "%s", sequence->flight.error_text) : 0;
}

static int feed_once(struct salvo_sequence *sequence, const struct salvo_feed *feed)
{
	return salvo_sequence_submit(sequence, feed, NULL) ?:
	       salvo_sequence_wait(sequence, SALVO_FOREVER);
}

int salvo_sequence_feed(struct salvo_sequence *sequence, const struct salvo_feed *feed)
{
	if (!feed_once(sequence, feed))
		return 0;
	/* The decoder has gone over to the norm that has no such range. */
	return errno == EAGAIN ? feed_once(sequence, feed) : -1;
}

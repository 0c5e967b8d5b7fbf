/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_QUEUE_H
#define SALVO_QUEUE_H

#include <linux/kref.h>

#include "salvo_job.h"
#include "salvo_turns.h"

struct salvo_client;

/* A flag beside the uapi's, for the kernel's own queues: a failed job cancels no other. */
#define SALVO_QUEUE_KEEP_GOING	BIT(31)

/**
 * struct salvo_queue - Jobs that run one at a time, in order.
 * @ref: One for the handle and one per job. The last put sleeps.
 * @client: The owner, with a reference.
 * @fence_context: The timeline of its jobs' fences.
 * @level: Its priority.
 * @borrows: A job may hold several cores.
 * @keeps_going: It has SALVO_QUEUE_KEEP_GOING.
 * @ticket: Its place in the lines for cores. This and the rest are under &salvo_arbiter.lock.
 * @jobs: The jobs that have not ended, oldest first.
 * @failures: The fences of the remembered jobs that failed, oldest first, each with a reference.
 *	Any other job that has ended is done.
 * @submitted: The number of its latest job. Changes under &salvo_client.submit_lock too.
 * @finished: The number of the latest job that has ended.
 * @cancel_through: Jobs up to this number are cancelled unless they have started.
 */
struct salvo_queue {
	struct kref ref;
	struct salvo_client *client;
	u64 fence_context;
	enum salvo_level level;
	bool borrows;
	bool keeps_going;
	struct salvo_ticket ticket;
	struct list_head jobs;
	struct list_head failures;
	u64 submitted;
	u64 finished;
	u64 cancel_through;
};

static inline struct salvo_queue *salvo_queue_get(struct salvo_queue *queue)
{
	kref_get(&queue->ref);
	return queue;
}

struct salvo_queue *salvo_queue_create(struct salvo_client *client, u32 core_mask, u32 priority,
				       u32 flags);
void salvo_queue_close(struct salvo_queue *queue);
void salvo_queue_put(struct salvo_queue *queue);
struct salvo_queue *salvo_queue_lookup(struct salvo_client *client, u32 handle);
int salvo_queue_destroy(struct salvo_client *client, u32 handle);

bool salvo_queue_has_room(const struct salvo_queue *queue, u64 seqno);
int salvo_queue_await_room(struct salvo_queue *queue);
int salvo_queue_await(struct salvo_queue *queue, u64 seqno, long timeout,
		      struct salvo_outcome *outcome);

/* These need &salvo_arbiter.lock. */
bool salvo_queue_append(struct salvo_queue *queue, struct salvo_job *job);
struct salvo_job *salvo_queue_pop(struct salvo_queue *queue);

static inline struct salvo_job *salvo_queue_first(struct salvo_queue *queue)
{
	return list_first_entry_or_null(&queue->jobs, struct salvo_job, queue_link);
}

static inline bool salvo_queue_cancels(const struct salvo_queue *queue, const struct salvo_job *job)
{
	return job->fence->base.seqno <= queue->cancel_through;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_QUEUE_H
#define SALVO_QUEUE_H

#include <drm/gpu_scheduler.h>
#include <drm/salvo_accel.h>

#include "salvo_limits.h"

struct salvo_client;

/**
 * struct salvo_outcome - How a job ended.
 * @verdict: An &enum drm_salvo_verdict.
 * @fault_slot: As in &struct drm_salvo_wait_job.
 * @fault_offset: As in &struct drm_salvo_wait_job.
 */
struct salvo_outcome {
	u32 verdict;
	u32 fault_slot;
	u32 fault_offset;
};

/**
 * struct salvo_record - What a queue remembers of a job.
 * @fence: The job's fence, borrowed from it; NULL once the job is freed.
 * @outcome: Set before the fence signals.
 */
struct salvo_record {
	struct dma_fence *fence;
	struct salvo_outcome outcome;
};

/**
 * struct salvo_queue - Jobs that run one at a time, in order.
 * @ref: One for the handle and one per job. The last put sleeps.
 * @client: The owner, with a reference.
 * @entity: The scheduler entity.
 * @scheds: The schedulers of its cores.
 * @fence_context: The timeline of its jobs' fences.
 * @lock: Guards the fields below. Taken from the interrupt handler.
 * @booked: The last number of the SUBMIT that is being committed, or else @submitted.
 * @submitted: The number of its latest job. Changes under &salvo_client.submit_lock too.
 * @finished: The number of the latest job that has ended.
 * @cancel_through: Jobs up to this number are cancelled when their turn comes.
 * @history: The latest jobs, by number modulo its size.
 */
struct salvo_queue {
	struct kref ref;
	struct salvo_client *client;
	struct drm_sched_entity entity;
	struct drm_gpu_scheduler *scheds[SALVO_MAX_CORES];
	u64 fence_context;
	spinlock_t lock; /* see above */
	u64 booked;
	u64 submitted;
	u64 finished;
	u64 cancel_through;
	struct salvo_record history[SALVO_VERDICT_HISTORY];
};

struct salvo_queue *salvo_queue_lookup(struct salvo_client *client, u32 handle);
void salvo_queue_put(struct salvo_queue *queue);
int salvo_queue_destroy(struct salvo_client *client, u32 handle);

bool salvo_queue_has_room(struct salvo_queue *queue, u64 seqno);
void salvo_queue_book(struct salvo_queue *queue, u64 seqno);
void salvo_queue_add(struct salvo_queue *queue, struct dma_fence *fence);
bool salvo_queue_is_cancelled(struct salvo_queue *queue, u64 seqno);
void salvo_queue_record(struct salvo_queue *queue, u64 seqno, const struct salvo_outcome *outcome);
void salvo_queue_forget_fence(struct salvo_queue *queue, struct dma_fence *fence);
int salvo_queue_recall(struct salvo_queue *queue, u64 seqno, struct salvo_record *record);

#endif

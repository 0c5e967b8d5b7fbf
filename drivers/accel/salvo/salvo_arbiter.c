// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: The arbiter
 *
 * Only the first job of a queue is in play. It waits for its fences, then for a core, and gives
 * the core back at the end of each strand. It waits for further cores while its phase has strands
 * left, if its queue borrows, but it never needs more than one. Nothing is held between strands,
 * so jobs cannot deadlock, and the system can sleep in the middle of one.
 *
 * All of this happens under one spinlock, in whichever context brings the news: SUBMIT, or the
 * interrupt that ends a strand. So the interrupt of a phase's last strand kicks the next phase on
 * every free core. A worker steps in only for another driver's fence and for long runs of
 * cancellations.
 *
 * The first failure of a strand is the job's verdict, and no strand starts after it. The fence
 * signals when the job holds no core, so no DMA outlives it.
 */

#include <drm/drm_managed.h>

#include "salvo_arbiter.h"
#include "salvo_client.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_job.h"
#include "salvo_program.h"
#include "salvo_queue.h"

/* Bounds the time for which interrupts are off. */
#define LOOKS_PER_RUN	16

static struct salvo_job *first_job(struct salvo_ticket *ticket)
{
	return salvo_queue_first(container_of(ticket, struct salvo_queue, ticket));
}

static void make_due(struct salvo_job *job)
{
	struct salvo_arbiter *arbiter = &job->sdev->arbiter;
	unsigned long flags;

	spin_lock_irqsave(&arbiter->due_lock, flags);
	list_add_tail(&job->due_link, &arbiter->due);
	spin_unlock_irqrestore(&arbiter->due_lock, flags);
}

/* The oldest, so that no client's flood keeps another's job from its look. */
static struct salvo_job *take_due(struct salvo_arbiter *arbiter)
{
	struct salvo_job *job;

	spin_lock(&arbiter->due_lock);
	job = list_first_entry(&arbiter->due, struct salvo_job, due_link);
	list_del(&job->due_link);
	spin_unlock(&arbiter->due_lock);
	return job;
}

/* The fence may be one of ours, which signal under the arbiter's lock. */
static void dependency_signalled(struct dma_fence *fence, struct dma_fence_cb *callback)
{
	struct salvo_job *job = container_of(callback, struct salvo_job, deps.callback);

	make_due(job);
	queue_work(salvo_fence_wq, &job->sdev->arbiter.work);
}

static bool wants_core(const struct salvo_job *job)
{
	const struct salvo_image *image = &job->program->image;

	if (salvo_job_has_failed(job) || job->next_strand == image->strand_count)
		return false;
	return !job->cores_held ||
	       (job->queue->borrows && !image->strands[job->next_strand].starts_phase);
}

/* Once it has started, even a job of low priority must be able to end. */
static enum salvo_level level_of(const struct salvo_job *job)
{
	if (job->queue->level == SALVO_LEVEL_LOW && job->next_strand && !job->cores_held)
		return SALVO_LEVEL_NORMAL;
	return job->queue->level;
}

static void line_up(struct salvo_job *job)
{
	struct salvo_turns *turns = &job->sdev->arbiter.turns;

	salvo_turns_leave(turns, &job->queue->ticket);
	if (wants_core(job))
		salvo_turns_join(turns, &job->queue->ticket, level_of(job));
}

static void start_strand(struct salvo_job *job, struct salvo_core *core)
{
	if (!job->cores_held++)
		job->copy = salvo_program_take_copy(job->program, job->addresses);
	salvo_turns_take_core(job->queue->ticket.share);
	salvo_core_start(core, job, &job->program->image.strands[job->next_strand++]);
}

/* With no rival, the lines would only give @job the free cores that have its address space. */
static void start_unopposed(struct salvo_job *job)
{
	struct salvo_device *sdev = job->sdev;
	struct salvo_arbiter *arbiter = &sdev->arbiter;

	if (arbiter->paused || arbiter->turns.waiting || !list_empty(&arbiter->due) ||
	    !salvo_program_has_free_copy(job->program))
		return;
	for (struct salvo_core *core = sdev->cores; core < sdev->cores + sdev->core_count; core++) {
		if (core->job || !(job->queue->ticket.core_mask & BIT(core->number)) ||
		    salvo_core_switch_cost(core, &job->queue->client->vm))
			continue;
		start_strand(job, core);
		if (!wants_core(job))
			break;
	}
}

/* Pending if @job, which holds no core and waits for no fence, has more to run. */
static enum drm_salvo_verdict verdict_now(const struct salvo_job *job)
{
	if (salvo_job_has_failed(job))
		return job->fence->outcome.verdict;
	if (job->next_strand == job->program->image.strand_count)
		return DRM_SALVO_VERDICT_DONE;
	if (job->sdev->arbiter.unplugged)
		return DRM_SALVO_VERDICT_UNPLUGGED;
	if (!job->next_strand && (job->deps.failed || salvo_queue_cancels(job->queue, job)))
		return DRM_SALVO_VERDICT_CANCELLED;
	return DRM_SALVO_VERDICT_PENDING;
}

static void finish_or_line_up(struct salvo_job *job)
{
	enum drm_salvo_verdict verdict = verdict_now(job);
	struct salvo_job *next;

	if (verdict == DRM_SALVO_VERDICT_PENDING) {
		start_unopposed(job);
		line_up(job);
		return;
	}

	job->fence->outcome.verdict = verdict;
	salvo_turns_leave(&job->sdev->arbiter.turns, &job->queue->ticket);
	next = salvo_queue_pop(job->queue);
	salvo_job_finish(job);
	if (next)
		make_due(next);
}

static void look_at_due_jobs(struct salvo_arbiter *arbiter)
{
	for (int looks = 0; !list_empty(&arbiter->due); looks++) {
		struct salvo_job *job;

		if (looks == LOOKS_PER_RUN) {
			queue_work(salvo_fence_wq, &arbiter->work);
			return;
		}
		job = take_due(arbiter);
		if (salvo_deps_resolve(&job->deps, dependency_signalled))
			finish_or_line_up(job);
		else if (!job->deps.armed)
			make_due(job);
	}
}

/* A failure is noted at once, but the job leaves the lines only when that core has been reset. */
static bool can_run(struct salvo_ticket *ticket)
{
	struct salvo_job *job = first_job(ticket);

	return !salvo_job_has_failed(job) &&
	       (job->cores_held || salvo_program_has_free_copy(job->program));
}

static struct salvo_ticket *next_for(struct salvo_core *core)
{
	if (core->job)
		return NULL;
	return salvo_turns_next(&core->sdev->arbiter.turns, core->number, can_run);
}

/* Of the free cores that would serve @ticket, the one on which it starts soonest. */
static struct salvo_core *best_core(struct salvo_core *best, struct salvo_ticket *ticket)
{
	const struct salvo_vm *vm = &first_job(ticket)->queue->client->vm;
	struct salvo_device *sdev = best->sdev;

	for (struct salvo_core *core = best + 1; core < sdev->cores + sdev->core_count; core++)
		if (salvo_core_switch_cost(core, vm) < salvo_core_switch_cost(best, vm) &&
		    next_for(core) == ticket)
			best = core;
	return best;
}

static void serve(struct salvo_ticket *ticket, struct salvo_core *core)
{
	struct salvo_job *job = first_job(ticket);

	start_strand(job, core);
	/* It keeps its place for the rest of the phase, until it gives a core back. */
	if (!wants_core(job) || ticket->level != level_of(job))
		line_up(job);
}

static void run(struct salvo_device *sdev)
{
	struct salvo_arbiter *arbiter = &sdev->arbiter;
	struct salvo_ticket *ticket;

	look_at_due_jobs(arbiter);
	if (arbiter->paused || !arbiter->turns.waiting)
		return;
	for (struct salvo_core *core = sdev->cores; core < sdev->cores + sdev->core_count; core++)
		while ((ticket = next_for(core)))
			serve(ticket, best_core(core, ticket));
}

/* Act on all that has changed: end the jobs that are over, and give every free core work. */
void salvo_arbiter_run(struct salvo_device *sdev)
{
	lockdep_assert_held(&sdev->arbiter.lock);

	sdev->arbiter.now = ktime_get();
	run(sdev);
}

/* The job now belongs to the arbiter, and may be gone once the lock is dropped. */
void salvo_arbiter_push(struct salvo_job *job)
{
	lockdep_assert_held(&job->sdev->arbiter.lock);

	if (salvo_queue_append(job->queue, job))
		make_due(job);
}

/* A first job that only waits for a core may have lost its reason to. */
void salvo_arbiter_recheck(struct salvo_queue *queue)
{
	struct salvo_job *job = salvo_queue_first(queue);

	lockdep_assert_held(&queue->client->sdev->arbiter.lock);

	if (!queue->ticket.waiting)
		return;
	salvo_turns_leave(&queue->client->sdev->arbiter.turns, &queue->ticket);
	if (!job->cores_held)
		make_due(job);
}

/* @core has stopped, and no longer names @job. It may have its next strand when this returns. */
void salvo_arbiter_end_strand(struct salvo_job *job, const struct salvo_core *core, ktime_t now)
{
	struct salvo_arbiter *arbiter = &core->sdev->arbiter;

	lockdep_assert_held(&arbiter->lock);

	arbiter->now = now;
	salvo_turns_return_core(&arbiter->turns, job->queue->ticket.share, core->number);
	if (!--job->cores_held) {
		salvo_copy_return(job->copy);
		finish_or_line_up(job);
	} else {
		line_up(job);
	}
	if (arbiter->paused || arbiter->unplugged)
		wake_up_all(&arbiter->idle);
	if (arbiter->turns.waiting || !list_empty(&arbiter->due))
		run(core->sdev);
}

static void salvo_arbiter_work(struct work_struct *work)
{
	struct salvo_device *sdev = container_of(work, struct salvo_device, arbiter.work);
	bool cookie = dma_fence_begin_signalling();

	spin_lock_irq(&sdev->arbiter.lock);
	salvo_arbiter_run(sdev);
	spin_unlock_irq(&sdev->arbiter.lock);
	dma_fence_end_signalling(cookie);
}

static bool all_cores_are_free(const struct salvo_device *sdev)
{
	for (unsigned int i = 0; i < sdev->core_count; i++)
		if (sdev->cores[i].job)
			return false;
	return true;
}

/* Waits for the running strands, which their deadlines bound. */
void salvo_arbiter_pause(struct salvo_device *sdev)
{
	struct salvo_arbiter *arbiter = &sdev->arbiter;

	spin_lock_irq(&arbiter->lock);
	arbiter->paused = true;
	wait_event_lock_irq(arbiter->idle, all_cores_are_free(sdev), arbiter->lock);
	spin_unlock_irq(&arbiter->lock);
}

void salvo_arbiter_resume(struct salvo_device *sdev)
{
	spin_lock_irq(&sdev->arbiter.lock);
	sdev->arbiter.paused = false;
	salvo_arbiter_run(sdev);
	spin_unlock_irq(&sdev->arbiter.lock);
}

/* Stop the cores. Every other job ends with ENODEV too, once its own fences have signalled. */
void salvo_arbiter_unplug(struct salvo_device *sdev)
{
	struct salvo_arbiter *arbiter = &sdev->arbiter;
	struct salvo_ticket *ticket;

	spin_lock_irq(&arbiter->lock);
	arbiter->unplugged = true;
	for (struct salvo_core *core = sdev->cores; core < sdev->cores + sdev->core_count; core++) {
		salvo_core_abort(core);
		while ((ticket = salvo_turns_next(&arbiter->turns, core->number, NULL)))
			salvo_arbiter_recheck(first_job(ticket)->queue);
	}
	salvo_arbiter_run(sdev);
	wait_event_lock_irq(arbiter->idle, all_cores_are_free(sdev), arbiter->lock);
	spin_unlock_irq(&arbiter->lock);
}

static void salvo_arbiter_fini(struct drm_device *drm, void *data)
{
	struct salvo_arbiter *arbiter = data;

	cancel_work_sync(&arbiter->work);
}

int salvo_arbiter_init(struct salvo_device *sdev)
{
	struct salvo_arbiter *arbiter = &sdev->arbiter;

	spin_lock_init(&arbiter->lock);
	salvo_turns_init(&arbiter->turns);
	spin_lock_init(&arbiter->due_lock);
	INIT_LIST_HEAD(&arbiter->due);
	INIT_WORK(&arbiter->work, salvo_arbiter_work);
	init_waitqueue_head(&arbiter->idle);
	return drmm_add_action_or_reset(&sdev->drm, salvo_arbiter_fini, arbiter);
}

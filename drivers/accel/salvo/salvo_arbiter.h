/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_ARBITER_H
#define SALVO_ARBITER_H

#include <linux/ktime.h>
#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "salvo_turns.h"

struct salvo_core;
struct salvo_device;
struct salvo_job;
struct salvo_queue;

/**
 * struct salvo_arbiter - Hands strands to cores. It lives as long as the DRM device.
 * @lock: Guards the fields below and what changes in cores, queues, jobs and copies as jobs run.
 *	Taken from the interrupts.
 * @turns: The queues whose first job could use a core now.
 * @due_lock: Guards @due, which a fence's callback adds to without @lock. No lock nests inside it.
 * @due: First jobs of their queues that need another look, oldest first. Only @lock's holder takes.
 * @work: Looks at them, unless an interrupt or a SUBMIT comes first.
 * @idle: Woken when a core is released while @paused or @unplugged.
 * @now: When @lock's holder brought its news. A read of the clock is a tenth of a strand's cost.
 * @paused: The system is going to sleep, so no strand starts.
 * @unplugged: No strand will ever start.
 */
struct salvo_arbiter {
	spinlock_t lock; /* see above */
	struct salvo_turns turns;
	spinlock_t due_lock; /* see above */
	struct list_head due;
	struct work_struct work;
	wait_queue_head_t idle;
	ktime_t now;
	bool paused;
	bool unplugged;
};

int salvo_arbiter_init(struct salvo_device *sdev);
void salvo_arbiter_pause(struct salvo_device *sdev);
void salvo_arbiter_resume(struct salvo_device *sdev);
void salvo_arbiter_unplug(struct salvo_device *sdev);

/* These need &salvo_arbiter.lock. Follow the first two with the third before dropping it. */
void salvo_arbiter_push(struct salvo_job *job);
void salvo_arbiter_recheck(struct salvo_queue *queue);
void salvo_arbiter_run(struct salvo_device *sdev);
void salvo_arbiter_end_strand(struct salvo_job *job, const struct salvo_core *core, ktime_t now);

#endif

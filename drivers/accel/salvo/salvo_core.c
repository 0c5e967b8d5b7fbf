// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Running a job
 *
 * A job claims a core, and exactly one of three parties ends it: salvo_core_run() if the core
 * cannot be set up, the interrupt after the last kick, or the watchdog. Setting
 * &salvo_core.verdict hands the job to the watchdog, and the interrupt then leaves it alone.
 *
 * The watchdog is the driver's own. The scheduler's timeout is one value for all jobs, and its
 * recovery overwrites the fence's error on some kernels.
 */

#include <drm/drm_managed.h>
#include <linux/interrupt.h>

#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_hw.h"
#include "salvo_job.h"
#include "salvo_program.h"
#include "salvo_trace.h"

/* The least time that a kick gets after the interrupt before it. */
#define GRACE_JIFFIES	(HZ / 2)
#define LONGEST_JIFFIES	(SALVO_MAX_TIMEOUT_NS / NSEC_PER_SEC * HZ)

/* Returns false if the IOMMU did not answer, on a kernel that then keeps the domain attached. */
static bool detach_domain(struct salvo_core *core)
{
	lockdep_assert_held(&core->vm_lock);

	if (!core->vm)
		return true;
	iommu_detach_device(core->vm->domain, core->hw->dev);
	if (iommu_get_domain_for_dev(core->hw->dev) == core->vm->domain)
		return false;
	WRITE_ONCE(core->vm, NULL);
	return true;
}

/* Call it when no fault handler can run. */
static void forget_fault(struct salvo_core *core)
{
	if (core->faulted) {
		WRITE_ONCE(core->faulted, false);
		enable_irq(core->hw->irq);
	}
}

/* The next job attaches again, which restores the IOMMU. */
static void reset(struct salvo_core *core)
{
	/* Also waits for the IOMMU's handler, which must not read a core in reset. */
	disable_irq(core->hw->irq);
	salvo_vm_freeze(core->vm);
	salvo_hw_reset(core->hw);
	salvo_vm_thaw(core->vm);
	/* Nothing more can be tried, and the address space may be about to go. */
	if (!detach_domain(core))
		WRITE_ONCE(core->vm, NULL);
	forget_fault(core);
	enable_irq(core->hw->irq);
}

/* An IOMMU that faulted after its job had ended would refuse to detach until it is reset. */
static void detach_vm(struct salvo_core *core)
{
	if (READ_ONCE(core->faulted) || !detach_domain(core))
		reset(core);
}

static int switch_vm(struct salvo_core *core, struct salvo_vm *vm)
{
	int ret;

	/* Nobody else detaches the address space of a job that has claimed the core. */
	if (READ_ONCE(core->vm) == vm && !READ_ONCE(core->faulted))
		return 0;

	mutex_lock(&core->vm_lock);
	detach_vm(core);
	ret = iommu_attach_device(vm->domain, core->hw->dev);
	if (ret)
		reset(core);
	else
		WRITE_ONCE(core->vm, vm);
	mutex_unlock(&core->vm_lock);
	return ret;
}

/* Returns whether the core is powered, which it is unless waking from system sleep failed. */
static bool claim(struct salvo_core *core, struct salvo_job *job)
{
	bool powered;

	spin_lock_irq(&core->lock);
	wait_event_lock_irq(core->idle, !core->paused, core->lock);
	core->job = job;
	core->started_at = ktime_get();
	powered = core->powered;
	spin_unlock_irq(&core->lock);
	return powered;
}

static void release(struct salvo_core *core)
{
	u64 held_ns = ktime_to_ns(ktime_sub(ktime_get(), core->started_at));

	lockdep_assert_held(&core->lock);

	core->busy_ns += held_ns;
	atomic64_add(held_ns, &core->job->program->client->busy_ns);
	core->job = NULL;
	core->kick = NULL;
	core->verdict = DRM_SALVO_VERDICT_PENDING;
	if (core->paused)
		wake_up_all(&core->idle);
}

static void release_and_finish(struct salvo_core *core, enum drm_salvo_verdict verdict)
{
	bool cookie = dma_fence_begin_signalling();
	struct salvo_job *job;
	u32 fault_address;

	spin_lock_irq(&core->lock);
	job = core->job;
	fault_address = core->fault_address;
	release(core);
	spin_unlock_irq(&core->lock);

	salvo_job_finish(job, verdict, fault_address);
	dma_fence_end_signalling(cookie);
}

static void kick(struct salvo_core *core, const struct salvo_kick *next)
{
	lockdep_assert_held(&core->lock);

	core->kick = next;
	core->irq_overdue = false;
	trace_salvo_kick(core->job->fence, core->number, next->task_count);
	salvo_hw_kick(core->hw, next, salvo_program_copy(core->job->program, core)->address);
}

/* It is never cancelled, so most jobs find it set early enough and need not touch a timer. */
static void wake_watchdog_by(struct salvo_core *core, unsigned long when)
{
	lockdep_assert_held(&core->lock);

	if (core->watchdog_set && !time_before(when, core->watchdog_at))
		return;
	core->watchdog_set = true;
	core->watchdog_at = when;
	mod_delayed_work(salvo_watchdog_wq, &core->watchdog, max_t(long, when - jiffies, 0));
}

void salvo_core_run(struct salvo_core *core, struct salvo_job *job)
{
	struct salvo_program *program = job->program;
	bool cookie;

	/*
	 * The switch takes the IOMMU group's mutex, under which the IOMMU core may allocate at
	 * probe time, so it cannot be inside the annotation.
	 */
	if (!claim(core, job) || switch_vm(core, &program->client->vm)) {
		release_and_finish(core, DRM_SALVO_VERDICT_DEVICE_ERROR);
		return;
	}

	cookie = dma_fence_begin_signalling();
	salvo_program_bind(program, core, job->addresses);

	spin_lock_irq(&core->lock);
	core->deadline = jiffies + program->timeout_jiffies;
	core->last_deadline = jiffies + LONGEST_JIFFIES;
	wake_watchdog_by(core, core->deadline);
	kick(core, program->image.kicks);
	spin_unlock_irq(&core->lock);
	dma_fence_end_signalling(cookie);
}

static bool is_running(struct salvo_core *core)
{
	lockdep_assert_held(&core->lock);

	return core->kick && core->verdict == DRM_SALVO_VERDICT_PENDING;
}

static void hand_to_watchdog(struct salvo_core *core, enum drm_salvo_verdict verdict)
{
	lockdep_assert_held(&core->lock);

	core->verdict = verdict;
	wake_watchdog_by(core, jiffies);
}

/* A job of many kicks is slow, not hung, when the CPU is late in serving its interrupts. */
static void note_progress(struct salvo_core *core)
{
	unsigned long graced = jiffies + GRACE_JIFFIES;

	if (time_after(graced, core->deadline))
		core->deadline = time_before(graced, core->last_deadline) ? graced :
									    core->last_deadline;
}

/* Returns the job if these interrupts completed it. */
static struct salvo_job *advance(struct salvo_core *core, u32 irqs)
{
	struct salvo_job *job = core->job;
	const struct salvo_image *image = &job->program->image;

	if (irqs & SALVO_IRQ_DMA_ERROR) {
		hand_to_watchdog(core, DRM_SALVO_VERDICT_DEVICE_ERROR);
	} else if (!(irqs & core->kick->irq_mask)) {
		/* Not ours to act on; the deadline still stands. */
	} else if (core->kick + 1 < image->kicks + image->kick_count) {
		note_progress(core);
		kick(core, core->kick + 1);
	} else if (job->program->dispatch == DRM_SALVO_DISPATCH_INLINE) {
		/* The interrupt may have come from the first sub-task, with engines still going. */
		hand_to_watchdog(core, DRM_SALVO_VERDICT_DONE);
	} else {
		release(core);
		return job;
	}
	return NULL;
}

static irqreturn_t salvo_core_irq(int irq, void *data)
{
	struct salvo_core *core = data;
	struct salvo_job *done = NULL;
	u32 irqs = 0;

	spin_lock(&core->lock);
	if (core->powered)
		irqs = salvo_hw_take_irqs(core->hw);
	if (irqs && is_running(core))
		done = advance(core, irqs);
	spin_unlock(&core->lock);

	if (done)
		salvo_job_finish(done, DRM_SALVO_VERDICT_DONE, 0);
	return IRQ_RETVAL(irqs);
}

/* Called from the IOMMU's interrupt handler. */
void salvo_core_iommu_fault(struct salvo_core *core, u32 address)
{
	unsigned long flags;

	spin_lock_irqsave(&core->lock, flags);
	if (is_running(core)) {
		core->fault_address = address;
		hand_to_watchdog(core, DRM_SALVO_VERDICT_FAULTED);
	}
	/* The access may be replayed for ever, and the IOMMU's driver logs each fault. */
	if (!core->faulted) {
		WRITE_ONCE(core->faulted, true);
		disable_irq_nosync(core->hw->irq);
	}
	spin_unlock_irqrestore(&core->lock, flags);
}

/*
 * The watchdog can overtake the interrupt of a kick that ended in time, if the CPU that serves it
 * is held up. That is no hang, so wait once more. An interrupt that still does not come is lost.
 */
static bool has_time_left(struct salvo_core *core)
{
	if (time_before(jiffies, core->deadline))
		return true;
	if (core->irq_overdue || !salvo_hw_pending_irqs(core->hw))
		return false;
	core->irq_overdue = true;
	note_progress(core);
	return true;
}

/* Pending unless there is a job whose time is up, or which was handed over. */
static enum drm_salvo_verdict take_verdict(struct salvo_core *core)
{
	enum drm_salvo_verdict verdict;

	spin_lock_irq(&core->lock);
	core->watchdog_set = false;
	if (is_running(core) && has_time_left(core))
		wake_watchdog_by(core, core->deadline);
	else if (is_running(core))
		core->verdict = DRM_SALVO_VERDICT_TIMED_OUT;
	verdict = core->verdict;
	spin_unlock_irq(&core->lock);
	return verdict;
}

static void salvo_core_watchdog(struct work_struct *work)
{
	struct salvo_core *core = container_of(work, struct salvo_core, watchdog.work);
	enum drm_salvo_verdict verdict = take_verdict(core);
	bool captured = false;

	if (verdict == DRM_SALVO_VERDICT_PENDING)
		return;

	if (verdict != DRM_SALVO_VERDICT_DONE && verdict != DRM_SALVO_VERDICT_UNPLUGGED)
		captured = salvo_dump_capture(core);

	/* Outside the fence-signalling annotation for the same reason as the switch. */
	mutex_lock(&core->vm_lock);
	reset(core);
	mutex_unlock(&core->vm_lock);

	release_and_finish(core, verdict);
	if (captured)
		salvo_dump_publish(core);
}

/* End the running job with ENODEV. The device is unplugged, so no other will follow. */
void salvo_core_abort(struct salvo_core *core)
{
	spin_lock_irq(&core->lock);
	if (is_running(core))
		hand_to_watchdog(core, DRM_SALVO_VERDICT_UNPLUGGED);
	spin_unlock_irq(&core->lock);
	flush_delayed_work(&core->watchdog);
}

void salvo_core_forget_vm(struct salvo_core *core, struct salvo_vm *vm)
{
	mutex_lock(&core->vm_lock);
	if (core->vm == vm)
		detach_vm(core);
	mutex_unlock(&core->vm_lock);
}

void salvo_core_power_up(struct salvo_core *core)
{
	spin_lock_irq(&core->lock);
	core->powered = true;
	spin_unlock_irq(&core->lock);
}

void salvo_core_power_down(struct salvo_core *core)
{
	/*
	 * An IOMMU that is idle but not yet suspended skips TLB invalidations and does not make up
	 * for them. With nothing attached, buffers can come and go without waking the NPU.
	 */
	mutex_lock(&core->vm_lock);
	detach_vm(core);
	mutex_unlock(&core->vm_lock);

	spin_lock_irq(&core->lock);
	salvo_hw_mask_irqs(core->hw);
	core->powered = false;
	spin_unlock_irq(&core->lock);
	synchronize_irq(core->hw->irq);
}

void salvo_core_pause(struct salvo_core *core, bool paused)
{
	spin_lock_irq(&core->lock);
	core->paused = paused;
	wake_up_all(&core->idle);
	spin_unlock_irq(&core->lock);
}

/* Waits for the job of a paused core, which its deadline bounds. */
void salvo_core_drain(struct salvo_core *core)
{
	spin_lock_irq(&core->lock);
	wait_event_lock_irq(core->idle, !core->job, core->lock);
	spin_unlock_irq(&core->lock);
}

u64 salvo_core_busy_ns(struct salvo_core *core)
{
	u64 busy_ns;

	spin_lock_irq(&core->lock);
	busy_ns = core->busy_ns;
	if (core->job)
		busy_ns += ktime_to_ns(ktime_sub(ktime_get(), core->started_at));
	spin_unlock_irq(&core->lock);
	return busy_ns;
}

static void salvo_core_fini(struct drm_device *drm, void *data)
{
	struct salvo_core *core = data;

	drm_sched_fini(&core->sched);
}

/* salvo_core_detach_hw() undoes the part that needs the hardware, and the DRM device the rest. */
int salvo_core_init(struct salvo_core *core, struct salvo_device *sdev)
{
	static const char *const names[SALVO_MAX_CORES] = { "salvo0", "salvo1", "salvo2" };
	const char *name = names[core->hw->index];

	core->sdev = sdev;
	core->number = core->hw->index;
	INIT_DELAYED_WORK(&core->watchdog, salvo_core_watchdog);
	salvo_dump_init(&core->dump);
	mutex_init(&core->vm_lock);
	spin_lock_init(&core->lock);
	init_waitqueue_head(&core->idle);

	return salvo_sched_init(&core->sched, &salvo_sched_ops, name, sdev->drm.dev) ?:
	       drmm_add_action_or_reset(&sdev->drm, salvo_core_fini, core) ?:
	       request_irq(core->hw->irq, salvo_core_irq, IRQF_SHARED, name, core);
}

void salvo_core_detach_hw(struct salvo_core *core)
{
	forget_fault(core);
	free_irq(core->hw->irq, core);
	cancel_delayed_work_sync(&core->watchdog);
	core->hw = NULL;
}

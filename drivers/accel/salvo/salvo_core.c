// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Running a strand
 *
 * The arbiter gives a core one strand, and exactly one of three parties ends it: the setup worker
 * if the core cannot be set up, the interrupt after the last kick, or the watchdog. Setting
 * &salvo_core.verdict hands the strand to the watchdog, and the interrupt then leaves it alone.
 * Each core has its own watchdog and reset, so a failure disturbs no other core.
 *
 * A strand is kicked at once if the core has its address space and its copy needs little patching.
 * Otherwise the setup worker comes first.
 */

#include <linux/interrupt.h>
#include <linux/iommu.h>

#include "salvo_client.h"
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

/* Nobody else detaches the address space of a job that holds the core. */
static bool has_vm(const struct salvo_core *core, const struct salvo_vm *vm)
{
	return READ_ONCE(core->vm) == vm && !READ_ONCE(core->faulted);
}

/* Only for comparing cores: another client's address space would have to come back later. */
int salvo_core_switch_cost(const struct salvo_core *core, const struct salvo_vm *vm)
{
	if (has_vm(core, vm))
		return 0;
	return READ_ONCE(core->vm) ? 2 : 1;
}

static int switch_vm(struct salvo_core *core, struct salvo_vm *vm)
{
	int ret;

	if (has_vm(core, vm))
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

static spinlock_t *lock_of(struct salvo_core *core)
{
	return &core->sdev->arbiter.lock;
}

/* The core may have its next strand when this returns. */
static void end_strand(struct salvo_core *core)
{
	ktime_t now = ktime_get();
	u64 held_ns = ktime_to_ns(ktime_sub(now, core->started_at));
	struct salvo_job *job = core->job;

	lockdep_assert_held(lock_of(core));

	core->busy_ns += held_ns;
	atomic64_add(held_ns, &job->program->client->busy_ns);
	core->job = NULL;
	core->kick = NULL;
	core->verdict = DRM_SALVO_VERDICT_PENDING;
	salvo_arbiter_end_strand(job, core, now);
}

static void kick(struct salvo_core *core, const struct salvo_kick *next)
{
	lockdep_assert_held(lock_of(core));

	core->kick = next;
	core->irq_overdue = false;
	trace_salvo_kick(&core->job->fence->base, core->number, next->task_count);
	salvo_hw_kick(core->hw, next, core->job->copy->address);
}

/* It is never cancelled, so most jobs find it set early enough and need not touch a timer. */
static void wake_watchdog_by(struct salvo_core *core, unsigned long when)
{
	lockdep_assert_held(lock_of(core));

	if (core->watchdog_set && !time_before(when, core->watchdog_at))
		return;
	core->watchdog_set = true;
	core->watchdog_at = when;
	mod_delayed_work(salvo_fence_wq, &core->watchdog, max_t(long, when - jiffies, 0));
}

static void kick_strand(struct salvo_core *core)
{
	struct salvo_program *program = core->job->program;

	core->deadline = jiffies + program->timeout_jiffies;
	core->last_deadline = jiffies + LONGEST_JIFFIES;
	wake_watchdog_by(core, core->deadline);
	kick(core, &program->image.kicks[core->strand->first_kick]);
}

void salvo_core_start(struct salvo_core *core, struct salvo_job *job,
		      const struct salvo_strand *strand)
{
	lockdep_assert_held(lock_of(core));

	core->job = job;
	core->strand = strand;
	core->started_at = core->sdev->arbiter.now;
	if (has_vm(core, &job->program->client->vm) && job->copy->ready)
		kick_strand(core);
	else
		queue_work(salvo_fence_wq, &core->setup);
}

static void salvo_core_setup(struct work_struct *work)
{
	struct salvo_core *core = container_of(work, struct salvo_core, setup);
	struct salvo_job *job = core->job;
	bool attached, cookie;

	/*
	 * A core is unpowered here only if waking from system sleep failed. The switch takes the
	 * IOMMU group's mutex, under which the IOMMU core may allocate at probe time, so it cannot
	 * be inside the annotation.
	 */
	attached = READ_ONCE(core->powered) && !switch_vm(core, &job->program->client->vm);

	cookie = dma_fence_begin_signalling();
	salvo_copy_bind(job->copy);

	spin_lock_irq(lock_of(core));
	job->copy->ready = true;
	if (!attached)
		salvo_job_fail(job, SALVO_OUTCOME(DRM_SALVO_VERDICT_DEVICE_ERROR), 0);
	if (salvo_job_has_failed(job))
		end_strand(core);
	else
		kick_strand(core);
	spin_unlock_irq(lock_of(core));
	dma_fence_end_signalling(cookie);
}

static bool is_running(struct salvo_core *core)
{
	lockdep_assert_held(lock_of(core));

	return core->kick && core->verdict == DRM_SALVO_VERDICT_PENDING;
}

static void hand_to_watchdog(struct salvo_core *core, enum drm_salvo_verdict verdict)
{
	lockdep_assert_held(lock_of(core));

	core->verdict = verdict;
	wake_watchdog_by(core, jiffies);
}

/* The job learns of it now, so that none of its strands starts during the reset. */
static void note_failure(struct salvo_core *core, enum drm_salvo_verdict verdict)
{
	struct salvo_outcome outcome = SALVO_OUTCOME(verdict);

	outcome.task = salvo_kick_task(core->kick, salvo_hw_task_counter(core->hw));
	outcome.core = core->number;
	salvo_job_fail(core->job, outcome, core->fault_address);
	core->verdict = verdict;
}

static void fail_strand(struct salvo_core *core, enum drm_salvo_verdict verdict)
{
	note_failure(core, verdict);
	hand_to_watchdog(core, verdict);
}

/* A strand of many kicks is slow, not hung, when the CPU is late in serving its interrupts. */
static void note_progress(struct salvo_core *core)
{
	unsigned long graced = jiffies + GRACE_JIFFIES;

	if (time_after(graced, core->deadline))
		core->deadline = time_before(graced, core->last_deadline) ? graced :
									    core->last_deadline;
}

static void advance(struct salvo_core *core, u32 irqs)
{
	const struct salvo_program *program = core->job->program;
	const struct salvo_kick *first = &program->image.kicks[core->strand->first_kick];

	if (irqs & SALVO_IRQ_DMA_ERROR) {
		fail_strand(core, DRM_SALVO_VERDICT_DEVICE_ERROR);
	} else if (!(irqs & core->kick->irq_mask)) {
		/* Not ours to act on; the deadline still stands. */
	} else if (core->kick + 1 < first + core->strand->kick_count &&
		   !salvo_job_has_failed(core->job)) {
		note_progress(core);
		kick(core, core->kick + 1);
	} else if (program->dispatch == DRM_SALVO_DISPATCH_INLINE) {
		/* The interrupt may have come from the first sub-task, with engines still going. */
		hand_to_watchdog(core, DRM_SALVO_VERDICT_DONE);
	} else {
		end_strand(core);
	}
}

static irqreturn_t salvo_core_irq(int irq, void *data)
{
	struct salvo_core *core = data;
	u32 irqs = 0;

	spin_lock(lock_of(core));
	if (core->powered)
		irqs = salvo_hw_take_irqs(core->hw);
	if (irqs && is_running(core))
		advance(core, irqs);
	spin_unlock(lock_of(core));
	return IRQ_RETVAL(irqs);
}

/* Called from the IOMMU's interrupt handler. */
void salvo_core_iommu_fault(struct salvo_core *core, u32 address)
{
	unsigned long flags;

	spin_lock_irqsave(lock_of(core), flags);
	if (is_running(core)) {
		core->fault_address = address;
		fail_strand(core, DRM_SALVO_VERDICT_FAULTED);
	}
	/* The access may be replayed for ever, and the IOMMU's driver logs each fault. */
	if (!core->faulted) {
		WRITE_ONCE(core->faulted, true);
		disable_irq_nosync(core->hw->irq);
	}
	spin_unlock_irqrestore(lock_of(core), flags);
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

/* Pending unless there is a strand whose time is up, or which was handed over. */
static enum drm_salvo_verdict take_verdict(struct salvo_core *core)
{
	enum drm_salvo_verdict verdict;

	spin_lock_irq(lock_of(core));
	core->watchdog_set = false;
	if (is_running(core) && has_time_left(core))
		wake_watchdog_by(core, core->deadline);
	else if (is_running(core))
		note_failure(core, DRM_SALVO_VERDICT_TIMED_OUT);
	verdict = core->verdict;
	spin_unlock_irq(lock_of(core));
	return verdict;
}

static void salvo_core_watchdog(struct work_struct *work)
{
	struct salvo_core *core = container_of(work, struct salvo_core, watchdog.work);
	enum drm_salvo_verdict verdict = take_verdict(core);
	bool captured = false, cookie;

	if (verdict == DRM_SALVO_VERDICT_PENDING)
		return;

	if (verdict != DRM_SALVO_VERDICT_DONE && verdict != DRM_SALVO_VERDICT_UNPLUGGED)
		captured = salvo_dump_capture(core);

	/* Outside the fence-signalling annotation for the same reason as the switch. */
	mutex_lock(&core->vm_lock);
	reset(core);
	mutex_unlock(&core->vm_lock);

	cookie = dma_fence_begin_signalling();
	spin_lock_irq(lock_of(core));
	end_strand(core);
	spin_unlock_irq(lock_of(core));
	dma_fence_end_signalling(cookie);

	if (captured)
		salvo_dump_publish(core);
}

/* Fail the core's job with ENODEV, and have its strand stopped. Does not wait for that. */
void salvo_core_abort(struct salvo_core *core)
{
	lockdep_assert_held(lock_of(core));

	if (core->job)
		salvo_job_fail(core->job, SALVO_OUTCOME(DRM_SALVO_VERDICT_UNPLUGGED), 0);
	if (is_running(core))
		hand_to_watchdog(core, DRM_SALVO_VERDICT_UNPLUGGED);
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
	spin_lock_irq(lock_of(core));
	WRITE_ONCE(core->powered, true);
	spin_unlock_irq(lock_of(core));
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

	spin_lock_irq(lock_of(core));
	salvo_hw_mask_irqs(core->hw);
	WRITE_ONCE(core->powered, false);
	spin_unlock_irq(lock_of(core));
	synchronize_irq(core->hw->irq);
}

u64 salvo_core_busy_ns(struct salvo_core *core)
{
	u64 busy_ns;

	spin_lock_irq(lock_of(core));
	busy_ns = core->busy_ns;
	if (core->job)
		busy_ns += ktime_to_ns(ktime_sub(ktime_get(), core->started_at));
	spin_unlock_irq(lock_of(core));
	return busy_ns;
}

int salvo_core_init(struct salvo_core *core, struct salvo_device *sdev)
{
	static const char *const names[SALVO_MAX_CORES] = { "salvo0", "salvo1", "salvo2" };

	core->sdev = sdev;
	core->number = core->hw->index;
	INIT_WORK(&core->setup, salvo_core_setup);
	INIT_DELAYED_WORK(&core->watchdog, salvo_core_watchdog);
	salvo_dump_init(&core->dump);
	mutex_init(&core->vm_lock);

	return request_irq(core->hw->irq, salvo_core_irq, IRQF_SHARED, names[core->number], core);
}

void salvo_core_detach_hw(struct salvo_core *core)
{
	forget_fault(core);
	free_irq(core->hw->irq, core);
	flush_work(&core->setup);
	cancel_delayed_work_sync(&core->watchdog);
	core->hw = NULL;
}

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_CORE_H
#define SALVO_CORE_H

#include <drm/salvo_accel.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "salvo_dump.h"

struct salvo_device;
struct salvo_hw;
struct salvo_job;
struct salvo_kick;
struct salvo_strand;
struct salvo_vm;

/**
 * struct salvo_core - What runs on one core. It lives as long as the DRM device.
 */
struct salvo_core {
	/** @sdev: The NPU. */
	struct salvo_device *sdev;
	/** @hw: The hardware. Valid inside drm_dev_enter(), and while @job or @vm is set. */
	struct salvo_hw *hw;
	/** @number: The physical core number. */
	unsigned int number;
	/** @setup: Does what may sleep or take long before a strand's first kick. */
	struct work_struct setup;
	/** @watchdog: Resets the core at @deadline, or at once when @verdict is set. */
	struct delayed_work watchdog;
	/** @dump: The last failure, until it has been written out. */
	struct salvo_dump dump;

	/** @vm_lock: Guards @vm. The IOMMU core allocates under it. */
	struct mutex vm_lock;
	/** @vm: The attached address space, or NULL. Always NULL while unpowered. */
	struct salvo_vm *vm;

	/** @powered: Registers may be touched. This and the rest are under &salvo_arbiter.lock. */
	bool powered;
	/** @faulted: An IOMMU fault has disabled the interrupt. The reset clears it, unlocked. */
	bool faulted;
	/** @job: The job that has claimed the core, or NULL. */
	struct salvo_job *job;
	/** @strand: The strand of it that the core runs. */
	const struct salvo_strand *strand;
	/** @kick: Its kick in flight, or NULL before the first. */
	const struct salvo_kick *kick;
	/** @verdict: Pending, or how @strand will end once the watchdog has reset the core. */
	enum drm_salvo_verdict verdict;
	/** @fault_address: Where the IOMMU faulted, if that is the @verdict. */
	u32 fault_address;
	/** @deadline: When @strand times out, in jiffies. */
	unsigned long deadline;
	/** @last_deadline: How far progress can push @deadline. */
	unsigned long last_deadline;
	/** @irq_overdue: The watchdog has already waited once for @kick's pending interrupt. */
	bool irq_overdue;
	/** @watchdog_set: The watchdog has yet to look at the core, and will by @watchdog_at. */
	bool watchdog_set;
	/** @watchdog_at: In jiffies. */
	unsigned long watchdog_at;
	/** @started_at: When @job claimed the core. */
	ktime_t started_at;
	/** @busy_ns: The time that earlier jobs held the core. */
	u64 busy_ns;
};

int salvo_core_init(struct salvo_core *core, struct salvo_device *sdev);
void salvo_core_detach_hw(struct salvo_core *core);

/* These need &salvo_arbiter.lock. */
int salvo_core_switch_cost(const struct salvo_core *core, const struct salvo_vm *vm);
void salvo_core_start(struct salvo_core *core, struct salvo_job *job,
		      const struct salvo_strand *strand);
void salvo_core_abort(struct salvo_core *core);

void salvo_core_iommu_fault(struct salvo_core *core, u32 address);
void salvo_core_forget_vm(struct salvo_core *core, struct salvo_vm *vm);

void salvo_core_power_up(struct salvo_core *core);
void salvo_core_power_down(struct salvo_core *core);
u64 salvo_core_busy_ns(struct salvo_core *core);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_DEVFREQ_H
#define SALVO_DEVFREQ_H

#include <linux/devfreq.h>
#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/spinlock.h>

#include "salvo_limits.h"

struct salvo_device;

/**
 * struct salvo_load_sample - How long the cores have worked.
 * @at: When it was taken.
 * @busy_ns: Each core's busy time until then.
 */
struct salvo_load_sample {
	ktime_t at;
	u64 busy_ns[SALVO_MAX_CORES];
};

/**
 * struct salvo_devfreq - The clock that the cores share.
 * @devfreq: The governor's device, or NULL if the clock is left alone.
 * @profile: Its callbacks, which devfreq wants writable.
 * @thresholds: The loads at which the governor raises and lowers the rate.
 * @opp_token: Names the clock and the regulator to the OPP core.
 * @sleep_notifier: Hears of system sleep before tasks and workqueues freeze.
 * @sleeping: It has stopped the polling. The PM core calls it for one transition at a time.
 * @window_lock: Guards the two samples. Vendor kernels ask for the load without devfreq's lock.
 * @window_start: The load is measured from this sample.
 * @next_start: The sample that takes its place next.
 * @lock: Guards the fields below, and orders rate changes against power changes.
 * @powered: Every core is powered, so the rate may change.
 * @wanted_hz: What the governor last asked for. May be read without @lock.
 * @set_hz: What the firmware was last asked for. Zero, like @wanted_hz, without a governor.
 * @running_hz: What it reported while the cores were last powered. May be read without @lock.
 */
struct salvo_devfreq {
	struct devfreq *devfreq;
	struct devfreq_dev_profile profile;
	struct devfreq_simple_ondemand_data thresholds;
	int opp_token;
	struct notifier_block sleep_notifier;
	bool sleeping;
	spinlock_t window_lock; /* see above */
	struct salvo_load_sample window_start;
	struct salvo_load_sample next_start;
	struct mutex lock; /* see above */
	bool powered;
	unsigned long wanted_hz;
	unsigned long set_hz;
	unsigned long running_hz;
};

void salvo_devfreq_init(struct salvo_device *sdev);
void salvo_devfreq_fini(struct salvo_device *sdev);
void salvo_devfreq_resume(struct salvo_device *sdev);
bool salvo_devfreq_suspend(struct salvo_device *sdev);

#endif

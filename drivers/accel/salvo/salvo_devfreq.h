/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_DEVFREQ_H
#define SALVO_DEVFREQ_H

#include <linux/devfreq.h>
#include <linux/mutex.h>
#include <linux/notifier.h>

#include "salvo_limits.h"

struct salvo_device;

/**
 * struct salvo_devfreq - The clock that the cores share.
 * @devfreq: The governor's device, or NULL if the clock is left alone.
 * @profile: Its callbacks, which devfreq wants writable.
 * @opp_token: Names the clock and the regulator to the OPP core.
 * @sleep_notifier: Hears of system sleep before tasks and workqueues freeze.
 * @sleeping: It has stopped the polling. The PM core calls it for one transition at a time.
 * @sampled_at: When the load was last measured.
 * @sampled_busy_ns: Each core's busy time then.
 * @lock: Guards the fields below, and orders rate changes against power changes.
 * @powered: Every core is powered, so the rate may change.
 * @wanted_hz: What the governor last asked for.
 * @running_hz: The rate while the cores were last powered. May be read without @lock.
 */
struct salvo_devfreq {
	struct devfreq *devfreq;
	struct devfreq_dev_profile profile;
	int opp_token;
	struct notifier_block sleep_notifier;
	bool sleeping;
	ktime_t sampled_at;
	u64 sampled_busy_ns[SALVO_MAX_CORES];
	struct mutex lock; /* see above */
	bool powered;
	unsigned long wanted_hz;
	unsigned long running_hz;
};

void salvo_devfreq_init(struct salvo_device *sdev);
void salvo_devfreq_fini(struct salvo_device *sdev);
void salvo_devfreq_resume(struct salvo_device *sdev);
bool salvo_devfreq_suspend(struct salvo_device *sdev);

#endif

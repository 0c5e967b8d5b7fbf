// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every core stands still at a barrier until a CPU has served the interrupt. The RK3588's device
 * tree gives 220 us for leaving CPU sleep, which is as long as a strand of a small model. So that
 * state is ruled out while there are jobs of several strands.
 */

#include <drm/drm_managed.h>

#include "salvo_latency.h"

#define WAKE_UP_US	20
/* Changing the limit wakes every CPU, so it stays across the pause between two tokens. */
#define LINGER_JIFFIES	(HZ / 10)

void salvo_latency_get(struct salvo_latency *latency)
{
	mutex_lock(&latency->lock);
	atomic_inc(&latency->jobs);
	if (!cpu_latency_qos_request_active(&latency->request))
		cpu_latency_qos_add_request(&latency->request, WAKE_UP_US);
	mutex_unlock(&latency->lock);
}

/* From any context. */
void salvo_latency_put(struct salvo_latency *latency)
{
	if (atomic_dec_and_test(&latency->jobs))
		mod_delayed_work(system_power_efficient_wq, &latency->lift, LINGER_JIFFIES);
}

static void lift_unless_wanted(struct salvo_latency *latency)
{
	mutex_lock(&latency->lock);
	if (!atomic_read(&latency->jobs) && cpu_latency_qos_request_active(&latency->request))
		cpu_latency_qos_remove_request(&latency->request);
	mutex_unlock(&latency->lock);
}

static void salvo_latency_work(struct work_struct *work)
{
	lift_unless_wanted(container_of(work, struct salvo_latency, lift.work));
}

static void salvo_latency_fini(struct drm_device *drm, void *data)
{
	struct salvo_latency *latency = data;

	cancel_delayed_work_sync(&latency->lift);
	lift_unless_wanted(latency);
}

int salvo_latency_init(struct salvo_latency *latency, struct drm_device *drm)
{
	mutex_init(&latency->lock);
	INIT_DELAYED_WORK(&latency->lift, salvo_latency_work);
	return drmm_add_action_or_reset(drm, salvo_latency_fini, latency);
}

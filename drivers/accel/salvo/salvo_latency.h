/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_LATENCY_H
#define SALVO_LATENCY_H

#include <linux/mutex.h>
#include <linux/pm_qos.h>
#include <linux/workqueue.h>

struct drm_device;

/**
 * struct salvo_latency - A limit on how deeply the CPUs sleep.
 * @jobs: How many jobs want it.
 * @lock: Guards @request. No fence depends on it.
 * @request: Is active while @jobs is not zero, and a little longer.
 * @lift: Removes @request.
 */
struct salvo_latency {
	atomic_t jobs;
	struct mutex lock; /* see above */
	struct pm_qos_request request;
	struct delayed_work lift;
};

int salvo_latency_init(struct salvo_latency *latency, struct drm_device *drm);
void salvo_latency_get(struct salvo_latency *latency);
void salvo_latency_put(struct salvo_latency *latency);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_DEVICE_H
#define SALVO_DEVICE_H

#include <drm/drm_device.h>

#include "salvo_arbiter.h"
#include "salvo_core.h"
#include "salvo_devfreq.h"
#include "salvo_latency.h"
#include "salvo_limits.h"

/**
 * struct salvo_device - The NPU. It outlives unbinding for as long as a client does.
 * @drm: The DRM device. Its parent has no IOMMU, and does all cache maintenance.
 * @arbiter: Hands strands to the cores.
 * @latency: Keeps the CPUs ready for barriers.
 * @cores: The cores that are present, in the device tree's order.
 * @core_count: How many there are.
 * @core_mask: Their physical numbers.
 * @hw_version: The version registers, read once.
 * @devfreq: The clock that the cores share.
 * @rocket: The node for rocket's programs, or NULL.
 */
struct salvo_device {
	struct drm_device drm;
	struct salvo_arbiter arbiter;
	struct salvo_latency latency;
	struct salvo_core cores[SALVO_MAX_CORES];
	unsigned int core_count;
	u32 core_mask;
	u32 hw_version;
	struct salvo_devfreq devfreq;
	struct salvo_rocket_node *rocket;
};

static inline struct salvo_device *to_salvo_device(struct drm_device *drm)
{
	return container_of(drm, struct salvo_device, drm);
}

int salvo_device_register(void);
void salvo_device_unregister(void);

#endif

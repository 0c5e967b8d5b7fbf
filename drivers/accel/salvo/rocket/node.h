/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the rest of the driver knows of the node for rocket's programs. */
#ifndef SALVO_ROCKET_NODE_H
#define SALVO_ROCKET_NODE_H

#include <linux/device.h>

struct drm_gem_object;
struct salvo_device;
struct salvo_rocket_node;
struct vm_area_struct;

#if IS_ENABLED(CONFIG_DRM_ACCEL_SALVO_ROCKET)
/*
 * Takes the lowest free minor, and is undone with @parent's other resources. Returns NULL if the
 * node is not wanted, which the other two accept.
 */
struct salvo_rocket_node *salvo_rocket_node_alloc(struct device *parent);
int salvo_rocket_node_register(struct salvo_rocket_node *node, struct salvo_device *sdev);
void salvo_rocket_node_unplug(struct salvo_rocket_node *node);

/* Fill a new @vma if this node has a cheaper way to. Returns whether it has. */
bool salvo_rocket_remap(struct drm_gem_object *gem, struct vm_area_struct *vma);
#else
static inline struct salvo_rocket_node *salvo_rocket_node_alloc(struct device *parent)
{
	return NULL;
}

static inline int salvo_rocket_node_register(struct salvo_rocket_node *node,
					     struct salvo_device *sdev)
{
	return 0;
}

static inline void salvo_rocket_node_unplug(struct salvo_rocket_node *node)
{
}

static inline bool salvo_rocket_remap(struct drm_gem_object *gem, struct vm_area_struct *vma)
{
	return false;
}
#endif

#endif

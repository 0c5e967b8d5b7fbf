// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: The node for rocket's programs
 *
 * A second DRM device, named as mainline's driver is and with its four ioctls. An open file is an
 * ordinary client of salvo's with one queue, and a SUBMIT an ordinary job of a validated program.
 */

#include <drm/drm_managed.h>
#include <linux/dma-mapping.h>
#include <linux/module.h>

#include "buffer.h"
#include "file.h"
#include "node.h"
#include "salvo_bo.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_prime.h"
#include "submit.h"

#define CHILD_NAME	"salvo-rocket"

/**
 * struct salvo_rocket_node - The node. The NPU's own DRM device holds a reference to it.
 * @drm: The DRM device.
 * @sdev: The NPU, with no reference. Valid until @drm is unplugged.
 */
struct salvo_rocket_node {
	struct drm_device drm;
	struct salvo_device *sdev;
};

static bool rocket_node;
module_param(rocket_node, bool, 0644);
MODULE_PARM_DESC(rocket_node, "Add a node for rocket's programs when the cores are next bound");

static int node_open(struct drm_device *drm, struct drm_file *file)
{
	struct salvo_rocket_node *node = container_of(drm, struct salvo_rocket_node, drm);
	struct salvo_device *sdev;
	int idx, ret;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;
	sdev = node->sdev;
	drm_dev_get(&sdev->drm);
	drm_dev_exit(idx);

	ret = salvo_rocket_file_open(sdev, file);
	drm_dev_put(&sdev->drm);
	return ret;
}

/* In the order of their numbers. */
static const struct drm_ioctl_desc node_ioctls[] = {
	{ ROCKET_CREATE_BO, DRM_RENDER_ALLOW, salvo_rocket_create_bo, "ROCKET_CREATE_BO" },
	{ ROCKET_SUBMIT, DRM_RENDER_ALLOW, salvo_rocket_submit, "ROCKET_SUBMIT" },
	{ ROCKET_PREP_BO, DRM_RENDER_ALLOW, salvo_rocket_prep_bo, "ROCKET_PREP_BO" },
	{ ROCKET_FINI_BO, DRM_RENDER_ALLOW, salvo_rocket_fini_bo, "ROCKET_FINI_BO" },
};

static const struct file_operations node_fops = {
	.owner = THIS_MODULE,
	SALVO_NODE_FOPS,
	.show_fdinfo = salvo_rocket_file_show_fdinfo,
};

/*
 * The version stays 0.0.0, because clients take a later one to promise other people's patches. As
 * on rocket, only this node's own dma-bufs can be imported.
 */
static const struct drm_driver node_driver = {
	.driver_features = SALVO_NODE_FEATURE | DRIVER_GEM,
	.open = node_open,
	.postclose = salvo_rocket_file_close,
	.gem_create_object = salvo_bo_alloc,
	.gem_prime_import = salvo_prime_import,
	.ioctls = node_ioctls,
	.num_ioctls = ARRAY_SIZE(node_ioctls),
	.fops = &node_fops,
	.name = ROCKET_NAME,
	.desc = "Rockchip RK3588 NPU, validated by salvo",
	SALVO_DRIVER_DATE
	SALVO_DRIVER_PRIME
};

static void remove_child(void *child)
{
	platform_device_unregister(child);
}

/* debugfs names a DRM device after its parent, so two cannot share one. */
static struct device *add_child(struct device *parent)
{
	const struct platform_device_info info = {
		.parent = parent,
		.name = CHILD_NAME,
		.id = PLATFORM_DEVID_NONE,
		/* It does the cache maintenance of this node's buffers, which must not bounce. */
		.dma_mask = dma_get_mask(parent),
	};
	struct platform_device *child = platform_device_register_full(&info);
	int ret;

	if (IS_ERR(child))
		return ERR_CAST(child);
	dma_set_max_seg_size(&child->dev, dma_get_max_seg_size(parent));
	ret = devm_add_action_or_reset(parent, remove_child, child);
	return ret ? ERR_PTR(ret) : &child->dev;
}

struct salvo_rocket_node *salvo_rocket_node_alloc(struct device *parent)
{
	struct device *child;

	if (!READ_ONCE(rocket_node))
		return NULL;
	child = add_child(parent);
	if (IS_ERR(child))
		return ERR_CAST(child);
	return devm_drm_dev_alloc(child, &node_driver, struct salvo_rocket_node, drm);
}

static void put_node(struct drm_device *owner, void *drm)
{
	drm_dev_put(drm);
}

int salvo_rocket_node_register(struct salvo_rocket_node *node, struct salvo_device *sdev)
{
	if (!node)
		return 0;

	/* A buffer can outlive its file, and relies on its client to keep its DRM device. */
	node->sdev = sdev;
	drm_dev_get(&node->drm);
	return drmm_add_action_or_reset(&sdev->drm, put_node, &node->drm) ?:
	       drm_dev_register(&node->drm, 0);
}

void salvo_rocket_node_unplug(struct salvo_rocket_node *node)
{
	if (node)
		drm_dev_unplug(&node->drm);
}

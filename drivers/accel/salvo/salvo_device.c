// SPDX-License-Identifier: GPL-2.0-only
/*
 * Joins the cores into one DRM device. It appears once every usable core is bound, and unbinding
 * any of them unplugs it.
 */

#include <drm/drm_drv.h>
#include <linux/component.h>
#include <linux/dma-mapping.h>
#include <linux/of.h>

#include "rocket/node.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_hw.h"
#include "salvo_power.h"

#define PARENT_NAME	"salvo-npu"
#define DMA_BITS	40

static struct platform_device *parent_device;

static void detach_cores(struct salvo_device *sdev, unsigned int count)
{
	while (count--)
		salvo_core_detach_hw(&sdev->cores[count]);
}

static int attach_cores(struct salvo_device *sdev)
{
	int ret;

	for (unsigned int i = 0; i < sdev->core_count; i++) {
		ret = salvo_core_init(&sdev->cores[i], sdev);
		if (ret) {
			detach_cores(sdev, i);
			return ret;
		}
	}
	return 0;
}

static int read_version(struct salvo_device *sdev)
{
	int ret = salvo_power_get(sdev);

	if (ret)
		return dev_err_probe(sdev->drm.dev, ret, "cannot power the NPU\n");
	sdev->hw_version = salvo_hw_version(sdev->cores[0].hw);
	salvo_power_put(sdev);
	return 0;
}

static void stop(struct device *dev)
{
	struct salvo_device *sdev = dev_get_drvdata(dev);

	drm_dev_unplug(&sdev->drm);
	salvo_arbiter_unplug(sdev);

	salvo_power_fini(sdev);
	detach_cores(sdev, sdev->core_count);
	component_unbind_all(dev, sdev);
	dev_set_drvdata(dev, NULL);
}

static int salvo_device_bind(struct device *dev)
{
	struct salvo_rocket_node *rocket;
	struct salvo_device *sdev;
	int ret;

	/* First, because some of rocket's programs look only at accel0. */
	rocket = salvo_rocket_node_alloc(dev);
	if (IS_ERR(rocket))
		return PTR_ERR(rocket);
	sdev = devm_drm_dev_alloc(dev, &salvo_drm_driver, struct salvo_device, drm);
	if (IS_ERR(sdev))
		return PTR_ERR(sdev);
	ret = salvo_arbiter_init(sdev) ?: salvo_latency_init(&sdev->latency, &sdev->drm);
	if (ret)
		return ret;
	sdev->rocket = rocket;
	dev_set_drvdata(dev, sdev);

	ret = component_bind_all(dev, sdev);
	if (ret)
		goto err_forget;
	ret = attach_cores(sdev);
	if (ret)
		goto err_unbind;
	ret = salvo_power_init(sdev);
	if (ret)
		goto err_detach;
	ret = read_version(sdev) ?: drm_dev_register(&sdev->drm, 0);
	if (ret)
		goto err_power;

	/* Files may be open by now, so a failure has to do all that an unbind does. */
	ret = salvo_rocket_node_register(rocket, sdev);
	if (ret)
		stop(dev);
	return ret;

err_power:
	salvo_power_fini(sdev);
err_detach:
	detach_cores(sdev, sdev->core_count);
err_unbind:
	component_unbind_all(dev, sdev);
err_forget:
	dev_set_drvdata(dev, NULL);
	return ret;
}

static void salvo_device_unbind(struct device *dev)
{
	struct salvo_device *sdev = dev_get_drvdata(dev);

	salvo_rocket_node_unplug(sdev->rocket);
	stop(dev);
}

static const struct component_master_ops salvo_master_ops = {
	.bind = salvo_device_bind,
	.unbind = salvo_device_unbind,
};

static int salvo_device_probe(struct platform_device *pdev)
{
	struct component_match *match = NULL;
	struct device *dev = &pdev->dev;
	struct device_node *node;
	int ret;

	/* With the default 32-bit mask, buffers above 4 GiB would bounce. */
	ret = dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(DMA_BITS));
	if (ret)
		return ret;
	dma_set_max_seg_size(dev, UINT_MAX);

	/* A core without its IOMMU refuses to probe, and must not keep the others waiting. */
	for_each_compatible_node(node, NULL, SALVO_HW_COMPATIBLE)
		if (of_device_is_available(node) && salvo_hw_iommu_is_enabled(node))
			component_match_add_release(dev, &match, component_release_of,
						    component_compare_of, of_node_get(node));
	if (IS_ERR_OR_NULL(match))
		return match ? PTR_ERR(match) : -ENODEV;

	return component_master_add_with_match(dev, &salvo_master_ops, match);
}

static SALVO_REMOVE_TYPE salvo_device_remove(struct platform_device *pdev)
{
	component_master_del(&pdev->dev, &salvo_master_ops);
	return SALVO_REMOVE_DONE;
}

/* The next kernel or the firmware will switch power domains, which needs the base clock. */
static void salvo_device_shutdown(struct platform_device *pdev)
{
	component_master_del(&pdev->dev, &salvo_master_ops);
}

static struct platform_driver salvo_device_driver = {
	.probe = salvo_device_probe,
	.remove = salvo_device_remove,
	.shutdown = salvo_device_shutdown,
	.driver = {
		.name = PARENT_NAME,
		.pm = &salvo_pm_ops,
		.suppress_bind_attrs = true,
	},
};

static struct platform_driver *const drivers[] = { &salvo_device_driver, &salvo_hw_driver };

int salvo_device_register(void)
{
	struct device_node *node = of_find_compatible_node(NULL, NULL, SALVO_HW_COMPATIBLE);
	int ret;

	of_node_put(node);
	if (!node)
		return -ENODEV;

	ret = platform_register_drivers(drivers, ARRAY_SIZE(drivers));
	if (ret)
		return ret;

	parent_device = platform_device_register_simple(PARENT_NAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(parent_device))
		platform_unregister_drivers(drivers, ARRAY_SIZE(drivers));
	return PTR_ERR_OR_ZERO(parent_device);
}

void salvo_device_unregister(void)
{
	platform_unregister_drivers(drivers, ARRAY_SIZE(drivers));
	platform_device_unregister(parent_device);
}

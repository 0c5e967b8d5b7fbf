// SPDX-License-Identifier: GPL-2.0-only
/* The platform driver of one core. It gathers resources; salvo_device.c joins the cores. */

#include <linux/component.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/pm_runtime.h>
#include <linux/regulator/consumer.h>
#include <linux/sizes.h>

#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_hw.h"

#define CORE0_BASE	0xfdab0000
#define CORE_STRIDE	SZ_64K

static int salvo_hw_bind(struct device *dev, struct device *parent, void *data)
{
	struct salvo_hw *hw = dev_get_drvdata(dev);
	struct salvo_device *sdev = data;

	if (sdev->core_mask & BIT(hw->index))
		return -EEXIST;
	sdev->cores[sdev->core_count++].hw = hw;
	sdev->core_mask |= BIT(hw->index);
	hw->sdev = sdev;
	return 0;
}

static void salvo_hw_unbind(struct device *dev, struct device *parent, void *data)
{
	struct salvo_hw *hw = dev_get_drvdata(dev);

	hw->sdev = NULL;
}

static const struct component_ops salvo_hw_component_ops = {
	.bind = salvo_hw_bind,
	.unbind = salvo_hw_unbind,
};

static int get_registers(struct salvo_hw *hw, struct platform_device *pdev)
{
	static const char *const names[SALVO_WINDOW_COUNT] = { "pc", "cna", "core" };
	resource_size_t offset;

	for (int i = 0; i < SALVO_WINDOW_COUNT; i++) {
		hw->windows[i] = devm_platform_ioremap_resource_byname(pdev, names[i]);
		if (IS_ERR(hw->windows[i]))
			return PTR_ERR(hw->windows[i]);
	}

	/* Cores probe in any order and some are fused off, so only the address tells the number. */
	offset = platform_get_resource_byname(pdev, IORESOURCE_MEM, "pc")->start - CORE0_BASE;
	if (offset >= SALVO_MAX_CORES * CORE_STRIDE || !IS_ALIGNED(offset, CORE_STRIDE))
		return dev_err_probe(hw->dev, -EINVAL, "not at the address of an RK3588 core\n");
	hw->index = offset / CORE_STRIDE;
	return 0;
}

static int get_clocks_and_resets(struct salvo_hw *hw)
{
	int ret;

	hw->clocks[SALVO_CLK_AXI].id = "aclk";
	hw->clocks[SALVO_CLK_AHB].id = "hclk";
	hw->clocks[SALVO_CLK_NPU].id = "npu";
	hw->clocks[SALVO_CLK_APB].id = "pclk";
	ret = devm_clk_bulk_get(hw->dev, ARRAY_SIZE(hw->clocks), hw->clocks);
	if (ret)
		return dev_err_probe(hw->dev, ret, "cannot get the clocks\n");

	hw->resets[0].id = "srst_a";
	hw->resets[1].id = "srst_h";
	ret = devm_reset_control_bulk_get_exclusive(hw->dev, ARRAY_SIZE(hw->resets), hw->resets);
	return ret ? dev_err_probe(hw->dev, ret, "cannot get the resets\n") : 0;
}

/* Optional, because some boards' older trees do not describe the rail. */
static int enable_supply(struct device *dev, const char *name)
{
	int ret = devm_regulator_get_enable_optional(dev, name);

	if (ret && ret != -ENODEV)
		return dev_err_probe(dev, ret, "cannot enable %s-supply\n", name);
	return 0;
}

bool salvo_hw_iommu_is_enabled(const struct device_node *core)
{
	struct device_node *iommu = of_parse_phandle(core, "iommus", 0);
	bool enabled = of_device_is_available(iommu);

	of_node_put(iommu);
	return enabled;
}

static int salvo_hw_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	struct device_node *iommu_node;
	struct salvo_hw *hw;
	int ret;

	if (!device_iommu_mapped(dev))
		return dev_err_probe(dev, -ENXIO, "its IOMMU is missing or disabled\n");

	hw = devm_kzalloc(dev, sizeof(*hw), GFP_KERNEL);
	if (!hw)
		return -ENOMEM;
	hw->dev = dev;
	platform_set_drvdata(pdev, hw);

	iommu_node = of_parse_phandle(dev->of_node, "iommus", 0);
	hw->iommu_node = iommu_node;
	of_node_put(iommu_node);

	hw->irq = platform_get_irq(pdev, 0);
	if (hw->irq < 0)
		return hw->irq;

	ret = get_registers(hw, pdev) ?: get_clocks_and_resets(hw) ?: enable_supply(dev, "npu") ?:
	      enable_supply(dev, "sram");
	if (ret)
		return ret;

	pm_runtime_enable(dev);
	ret = component_add(dev, &salvo_hw_component_ops);
	if (ret)
		pm_runtime_disable(dev);
	return ret;
}

/* Not a devm action: older kernels cut the power domain before they run those. */
static SALVO_REMOVE_TYPE salvo_hw_remove(struct platform_device *pdev)
{
	component_del(&pdev->dev, &salvo_hw_component_ops);
	pm_runtime_suspend(&pdev->dev);
	pm_runtime_disable(&pdev->dev);
	return SALVO_REMOVE_DONE;
}

static int salvo_hw_resume(struct device *dev)
{
	struct salvo_hw *hw = dev_get_drvdata(dev);

	return clk_bulk_prepare_enable(ARRAY_SIZE(hw->clocks), hw->clocks);
}

static int salvo_hw_suspend(struct device *dev)
{
	struct salvo_hw *hw = dev_get_drvdata(dev);

	clk_bulk_disable_unprepare(ARRAY_SIZE(hw->clocks), hw->clocks);
	return 0;
}

static DEFINE_RUNTIME_DEV_PM_OPS(salvo_hw_pm_ops, salvo_hw_suspend, salvo_hw_resume, NULL);

static const struct of_device_id salvo_of_match[] = {
	{ .compatible = SALVO_HW_COMPATIBLE },
	{}
};
MODULE_DEVICE_TABLE(of, salvo_of_match);

struct platform_driver salvo_hw_driver = {
	.probe = salvo_hw_probe,
	.remove = salvo_hw_remove,
	.driver = {
		.name = "salvo",
		.of_match_table = salvo_of_match,
		.pm = &salvo_hw_pm_ops,
	},
};

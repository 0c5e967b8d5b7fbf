/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_HW_H
#define SALVO_HW_H

#include <linux/clk.h>
#include <linux/platform_device.h>
#include <linux/reset.h>

#include "salvo_regs.h"

#define SALVO_HW_COMPATIBLE	"rockchip,rk3588-rknn-core"
#define SALVO_IRQ_DMA_ERROR	(NPU_IRQ_DMA_READ_ERROR | NPU_IRQ_DMA_WRITE_ERROR)

struct salvo_device;
struct salvo_kick;

enum salvo_clock { SALVO_CLK_AXI, SALVO_CLK_AHB, SALVO_CLK_NPU, SALVO_CLK_APB, SALVO_CLK_COUNT };
enum salvo_window { SALVO_WINDOW_PC, SALVO_WINDOW_CNA, SALVO_WINDOW_CORE, SALVO_WINDOW_COUNT };

/**
 * struct salvo_hw - The resources of one core. They last only while its device is bound.
 * @dev: The core's platform device.
 * @sdev: The NPU, while this core is part of it.
 * @iommu_node: Tells this core's IOMMU from the others'. Only ever compared.
 * @windows: The register windows.
 * @clocks: The clocks.
 * @resets: The AXI and AHB resets.
 * @irq: The interrupt, which the IOMMU shares.
 * @index: The physical core number.
 */
struct salvo_hw {
	struct device *dev;
	struct salvo_device *sdev;
	const struct device_node *iommu_node;
	void __iomem *windows[SALVO_WINDOW_COUNT];
	struct clk_bulk_data clocks[SALVO_CLK_COUNT];
	struct reset_control_bulk_data resets[2];
	int irq;
	unsigned int index;
};

extern struct platform_driver salvo_hw_driver;

bool salvo_hw_iommu_is_enabled(const struct device_node *core);

/* Each of these locks up the SoC if the core is unpowered. */
u32 salvo_hw_read(const struct salvo_hw *hw, u32 reg);
u32 salvo_hw_version(const struct salvo_hw *hw);
void salvo_hw_kick(const struct salvo_hw *hw, const struct salvo_kick *kick, u32 copy_address);
u32 salvo_hw_task_counter(const struct salvo_hw *hw);
u32 salvo_hw_pending_irqs(const struct salvo_hw *hw);
u32 salvo_hw_take_irqs(const struct salvo_hw *hw);
void salvo_hw_mask_irqs(const struct salvo_hw *hw);
void salvo_hw_reset(struct salvo_hw *hw);

#endif

// SPDX-License-Identifier: GPL-2.0-only
/* The register sequences of one core. */

#include <linux/delay.h>
#include <linux/io.h>
#include <linux/sizes.h>

#include "salvo_hw.h"
#include "salvo_image.h"

#define RESET_US 10

static void __iomem *reg_address(const struct salvo_hw *hw, u32 reg)
{
	enum salvo_window window = reg >= CORE_S_STATUS ? SALVO_WINDOW_CORE :
				   reg >= CNA_S_STATUS ? SALVO_WINDOW_CNA : SALVO_WINDOW_PC;

	return hw->windows[window] + reg % SZ_4K;
}

static void write_relaxed(const struct salvo_hw *hw, u32 reg, u32 value)
{
	writel_relaxed(value, reg_address(hw, reg));
}

u32 salvo_hw_read(const struct salvo_hw *hw, u32 reg)
{
	return readl(reg_address(hw, reg));
}

u32 salvo_hw_version(const struct salvo_hw *hw)
{
	return salvo_hw_read(hw, PC_VERSION) + lower_16_bits(salvo_hw_read(hw, PC_VERSION_NUM));
}

void salvo_hw_kick(const struct salvo_hw *hw, const struct salvo_kick *kick, u32 copy_address)
{
	/* With any number but its physical one here, a core never finishes a task. */
	u32 pointer = NPU_POINTER_MODE | NPU_POINTER_EXECUTER_TOGGLE | NPU_POINTER_WRITER_TOGGLE |
		      FIELD_PREP(NPU_POINTER_CORE, hw->index);

	/* The units take writes from the CPU only while PC_SEL is set. */
	write_relaxed(hw, PC_BASE_ADDRESS, PC_BASE_ADDRESS_PC_SEL);
	write_relaxed(hw, CNA_S_POINTER, pointer);
	write_relaxed(hw, CORE_S_POINTER, pointer);

	write_relaxed(hw, PC_BASE_ADDRESS, copy_address + kick->offset);
	write_relaxed(hw, PC_REGISTER_AMOUNTS, kick->amount);
	write_relaxed(hw, PC_INTERRUPT_MASK, kick->irq_mask | SALVO_IRQ_DMA_ERROR);
	write_relaxed(hw, PC_INTERRUPT_CLEAR, NPU_IRQ_ALL);
	/* Ping-pong stays off: only then is a task sure to see what the one before it wrote. */
	write_relaxed(hw, PC_TASK_CON, PC_TASK_CON_UNNAMED_14 | PC_TASK_CON_TASK_COUNT_CLEAR |
		      FIELD_PREP(PC_TASK_CON_TASK_NUMBER, kick->task_count));
	write_relaxed(hw, PC_TASK_DMA_BASE_ADDR, 0);

	/* Not relaxed: the patches to the write-combined copy must land first. */
	writel(1, reg_address(hw, PC_OPERATION_ENABLE));
}

/* How many tasks of the kick in flight have ended. The bits above it are flags. */
u32 salvo_hw_task_counter(const struct salvo_hw *hw)
{
	return FIELD_GET(PC_TASK_CON_TASK_NUMBER, salvo_hw_read(hw, PC_TASK_STATUS));
}

u32 salvo_hw_pending_irqs(const struct salvo_hw *hw)
{
	return salvo_hw_read(hw, PC_INTERRUPT_STATUS) & NPU_IRQ_ALL;
}

/* Returns the unmasked interrupts that were pending, and acknowledges them. */
u32 salvo_hw_take_irqs(const struct salvo_hw *hw)
{
	u32 status = salvo_hw_pending_irqs(hw);

	if (status) {
		write_relaxed(hw, PC_OPERATION_ENABLE, 0);
		write_relaxed(hw, PC_INTERRUPT_CLEAR, NPU_IRQ_ALL);
	}
	return status;
}

void salvo_hw_mask_irqs(const struct salvo_hw *hw)
{
	write_relaxed(hw, PC_INTERRUPT_MASK, 0);
	/* The write must arrive before the clocks stop. */
	salvo_hw_read(hw, PC_INTERRUPT_MASK);
}

/* This wipes the core's IOMMU too, which its driver does not notice. */
void salvo_hw_reset(struct salvo_hw *hw)
{
	int ret;

	ret = reset_control_bulk_assert(ARRAY_SIZE(hw->resets), hw->resets);
	udelay(RESET_US);
	if (!ret)
		ret = reset_control_bulk_deassert(ARRAY_SIZE(hw->resets), hw->resets);
	udelay(RESET_US);
	if (ret)
		dev_err_ratelimited(hw->dev, "reset failed: %pe\n", ERR_PTR(ret));
}

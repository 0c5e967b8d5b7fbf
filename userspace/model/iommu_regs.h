/* SPDX-License-Identifier: MIT */
/* The cores' addresses, and the registers and tables of their Rockchip IOMMUs (version 2). */
#ifndef NPU_IOMMU_REGS_H
#define NPU_IOMMU_REGS_H

#include "kernel_shim.h"
#include "npu.h"

#define NPU_CORE_WINDOW		0x10000U
#define NPU_CORE_BASE(core)	(NPU_MMIO_BASE + NPU_CORE_WINDOW * (core))

/* Offsets in a core's window. Only core 0 has bank 0. */
#define MMU_BANKS		2
#define MMU_FIRST_BANK(core)	((core) ? 1U : 0U)
#define MMU_BANK_OFFSET(bank)	(0x9000U + 0x1000 * (bank))

#define MMU_DTE_ADDR		0x00
#define MMU_STATUS		0x04
#define   MMU_STATUS_PAGING	BIT(0)
#define   MMU_STATUS_FAULT	BIT(1)
#define   MMU_STATUS_STALLED	BIT(2)
#define   MMU_STATUS_IDLE	BIT(3)
#define   MMU_STATUS_NO_REPLAY	BIT(4)
#define   MMU_STATUS_WRITE	BIT(5)
#define MMU_COMMAND		0x08
#define MMU_FAULT_ADDR		0x0c
#define MMU_ZAP_LINE		0x10
#define MMU_INT_RAW		0x14
#define MMU_INT_CLEAR		0x18
#define MMU_INT_MASK		0x1c
#define MMU_INT_STATUS		0x20
#define   MMU_INT_FAULT		BIT(0)
#define   MMU_INT_BUS_ERROR	BIT(1)
#define MMU_AUTO_GATING		0x24

enum mmu_command {
	MMU_PAGING_ON,
	MMU_PAGING_OFF,
	MMU_STALL,
	MMU_UNSTALL,
	MMU_ZAP_ALL,
	MMU_FAULT_DONE,
	MMU_RESET,
};

#define MMU_PAGE_SIZE		4096U
#define MMU_TABLE_ENTRIES	1024U
#define MMU_IOVA_DIRECTORY	GENMASK(31, 22)
#define MMU_IOVA_TABLE		GENMASK(21, 12)

/* An entry of the directory or of a table. */
#define MMU_ENTRY_VALID		BIT(0)
#define MMU_ENTRY_READ		BIT(1)
#define MMU_ENTRY_WRITE		BIT(2)
#define MMU_ENTRY_39_36		GENMASK(7, 4)
#define MMU_ENTRY_35_32		GENMASK(11, 8)
#define MMU_ENTRY_31_12		GENMASK(31, 12)

static inline u64 mmu_entry_address(u32 entry)
{
	return (u64)FIELD_GET(MMU_ENTRY_39_36, entry) << 36 |
	       (u64)FIELD_GET(MMU_ENTRY_35_32, entry) << 32 | (entry & MMU_ENTRY_31_12);
}

static inline u32 mmu_entry(u64 address)
{
	return FIELD_PREP(MMU_ENTRY_39_36, address >> 36) |
	       FIELD_PREP(MMU_ENTRY_35_32, address >> 32) | (address & MMU_ENTRY_31_12) |
	       MMU_ENTRY_VALID;
}

#endif

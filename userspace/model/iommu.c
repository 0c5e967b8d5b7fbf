// SPDX-License-Identifier: MIT
/* The IOMMU banks. An IOTLB line keeps neighbouring entries, valid or not, until it is zapped. */
#include <string.h>

#include "model.h"

#define REPLAY_DELAY_NS	1000000
/* A read fault has been seen on core 0's second bank. Writes exercise the other. */
#define READ_BANK	1

static void zap_all(struct mmu_bank *bank)
{
	if (++bank->generation)
		return;
	memset(bank->iotlb, 0, IOTLB_LINES * sizeof(*bank->iotlb));
	bank->generation = 1;
}

void mmu_reset(struct mmu_bank *bank)
{
	*bank = (struct mmu_bank){
		.replay_ns = NPU_NEVER, .generation = bank->generation, .iotlb = bank->iotlb
	};
	if (bank->iotlb)
		zap_all(bank);
}

static struct iotlb_line *line_of(struct mmu_bank *bank, u32 iova)
{
	return &bank->iotlb[iova / MMU_PAGE_SIZE / IOTLB_LINE];
}

static u32 entry_of(const struct iotlb_line *line, u32 iova)
{
	return line->entries[iova / MMU_PAGE_SIZE % IOTLB_LINE];
}

static u32 status_of(const struct mmu_bank *bank)
{
	u32 status = MMU_STATUS_IDLE;

	if (bank->paging)
		status |= MMU_STATUS_PAGING;
	if (bank->stalled)
		status |= MMU_STATUS_STALLED;
	if (!bank->faulted)
		return status | MMU_STATUS_NO_REPLAY;
	return status | MMU_STATUS_FAULT | (bank->fault_is_write ? MMU_STATUS_WRITE : 0);
}

u32 mmu_read(struct core *core, struct mmu_bank *bank, u32 offset)
{
	switch (offset) {
	case MMU_DTE_ADDR:
		return bank->directory;
	case MMU_STATUS:
		return status_of(bank);
	case MMU_FAULT_ADDR:
		return bank->fault_address;
	case MMU_INT_RAW:
		return bank->raw;
	case MMU_INT_MASK:
		return bank->mask;
	case MMU_INT_STATUS:
		return bank->raw & bank->mask;
	case MMU_AUTO_GATING:
		return bank->gating;
	default:
		complain(core->npu, "core %u: IOMMU register %#x cannot be read", core->index,
			 offset);
		return 0;
	}
}

static void run_command(struct core *core, struct mmu_bank *bank, u32 command)
{
	switch (command) {
	case MMU_PAGING_ON:
		bank->paging = true;
		break;
	case MMU_PAGING_OFF:
		bank->paging &= bank->faulted;
		break;
	case MMU_STALL:
		bank->stalled = bank->paging && !bank->faulted;
		break;
	case MMU_UNSTALL:
		bank->stalled = false;
		break;
	case MMU_ZAP_ALL:
		zap_all(bank);
		break;
	case MMU_FAULT_DONE:
		if (bank->faulted && core->npu->switches.fault_replay)
			bank->replay_ns = 0;
		else
			bank->faulted = false;
		break;
	case MMU_RESET:
		if (bank->misses_next_reset)
			bank->misses_next_reset = false;
		else
			mmu_reset(bank);
		break;
	default:
		complain(core->npu, "core %u: unknown IOMMU command %#x", core->index, command);
	}
}

void mmu_write(struct core *core, struct mmu_bank *bank, u32 offset, u32 value)
{
	switch (offset) {
	case MMU_DTE_ADDR:
		bank->directory = value;
		break;
	case MMU_COMMAND:
		run_command(core, bank, value);
		break;
	case MMU_ZAP_LINE:
		line_of(bank, value)->generation = 0;
		break;
	case MMU_INT_CLEAR:
		bank->raw &= ~value;
		break;
	case MMU_INT_MASK:
		bank->mask = value & (MMU_INT_FAULT | MMU_INT_BUS_ERROR);
		break;
	case MMU_AUTO_GATING:
		bank->gating = value;
		break;
	default:
		complain(core->npu, "core %u: IOMMU register %#x cannot be written", core->index,
			 offset);
	}
}

bool mmu_stalled(const struct core *core)
{
	return core->banks[0].stalled || core->banks[1].stalled;
}

static void raise_fault_irq(const struct core *core, struct mmu_bank *bank)
{
	if (core->npu->switches.fault_irq)
		bank->raw |= MMU_INT_FAULT;
}

static void fault(const struct core *core, struct mmu_bank *bank, u32 iova, bool write)
{
	bank->faulted = true;
	bank->fault_is_write = write;
	bank->fault_address = iova;
	raise_fault_irq(core, bank);
}

/* Returns false if paging is off. */
bool mmu_stray_fault(struct core *core)
{
	if (!core->banks[READ_BANK].paging)
		return false;
	fault(core, &core->banks[READ_BANK], 0, false);
	core_update_irq(core);
	return true;
}

u64 mmu_advance(struct core *core, u64 now_ns)
{
	u64 next_ns = NPU_NEVER;

	for (struct mmu_bank *bank = core->banks; bank < core->banks + MMU_BANKS; bank++) {
		if (!bank->replay_ns) {
			bank->replay_ns = now_ns + REPLAY_DELAY_NS;
		} else if (bank->replay_ns <= now_ns) {
			bank->replay_ns = NPU_NEVER;
			raise_fault_irq(core, bank);
			core_update_irq(core);
		}
		next_ns = min(next_ns, bank->replay_ns);
	}
	return next_ns;
}

static bool fill_line(const struct npu_host *host, struct mmu_bank *bank, u32 iova)
{
	u32 first = FIELD_GET(MMU_IOVA_TABLE, iova) / IOTLB_LINE * IOTLB_LINE;
	u64 directory = mmu_entry_address(bank->directory);
	struct iotlb_line *line = line_of(bank, iova);
	u32 table;

	if (!host->read(host->opaque, directory + FIELD_GET(MMU_IOVA_DIRECTORY, iova) * sizeof(u32),
			&table, sizeof(table)))
		return false;
	if (!(table & MMU_ENTRY_VALID))
		memset(line->entries, 0, sizeof(line->entries));
	else if (!host->read(host->opaque, mmu_entry_address(table) + first * sizeof(u32),
			     line->entries, sizeof(line->entries)))
		return false;
	line->generation = bank->generation;
	return true;
}

bool mmu_is_writable(struct core *core, u32 iova)
{
	return entry_of(line_of(&core->banks[READ_BANK], iova), iova) & MMU_ENTRY_WRITE;
}

bool mmu_translate(struct core *core, u32 iova, bool write, u64 *address)
{
	struct mmu_bank *bank = &core->banks[write ? MMU_FIRST_BANK(core->index) : READ_BANK];
	u32 needed = MMU_ENTRY_VALID | (write ? MMU_ENTRY_WRITE : MMU_ENTRY_READ);
	const struct iotlb_line *line = line_of(bank, iova);
	u32 entry;

	if (!bank->paging)
		return undefined(core, "DMA at %#x with the IOMMU's paging off", iova);
	if (line->generation != bank->generation && !fill_line(&core->npu->host, bank, iova)) {
		bank->fault_address = iova;
		bank->raw |= MMU_INT_BUS_ERROR;
		return hang(core, "bus error in the page tables for %#x", iova);
	}
	entry = entry_of(line, iova);
	if ((entry & needed) != needed || (write && core->pc.fault == FAULT_IOMMU)) {
		fault(core, bank, iova, write);
		return hang(core, "IOMMU fault on a %s at %#x", write ? "write" : "read", iova);
	}
	*address = mmu_entry_address(entry) + iova % MMU_PAGE_SIZE;
	return true;
}

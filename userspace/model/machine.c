// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"
#include "npu_board.h"
#include "salvo_regs.h"

/* High enough that both of an entry's upper address fields are in use. */
#define MEMORY_BASE	0x1100000000ULL
#define NO_FRAME	UINT32_MAX
#define DMA_ERRORS	(NPU_IRQ_DMA_READ_ERROR | NPU_IRQ_DMA_WRITE_ERROR)
#define POINTER_TOGGLES	(NPU_POINTER_MODE | NPU_POINTER_EXECUTER_TOGGLE | NPU_POINTER_WRITER_TOGGLE)

/* A page of physical memory. A free one has no size. */
struct frame {
	u8 *memory;
	u32 size, next_free;
};

struct machine_space {
	struct machine *machine;
	u32 root;
	u32 directory[MMU_TABLE_ENTRIES];
};

struct machine {
	struct npu *npu;
	struct frame *frames;
	u32 frame_count, first_free;
	u64 now_ns, next_ns;
	struct {
		struct machine_space *space;
		u32 fault_iova;
		bool irq;
	} cores[NPU_CORES];
	bool complained;
	char complaint[512];
};

static u8 *memory_at(const struct machine *machine, u64 address, size_t size)
{
	u64 index = (address - MEMORY_BASE) / MMU_PAGE_SIZE, offset = address % MMU_PAGE_SIZE;

	if (index >= machine->frame_count || offset + size > machine->frames[index].size)
		return NULL;
	return machine->frames[index].memory + offset;
}

static bool read_memory(void *opaque, u64 address, void *data, size_t size)
{
	const struct machine *machine = opaque;
	const u8 *memory = memory_at(machine, address, size);

	if (!memory)
		return false;
	memcpy(data, memory, size);
	npu_read_ahead(machine->npu, memory + size);
	return true;
}

static bool write_memory(void *machine, u64 address, const void *data, size_t size)
{
	u8 *memory = memory_at(machine, address, size);

	if (memory)
		memcpy(memory, data, size);
	return memory;
}

static void set_irq(void *opaque, unsigned int core, bool level)
{
	struct machine *machine = opaque;

	machine->cores[core].irq = level;
}

static void note_complaint(void *opaque, const char *message)
{
	struct machine *machine = opaque;

	if (!machine->complained)
		snprintf(machine->complaint, sizeof(machine->complaint), "%s", message);
	machine->complained = true;
}

const char *machine_take_complaint(struct machine *machine)
{
	bool complained = machine->complained;

	machine->complained = false;
	return complained ? machine->complaint : NULL;
}

static void write_board(struct machine *machine, u32 offset, u32 value)
{
	npu_mmio_write(machine->npu, NPU_BOARD_BASE + offset, value);
}

static void write_core(struct machine *machine, unsigned int core, u32 offset, u32 value)
{
	npu_mmio_write(machine->npu, NPU_CORE_BASE(core) + offset, value);
}

static u32 read_core(struct machine *machine, unsigned int core, u32 offset)
{
	return npu_mmio_read(machine->npu, NPU_CORE_BASE(core) + offset);
}

static void write_banks(struct machine *machine, unsigned int core, u32 offset, u32 value)
{
	for (unsigned int bank = MMU_FIRST_BANK(core); bank < MMU_BANKS; bank++)
		write_core(machine, core, MMU_BANK_OFFSET(bank) + offset, value);
}

struct machine *machine_create(void)
{
	struct machine *machine = calloc(1, sizeof(*machine));
	const struct npu_host host = {
		machine, read_memory, write_memory, set_irq, note_complaint
	};

	if (!machine)
		return NULL;
	machine->first_free = NO_FRAME;
	machine->next_ns = NPU_NEVER;
	machine->npu = npu_create(&host);
	if (!machine->npu) {
		free(machine);
		return NULL;
	}
	for (unsigned int domain = 0; domain < NPU_BOARD_DOMAINS; domain++)
		write_board(machine, NPU_BOARD_POWER(domain), 1);
	for (unsigned int clock = 0; clock < NPU_BOARD_CLOCKS; clock++)
		write_board(machine, NPU_BOARD_GATE(clock), 1);
	return machine;
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	npu_destroy(machine->npu);
	free(machine->frames);
	free(machine);
}

struct npu *machine_npu(const struct machine *machine)
{
	return machine->npu;
}

static void free_frame(struct machine *machine, u32 index)
{
	machine->frames[index] = (struct frame){ .next_free = machine->first_free };
	machine->first_free = index;
}

/* Give @memory a physical address. Returns the entry that points to it, or 0. */
static u32 add_frame(struct machine *machine, void *memory, u32 size)
{
	u32 index;

	if (machine->first_free == NO_FRAME) {
		u32 count = 2 * machine->frame_count + 64;
		struct frame *frames = reallocarray(machine->frames, count, sizeof(*frames));

		if (!frames)
			return 0;
		machine->frames = frames;
		while (machine->frame_count < count)
			free_frame(machine, machine->frame_count++);
	}
	index = machine->first_free;
	machine->first_free = machine->frames[index].next_free;
	machine->frames[index] = (struct frame){ .memory = memory, .size = size };
	return mmu_entry(MEMORY_BASE + (u64)index * MMU_PAGE_SIZE);
}

static void remove_frame(struct machine *machine, u32 *entry)
{
	if (*entry)
		free_frame(machine, (mmu_entry_address(*entry) - MEMORY_BASE) / MMU_PAGE_SIZE);
	*entry = 0;
}

static u32 *table_of(const struct machine *machine, u32 entry)
{
	return (u32 *)memory_at(machine, mmu_entry_address(entry), MMU_PAGE_SIZE);
}

struct machine_space *machine_space_create(struct machine *machine)
{
	struct machine_space *space = calloc(1, sizeof(*space));

	if (!space)
		return NULL;
	space->machine = machine;
	space->root = add_frame(machine, space->directory, MMU_PAGE_SIZE);
	if (space->root)
		return space;
	free(space);
	return NULL;
}

void machine_space_destroy(struct machine_space *space)
{
	struct machine *machine;

	if (!space)
		return;
	machine = space->machine;
	for (unsigned int core = 0; core < NPU_CORES; core++)
		if (machine->cores[core].space == space)
			machine->cores[core].space = NULL;
	for (u32 i = 0; i < MMU_TABLE_ENTRIES; i++) {
		u32 *table = table_of(machine, space->directory[i]);

		for (u32 page = 0; table && page < MMU_TABLE_ENTRIES; page++)
			remove_frame(machine, &table[page]);
		remove_frame(machine, &space->directory[i]);
		free(table);
	}
	remove_frame(machine, &space->root);
	free(space);
}

static void zap(struct machine_space *space)
{
	for (unsigned int core = 0; core < NPU_CORES; core++)
		if (space->machine->cores[core].space == space)
			write_banks(space->machine, core, MMU_COMMAND, MMU_ZAP_ALL);
}

static bool map_page(struct machine_space *space, u32 iova, void *memory, u32 size, u32 access)
{
	u32 *directory_entry = &space->directory[FIELD_GET(MMU_IOVA_DIRECTORY, iova)];
	u32 *table = table_of(space->machine, *directory_entry);
	u32 entry;

	if (!table) {
		table = calloc(1, MMU_PAGE_SIZE);
		*directory_entry = table ? add_frame(space->machine, table, MMU_PAGE_SIZE) : 0;
		if (!*directory_entry) {
			free(table);
			return false;
		}
	}
	entry = add_frame(space->machine, memory, size);
	if (entry)
		table[FIELD_GET(MMU_IOVA_TABLE, iova)] = entry | access;
	return entry;
}

bool machine_map(struct machine_space *space, u32 iova, void *memory, size_t size, u32 access)
{
	for (size_t at = 0; at < size; at += MMU_PAGE_SIZE) {
		if (!map_page(space, iova + at, (u8 *)memory + at,
			      min_t(size_t, size - at, MMU_PAGE_SIZE), access)) {
			machine_unmap(space, iova, at);
			return false;
		}
	}
	zap(space);
	return true;
}

void machine_unmap(struct machine_space *space, u32 iova, size_t size)
{
	for (u64 at = iova; at < iova + (u64)size; at += MMU_PAGE_SIZE) {
		u32 *table = table_of(space->machine,
				      space->directory[FIELD_GET(MMU_IOVA_DIRECTORY, at)]);

		if (table)
			remove_frame(space->machine, &table[FIELD_GET(MMU_IOVA_TABLE, at)]);
	}
	zap(space);
}

static void attach(struct machine_space *space, unsigned int core)
{
	struct machine *machine = space->machine;

	if (machine->cores[core].space == space)
		return;
	machine->cores[core].space = space;
	write_banks(machine, core, MMU_COMMAND, MMU_RESET);
	write_banks(machine, core, MMU_DTE_ADDR, space->root);
	write_banks(machine, core, MMU_INT_MASK, MMU_INT_FAULT | MMU_INT_BUS_ERROR);
	write_banks(machine, core, MMU_COMMAND, MMU_PAGING_ON);
}

void machine_start(struct machine_space *space, unsigned int core, const struct machine_kick *kick)
{
	u32 pointer = POINTER_TOGGLES | FIELD_PREP(NPU_POINTER_CORE, core);
	struct machine *machine = space->machine;

	attach(space, core);
	write_core(machine, core, PC_BASE_ADDRESS, PC_BASE_ADDRESS_PC_SEL);
	write_core(machine, core, CNA_S_POINTER, pointer);
	write_core(machine, core, CORE_S_POINTER, pointer);
	write_core(machine, core, PC_BASE_ADDRESS, kick->iova);
	write_core(machine, core, PC_REGISTER_AMOUNTS, kick->amount);
	write_core(machine, core, PC_INTERRUPT_MASK, kick->irq_mask | DMA_ERRORS);
	write_core(machine, core, PC_INTERRUPT_CLEAR, kick->irq_mask);
	write_core(machine, core, PC_TASK_CON,
		   PC_TASK_CON_UNNAMED_14 | PC_TASK_CON_TASK_COUNT_CLEAR |
		   FIELD_PREP(PC_TASK_CON_TASK_PP_EN, kick->ping_pong) | kick->tasks);
	write_core(machine, core, PC_TASK_DMA_BASE_ADDR, 0);
	write_core(machine, core, PC_OPERATION_ENABLE, 1);
	machine->next_ns = machine->now_ns;
}

u64 machine_next_ns(const struct machine *machine)
{
	return machine->next_ns;
}

u64 machine_step(struct machine *machine, u64 limit_ns)
{
	u64 until_ns = min(machine->next_ns, limit_ns);

	if (until_ns != NPU_NEVER)
		machine->now_ns = max(machine->now_ns, until_ns);
	machine->next_ns = npu_advance(machine->npu, machine->now_ns);
	return machine->now_ns;
}

static bool has_faulted(struct machine *machine, unsigned int core)
{
	for (unsigned int bank = MMU_FIRST_BANK(core); bank < MMU_BANKS; bank++) {
		if (read_core(machine, core, MMU_BANK_OFFSET(bank) + MMU_INT_STATUS)) {
			machine->cores[core].fault_iova =
				read_core(machine, core, MMU_BANK_OFFSET(bank) + MMU_FAULT_ADDR);
			return true;
		}
	}
	return false;
}

enum machine_outcome machine_poll(struct machine *machine, unsigned int core)
{
	if (machine->cores[core].irq) {
		u32 status = read_core(machine, core, PC_INTERRUPT_STATUS);

		if (status) {
			write_core(machine, core, PC_INTERRUPT_CLEAR, NPU_IRQ_ALL);
			return status & DMA_ERRORS ? MACHINE_DMA_ERROR : MACHINE_DONE;
		}
		if (has_faulted(machine, core))
			return MACHINE_FAULTED;
	}
	return npu_is_working(machine->npu, core) ? MACHINE_BUSY : MACHINE_SILENT;
}

enum machine_outcome machine_run(struct machine_space *space, unsigned int core,
				 const struct machine_kick *kick)
{
	enum machine_outcome outcome;

	machine_start(space, core, kick);
	do {
		machine_step(space->machine, NPU_NEVER);
		outcome = machine_poll(space->machine, core);
	} while (outcome == MACHINE_BUSY && space->machine->next_ns != NPU_NEVER);
	return outcome;
}

u32 machine_fault_iova(const struct machine *machine, unsigned int core)
{
	return machine->cores[core].fault_iova;
}

void machine_reset(struct machine *machine, unsigned int core)
{
	for (int asserted = 1; asserted >= 0; asserted--) {
		write_board(machine, NPU_BOARD_RESET(NPU_BOARD_SRST_A(core)), asserted);
		write_board(machine, NPU_BOARD_RESET(NPU_BOARD_SRST_H(core)), asserted);
	}
	machine->cores[core].space = NULL;
}

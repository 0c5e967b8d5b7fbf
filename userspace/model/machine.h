/* SPDX-License-Identifier: MIT */
/* A small host for the model: memory, page tables, power and its own clock. Not thread-safe. */
#ifndef NPU_MACHINE_H
#define NPU_MACHINE_H

#include "iommu_regs.h"
#include "npu_probe.h"

#define MACHINE_READ	MMU_ENTRY_READ
#define MACHINE_WRITE	MMU_ENTRY_WRITE

struct machine;
/* One IOMMU address space. */
struct machine_space;

struct machine_kick {
	u32 iova, amount, tasks, irq_mask;
	bool ping_pong;
};

enum machine_outcome {
	MACHINE_BUSY,
	MACHINE_DONE,
	/* After these three, the core needs machine_reset(). npu_hang_reason() says more. */
	MACHINE_SILENT,
	MACHINE_FAULTED,
	MACHINE_DMA_ERROR,
};

/* All cores are powered and clocked. Returns NULL if memory is short. */
struct machine *machine_create(void);
/* Destroy its spaces first. */
void machine_destroy(struct machine *machine);
struct npu *machine_npu(const struct machine *machine);

/* The first complaint since the last call, or NULL. The text lasts until the next complaint. */
const char *machine_take_complaint(struct machine *machine);

struct machine_space *machine_space_create(struct machine *machine);
void machine_space_destroy(struct machine_space *space);

/*
 * Show the caller's @memory at the unmapped, page-aligned @iova. If @size ends inside a page, the
 * rest of that page is a bus error. Returns false if memory is short.
 */
bool machine_map(struct machine_space *space, u32 iova, void *memory, size_t size, u32 access);
void machine_unmap(struct machine_space *space, u32 iova, size_t size);

/* Start an idle core in @space, by the register sequence of the mainline driver. */
void machine_start(struct machine_space *space, unsigned int core, const struct machine_kick *kick);

/* When the model next has work, or NPU_NEVER. */
u64 machine_next_ns(const struct machine *machine);
/* Let time pass up to then, but not beyond @limit_ns. Returns the time. */
u64 machine_step(struct machine *machine, u64 limit_ns);

/* Serve the interrupt of a started core. Ask only until it is no longer MACHINE_BUSY. */
enum machine_outcome machine_poll(struct machine *machine, unsigned int core);

/* Start, then step and poll to the end. */
enum machine_outcome machine_run(struct machine_space *space, unsigned int core,
				 const struct machine_kick *kick);

/* The address at which @core last faulted. */
u32 machine_fault_iova(const struct machine *machine, unsigned int core);
void machine_reset(struct machine *machine, unsigned int core);

#endif

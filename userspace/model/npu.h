/* SPDX-License-Identifier: MIT */
/* A register-level model of the RK3588's NPU, as the machine around it sees it. Not thread-safe. */
#ifndef NPU_H
#define NPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NPU_CORES	3
/* The cores, their IOMMUs and the board block of npu_board.h. */
#define NPU_MMIO_BASE	0xfdab0000U
#define NPU_MMIO_SIZE	0x40000U
#define NPU_NEVER	UINT64_MAX

struct npu;

struct npu_host {
	void *opaque;
	/* Physical memory. False is a bus error. */
	bool (*read)(void *opaque, uint64_t address, void *data, size_t size);
	bool (*write)(void *opaque, uint64_t address, const void *data, size_t size);
	/* The line that a core shares with its IOMMU. */
	void (*set_irq)(void *opaque, unsigned int core, bool level);
	/* Something undefined or fatal on silicon has happened; the run must fail. */
	void (*complain)(void *opaque, const char *message);
};

/* The NPU starts as after boot: unpowered, clocks gated, at 200 MHz. */
struct npu *npu_create(const struct npu_host *host);
void npu_destroy(struct npu *npu);

/* Aligned 32-bit accesses by physical address. They run no task. */
uint32_t npu_mmio_read(struct npu *npu, uint64_t address);
void npu_mmio_write(struct npu *npu, uint64_t address, uint32_t value);

/*
 * Do the work that is due by @now_ns, and return when more will be, or NPU_NEVER. Call it after
 * every npu_mmio_write() and npu_control(): what they started begins at this call's @now_ns.
 */
uint64_t npu_advance(struct npu *npu, uint64_t now_ns);

/*
 * Run one text command: "KEY=VALUE" sets a switch or arms a fault, and a bare word asks a question.
 * On failure, returns false with the cause in @reply.
 */
bool npu_control(struct npu *npu, const char *command, char *reply, size_t size);

#endif

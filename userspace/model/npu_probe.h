/* SPDX-License-Identifier: MIT */
/* What a test may see and set in the model, though no bus could. */
#ifndef NPU_PROBE_H
#define NPU_PROBE_H

#include "npu.h"

#define NPU_VERSION		0x46495245
#define NPU_BOOT_RATE_HZ	200000000U

/* The figures of the "counters" and "stats" commands. */
struct npu_counters {
	uint64_t kicks, irqs, mmio, mmu, dram_read, dram_write;
	uint64_t tasks, resets, max_busy, faults, weight_read, command_read;
	uint64_t core_bytes[NPU_CORES], high_bytes, low_bytes, command_writable;
};

/* Called before each DMA access, other than a command fetch, is translated. */
typedef void npu_observer(void *opaque, uint32_t iova, uint32_t size, bool write);

void npu_observe(struct npu *npu, npu_observer *observer, void *opaque);

/*
 * From the host's read(): where the bytes after those just read probably lie. The model only
 * prefetches from there, so that fetching the next weights overlaps multiplying by these.
 */
void npu_read_ahead(struct npu *npu, const void *next);

const struct npu_counters *npu_counters(const struct npu *npu);

/* The replies to "counters" and, less the board's state, to "stats". Both return as snprintf(). */
int npu_format_counters(const struct npu_counters *counters, char *text, size_t size);
int npu_format_stats(const struct npu_counters *counters, char *text, size_t size);

/* Whether @core has been kicked and will do more. */
bool npu_is_working(const struct npu *npu, unsigned int core);

/* Why @core will stay silent until it is reset, or NULL. */
const char *npu_hang_reason(const struct npu *npu, unsigned int core);

/* Leave in an idle core's registers, LUT and CBUF what another client might have. */
void npu_scramble(struct npu *npu, unsigned int core, uint64_t seed);

/* Zero both register groups of every unit. */
void npu_zero_registers(struct npu *npu, unsigned int core);

/* Set a register in both groups. Returns false if no unit has it. */
bool npu_preset(struct npu *npu, unsigned int core, uint32_t offset, uint32_t value);

#endif

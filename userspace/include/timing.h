/* SPDX-License-Identifier: MIT */
/*
 * An estimate of device time, fitted to other people's measurements of tuned boards. libsalvo plans
 * by it and the model's clock runs on it. Documentation/performance.rst says how well each constant
 * is known. Times are in microseconds and clocks in MHz.
 */
#ifndef SALVO_TIMING_H
#define SALVO_TIMING_H

#include <math.h>

#include "kernel_shim.h"

/* A tuned board. */
#define TIMING_NPU_MHZ			1000.0
#define TIMING_DRAM_MHZ			2112.0

/* From submit to wake-up, less the tasks; and a further kick, from the interrupt. */
#define TIMING_JOB_US			24.0
#define TIMING_KICK_US			48.0
/* At TIMING_NPU_MHZ: a linked task's fixed cost, and loading one word of a table. */
#define TIMING_TASK_US			5.0
#define TIMING_TABLE_WORD_US		0.01

/* What one core does in a cycle. Storing is slower while DPU_RDMA fetches an operand. */
#define TIMING_KERNEL_BYTES		1024.0
#define TIMING_READ_BYTES		11.1
#define TIMING_STORE_BYTES		7.0
#define TIMING_FUSED_STORE_BYTES	4.7
#define TIMING_LOOK_UPS			1.6

/* The DRAM's peak in a cycle, the share of it that is reached, and a write's cost in reads. */
#define TIMING_DRAM_BYTES		16.0
#define TIMING_DRAM_SHARE		0.90
#define TIMING_WRITE_COST		1.5

struct timing_board {
	double npu_mhz;
	double dram_mhz;
	double task_us;
};

/* As struct salvo_task_load, which describes each member. */
struct timing_load {
	u64 cycles;
	u64 read;
	u64 written;
	u64 looked_up;
	u32 table_words;
	bool fetches_operand;
};

/* One task, while @cores cores share the DRAM. */
static inline double timing_task_us(const struct timing_load *load, u32 cores,
				    struct timing_board board)
{
	double store_bytes = load->fetches_operand ? TIMING_FUSED_STORE_BYTES : TIMING_STORE_BYTES;
	double traffic = cores * ((double)load->read + TIMING_WRITE_COST * (double)load->written);
	double multiply = (double)load->cycles / board.npu_mhz;
	double fetch = max((double)load->read / (TIMING_READ_BYTES * board.npu_mhz),
			   traffic / (TIMING_DRAM_SHARE * TIMING_DRAM_BYTES * board.dram_mhz));
	double store = max((double)load->written / store_bytes,
			   (double)load->looked_up / TIMING_LOOK_UPS) / board.npu_mhz;
	double fixed = board.task_us + TIMING_TABLE_WORD_US * load->table_words;

	/* The three activities overlap: this is a softened maximum. */
	return fixed * TIMING_NPU_MHZ / board.npu_mhz +
	       cbrt(multiply * multiply * multiply + fetch * fetch * fetch + store * store * store);
}

#endif

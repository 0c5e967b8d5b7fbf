/* SPDX-License-Identifier: MIT */
/* An fp16 matmul as bare register writes, for a caller that closes the task in its own way. */
#ifndef SALVO_RAW_MATMUL_H
#define SALVO_RAW_MATMUL_H

#include "kernel_shim.h"
#include "salvo.h"

/* With so few rows, the features of up to 4096 inputs fit one bank of CBUF. */
#define RAW_MATMUL_ROWS	4

struct slot_offset {
	u32 slot, offset;
};

/* Inputs and outputs are multiples of 32, and all three operands are in the NPU's own layouts. */
struct raw_matmul {
	u32 inputs, outputs;
	struct slot_offset source, weights, result;
};

void raw_matmul_write(struct salvo_commands *commands, const struct raw_matmul *matmul);

#endif

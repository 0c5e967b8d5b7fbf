/* SPDX-License-Identifier: MIT */
/* Small tasks, written out by register. Each needs the registers that it leaves alone at zero. */
#ifndef TESTS_MODEL_TASKS_H
#define TESTS_MODEL_TASKS_H

#include "salvo_regs.h"

#define EW_ADD_FP16		0x108202c0
#define EW_MULTIPLY_FP16	0x108003c4
#define EW_DIVIDE_FP16		0x108303c0
#define EW_OFF			0x383
#define WAIT_MASK		0xf

struct words {
	u64 items[4096];
	u32 count;
};

struct matmul {
	u32 m, k, n, input, weights, output;
	/* int8 to int32, in place of fp16 to fp32. */
	bool int8;
};

void put(struct words *words, u32 reg, u32 value);
void put_enable(struct words *words, u32 engines);

/* Each returns the engines to enable. @pixels are of eight fp16 channels. */
u32 put_matmul(struct words *words, struct matmul shape);
u32 put_add(struct words *words, u32 pixels, u32 first, u32 second, u32 output);
u32 put_lut(struct words *words, u32 pixels, u32 input, u32 output);
u32 put_pool(struct words *words, u32 input, u32 output);

/* Tables that hold the function f(t) = t. */
void put_lut_upload(struct words *words);

#endif

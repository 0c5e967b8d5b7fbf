/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Correct tasks of every kind, for KUnit, the fuzzer and the benchmark to start from. */
#ifndef SALVO_SAMPLE_H
#define SALVO_SAMPLE_H

#include "../image/task.h"

enum sample_kind { SAMPLE_CONV, SAMPLE_DEPTHWISE, SAMPLE_STANDALONE, SAMPLE_POOL, SAMPLE_KINDS };

enum sample_types {
	SAMPLE_FP16,
	SAMPLE_INT8,
	SAMPLE_INT16,
	SAMPLE_FP16_TO_FP32,
	SAMPLE_INT8_TO_INT16,
	SAMPLE_INT8_TO_INT32,
	SAMPLE_INT8_TO_FP16,
	SAMPLE_INT8_TO_FP32,
	SAMPLE_BF16_TO_FP32,
	SAMPLE_TF32_TO_FP32,
	SAMPLE_INT4_TO_INT16,
	SAMPLE_TYPES
};

enum sample_ew {
	SAMPLE_NO_EW,
	SAMPLE_ADD,
	SAMPLE_MUL,
	SAMPLE_DIV,
	SAMPLE_CHANNEL_MUL,
	SAMPLE_ABS,
	SAMPLE_LUT,
	SAMPLE_EWS
};

/* Where BS takes its addend and its multiplier. With registers, BN has them too. */
enum sample_bs { SAMPLE_NO_BS, SAMPLE_REGISTERS, SAMPLE_BIAS, SAMPLE_BIAS_SCALE, SAMPLE_BSS };

enum sample_slot { SLOT_INPUT, SLOT_WEIGHTS, SLOT_OUTPUT, SLOT_OPERAND, SLOT_BIAS, SAMPLE_SLOTS };

/* Along one axis. Zero stands for 1, except in @pad. */
struct sample_axis {
	u16 size;
	u8 kernel;
	u8 stride;
	u8 dilation;
	/* On each side. */
	u8 pad;
};

/* All zero is an fp16 matmul of one row, 32 channels and 32 kernels. */
struct sample_task {
	enum sample_kind kind;
	enum sample_types types;
	enum sample_ew ew;
	enum sample_bs bs;
	struct sample_axis x, y;
	u16 channels;
	u16 kernels;
	/* Output channels at the end that are declared to be padding. */
	u8 unreal_channels;
	/* Pixels by which a row in CBUF, or a plane of a pooling's output, exceeds its contents. */
	u8 slack;
	/* Zero for as few as the input needs. */
	u8 data_banks;
	bool row_major;
	/* Enable the readers of a convolution even if it needs none. */
	bool rdma;
};

/**
 * struct sample - A program being written, and the registers of its next task.
 * @source: The program so far.
 * @words: The array behind @source, which the caller sizes.
 * @relocs: Likewise.
 * @slots: All allow everything, until the caller says otherwise.
 * @values: The next task's registers, by REG_INDEX().
 * @address_slots: The slot of each of its addresses, or DRM_SALVO_NONE.
 * @enable: Its units.
 */
struct sample {
	struct salvo_source source;
	u64 *words;
	struct drm_salvo_reloc *relocs;
	struct drm_salvo_slot slots[SAMPLE_SLOTS];
	u32 values[REG_COUNT];
	u32 address_slots[REG_COUNT];
	u32 enable;
};

/* The most that sample_add() appends. */
#define SAMPLE_TASK_WORDS	(128 + LUT_TABLES * (1 + LUT_ENTRIES))
#define SAMPLE_TASK_RELOCS	6

void sample_init(struct sample *sample, u64 *words, struct drm_salvo_reloc *relocs);

/* Set the next task's registers. */
void sample_describe(struct sample *sample, const struct sample_task *task);
void sample_set(struct sample *sample, u64 field, u32 value);

/* Append to the program. */
void sample_word(struct sample *sample, u64 word);
void sample_write(struct sample *sample, u32 reg, u32 value);
void sample_address(struct sample *sample, u32 reg, u32 slot, u32 offset);
void sample_upload(struct sample *sample, u32 table);
/* Every register of the next task's units. */
void sample_registers(struct sample *sample);
/* A whole task: the tables if it uses them, its registers and the wait word. */
void sample_add(struct sample *sample, const struct sample_task *task);

#endif

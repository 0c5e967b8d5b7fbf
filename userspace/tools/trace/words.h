/* SPDX-License-Identifier: MIT */
/* What the capture library and the readers both need to know about command words. */
#ifndef SALVO_TRACE_WORDS_H
#define SALVO_TRACE_WORDS_H

#include <drm/salvo_accel.h>

#include "format.h"
#include "salvo_regs.h"

/* The PC's limits: words in a task, and tasks in a kick. */
#define TASK_MAX_WORDS		131072U
#define CHAIN_MAX_TASKS		4095U
/* Next address, next amount, sync and enable. */
#define TRAILER_WORDS		4U
#define UNIT_COUNT		8

static inline u32 word_target(u64 word)
{
	return FIELD_GET(NPU_WORD_TARGET, word);
}

static inline u32 word_value(u64 word)
{
	return FIELD_GET(NPU_WORD_VALUE, word);
}

static inline u32 word_reg(u64 word)
{
	return FIELD_GET(NPU_WORD_REG, word);
}

static inline bool word_is_null(u64 word)
{
	return !(word & ~BIT_ULL(48));
}

/* Unit N has the registers from N * 0x1000. The PC is unit 0. */
static inline u32 unit_of(u32 reg)
{
	return reg >> 12;
}

static inline u32 unit_enable_bit(u32 unit)
{
	return BIT(unit) >> 1;
}

/* Whether @word goes to the unit that has its register. */
static inline bool word_is_write(u64 word)
{
	return word_target(word) == (BIT(8 + unit_of(word_reg(word))) | 1);
}

/* Of salvo's programs, from the weakest. */
enum marker { MARKER_NONE, MARKER_CUT, MARKER_STRAND, MARKER_BARRIER };

static inline enum marker word_marker(u64 word)
{
	return word == DRM_SALVO_BARRIER_WORD ? MARKER_BARRIER :
	       word == DRM_SALVO_STRAND_WORD ? MARKER_STRAND :
	       word == DRM_SALVO_CUT_WORD ? MARKER_CUT : MARKER_NONE;
}

/* Whether @word does anything. Other bytes seldom look like such a word. */
static inline bool word_is_command(u64 word)
{
	return (unit_of(word_reg(word)) < UNIT_COUNT && word_is_write(word)) || word_marker(word) ||
	       word_target(word) == NPU_TARGET_SYNC || word_target(word) == NPU_TARGET_ENABLE;
}

static inline bool word_writes_pc(u64 word, u32 reg)
{
	return word_target(word) == NPU_TARGET_PC && word_reg(word) == reg;
}

/* Where a task's trailer sends the PC next. @count is in words, and zero ends the chain. */
struct link {
	u32 address;
	u32 count;
};

static inline void link_take_word(struct link *link, u64 word)
{
	u32 amount = FIELD_GET(PC_REGISTER_AMOUNTS_PC_DATA_AMOUNT, word_value(word));

	if (word_writes_pc(word, PC_BASE_ADDRESS))
		link->address = word_value(word) & PC_BASE_ADDRESS_PC_SOURCE_ADDR;
	else if (word_writes_pc(word, PC_REGISTER_AMOUNTS))
		link->count = amount ? 2 * (amount + 1) : 0;
}

/* The TRACE_ACCESS_* bit of the data address that @word sets, or zero. */
static inline u32 word_access(u64 word)
{
	switch (word_reg(word)) {
	case CNA_FEATURE_DATA_ADDR:
	case CNA_DCOMP_ADDR0:
	case RDMA_SRC_BASE_ADDR:
	case RDMA_BS_BASE_ADDR:
	case RDMA_BN_BASE_ADDR:
	case RDMA_EW_BASE_ADDR:
	case PPU_RDMA_SRC_BASE_ADDR:
		return TRACE_ACCESS_READ;
	case DPU_DST_BASE_ADDR:
	case PPU_DST_BASE_ADDR:
		return TRACE_ACCESS_WRITE;
	default:
		return 0;
	}
}

/* The number of words up to and including the first enable word, or @count if there is none. */
static inline size_t task_length(const u64 *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (word_target(words[i]) == NPU_TARGET_ENABLE)
			return i + 1;
	return count;
}

#endif

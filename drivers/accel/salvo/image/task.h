/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One task of a program, as the parser, the rules and the linker share it. */
#ifndef SALVO_IMAGE_TASK_H
#define SALVO_IMAGE_TASK_H

#include "../salvo_image.h"
#include "../salvo_limits.h"
#include "../salvo_regs.h"

/* The unit of all DMA: this many bytes' worth of channels of one pixel. */
#define ATOM_BYTES		16

#define LUT_TABLES		2
#define LUT_ENTRIES		513

/* The enable masks that are known to work. */
#define ENABLE_CONV		(NPU_ENABLE_CNA | NPU_ENABLE_CORE | NPU_ENABLE_DPU)
#define ENABLE_CONV_RDMA	(ENABLE_CONV | NPU_ENABLE_RDMA)
#define ENABLE_STANDALONE	(NPU_ENABLE_DPU | NPU_ENABLE_RDMA)
#define ENABLE_POOL		(NPU_ENABLE_PPU | NPU_ENABLE_PPU_RDMA)

#define POINTER_TOGGLE \
	(NPU_POINTER_MODE | NPU_POINTER_EXECUTER_TOGGLE | NPU_POINTER_WRITER_TOGGLE)
#define POINTER_CLEAR		(NPU_POINTER_EXECUTER_CLEAR | NPU_POINTER_WRITER_CLEAR)

/* A register's offset holds its unit and its number there. No other bit is ever set. */
#define REG_UNIT		GENMASK(14, 12)
#define REG_NUMBER		GENMASK(8, 2)
#define UNIT_COUNT		8
#define UNIT_REGS		128
#define REG_COUNT		(UNIT_COUNT * UNIT_REGS)
#define UNIT_OF(reg)		(((reg) & REG_UNIT) >> 12)
#define REG_INDEX(reg)		(UNIT_OF(reg) * UNIT_REGS + (((reg) & REG_NUMBER) >> 2))

/* A field of a register as one constant: the offset above the mask. */
#define FIELD_AT(reg, mask)	((u64)(reg) << 32 | (mask))
#define FIELD(reg, name)	FIELD_AT(reg, reg##_##name)
#define WHOLE(reg)		FIELD_AT(reg, U32_MAX)
#define GET(task, reg, name)	salvo_task_field(task, FIELD_AT(reg, reg##_##name))

enum salvo_register_kind {
	SALVO_REG_FORBIDDEN,
	SALVO_REG_PLAIN,
	/* Any value but zero turns on a mode that nothing is known to bound. */
	SALVO_REG_ZERO,
	SALVO_REG_ADDRESS,
	/* These two act when written, so the linker writes its own and nothing is inherited. */
	SALVO_REG_POINTER,
	SALVO_REG_LUT_PORT,
};

/* What stands before a task. Each implies those listed before it. */
enum salvo_marker {
	SALVO_MARKER_NONE,
	SALVO_MARKER_CUT,
	SALVO_MARKER_STRAND,
	SALVO_MARKER_BARRIER,
};

struct salvo_register {
	enum salvo_register_kind kind;
	u32 forbidden_bits;
};

/* @first and @last span the registers that a task sets, S_POINTER aside. */
struct salvo_unit {
	u16 target;
	u16 enable;
	u16 first;
	u16 last;
};

extern const struct salvo_register salvo_registers[REG_COUNT];
extern const struct salvo_unit salvo_units[UNIT_COUNT];

/**
 * struct salvo_task - The state of a program at the word that closes a task.
 * @values: Each register's value, by REG_INDEX().
 * @origins: The word that last wrote each register, or DRM_SALVO_NONE.
 * @slots: The slot of each address register's relocation, or DRM_SALVO_NONE.
 * @lut: The tables as last uploaded.
 * @lut_loaded: Bit N is set if its strand has uploaded table N.
 * @lut_uploads: Bit N is set if this task uploads table N.
 * @index: The task's number.
 * @closing_word: The index of its wait or enable word.
 * @enable: The units that it starts.
 * @marker: The strongest marker before it. The first task has a barrier.
 * @fresh: It may rely on nothing that an earlier task left in the core.
 * @synced: Whether its trailer has a sync word.
 * @refusal: Where a refusal goes.
 */
struct salvo_task {
	u32 values[REG_COUNT];
	u32 origins[REG_COUNT];
	u32 slots[REG_COUNT];
	u16 lut[LUT_TABLES][LUT_ENTRIES];
	u32 lut_loaded;
	u32 lut_uploads;
	u32 index;
	u32 closing_word;
	u32 enable;
	enum salvo_marker marker;
	bool fresh;
	bool synced;
	struct drm_salvo_refusal *refusal;
};

/**
 * struct salvo_parser - Reads a source task by task.
 * @source: The program. Its relocations have passed salvo_source_check().
 * @next_word: The first word of the next task.
 * @next_reloc: The first relocation not yet reached.
 * @next_restart: The first restart not yet reached.
 * @task_count: Tasks read so far.
 * @settings: By REG_INDEX(), the word that writes 0 to each register that only stores its value.
 *	For any other, a word that matches no write.
 * @task: The last task read.
 */
struct salvo_parser {
	const struct salvo_source *source;
	u32 next_word;
	u32 next_reloc;
	u32 next_restart;
	u32 task_count;
	u64 settings[REG_COUNT];
	struct salvo_task task;
};

static inline u32 salvo_task_value(const struct salvo_task *task, u32 reg)
{
	return task->values[REG_INDEX(reg)];
}

static inline u32 salvo_task_slot(const struct salvo_task *task, u32 reg)
{
	return task->slots[REG_INDEX(reg)];
}

static inline u32 salvo_task_field(const struct salvo_task *task, u64 field)
{
	u32 mask = field & U32_MAX;

	return (salvo_task_value(task, field >> 32) & mask) >> __ffs(mask);
}

/* The kind of register that @word writes; forbidden unless its target owns the register. */
static inline enum salvo_register_kind salvo_word_kind(u64 word)
{
	u32 reg = FIELD_GET(NPU_WORD_REG, word);

	if (reg & ~(REG_UNIT | REG_NUMBER) ||
	    FIELD_GET(NPU_WORD_TARGET, word) != salvo_units[UNIT_OF(reg)].target)
		return SALVO_REG_FORBIDDEN;
	return salvo_registers[REG_INDEX(reg)].kind;
}

static inline u64 salvo_word(u64 target, u64 reg, u64 value)
{
	return FIELD_PREP(NPU_WORD_TARGET, target) | FIELD_PREP(NPU_WORD_VALUE, value) |
	       FIELD_PREP(NPU_WORD_REG, reg);
}

static inline bool salvo_word_is(u64 word, u32 target, u32 reg)
{
	return (word & ~NPU_WORD_VALUE) == salvo_word(target, reg, 0);
}

/* registers.c */
void salvo_registers_reset(struct salvo_task *task);
void salvo_registers_complete(struct salvo_task *task);

/* refuse.c */
void salvo_refusal_clear(struct drm_salvo_refusal *refusal);
int salvo_refuse(struct drm_salvo_refusal *refusal, enum drm_salvo_reason reason, u64 value,
		 u64 limit);
int salvo_refuse_task(const struct salvo_task *task, enum drm_salvo_reason reason, u64 value,
		      u64 limit);
int salvo_refuse_register(const struct salvo_task *task, u32 reg, enum drm_salvo_reason reason,
			  u64 limit);
int salvo_refuse_field(const struct salvo_task *task, u64 field, enum drm_salvo_reason reason,
		       u64 limit);

/* source.c */
int salvo_source_check(const struct salvo_source *source, struct drm_salvo_refusal *refusal);

/* parse.c */
void salvo_parser_init(struct salvo_parser *parser, const struct salvo_source *source,
		       struct drm_salvo_refusal *refusal);
void salvo_parser_rewind(struct salvo_parser *parser);
int salvo_parser_next(struct salvo_parser *parser);

#endif

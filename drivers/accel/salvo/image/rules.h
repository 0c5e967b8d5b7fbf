/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The language of the rules. Each engine first describes a task: its traits, facts worked out from
 * its registers, and how far each address reaches. Then its table of rules is run over that
 * description. Describing comes before any check, so it must be safe for every register value.
 */
#ifndef SALVO_IMAGE_RULES_H
#define SALVO_IMAGE_RULES_H

#include "task.h"

enum salvo_trait {
	/* The kind of task */
	SALVO_TRAIT_CONV,
	SALVO_TRAIT_HAS_RDMA,
	SALVO_TRAIT_FLOAT,
	SALVO_TRAIT_INT16,
	/* A precision that has been seen only in a matmul with every DPU stage off. */
	SALVO_TRAIT_BARE_MATMUL,
	/* It has been seen to fail in a chain. */
	SALVO_TRAIT_OWN_KICK,
	/* Shapes */
	SALVO_TRAIT_DEPTHWISE,
	SALVO_TRAIT_PARTIAL_GROUPS,
	SALVO_TRAIT_ROW_MAJOR_INPUT,
	SALVO_TRAIT_NEGATIVE_STRIDE,
	SALVO_TRAIT_WIDE_ROWS,
	SALVO_TRAIT_ONE_COLUMN,
	SALVO_TRAIT_ONE_PLANE,
	SALVO_TRAIT_WEIGHT_REUSE,
	/* The DPU's active stages */
	SALVO_TRAIT_CPEND,
	SALVO_TRAIT_BS_ADD,
	SALVO_TRAIT_BS_MUL,
	SALVO_TRAIT_BN_ADD,
	SALVO_TRAIT_BN_MUL,
	SALVO_TRAIT_EW_OP,
	SALVO_TRAIT_EW_ALU,
	SALVO_TRAIT_EW_MEMORY,
	SALVO_TRAIT_EW_CONVERTER,
	SALVO_TRAIT_DIVIDE,
	SALVO_TRAIT_LUT,
	SALVO_TRAIT_OFFSET_FIRST,
	/* Readers */
	SALVO_TRAIT_MAIN_READER,
	SALVO_TRAIT_PER_CHANNEL,
};

/* A value that a rule can compare a field with. */
enum salvo_fact {
	SALVO_FACT_OUT_WIDTH,
	SALVO_FACT_OUT_PIXELS,
	SALVO_FACT_PLANE_BYTES,
	SALVO_FACT_FP16_OUTPUT,
	SALVO_FACT_OPERAND_SIZE,
	SALVO_FACT_BS_OPERANDS,
	SALVO_FACT_SIZE_E,
	/* Convolution */
	SALVO_FACT_DPU_PRECISION,
	SALVO_FACT_OUT_PRECISIONS,
	SALVO_FACT_CHANNEL_STEP,
	SALVO_FACT_KERNEL_STEP,
	SALVO_FACT_MIN_REAL_CHANNEL,
	SALVO_FACT_MAX_REAL_CHANNEL,
	SALVO_FACT_LAST_CHANNEL,
	SALVO_FACT_MIN_ORIG_CHANNEL,
	SALVO_FACT_MAX_ORIG_CHANNEL,
	SALVO_FACT_KERNEL_BYTES,
	SALVO_FACT_WEIGHT_BYTES,
	SALVO_FACT_LINE_STRIDE,
	SALVO_FACT_COLUMNS_USED,
	SALVO_FACT_MIN_SURF_STRIDE,
	SALVO_FACT_ENTRIES,
	SALVO_FACT_MIN_DATA_BANKS,
	SALVO_FACT_OTHER_BANKS,
	SALVO_FACT_MIN_WEIGHT_BANKS,
	SALVO_FACT_RESIDENT_WEIGHT_BANKS,
	/* A window along the width; the same three follow for the height. */
	SALVO_FACT_SPAN_X,
	SALVO_FACT_MIN_LAST_X,
	SALVO_FACT_MAX_LAST_X,
	SALVO_FACT_SPAN_Y,
	SALVO_FACT_MIN_LAST_Y,
	SALVO_FACT_MAX_LAST_Y,
	/* Readers */
	SALVO_FACT_OPERAND_PITCH,
	SALVO_FACT_FUSED_NOTCH,
	SALVO_FACT_ODD_PLANES,
	/* Pooling */
	SALVO_FACT_LINE_BYTES,
	SALVO_FACT_IN_PLANE_BYTES,
	SALVO_FACT_PITCH_ATOMS,
	SALVO_FACT_COUNT
};

/* The DMA channels that a task can use, each with one address register. */
enum salvo_dma {
	SALVO_DMA_FEATURES,
	SALVO_DMA_WEIGHTS,
	SALVO_DMA_OUTPUT,
	SALVO_DMA_MAIN,
	SALVO_DMA_BS,
	SALVO_DMA_EW,
	SALVO_DMA_POOL_OUTPUT,
	SALVO_DMA_POOL_INPUT,
	SALVO_DMA_COUNT
};

struct salvo_dma_channel {
	u16 reg;
	u16 access;
};

extern const struct salvo_dma_channel salvo_dma_channels[SALVO_DMA_COUNT];

/**
 * struct salvo_shape - What a task does. Meaningful only once its rules have passed.
 * @traits: One bit per &enum salvo_trait.
 * @facts: By &enum salvo_fact.
 * @reach: How many bytes from its address each channel may touch. Zero if it is off.
 * @bytes: How many bytes all channels move.
 * @macs: Multiply-accumulates, counting the lanes that the shape leaves idle.
 */
struct salvo_shape {
	u32 traits;
	u64 facts[SALVO_FACT_COUNT];
	u64 reach[SALVO_DMA_COUNT];
	u64 bytes;
	u64 macs;
};

/* When a rule applies. Conditions joined with | must all hold. */
#define ALWAYS			0
#define IF(trait)		BIT_ULL(SALVO_TRAIT_##trait)
#define UNLESS(trait)		BIT_ULL(32 + SALVO_TRAIT_##trait)

/* A limit is a 32-bit constant, another FIELD(), or a FACT(), which poses as a field. */
#define FACT_REGISTER		1
#define FACT(name)		FIELD_AT(FACT_REGISTER, SALVO_FACT_##name)

/* What a rule demands of its field. The reason for the refusal also selects the comparison. */
#define NO_KNOWN_BOUND		{ DRM_SALVO_REASON_UNBOUNDED, 0 }
#define BOUNDED_ONLY_AT(limit)	{ DRM_SALVO_REASON_UNBOUNDED, limit }
#define DEFINED_ONLY_AT(limit)	{ DRM_SALVO_REASON_UNDEFINED, limit }
#define ONE_OF(codes)		{ DRM_SALVO_REASON_CODE, codes }
#define AT_LEAST(limit)		{ DRM_SALVO_REASON_TOO_SMALL, limit }
#define AT_MOST(limit)		{ DRM_SALVO_REASON_TOO_LARGE, limit }
#define MULTIPLE_OF(limit)	{ DRM_SALVO_REASON_NOT_MULTIPLE, limit }
#define EQUALS(limit)		{ DRM_SALVO_REASON_MISMATCH, limit }
#define READER_NEEDS(limit)	{ DRM_SALVO_REASON_READER, limit }
#define BANKS_FOR(limit)	{ DRM_SALVO_REASON_BANKS, limit }

#define PRECISION(name)		BIT(NPU_PRECISION_##name)

struct salvo_rule {
	u64 when;
	u64 field;
	struct {
		enum drm_salvo_reason reason;
		u64 limit;
	} demand;
};

/**
 * struct salvo_engine - The rules of one part of the core.
 * @enable: The bit of an enable mask that makes them apply.
 * @describe: Adds this engine's share to a shape.
 * @rules: The rules, in the order that gives the most telling refusal.
 * @rule_count: Length of @rules.
 */
struct salvo_engine {
	u32 enable;
	void (*describe)(const struct salvo_task *task, struct salvo_shape *shape);
	const struct salvo_rule *rules;
	u32 rule_count;
};

#define SALVO_ENGINE_COUNT	4

extern const struct salvo_engine salvo_conv_engine;
extern const struct salvo_engine salvo_dpu_engine;
extern const struct salvo_engine salvo_rdma_engine;
extern const struct salvo_engine salvo_pool_engine;
extern const struct salvo_engine *const salvo_engines[SALVO_ENGINE_COUNT];

static inline bool salvo_shape_is(const struct salvo_shape *shape, u64 when)
{
	return ((shape->traits | (u64)~shape->traits << 32) & when) == when;
}

static inline void salvo_shape_mark(struct salvo_shape *shape, enum salvo_trait trait, bool holds)
{
	shape->traits |= holds ? BIT(trait) : 0;
}

/* From the start of the first to the end of the last of @count items. Saturates. */
static inline u64 salvo_span(u64 count, u64 pitch, u64 item_size)
{
	u64 span;

	if (check_mul_overflow(count - 1, pitch, &span) ||
	    check_add_overflow(span, item_size, &span))
		return U64_MAX;
	return span;
}

/* The bytes that @count elements take. */
static inline u32 salvo_bytes(u32 count, u32 precision)
{
	switch (precision) {
	case NPU_PRECISION_INT4:
		return DIV_ROUND_UP(count, 2);
	case NPU_PRECISION_INT8:
		return count;
	case NPU_PRECISION_INT16:
	case NPU_PRECISION_FP16:
	case NPU_PRECISION_BF16:
		return 2 * count;
	default:
		return 4 * count;
	}
}

static inline u32 salvo_planes(u32 channels, u32 precision)
{
	return DIV_ROUND_UP(salvo_bytes(channels, precision), ATOM_BYTES);
}

/* The operands of the BS stage that can come from memory, as in BRDMA_DATA_USE. */
#define BS_ADDEND		BIT(0)
#define BS_CPEND		BIT(1)
#define BS_MULTIPLIER		BIT(2)

#define CBUF_OPERANDS		2
#define CBUF_OPERAND_FIELDS	9

/* What the previous task left in CBUF. */
struct salvo_cbuf {
	bool loaded;
	struct {
		u32 slot;
		u32 fields[CBUF_OPERAND_FIELDS];
	} operands[CBUF_OPERANDS];
};

/* cbuf.c */
int salvo_cbuf_advance(struct salvo_cbuf *cbuf, const struct salvo_task *task);

/* check.c */
void salvo_task_describe(const struct salvo_task *task, struct salvo_shape *shape);
const struct salvo_rule *salvo_task_broken_rule(const struct salvo_task *task,
						const struct salvo_shape *shape);
int salvo_task_check(const struct salvo_task *task, const struct drm_salvo_slot *slots,
		     struct salvo_shape *shape);

#endif

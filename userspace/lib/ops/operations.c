// SPDX-License-Identifier: MIT
#include "operations.h"

#include "append.h"
#include "attention.h"
#include "digit_matmul.h"
#include "elementwise.h"
#include "head_norm.h"
#include "host/convert.h"
#include "matmul.h"
#include "pack_digits.h"
#include "pick.h"
#include "quantize.h"
#include "reorder.h"
#include "rms_norm.h"
#include "rope.h"
#include "rotate.h"
#include "row_norm.h"
#include "silu.h"
#include "softmax.h"
#include "sum.h"
#include "swiglu.h"

static const struct {
	void (*lower)(struct lowering *lowering, const struct step *step);
	/* In the plain layout, and in the head layout. */
	enum division plain, heads;
} operations[OPERATION_COUNT] = {
	[OPERATION_INPUT] = { NULL, DIVIDE_NOT, DIVIDE_COLUMNS },
	[OPERATION_RMS_NORM] = { lower_rms_norm, DIVIDE_ROWS, DIVIDE_COLUMNS },
	[OPERATION_MATMUL] = { lower_matmul, DIVIDE_COLUMNS, DIVIDE_COLUMNS },
	[OPERATION_ROPE] = { lower_rope, DIVIDE_COLUMNS, DIVIDE_COLUMNS },
	[OPERATION_ADD] = { lower_add, DIVIDE_COLUMNS, DIVIDE_COLUMNS },
	[OPERATION_MULTIPLY] = { lower_multiply, DIVIDE_COLUMNS, DIVIDE_COLUMNS },
	[OPERATION_SILU] = { lower_silu, DIVIDE_COLUMNS, DIVIDE_COLUMNS },
	[OPERATION_SOFTMAX] = { .lower = lower_softmax },
	[OPERATION_REORDER] = { .lower = lower_reorder },
	[OPERATION_SUM] = { .lower = lower_sum, .plain = DIVIDE_PIECES },
	[OPERATION_QUANTIZE] = { .lower = lower_quantize, .plain = DIVIDE_ROWS },
	[OPERATION_PACK_DIGITS] = { .lower = lower_pack_digits, .plain = DIVIDE_PIECES },
	[OPERATION_DIGIT_MATMUL] = { .lower = lower_digit_matmul },
	[OPERATION_SWIGLU] = { .lower = lower_swiglu },
	[OPERATION_HEAD_NORM] = { .lower = lower_head_norm },
	[OPERATION_ROTATE] = { .lower = lower_rotate },
	[OPERATION_APPEND_KEYS] = { .lower = lower_append_keys },
	[OPERATION_APPEND_VALUES] = { .lower = lower_append_values },
	[OPERATION_ATTENTION] = { .lower = lower_attention },
	[OPERATION_PICK] = { .lower = lower_pick },
};

void lower_step(struct lowering *lowering, const struct step *step)
{
	operations[step->node->operation].lower(lowering, step);
}

enum division operation_division(const struct node *node, u32 head_dim)
{
	if (node->part)
		return DIVIDE_PART;
	if (node->operation == OPERATION_SUM && node->operand_count == 1)
		return DIVIDE_NOT;
	return head_dim ? operations[node->operation].heads : operations[node->operation].plain;
}

u32 operation_planes(const struct node *node, u32 channels)
{
	if (node->operation == OPERATION_QUANTIZE)
		return quantize_planes(node);
	return channels * type_size(node->type) / ATOM_BYTES;
}

bool operation_needs_home(const struct node *node)
{
	if (node->operation == OPERATION_QUANTIZE)
		return quantize_needs_room(node);
	return node->operation == OPERATION_RMS_NORM && row_norm_applies(node);
}

struct cube operation_home(struct lowering *lowering, const struct node *user, u32 lead,
			   enum purpose purpose)
{
	u32 row = user->columns / ATOM_HALVES, planes = lead + RUN_PLANES * row;
	u16 *data = constant_start(lowering, (u64)planes * ATOM_BYTES);

	if (data && user->epsilon)
		row_norm_tail(user, data + (size_t)(lead + row) * ATOM_HALVES);
	return cube_planes(constant_finish(lowering, data, planes, 1, purpose), 0, lead + row);
}

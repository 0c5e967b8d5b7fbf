/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_MATMUL_H
#define SALVO_LIB_OPS_MATMUL_H

#include "step.h"

void lower_matmul(struct lowering *lowering, const struct step *step);

/* The most rows that one task multiplies by a slice. */
u32 matmul_max_rows(const struct salvo_weights *weights);

/* One slice of @x times the weights from column @output on. The task has no output yet. */
struct task matmul_slice(struct lowering *lowering, const struct salvo_weights *weights,
			 struct cube x, u32 slice, u32 output);

/* The bias of those columns in every row, to be given back; or a cube of no planes. */
struct cube matmul_bias(struct lowering *lowering, const struct salvo_weights *weights,
			struct column_range columns, u32 rows);

#endif

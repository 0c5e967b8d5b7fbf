// SPDX-License-Identifier: MIT
/* The copy between the plain layout and the head layout, one head at a time. */
#include "reorder.h"

void lower_reorder(struct lowering *lowering, const struct step *step)
{
	u32 head_dim = step->head_dim ?: step->source_head_dim, width = step->node->columns;
	struct cube heads = step->head_dim ? step->out : step->in[0];
	struct cube plain = step->head_dim ? step->in[0] : step->out;
	u32 padding = step->columns.count - width;

	for (u32 column = 0; column < width; column += head_dim) {
		struct cube head = cube_rows(heads, column / head_dim * step->rows, step->rows);
		struct cube columns = cube_channels(plain, column, head_dim);

		emit_copy(lowering, step->head_dim ? head : columns,
			  step->head_dim ? columns : head);
	}
	if (padding)
		emit_copy(lowering, cube_channels(plain, width, padding),
			  constant_filled(lowering, 0, padding / ATOM_HALVES, step->rows));
}

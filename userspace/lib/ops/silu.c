// SPDX-License-Identifier: MIT
#include "silu.h"

#include "tables.h"

void lower_silu(struct lowering *lowering, const struct step *step)
{
	emit_silu(lowering, step->out, step->in[0], false);
}

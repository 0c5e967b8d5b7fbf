/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_RMS_NORM_H
#define SALVO_LIB_OPS_RMS_NORM_H

#include "step.h"

void lower_rms_norm(struct lowering *lowering, const struct step *step);

/* The norm of the step's operand into @out, times @gain if the node has none. */
void emit_rms_norm(struct lowering *lowering, const struct step *step, struct cube out, float gain);

#endif

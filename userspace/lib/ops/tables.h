/* SPDX-License-Identifier: MIT */
/* Functions that are looked up, and the passes that do it. */
#ifndef SALVO_LIB_OPS_TABLES_H
#define SALVO_LIB_OPS_TABLES_H

#include "emit.h"

/* What stands for 1 among the exponentials. */
#define EXP_ONE		16384.0f

/*
 * With @upper_only a function takes half as many entries, so that less of another table need be
 * put back after it.
 */
void emit_silu(struct lowering *lowering, struct cube out, struct cube x, bool upper_only);

/* @out = EXP_ONE * exp(@x), for x up to 0. A NaN gives infinity, or zero. @out may be @x. */
void emit_exponentials(struct lowering *lowering, struct cube out, struct cube x, bool upper_only);

/* The fp16 bits of HALF_TABLE_UNIT times the index. They are linear between powers of two. */
#define HALF_TABLE_UNIT	(1.0 / 524288)
extern const struct lut half_table;

#endif

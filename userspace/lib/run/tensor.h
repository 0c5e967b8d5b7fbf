/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_TENSOR_H
#define SALVO_LIB_TENSOR_H

#include "chain.h"

/* Row i takes @positions[i], or without that array @first + i. */
void chain_write_angles(struct salvo_chain *chain, u32 first, const u32 *positions);

/* Looks at the outputs of a run that has ended. Fails with ERANGE if fp16 overflowed. */
int chain_check_overflow(struct salvo_chain *chain);

#endif

/* SPDX-License-Identifier: MIT */
/* The angles that a model's RoPE settings stand for. */
#ifndef SALVO_ROPE_ANGLES_H
#define SALVO_ROPE_ANGLES_H

#include "rope_config.h"

/* Radians a position for @pair, which is that dimension and the one half the turned ones on. */
double rope_frequency(const struct rope_config *rope, u32 head_dim, u32 pair);

/* Whether sequences of these two lengths have different frequencies. */
bool rope_differs(const struct rope_config *rope, u32 length, u32 other_length);

#endif

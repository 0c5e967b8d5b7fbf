/* SPDX-License-Identifier: MIT */
#ifndef SALVO_FUZZ_REPAIR_H
#define SALVO_FUZZ_REPAIR_H

#include "salvo_image.h"

/* Set a refused field to just the limit that the refusal names, at the cost of one of @repairs. */
bool repair_field(u64 *words, u32 *repairs, const struct drm_salvo_refusal *refusal);

#endif

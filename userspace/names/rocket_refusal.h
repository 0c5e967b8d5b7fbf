/* SPDX-License-Identifier: MIT */
/* Why the node for rocket's programs refused a SUBMIT, in words. */
#ifndef SALVO_ROCKET_REFUSAL_H
#define SALVO_ROCKET_REFUSAL_H

#include "refusal.h"

/* @refusal is in the client's terms: its word counts within its task, and its slot is a handle. */
void salvo_rocket_refusal_format(int error, const struct drm_salvo_refusal *refusal, char *text,
				 size_t size);

#endif

/* SPDX-License-Identifier: MIT */
/* The validator's refusals, in words. libsalvo and the tools each link a copy. */
#ifndef SALVO_REFUSAL_H
#define SALVO_REFUSAL_H

#include <stddef.h>

#include <drm/salvo_accel.h>

/* Enough for every sentence. */
#define SALVO_REFUSAL_TEXT_SIZE	256

/* Write "word N (task T, UNIT REGISTER): what is wrong" into @text, cut to @size as by snprintf. */
void salvo_refusal_format(const struct drm_salvo_refusal *refusal, char *text, size_t size);

/* Only the part up to what is wrong. It is empty if no word is at fault. */
void salvo_refusal_format_place(const struct drm_salvo_refusal *refusal, char *text, size_t size);

#endif

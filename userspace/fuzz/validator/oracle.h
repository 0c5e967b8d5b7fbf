/* SPDX-License-Identifier: MIT */
/* The validator's promise, checked on the model. */
#ifndef SALVO_FUZZ_ORACLE_H
#define SALVO_FUZZ_ORACLE_H

#include "salvo_image.h"

/* The largest slot that the oracle can place. */
#define ORACLE_SLOT_SIZE	(512U << 20)

/* Run an accepted @image after two different earlier jobs. Aborts if the promise is broken. */
void oracle_check(const struct salvo_image *image, const struct salvo_source *source);

#endif

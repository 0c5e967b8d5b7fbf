/* SPDX-License-Identifier: MIT */
/* The NPU's operating points. */
#ifndef SALVO_OVERLAY_RATES_H
#define SALVO_OVERLAY_RATES_H

#include "draft.h"

/* Give the cores those that the chip, the rails and the cooling allow. That may be none. */
void provide_rates(struct draft *draft, enum chip chip);

#endif

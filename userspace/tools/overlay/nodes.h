/* SPDX-License-Identifier: MIT */
/* Mainline's six nodes: one for each core, and one for its IOMMU. */
#ifndef SALVO_OVERLAY_NODES_H
#define SALVO_OVERLAY_NODES_H

#include "draft.h"

/* Enable them or add them, and disable the vendor's. Sets the draft's cores and vendor node. */
bool provide_nodes(struct draft *draft, enum chip chip);

#endif

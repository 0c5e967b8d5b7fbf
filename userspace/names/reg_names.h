/* SPDX-License-Identifier: MIT */
/* The names in salvo_regs.h, by offset. libsalvo and the tools each link a copy. */
#ifndef SALVO_REG_NAMES_H
#define SALVO_REG_NAMES_H

#include "kernel_shim.h"

struct reg_field {
	/* Without its register's name, as in "CONV_MODE". */
	const char *name;
	u32 mask;
};

struct reg_info {
	/* With its unit's name, as in "CNA_CONV_CON1". */
	const char *name;
	u32 offset;
	/* From the highest bit down, ended by a NULL name. None if the register is one value. */
	const struct reg_field *fields;
};

/* Each returns NULL if nothing has that offset. */
const struct reg_info *salvo_reg_info(u32 offset);
const char *salvo_reg_name(u32 offset);
/* The unit whose 4 KiB window holds @offset, as in "DPU_RDMA". */
const char *salvo_reg_unit_name(u32 offset);
/* The highest field that has a bit of @bits. */
const char *salvo_reg_field_name(u32 offset, u32 bits);

#endif

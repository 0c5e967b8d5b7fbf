// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "reg_names.h"
#include "salvo_regs.h"

/* Defines registers[], in ascending order of offset. */
#include "reg_table.h"

static int compare_offset(const void *key, const void *element)
{
	u32 wanted = *(const u32 *)key, offset = ((const struct reg_info *)element)->offset;

	return (wanted > offset) - (wanted < offset);
}

const struct reg_info *salvo_reg_info(u32 offset)
{
	return bsearch(&offset, registers, ARRAY_SIZE(registers), sizeof(*registers),
		       compare_offset);
}

const char *salvo_reg_name(u32 offset)
{
	const struct reg_info *reg = salvo_reg_info(offset);

	return reg ? reg->name : NULL;
}

const char *salvo_reg_unit_name(u32 offset)
{
	static const char *const units[] = {
		"PC", "CNA", NULL, "CORE", "DPU", "DPU_RDMA", "PPU", "PPU_RDMA",
	};

	return offset >> 12 < ARRAY_SIZE(units) ? units[offset >> 12] : NULL;
}

const char *salvo_reg_field_name(u32 offset, u32 bits)
{
	const struct reg_info *reg = salvo_reg_info(offset);

	if (!reg)
		return NULL;
	for (const struct reg_field *field = reg->fields; field->name; field++)
		if (field->mask & bits)
			return field->name;
	return NULL;
}

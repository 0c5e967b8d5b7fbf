/* SPDX-License-Identifier: MIT */
/* A core's registers, as far as a stream has shown them. */
#ifndef SALVO_TRACE_CORE_STATE_H
#define SALVO_TRACE_CORE_STATE_H

#include "words.h"

#define UNIT_REGISTERS		128
#define INDEX_OF(reg)		((reg) % 0x1000 / sizeof(u32))
#define FIELD(core, reg, name)	FIELD_GET(reg##_##name, read_or(core, reg, 0))

/* All zero is a core of which nothing is known. */
struct core_state {
	struct unit_state {
		u32 values[2][UNIT_REGISTERS];
		/* Bit N is set once group N has been written. */
		u8 written[UNIT_REGISTERS];
		u8 group;
	} units[UNIT_COUNT];
};

static inline bool is_known(const struct core_state *core, u32 reg)
{
	return core->units[unit_of(reg)].written[INDEX_OF(reg)];
}

static inline u32 read_or(const struct core_state *core, u32 reg, u32 unwritten)
{
	const struct unit_state *unit = &core->units[unit_of(reg)];

	return is_known(core, reg) ? unit->values[unit->group][INDEX_OF(reg)] : unwritten;
}

#endif

// SPDX-License-Identifier: MIT
/* The validator's table of register bits against the fields in salvo_regs.h. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "image/task.h"
#include "reg_names.h"

static void plain_registers_allow_just_their_fields(void **state __maybe_unused)
{
	for (u32 reg = 0; reg <= (REG_UNIT | REG_NUMBER); reg += sizeof(u32)) {
		u64 word = salvo_word(salvo_units[UNIT_OF(reg)].target, reg, 0);
		u32 named = 0;

		if (salvo_word_kind(word) != SALVO_REG_PLAIN)
			continue;
		for (const struct reg_field *field = salvo_reg_info(reg)->fields; field->name;
		     field++)
			named |= field->mask;
		assert_int_equal(salvo_registers[REG_INDEX(reg)].forbidden_bits,
				 named ? ~named : 0);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_registers_allow_just_their_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

# SPDX-License-Identifier: MIT

$(BUILD)/generated/reg_table.h: userspace/names/reg_table.awk drivers/accel/salvo/salvo_regs.h
	mkdir -p $(@D) && awk -f $^ >$@

GENERATED += $(BUILD)/generated/reg_table.h

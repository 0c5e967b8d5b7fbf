# SPDX-License-Identifier: MIT

$(BUILD)/generated/reg_table.h: userspace/tools/trace/reg_table.awk drivers/accel/salvo/salvo_regs.h
	mkdir -p $(@D) && awk -f $^ >$@

GENERATED += $(BUILD)/generated/reg_table.h

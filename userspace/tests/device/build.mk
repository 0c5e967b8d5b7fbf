# SPDX-License-Identifier: MIT

$(BUILD)/tests/test_room: $(call objects,userspace/tests/lib/support.c)
$(BUILD)/tests/test_sim_device $(BUILD)/tests/lab-device: \
	$(call objects,userspace/tests/device/rig.c userspace/tests/lib/support.c)

$(BUILD)/tests/lab-device: $(call objects,userspace/tests/device/lab_device.c) \
		$(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

TEST_PROGRAMS += $(BUILD)/tests/lab-device

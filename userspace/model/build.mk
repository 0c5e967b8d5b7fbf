# SPDX-License-Identifier: MIT

MODEL_SOURCES := $(wildcard userspace/model/*.c)
MODEL_OBJECTS := $(call objects,$(MODEL_SOURCES))

# Neither flag changes a result. They let the inner loops vectorise.
$(MODEL_OBJECTS): OBJECT_CFLAGS := -O3 -fno-trapping-math

# The lab's QEMU loads this.
$(BUILD)/model/libnpu-model.so: $(MODEL_OBJECTS) userspace/model/exports.map
	$(LINK) -shared -Wl,--version-script,$(filter %.map,$^),--no-undefined -lm

$(BUILD)/tests/run-cases: $(call objects,userspace/tests/model/run_cases.c) $(MODEL_OBJECTS) \
		$(BUILD)/libsalvo-tools.a
	$(LINK) -lm

$(patsubst userspace/tests/model/%.c,$(BUILD)/tests/%,$(wildcard userspace/tests/model/test_model_*.c)): \
	$(call objects,userspace/tests/model/rig.c userspace/tests/model/tasks.c) $(MODEL_OBJECTS)
$(BUILD)/tests/test_sim_node: $(call objects,userspace/tests/model/tasks.c)

TEST_PROGRAMS += $(BUILD)/model/libnpu-model.so $(BUILD)/tests/run-cases

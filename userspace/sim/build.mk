# SPDX-License-Identifier: MIT

# salvo-sim looks for it at ../lib/salvo, in the build directory as after "make install".
SIM_LIBRARY := $(BUILD)/lib/salvo/libsalvo-sim.so

SIM_MAIN := userspace/sim/main.c
SIM_SOURCES := $(filter-out $(SIM_MAIN),$(wildcard userspace/sim/*.c)) $(MODEL_SOURCES) \
	drivers/accel/salvo/image/*.c drivers/accel/salvo/rocket/cache.c \
	drivers/accel/salvo/rocket/translate.c userspace/names/*.c

$(SIM_LIBRARY): $(call objects,$(SIM_SOURCES)) userspace/sim/exports.map
	$(LINK) -shared -Wl,--version-script,$(filter %.map,$^),-z,defs,-Bsymbolic-functions \
		-pthread -ldl -lm

$(BUILD)/bin/salvo-sim: $(call objects,$(SIM_MAIN)) $(MODEL_OBJECTS) | $(SIM_LIBRARY)
	$(LINK) -lm

PRODUCTS += $(BUILD)/bin/salvo-sim $(SIM_LIBRARY)

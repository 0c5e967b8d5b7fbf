# SPDX-License-Identifier: MIT

# The files that the module shares with userspace.
VALIDATOR_OBJECTS := $(call objects,drivers/accel/salvo/image/*.c)

# Everything behind the salvo command but main(), so that tests can link it too.
TOOL_OBJECTS := $(filter-out $(BUILD)/obj/userspace/tools/capture/%,\
	$(call objects,userspace/tools/*/*.c))
TOOL_LIBS = $(shell $(PKG_CONFIG) --libs libdrm jansson) -lfdt -lm -pthread

$(BUILD)/libsalvo-tools.a: $(TOOL_OBJECTS) $(VALIDATOR_OBJECTS) $(call objects,userspace/lib/*/*.c)
	mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/salvo: $(call objects,userspace/tools/*.c) $(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS)

PRODUCTS += $(BUILD)/bin/salvo

# SPDX-License-Identifier: MIT

# The files that the module shares with userspace.
VALIDATOR_OBJECTS := $(call objects,drivers/accel/salvo/image/*.c)

# Everything behind the salvo command but main(), so that tests can link it too.
TOOL_OBJECTS := $(filter-out $(BUILD)/obj/userspace/tools/capture/%,\
	$(call objects,userspace/tools/*/*.c))
TOOL_LIBS = $(shell $(PKG_CONFIG) --libs libdrm jansson) -lfdt -lm -pthread

# For tests, which may call the library's own functions too.
$(BUILD)/libsalvo-tools.a: $(TOOL_OBJECTS) $(VALIDATOR_OBJECTS) $(LIBRARY_OBJECTS)
	mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^

# It finds the library at ../lib, in the build directory as after "make install".
$(BUILD)/bin/salvo: $(call objects,userspace/tools/*.c userspace/names/*.c) $(TOOL_OBJECTS) \
		$(VALIDATOR_OBJECTS) $(BUILD)/lib/libsalvo.so $(BUILD)/lib/$(SONAME)
	$(LINK) $(BUILD)/lib/libsalvo.so -Wl,-rpath,'$$ORIGIN/../lib' $(TOOL_LIBS)

PRODUCTS += $(BUILD)/bin/salvo

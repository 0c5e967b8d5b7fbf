# SPDX-License-Identifier: MIT

# They see only what a user would: the public header and the shared library. A cross linker finds
# the library's own dependency only if it is named.
EXAMPLES := $(patsubst userspace/%.c,$(BUILD)/%,$(wildcard userspace/examples/*.c))

$(BUILD)/examples/%: userspace/examples/%.c $(addprefix $(BUILD)/,include/salvo.h lib/libsalvo.so \
		lib/libsalvo.so.0)
	@mkdir -p $(@D)
	$(CC) -I$(BUILD)/include $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $< \
		-L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lsalvo $(shell $(PKG_CONFIG) --libs libdrm)

TEST_PROGRAMS += $(EXAMPLES)

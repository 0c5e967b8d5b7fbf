# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

SONAME := libsalvo.so.0
LIBRARY := $(BUILD)/lib/libsalvo.so.$(VERSION)

# $(call pkg_config_file,PREFIX,LIBDIR,INCLUDEDIR) prints libsalvo.pc for those directories.
pkg_config_file = sed -e 's|@PREFIX@|$(1)|; s|@LIBDIR@|$(2)|; s|@INCLUDEDIR@|$(3)|' \
	-e 's|@VERSION@|$(VERSION)|' userspace/lib/libsalvo.pc.in

# At -O2, gcc 12 vectorises only loops whose length it knows.
$(call objects,userspace/lib/host/*.c userspace/lib/models/decoder_load.c \
	userspace/lib/models/decoder.c userspace/lib/run/feed_io.c): OBJECT_CFLAGS := -O3

LIBRARY_OBJECTS := $(call objects,userspace/lib/*/*.c userspace/names/*.c)

$(LIBRARY): $(LIBRARY_OBJECTS) userspace/lib/libsalvo.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,userspace/lib/libsalvo.map,-z,defs \
		$(shell $(PKG_CONFIG) --libs libdrm) -lm -pthread

$(BUILD)/lib/$(SONAME) $(BUILD)/lib/libsalvo.so: $(LIBRARY)
	ln -sf $(<F) $@

$(BUILD)/include/salvo.h: userspace/lib/include/salvo.h
	install -Dm644 $< $@

# This one describes the build directory, wherever that is.
$(BUILD)/lib/pkgconfig/libsalvo.pc: userspace/lib/libsalvo.pc.in Makefile
	mkdir -p $(@D)
	$(call pkg_config_file,$${pcfiledir}/../..,$${prefix}/lib,$${prefix}/include) >$@

LIBRARY_FILES := $(addprefix $(BUILD)/,lib/$(SONAME) lib/libsalvo.so include/salvo.h \
	lib/pkgconfig/libsalvo.pc)
PRODUCTS += $(LIBRARY_FILES)

# SPDX-License-Identifier: MIT

# "salvo trace" looks for it at ../lib/salvo, in the build directory as after "make install".
TRACE_LIBRARY := $(BUILD)/lib/salvo/libsalvo-trace.so

$(TRACE_LIBRARY): $(call objects,userspace/tools/capture/*.c)
	$(LINK) -shared -Wl,-z,defs -pthread -ldl

PRODUCTS += $(TRACE_LIBRARY)

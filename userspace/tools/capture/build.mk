# SPDX-License-Identifier: MIT

# "salvo trace" looks for it at ../lib/salvo, in the build directory as after "make install".
TRACE_LIBRARY := $(BUILD)/lib/salvo/libsalvo-trace.so
CAPTURE_OBJECTS := $(call objects,userspace/tools/capture/*.c)

# Other ways to reach a thread's variables may allocate, which close() in a signal handler must not.
$(CAPTURE_OBJECTS): OBJECT_CFLAGS := -ftls-model=initial-exec

$(TRACE_LIBRARY): $(CAPTURE_OBJECTS)
	$(LINK) -shared -Wl,-z,defs -pthread -ldl

PRODUCTS += $(TRACE_LIBRARY)

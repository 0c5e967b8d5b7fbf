# SPDX-License-Identifier: MIT
# What each part of the tree may include. Anything else fails the build.

# What two parts share, each from its one home. The estimator's constants are timing.h in COMMON.
COMMON := uapi userspace/include
PUBLIC := userspace/lib/include
DRIVER := drivers/accel/salvo
REGISTERS := $(DRIVER)/salvo_regs.h $(DRIVER)/salvo_portable.h
ROCKET_ABI := $(DRIVER)/rocket/abi.h
VALIDATOR := $(REGISTERS) $(DRIVER)/image $(DRIVER)/salvo_image.h $(DRIVER)/salvo_limits.h
# Registers and the validator's refusals, in words.
NAMES := userspace/names

# $(call wall,FOLDER,SEARCH PATHS,WHAT IT MAY INCLUDE besides itself and COMMON). The innermost counts.
define wall_variables
$(foreach tree,obj obj/fuzz,$(BUILD)/$(tree)/$(1)/%.o): SEARCH_PATHS := $(2)
$(foreach tree,obj obj/fuzz,$(BUILD)/$(tree)/$(1)/%.o): MAY_INCLUDE := $(1) $(3)
ALL_SEARCH_PATHS += $(2)
endef
wall = $(eval $(call wall_variables,$(1),$(strip $(2)),$(strip $(3))))

$(call wall,$(DRIVER)/image,$(DRIVER),$(VALIDATOR))
$(call wall,$(DRIVER)/rocket,$(DRIVER),$(VALIDATOR))
$(call wall,$(NAMES),$(DRIVER) $(BUILD)/generated,$(REGISTERS))
$(call wall,userspace/model,$(DRIVER),$(REGISTERS))
$(call wall,userspace/sim,userspace $(DRIVER) $(NAMES),userspace/model $(VALIDATOR) $(NAMES) \
	$(DRIVER)/rocket)

LIBRARY_PATHS := userspace/lib $(PUBLIC) $(DRIVER) $(NAMES)
LIBRARY_SHARES := $(PUBLIC) $(REGISTERS) $(NAMES)
# From the lowest. Each folder of the library may use only those before it.
$(foreach folder,$(addprefix userspace/lib/,device host task graph ops plan run models),\
	$(call wall,$(folder),$(LIBRARY_PATHS),$(LIBRARY_SHARES))\
	$(eval LIBRARY_SHARES += $(folder)))

# Tools, the back end and the examples see the library's public header alone.
TOOL_PATHS := userspace $(PUBLIC) $(DRIVER) $(NAMES)
TOOLS := userspace/tools $(PUBLIC) $(REGISTERS) $(NAMES) $(ROCKET_ABI)
$(call wall,userspace/tools,$(TOOL_PATHS),$(TOOLS))
$(call wall,userspace/ggml,$(PUBLIC),$(PUBLIC))
# It writes the numbers of the device tree's binding.
$(call wall,userspace/tools/overlay,$(TOOL_PATHS),$(TOOLS) $(DRIVER)/overlays/rk3588-npu-ids.h)
# These two validate programs with no device.
$(call wall,userspace/tools/cases,$(TOOL_PATHS),$(TOOLS) $(VALIDATOR))
$(call wall,userspace/tools/trace,$(TOOL_PATHS),$(TOOLS) $(VALIDATOR))

# Tests may look inside what they test.
$(call wall,selftests,$(TOOL_PATHS),$(TOOLS) $(DRIVER) userspace/sim userspace/model)
$(foreach tests,userspace/tests userspace/fuzz $(DRIVER)/tests,\
	$(call wall,$(tests),userspace $(LIBRARY_PATHS),userspace selftests $(DRIVER)))

INCLUDES = $(addprefix -I,$(COMMON) $(SEARCH_PATHS))
CHECK_INCLUDES = awk -v top='$(CURDIR)' -v source=$< -v allowed='$(COMMON) $(MAY_INCLUDE)' \
	-f scripts/check-includes.awk $(@:.o=.d)

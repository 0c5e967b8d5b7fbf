# SPDX-License-Identifier: MIT
# Each part of the tree adds its own rules in a build.mk.

VERSION := 0.2.0
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# CI turns warnings into errors; a newer compiler should not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
SALVO_CPPFLAGS = -D_GNU_SOURCE -DSALVO_VERSION='"$(VERSION)"' $(INCLUDES) $(SYSTEM_INCLUDES)
SYSTEM_INCLUDES = $(shell $(PKG_CONFIG) --cflags libdrm jansson)
SALVO_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden -ffp-contract=off $(WARNINGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
LINK = mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^)

# What "make" builds, what the tests need besides, and headers that are made from other files.
PRODUCTS :=
TEST_PROGRAMS :=
GENERATED :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

include walls.mk
include $(sort $(wildcard userspace/*/build.mk userspace/*/*/build.mk selftests/build.mk \
	selftests/*/build.mk))
include packaging/build.mk

.PHONY: all test-programs generated tidy-flags module check lint docs clean help
all: $(PRODUCTS) ## Build userspace into build/bin and build/lib

test-programs: $(PRODUCTS) $(TEST_PROGRAMS)

generated: $(GENERATED)

tidy-flags: SEARCH_PATHS = $(sort $(ALL_SEARCH_PATHS))
tidy-flags:
	@echo -working-directory=$(CURDIR) -std=gnu11 -fno-caret-diagnostics $(SALVO_CPPFLAGS)

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(SALVO_CPPFLAGS) $(CPPFLAGS) $(SALVO_CFLAGS) $(CFLAGS) $(OBJECT_CFLAGS) -MMD -MP -c -o $@ $<
	@$(CHECK_INCLUDES)

module: ## Build salvo.ko against KDIR, as build/salvo.ko
	+scripts/build-module $(KDIR) $(BUILD)/module "Kbuild compat drivers uapi"
	ln -sf module/drivers/accel/salvo/salvo.ko $(BUILD)/salvo.ko

check: ## Install what is missing, then run lint and every test, the lab included
	+scripts/check

lint: ## Run the linters and type checkers
	+scripts/lint

docs: ## Build the manual into build/docs
	scripts/build-docs $(BUILD)/docs

clean: ## Remove build/; the lab's cache stays
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 20

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

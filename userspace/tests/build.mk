# SPDX-License-Identifier: MIT

# Each test_NAME.c is a cmocka program, which test_programs.py runs. One named test_sim_NAME.c runs
# on the fake node.
UNIT_SOURCES := $(wildcard userspace/tests/*/test_*.c)
unit_test = $(BUILD)/tests/$(basename $(notdir $(1)))
UNIT_TESTS := $(foreach source,$(UNIT_SOURCES),$(call unit_test,$(source)))

$(foreach source,$(UNIT_SOURCES),$(eval $(call unit_test,$(source)): $(call objects,$(source))))

$(UNIT_TESTS): $(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

TEST_PROGRAMS += $(UNIT_TESTS)

.PHONY: check-long
check-long: ## Run the tests that take too long for make check
	scripts/install-deps build test
	$(MAKE) test-programs
	$$(scripts/venv)/bin/pytest -rP userspace/tests/*/long_*.py selftests/long_*.py

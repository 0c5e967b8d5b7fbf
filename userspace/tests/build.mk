# SPDX-License-Identifier: MIT

# Each test_NAME.c is a cmocka program, which test_programs.py runs. One named test_sim_NAME.c runs
# on the fake node.
UNIT_TESTS := $(patsubst userspace/tests/%.c,$(BUILD)/tests/%,$(wildcard userspace/tests/test_*.c))

$(BUILD)/tests/test_%: $(BUILD)/obj/userspace/tests/test_%.o $(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

TEST_PROGRAMS += $(UNIT_TESTS)

.PHONY: check-long
check-long: ## Run the tests that take too long for make check
	scripts/install-deps build test
	$(MAKE) test-programs
	$$(scripts/venv)/bin/pytest -rP userspace/tests/long_*.py selftests/long_*.py

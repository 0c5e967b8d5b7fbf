# SPDX-License-Identifier: MIT

$(BUILD)/tests/bench-validator: $(call objects,userspace/tests/validator/bench.c \
		drivers/accel/salvo/tests/salvo_sample.c drivers/accel/salvo/image/*.c)
	$(LINK)

TEST_PROGRAMS += $(BUILD)/tests/bench-validator

.PHONY: bench-validator coverage-validator
bench-validator: $(BUILD)/tests/bench-validator ## Time the validator and linker natively
	$<

coverage-validator: ## Measure the KUnit suites' coverage of the validator and linker, in the lab
	userspace/tests/validator/coverage

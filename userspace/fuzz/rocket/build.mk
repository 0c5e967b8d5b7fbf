# SPDX-License-Identifier: MIT

FUZZ_TRANSLATOR := $(call fuzz_objects,drivers/accel/salvo/rocket/cache.c \
	drivers/accel/salvo/rocket/translate.c)
FUZZ_ROCKET_HARNESS := $(call fuzz_objects,userspace/fuzz/fuzz_rocket.c userspace/fuzz/rocket/*.c \
	drivers/accel/salvo/rocket/tests/fake_file.c)

# As for the validator and its harness.
$(FUZZ_TRANSLATOR): FUZZ_COVERAGE += -fno-sanitize-coverage=trace-cmp
$(FUZZ_ROCKET_HARNESS): FUZZ_COVERAGE :=

$(BUILD)/fuzz/fuzz_rocket: $(FUZZ_TRANSLATOR) $(FUZZ_ROCKET_HARNESS) $(FUZZ_VALIDATOR) \
		$(FUZZ_HARNESS) $(call fuzz_objects,userspace/names/*.c)
	$(FUZZ_LINK)

# SPDX-License-Identifier: MIT

# Each fuzz_NAME.c is a libFuzzer target. See userspace/fuzz/run for its seeds and dictionary.
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O2 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_COVERAGE := -fsanitize=fuzzer-no-link
FUZZERS := $(patsubst userspace/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard userspace/fuzz/fuzz_*.c))

fuzz_objects = $(patsubst %.c,$(BUILD)/obj/fuzz/%.o,$(wildcard $(1)))
FUZZ_LINK = mkdir -p $(@D) && $(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBS)

FUZZ_VALIDATOR := $(call fuzz_objects,drivers/accel/salvo/image/*.c)
FUZZ_HARNESS := $(call fuzz_objects,userspace/model/*.c userspace/fuzz/validator/*.c \
	drivers/accel/salvo/tests/salvo_sample.c)

# The harness repairs a field from the refusal, so tracing comparisons would only cost time. So
# would counting the edges of the model's inner loops.
$(FUZZ_VALIDATOR): FUZZ_COVERAGE += -fno-sanitize-coverage=trace-cmp
$(FUZZ_HARNESS): FUZZ_COVERAGE :=

$(BUILD)/obj/fuzz/%.o: %.c | generated
	@mkdir -p $(@D)
	$(FUZZ_CC) $(SALVO_CPPFLAGS) -std=gnu11 -ffp-contract=off $(FUZZ_CFLAGS) $(FUZZ_COVERAGE) \
		-MMD -MP -c -o $@ $<
	@$(CHECK_INCLUDES)

$(BUILD)/fuzz/libsalvo-tools.a: $(FUZZ_VALIDATOR) \
		$(call fuzz_objects,userspace/lib/*/*.c userspace/names/*.c) \
		$(filter-out $(BUILD)/obj/fuzz/userspace/tools/capture/%,\
		$(call fuzz_objects,userspace/tools/*/*.c))
	mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/fuzz/fuzz_%: $(BUILD)/obj/fuzz/userspace/fuzz/fuzz_%.o $(BUILD)/fuzz/libsalvo-tools.a
	$(FUZZ_LINK)

$(BUILD)/fuzz/fuzz_validator: $(FUZZ_VALIDATOR) $(FUZZ_HARNESS) \
		$(call fuzz_objects,userspace/fuzz/fuzz_validator.c userspace/names/*.c)
	$(FUZZ_LINK)

.PHONY: fuzzers fuzz fuzz-weakened
fuzzers: $(FUZZERS)

fuzz: $(FUZZERS) ## Fuzz the validator against the model, then each reader
	userspace/fuzz/run $(BUILD)/fuzz/fuzz_validator $(filter-out %/fuzz_validator,$^)

fuzz-weakened: $(BUILD)/fuzz/fuzz_validator ## Weaken rules in a copy, and see the fuzzer catch each
	userspace/fuzz/weaken $(BUILD)

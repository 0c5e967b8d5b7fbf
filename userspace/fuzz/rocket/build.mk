# SPDX-License-Identifier: MIT

# Only the translator, its cache and the copying from buffers are instrumented. fuzz_validator does
# that for the rest, which runs several times faster as it is built for the tools.
FUZZ_TRANSLATOR := $(call fuzz_objects,$(addprefix drivers/accel/salvo/rocket/,\
	cache.c translate.c tests/fake_file.c))

$(FUZZ_TRANSLATOR): FUZZ_COVERAGE += -fno-sanitize-coverage=trace-cmp
$(filter %/fake_file.o,$(FUZZ_TRANSLATOR)): FUZZ_COVERAGE :=

$(BUILD)/fuzz/fuzz_rocket: $(FUZZ_TRANSLATOR) $(call objects,userspace/fuzz/fuzz_rocket.c \
		userspace/fuzz/rocket/*.c userspace/fuzz/validator/*.c userspace/model/*.c \
		userspace/names/*.c drivers/accel/salvo/image/*.c \
		drivers/accel/salvo/tests/salvo_sample.c)
	$(FUZZ_LINK)

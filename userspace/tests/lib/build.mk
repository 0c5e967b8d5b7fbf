# SPDX-License-Identifier: MIT

$(patsubst userspace/tests/lib/%.c,$(BUILD)/tests/%,$(wildcard userspace/tests/lib/test_sim_lib_*.c)): \
	$(call objects,userspace/tests/lib/support.c)
$(BUILD)/tests/test_sim_lib_operations: \
	$(call objects,userspace/tests/lib/bounds.c userspace/tests/lib/graph.c)

$(BUILD)/tests/bench-packing: $(call objects,userspace/tests/lib/bench_packing.c) \
		$(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS)

TEST_PROGRAMS += $(BUILD)/tests/bench-packing

.PHONY: bench-packing
bench-packing: $(BUILD)/tests/bench-packing ## Time the library's packing beside memcpy
	$<

.PHONY: soak-library
soak-library: test-programs ## Run the library's property tests on many more seeds
	SALVO_TEST_ROUNDS=1000 $(BUILD)/bin/salvo-sim $(BUILD)/tests/test_sim_lib_operations
	SALVO_TEST_ROUNDS=8 $(BUILD)/bin/salvo-sim $(BUILD)/tests/test_sim_lib_front

$(addprefix $(BUILD)/tests/test_sim_lib_,decoder sequence decoder_costs): \
	$(call objects,userspace/tests/lib/toy.c userspace/tests/lib/talk.c)

$(BUILD)/tests/bench-decoder: $(call objects,userspace/tests/lib/bench_decoder.c) \
		$(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS)

TEST_PROGRAMS += $(BUILD)/tests/bench-decoder

.PHONY: bench-decoder
bench-decoder: all $(BUILD)/tests/bench-decoder ## Profile a token by the estimator, and time loading
	$(BUILD)/bin/salvo-sim $(BUILD)/tests/bench-decoder

$(addprefix $(BUILD)/tests/test_sim_lib_,costs decoder_costs): \
	$(call objects,userspace/tests/lib/calls.c)

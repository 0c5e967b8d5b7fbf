# SPDX-License-Identifier: MIT

$(BUILD)/tests/libfake-nodes.so: $(call objects,userspace/tests/trace/fake_nodes.c userspace/model/*.c)
	$(LINK) -shared -Wl,-z,defs -pthread -lm

$(BUILD)/tests/submit-loop: $(call objects,userspace/tests/trace/submit_loop.c) \
		$(BUILD)/tests/libfake-nodes.so
	$(LINK) -L$(@D) -lfake-nodes -Wl,-rpath,'$$ORIGIN'

TEST_PROGRAMS += $(BUILD)/tests/libfake-nodes.so $(BUILD)/tests/submit-loop

.PHONY: bench-trace
bench-trace: all $(BUILD)/tests/submit-loop ## Measure the cost of capture, and salvo report
	"$$(scripts/venv)/bin/python" userspace/tests/trace/bench.py $(BUILD)

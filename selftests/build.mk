# SPDX-License-Identifier: MIT

# The kselftests need kselftest_harness.h, so they are built only when HARNESS names its directory.
KSELFTESTS := $(patsubst selftests/%.c,$(BUILD)/selftests/%,$(wildcard selftests/*.c))

# The harness's macros compare signed with unsigned, shadow variables and declare no prototypes.
$(BUILD)/obj/selftests/%.o: OBJECT_CFLAGS = -isystem $(HARNESS) \
	$(if $(filter %_test.o,$@),-Wno-sign-compare -Wno-shadow -Wno-missing-prototypes)

$(BUILD)/selftests/%: $(BUILD)/obj/selftests/%.o $(call objects,selftests/common/*.c)
	$(LINK) -pthread

$(BUILD)/selftests/job_cost: $(call objects,selftests/bench/*.c selftests/common/*.c) \
			     $(BUILD)/libsalvo-tools.a
	$(LINK) $(TOOL_LIBS)

TEST_PROGRAMS += $(if $(HARNESS),$(KSELFTESTS) $(BUILD)/selftests/job_cost)

.PHONY: lab kselftests soak mutants bench
lab: ## Prepare the lab, without booting it
	selftests/lab/prepare

kselftests: ## Build the kselftests for this machine, into build/selftests
	$(MAKE) HARNESS=$$(selftests/lab/build-kernel --source debug)/tools/testing/selftests \
		$(KSELFTESTS)

soak: ## Run 20,000 jobs from 30 clients in the lab, with faults, kills, sleep and unbinding
	selftests/lab/run --dt opp --append kmemleak=on --timeout 7200 \
		--param rocket_node=1 --param rocket_linked=1 -- \
		without-leaks soak --clients 30 --jobs 20000 --faults 200 --kills 100 \
		--sleeps 20 --unbinds 12

mutants: ## Put one fault at a time into a copy of the driver, and see a kselftest catch each
	selftests/mutants/run

bench: ## Count what a job costs on salvo and on rocket, in the lab
	selftests/bench/run $(BUILD)/bench

# SPDX-License-Identifier: MIT

.PHONY: check-model
check-model: ## Compare salvo run with transformers on real weights; takes ARGS=--help
	scripts/install-deps build test
	$(MAKE) all
	userspace/tests/real_models/run --build $(BUILD) $(ARGS)

# SPDX-License-Identifier: MIT

.PHONY: check-llama
check-llama: ## Test the back end under llama.cpp on real models; ARGS go to pytest
	scripts/install-deps build test
	$(MAKE) all
	$$(scripts/venv)/bin/pytest -v -rP userspace/tests/ggml/test_*.py \
		userspace/tests/ggml/llama_*.py $(ARGS)

.PHONY: bench-llama
bench: bench-llama
bench-llama: ## Count a token's instructions under llama.cpp, in the lab; make bench includes it
	selftests/llama/bench

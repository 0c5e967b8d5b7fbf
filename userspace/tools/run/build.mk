# SPDX-License-Identifier: MIT

# Loading a model and checking it are long loops that -O2 would leave scalar.
$(call objects,userspace/tools/formats/matrix.c userspace/tools/run/reference.c): OBJECT_CFLAGS += -O3

.PHONY: demo
demo: ## Install what is missing and run a job and a whole token, on the NPU or the model
	@MAKEFLAGS= scripts/demo

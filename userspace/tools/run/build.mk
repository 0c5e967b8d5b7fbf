# SPDX-License-Identifier: MIT

.PHONY: demo
demo: ## Install what is missing and run the main job, on the NPU or else on the model
	@MAKEFLAGS= scripts/demo

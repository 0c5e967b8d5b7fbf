# SPDX-License-Identifier: MIT

.PHONY: lab
lab: ## Prepare the lab, without booting it
	selftests/lab/prepare

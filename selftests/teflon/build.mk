# SPDX-License-Identifier: MIT

.PHONY: check-teflon
check-teflon: $(BUILD)/bin/salvo ## Run Mesa's Teflon on mainline's rocket and on salvo, in the lab
	scripts/install-deps build test lab
	$$(scripts/venv $(addprefix selftests/teflon/,requirements.txt host-requirements.txt))/bin/python \
		selftests/teflon/check $(BUILD)

# SPDX-License-Identifier: GPL-2.0-only

.PHONY: lint format

lint: ## check format, run the linters, and build with -Werror
	$(Q)scripts/setup build guest test lint
	$(Q)$(REMAKE) O=$(O)/lint WERROR=1 all $(O)/lint/include/kselftest/kselftest_harness.h
	$(Q)O=$(O)/lint scripts/lint

format: ## format the C and Python sources
	$(Q)scripts/lint --fix

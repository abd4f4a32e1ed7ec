# SPDX-License-Identifier: GPL-2.0-only

.PHONY: bench bench-hot

bench: bench-hot

bench-hot: ## measure what --hot costs
	$(Q)scripts/setup build guest test
	$(Q)$(REMAKE) selftests KERNELS=
	$(Q)scripts/guest --icount --memory 1G --timeout 1800 -- scripts/bench-hot $(O)/kselftest/numatrace

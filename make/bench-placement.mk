# SPDX-License-Identifier: GPL-2.0-only

.PHONY: bench bench-placement

bench: bench-placement

bench-placement: ## check that sampling costs the same for a process ten times the size
	$(Q)scripts/setup build guest
	$(Q)$(REMAKE) $(O)/selftests/workloads/load $(O)/selftests/workloads/sample_cost
	$(Q)scripts/guest --icount -- $(CURDIR)/scripts/bench-placement \
		$(abspath $(O))/selftests/workloads

# SPDX-License-Identifier: GPL-2.0-only

.PHONY: bench bench-latency

bench: bench-latency

bench-latency: ## compare numatrace latency with lmbench on this machine
	$(Q)scripts/setup build guest
	$(Q)$(REMAKE) all
	$(Q)scripts/bench-latency $(O)/numatrace

# SPDX-License-Identifier: GPL-2.0-only

.PHONY: bench bench-cost

bench: bench-cost ## measure the cost of tracing, and check numatrace latency

bench-cost:
	$(Q)scripts/setup build guest test databases bench
	$(Q)$(REMAKE) selftests KERNELS=
	$(Q)scripts/bench-cost $(O)/kselftest/numatrace

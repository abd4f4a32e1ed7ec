# SPDX-License-Identifier: GPL-2.0-only
# Tests of the page and the metrics, whose tools are too heavy for "make test".

.PHONY: test-views fuzz

SAMPLE_RECORDING := $(O)/selftests/workloads/sample_recording
FUZZ_SECONDS ?= 600

unit-tests: $(SAMPLE_RECORDING)

test-views: ## test the page in Chromium, and the metrics with Prometheus's tools
	$(Q)scripts/setup build guest test views
	$(Q)$(REMAKE) all $(SAMPLE_RECORDING)
	$(Q)NUMATRACE=$(abspath $(O))/numatrace selftests/views/run $(TESTS)

fuzz: ## fuzz the reader under sanitizers (FUZZ_SECONDS=600, at most 800; FUZZ_SEED=N)
	$(Q)scripts/setup build test
	$(Q)$(REMAKE) O=$(O)/sanitize SANITIZE=1 $(O)/sanitize/selftests/unit/fuzz_test
	$(Q)FUZZ_SECONDS=$(FUZZ_SECONDS) $(O)/sanitize/selftests/unit/fuzz_test

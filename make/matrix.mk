# SPDX-License-Identifier: GPL-2.0-only
# Run the selftests on every kernel, with one static binary for each architecture.

.PHONY: matrix test-sanitized

MATRIX_X86 ?= 5.10 6.1 6.12 6.18 7.3
MATRIX_ARM ?= 6.12-arm64 6.12-arm64-16k
TIERS ?= central normal slow
# This kernel has no BPF, so it runs only the tests that name it. It is built when first booted.
MATRIX_BUILT ?= $(if $(filter slow,$(TIERS)),idle-pages)
# Other builds of a kernel that is tested above. They run only the central tests.
MATRIX_VARIANTS ?= 6.12-rt-amd64 $(if $(filter slow,$(TIERS)),clang)

POSTGRES = $(if $(filter slow,$(TIERS)),POSTGRES_BIN=$$(scripts/unpack-packages \
	postgresql-15 postgresql-client-15)/usr/lib/postgresql/15/bin)
# matrix_run BUILD, KERNELS
matrix_run = $(POSTGRES) scripts/selftest --build $(1) $(TIERS:%=--tier %) $(2:%=--kernel %) $(TESTS)
matrix_logs = $(2:%=$(1)/logs/%-central_test.tap)

matrix: ## the selftests on every kernel, and on arm64 (TIERS=central for the short form)
	$(Q)scripts/setup build guest test matrix $(if $(filter slow,$(TIERS)),databases kernel ab)
	$(Q)$(REMAKE) O=$(O)/static STATIC=1 KERNELS='$(MATRIX_X86)' selftests
	$(Q)$(REMAKE) O=$(O)/arm64 CROSS=arm64 KERNELS= selftests
	$(Q)status=0; \
	$(call matrix_run,$(O)/static,$(MATRIX_X86) $(MATRIX_BUILT)) || status=1; \
	$(if $(TESTS),:,scripts/selftest) --build $(O)/static --tier central \
		$(MATRIX_VARIANTS:%=--kernel %) || status=1; \
	$(call matrix_run,$(O)/arm64,$(MATRIX_ARM)) || status=1; \
	$(if $(TESTS),:,$(if $(filter slow,$(TIERS)),scripts/selftest,:)) \
		--build $(O)/static --scripts || status=1; \
	$(if $(TESTS),:,scripts/feature-table) \
		$(call matrix_logs,$(O)/static,$(MATRIX_X86) $(MATRIX_VARIANTS)) \
		$(call matrix_logs,$(O)/arm64,$(MATRIX_ARM)); \
	exit $$status

test-sanitized: ## the unit tests under AddressSanitizer and UBSan
	$(Q)scripts/setup build guest test ab
	$(Q)$(REMAKE) O=$(O)/sanitize SANITIZE=1 unit-tests
	$(Q)scripts/selftest --build $(O)/sanitize --unit $(TESTS)

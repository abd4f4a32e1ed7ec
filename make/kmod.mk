# SPDX-License-Identifier: GPL-2.0-only
# Build the module for the kernels that guests boot. For the running kernel, use make -C kmod.

.PHONY: modules selftest-modules lint-kmod

modules: ## build the module into build/kmod for each of KERNELS
	$(Q)scripts/build-module --out $(O)/kmod $(KERNELS)

# If a kernel's headers are not available, no module is built and its tests are skipped.
selftests: | selftest-modules
selftest-modules:
	$(call step,KMOD,$(KERNELS))
	$(Q)$(if $(KERNELS),scripts/build-module --if-possible --out $(O)/kmod $(KERNELS))
	$(Q)mkdir -p $(O)/kmod $(O)/kselftest/numatrace
	$(Q)find $(O)/kmod -maxdepth 1 -name '*.ko' -exec cp -t $(O)/kselftest/numatrace {} +

# W=1 is kbuild's -Wextra, without the warnings that the kernel's own headers would cause.
lint: lint-kmod
lint-kmod:
	$(Q)scripts/setup build guest lint
	$(call step,SPARSE,kmod)
	$(Q)scripts/build-module --out $(O)/lint/kmod --make W=1 --make KCFLAGS=-Werror \
		--make C=2 --make CF=-Wsparse-error 6.1

# SPDX-License-Identifier: GPL-2.0-only
# The module, for the kernels that guests boot. For the running kernel: make -C kmod

.PHONY: modules selftest-modules lint-kmod

modules: ## build the module into build/kmod for each of KERNELS
	$(Q)scripts/build-module --out $(O)/kmod $(KERNELS)

# The tests that need the module skip on a kernel whose headers are not to be had.
selftests: | selftest-modules
selftest-modules:
	$(call step,KMOD,$(KERNELS))
	$(Q)$(if $(KERNELS),scripts/build-module --if-possible --out $(O)/kmod $(KERNELS))
	$(Q)mkdir -p $(O)/kmod $(O)/kselftest/numatrace
	$(Q)find $(O)/kmod -maxdepth 1 -name '*.ko' -exec cp -t $(O)/kselftest/numatrace {} +

# W=1 is -Wextra less what the kernel's own headers would set off.
lint: lint-kmod
lint-kmod:
	$(Q)scripts/setup build guest lint
	$(call step,SPARSE,kmod)
	$(Q)scripts/build-module --out $(O)/lint/kmod --make W=1 --make KCFLAGS=-Werror \
		--make C=2 --make CF=-Wsparse-error 6.1

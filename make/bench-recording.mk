# SPDX-License-Identifier: GPL-2.0-only

.PHONY: bench bench-recording

bench: bench-recording

bench-recording: ## measure a day of --record on disk, and a report on part of a week
	$(Q)scripts/setup build guest
	$(Q)$(REMAKE) all
	$(Q)scripts/bench-recording $(O)/numatrace

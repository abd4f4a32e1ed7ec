// SPDX-License-Identifier: GPL-2.0-only
#include "rules/cures.h"

#include "util/text.h"

void cure_by_setting(struct finding *finding, enum setting_cure cure)
{
	static const struct {
		const char *purpose, *command;
	} cures[] = {
		[CURE_NO_NODE_RECLAIM] = { "To use slower, remote memory rather than reclaim:",
					   "sysctl vm.zone_reclaim_mode=0" },
		[CURE_DEFER_HUGE_PAGES] = { "To take small pages rather than wait, at the cost of "
					    "more TLB misses:",
					    "echo defer > /sys/kernel/mm/transparent_hugepage/defrag" },
		[CURE_NO_BOOST] = { "To stop kswapd evicting for that, at the cost of fewer huge "
				    "pages:",
				    "sysctl vm.watermark_boost_factor=0" },
	};

	text_join(&finding->advice, " ", "%s", cures[cure].purpose);
	finding_add_command(finding, cures[cure].command);
}

void cure_withheld(struct finding *finding, const char *reason)
{
	text_join(&finding->advice, " ", "No command is given, because %s.", reason);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every command that numatrace prints as a cure is built here. A command is one whole line for a
 * POSIX shell. Numbers and lists are formatted anew, and a path is quoted.
 */
#pragma once

#include "model/finding.h"

enum setting_cure { CURE_NO_NODE_RECLAIM, CURE_DEFER_HUGE_PAGES, CURE_NO_BOOST };

/* Add what the change of a setting costs to the finding's advice, and then its command. */
void cure_by_setting(struct finding *finding, enum setting_cure cure);

/* Add to the advice why no command is safe: "No command is given, because REASON." */
void cure_withheld(struct finding *finding, const char *reason);

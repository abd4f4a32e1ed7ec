/* SPDX-License-Identifier: GPL-2.0-only */
/* Nothing large may happen unexplained: every trace of every scenario is held to this. */
#pragma once

/* The text of /proc/vmstat, with the CPUs' own counts folded in. */
char *account_snapshot(void);

/* End the test if vmstat grew much from @before to @after, and @report does not open with it. */
void account_check(const char *before, const char *after, const char *report);

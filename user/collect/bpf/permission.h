/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdbool.h>

/* If we may not trace, complain with the cause and the remedy, and return a negative errno. */
int check_permission(void);
/* Kprobes are perf events, which Debian and Ubuntu by default allow only with CAP_SYS_ADMIN. */
bool may_open_perf_events(void);

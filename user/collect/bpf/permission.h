/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* If we may not trace, complain with the cause and the remedy, and return a negative errno. */
int check_permission(void);

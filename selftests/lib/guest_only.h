/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests that count on the shape of their guest, or change its settings for good. */
#pragma once

#include "lib/harness.h"

#define NEEDS_GUEST()                                                 \
	do {                                                          \
		if (!getenv("NUMATRACE_GUEST"))                       \
			SKIP(return, "not started by scripts/guest"); \
	} while (0)

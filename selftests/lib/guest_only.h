/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For tests that must run only in a guest, because they rely on its topology or leave its
 * settings changed.
 */
#pragma once

#include "lib/harness.h"

#define NEEDS_GUEST()                                                 \
	do {                                                          \
		if (!getenv("NUMATRACE_GUEST"))                       \
			SKIP(return, "not started by scripts/guest"); \
	} while (0)

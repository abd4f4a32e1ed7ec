/* SPDX-License-Identifier: GPL-2.0-only */
/* Running one case on this machine. */
#pragma once

#include "cmd/verify/bench.h"
#include "cmd/verify/result.h"

/*
 * Run @c under one of the LRUs and judge it. A case that fails under multi-generational
 * LRU runs again under the classic one, to find out whether that is the cause.
 */
void experiment_run(const struct bench *bench, const struct verify_case *c, bool multigen,
		    struct result *result);

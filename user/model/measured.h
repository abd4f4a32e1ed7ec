/* SPDX-License-Identifier: GPL-2.0-only */
/* Sums that tell "none" from "not measured". */
#pragma once

#include "model/profile.h"

/* scope_sum(), but each figure that the trace could not measure is UNKNOWN. */
struct figures measured_sum(const struct profile *profile, const struct scope *scope,
			    struct key pattern);

#define MEASURED(profile, scope, which, ...) \
	measured_sum(profile, scope, PATTERN(which, __VA_ARGS__))

/* Bytes dropped or swapped out. A page that was written back counts once it is dropped. */
int64_t measured_evictions(const struct profile *profile, const struct scope *scope);

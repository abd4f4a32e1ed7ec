/* SPDX-License-Identifier: GPL-2.0-only */
/* Paths of like latency, grouped. */
#pragma once

#include "cmd/latency/survey.h"

/* Set each path's tier from its median latency. Returns the number of tiers. */
int tiers_assign(struct path *paths, size_t count);

#define ALL_TIERS (-1)

struct tier {
	struct idset cpus;
	double fastest_ns, slowest_ns; /* of its paths' medians */
};

struct tier tier_summary(const struct survey *survey, int tier);

// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/latency/survey.h"

#include <math.h>

/*
 * A new tier starts where latency jumps by this factor. In published tables the
 * smallest step to another socket is 1.33, and steps inside a far socket reach 1.22.
 */
#define TIER_STEP 1.25

static int by_latency(const void *a, const void *b)
{
	const struct path *const *first = a, *const *second = b;

	return COMPARE((*first)->latency_ns.median, (*second)->latency_ns.median);
}

int tiers_assign(struct path *paths, size_t count)
{
	struct path **sorted AUTO_FREE = xcalloc(count, sizeof(*sorted));
	int tiers = 0;

	for (size_t i = 0; i < count; i++)
		sorted[i] = &paths[i];
	sort(sorted, count, sizeof(*sorted), by_latency);
	for (size_t i = 0; i < count; i++) {
		if (!i ||
		    sorted[i]->latency_ns.median > TIER_STEP * sorted[i - 1]->latency_ns.median)
			tiers++;
		sorted[i]->tier = tiers - 1;
	}
	return tiers;
}

struct tier tier_summary(const struct survey *survey, int tier)
{
	struct tier summary = { .fastest_ns = INFINITY };

	for (size_t i = 0; i < survey->nr_paths; i++) {
		const struct path *path = &survey->paths[i];

		if (tier != ALL_TIERS && path->tier != tier)
			continue;
		idset_add(&summary.cpus, path->cpu);
		summary.fastest_ns = fmin(summary.fastest_ns, path->latency_ns.median);
		summary.slowest_ns = fmax(summary.slowest_ns, path->latency_ns.median);
	}
	return summary;
}

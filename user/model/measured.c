// SPDX-License-Identifier: GPL-2.0-only
#include "model/measured.h"

#include "model/series.h"

/* Where each member is a feature, a sum over all of them is that of those that were measured. */
static bool is_measured(const struct profile *profile, struct key pattern)
{
	const struct series_format *format = &series_formats[pattern.series];
	int wanted = KEY_FIELD(&pattern, format->dimensions);

	/* A kind of stall that was not hooked is missing from every series that is split by it. */
	if (format->dimensions->names == reclaimer_names && wanted != ANY && wanted < NR_STALLS &&
	    profile_lacks(profile, reclaimer_names[wanted]))
		return false;
	if (format->feature)
		return !profile_lacks(profile, format->feature);
	for (int member = 0; member < format->members; member++)
		if ((wanted == ANY || wanted == member) &&
		    !profile_lacks(profile, format->dimensions->names[member]))
			return true;
	return false;
}

struct figures measured_sum(const struct profile *profile, const struct scope *scope,
			    struct key pattern)
{
	bool by_kswapd = pattern.series == SERIES_KSWAPD ||
			 (pattern.series == SERIES_PRESSURE && pattern.kind == RECLAIMER_KSWAPD);
	struct figures sum = scope_sum(scope, pattern);

	if (!is_measured(profile, pattern))
		return (struct figures){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	/* What kswapd freed is known from its evictions. */
	if (by_kswapd && profile_lacks(profile, "evictions"))
		sum.bytes = UNKNOWN;
	return sum;
}

int64_t measured_evictions(const struct profile *profile, const struct scope *scope)
{
	int64_t dropped = MEASURED(profile, scope, SERIES_RECLAIMED, .flag = ACTION_DROPPED).bytes;

	if (dropped < 0)
		return UNKNOWN;
	return dropped + SUM(scope, SERIES_RECLAIMED, .flag = ACTION_SWAPPED).bytes;
}

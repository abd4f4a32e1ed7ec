// SPDX-License-Identifier: GPL-2.0-only
#include "view/replay.h"

#include <stdlib.h>

#include "util/units.h"

char *recording_caveat(const struct recording *recording)
{
	const struct profile *profile = &recording->profile;

	if (recording->cut_short && !recording->timeline.count)
		return xstrdup(
			"This recording was cut short before its first interval ended, so it "
			"holds no totals.");
	if (recording->cut_short)
		return xasprintf("This recording was cut short after %s. These are the sums of its "
				 "intervals. Processes, files and the count of lost events are "
				 "written at the end, so they are unknown.",
				 DURATION(profile->duration_ns));
	for (size_t i = 0; i < profile->nr_lost; i++)
		if (profile->lost[i].count)
			return xstrdup("This trace lost events, so figures may be too low: its own "
				       "report says which.");
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "render/replay.h"

#include <stdlib.h>

#include "model/series.h"
#include "render/report.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

char *recording_caveat(const struct recording *recording)
{
	static const char *const from_totals[] = { "counts", "task_states", "children", NULL };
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
		if (profile->lost[i].count && name_index(from_totals, profile->lost[i].what) >= 0)
			return xasprintf(
				"This trace lost events (%s), so its figures may be too low.",
				profile->lost[i].what);
	return NULL;
}

static void print_longest_stalls(const struct timeline *timeline, FILE *out)
{
	struct table table = TABLE("lrlr");

	if (!timeline->nr_longest)
		return;
	table_row(&table, "LONGEST STALL LINES\tPID\tKIND\tAT\tLENGTH");
	for (size_t i = 0; i < timeline->nr_longest; i++) {
		const struct kept_stall *stall = &timeline->longest[i];

		table_row(&table, stall->comm);
		table_cell(&table, "%d", stall->pid);
		table_cell(&table, "%s", reclaimer_names[stall->kind]);
		table_cell(&table, "%s", DURATION(stall->time_ns));
		table_cell(&table, "%s", DURATION(stall->ns));
	}
	fputc('\n', out);
	table_print(&table, out);
}

void replay_print(const struct recording *recording, FILE *out)
{
	char *caveat;

	if (!recording->cut_short) {
		report_print(&recording->profile, out);
		return;
	}
	caveat = recording_caveat(recording);
	text_wrap(out, 0, "%s", caveat);
	free(caveat);
	fputc('\n', out);
	report_print(&recording->profile, out);
	print_longest_stalls(&recording->timeline, out);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "render/replay.h"

#include <stdlib.h>

#include "render/report.h"
#include "render/report_sections.h"
#include "util/clock.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

#define NO_ROWS \
	" Processes, files and the count of lost events are written at the end, so they are unknown."

char *recording_caveat(const struct recording *recording)
{
	static const char *const from_totals[] = { "counts", "task_states", "children", NULL };
	const struct window *window = &recording->window;
	int64_t unrecorded_ns = window->sum.time_ns - recording->start_ns - window->sum.duration_ns;
	char *text = NULL;

	if (!recording->has_summary && !recording->timeline.count)
		return xstrdup(
			"This recording was cut short before its first interval ended, so it "
			"holds no totals.");
	if (recording->cut_short && !recording->is_excerpt)
		text = xasprintf(
			"This recording was cut short after %s. These are the sums of its intervals.%s",
			DURATION(window->sum.duration_ns),
			recording_lacks_rows(recording) ? NO_ROWS : "");
	if (recording->is_excerpt)
		text = xasprintf("This is the span from %s, judged afresh.%s",
				 CLOCK_SPAN(recording->header.started_unix_ns, recording->start_ns,
					    window->sum.time_ns),
				 recording_lacks_rows(recording) ? NO_ROWS : "");
	if (text && unrecorded_ns > NS_PER_S)
		text_append(&text, " Nothing was recorded for %s of it.", DURATION(unrecorded_ns));
	if (recording->goes_back)
		text_join(
			&text, " ",
			"The clock was set back between two runs of the recorder. What both recorded is "
			"included, but some of it is dated too late.");
	for (const char *const *what = from_totals; *what; what++) {
		if (interval_lost(&window->sum, *what)) {
			text_join(&text, " ",
				  "This trace lost events (%s), so its figures may be too low.",
				  *what);
			break;
		}
	}
	return text;
}

static void print_longest_stalls(const struct recording *recording, FILE *out)
{
	const struct timeline *timeline = &recording->timeline;
	const struct header *header = &recording->header;
	struct table table = TABLE("lrlr");

	if (!timeline->nr_longest)
		return;
	table_row(&table, "LONGEST STALL LINES\tPID\tKIND\tAT\tLENGTH");
	for (size_t i = 0; i < timeline->nr_longest; i++) {
		const struct kept_stall *stall = &timeline->longest[i];

		TABLE_ROW(&table, stall->comm, FIGURE(stall->pid), reclaimer_names[stall->kind],
			  report_has_clock(header) ?
				  SHORT_CLOCK(header->started_unix_ns + stall->time_ns) :
				  DURATION(stall->time_ns),
			  DURATION(stall->ns));
	}
	fputc('\n', out);
	table_print(&table, out);
}

void replay_print(const struct recording *recording, FILE *out)
{
	char *caveat;

	if (recording->has_summary) {
		report_print(&recording->window, &recording->findings, out);
		return;
	}
	caveat = recording_caveat(recording);
	text_wrap(out, 0, "%s", caveat);
	free(caveat);
	fputc('\n', out);
	report_print(&recording->window, &recording->findings, out);
	print_longest_stalls(recording, out);
}

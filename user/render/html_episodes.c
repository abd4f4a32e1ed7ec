// SPDX-License-Identifier: GPL-2.0-only
/* The lane of the timeline that marks when each finding held, and for which processes. */
#include <math.h>
#include <sys/param.h>

#include "render/html_page.h"
#include "util/clock.h"
#include "util/text.h"

#define MAX_LANES 8
#define HEADING 26.0
#define LANE_HEIGHT 32.0
#define BAR_HEIGHT 10.0
#define LABEL_COLUMNS 64

static size_t count_timed(const struct findings *findings)
{
	size_t count = 0;

	/* The findings are ranked, and those without episodes come last in each severity. */
	for (size_t i = 0; i < findings->count; i++)
		count += findings->items[i].nr_episodes > 0;
	return count;
}

static size_t count_lanes(const struct findings *findings)
{
	return MIN(count_timed(findings), MAX_LANES);
}

void html_episodes_note(FILE *out, const struct recording *run)
{
	size_t count = count_timed(&run->findings);

	if (count > MAX_LANES)
		html_element(out, "p class=note", "Only the worst %d of %zu findings have a lane.",
			     MAX_LANES, count);
}

double html_episodes_height(const struct recording *run)
{
	size_t lanes = count_lanes(&run->findings);

	return lanes ? HEADING + (double)lanes * LANE_HEIGHT : 0;
}

/* "backup (257), mariadbd (339)": the causes, and then the other processes. */
static char *name_processes(const struct recording *run, const struct finding *finding)
{
	const struct pids *lists[] = { &finding->caused_by, &finding->pids };
	struct pids named = {};
	char *names = NULL;

	for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
		for (size_t i = 0; i < lists[list]->count && i < 2; i++) {
			int pid = lists[list]->items[i];
			const char *name = NULL;

			if (pids_have(&named, pid))
				continue;
			pids_add(&named, pid);
			rows_for_each(row, &run->window.sum.tables[TABLE_PROCESSES])
				name = name ?: row->pid == pid ? row->name : NULL;
			rows_for_each(row, &run->window.sum.tables[TABLE_DISPLACED])
				name = name ?: row->cause_pid == pid ? row->cause_name : NULL;
			text_join(&names, ", ", "%s (%d)", name ?: "process", pid);
		}
	}
	free(named.items);
	return names;
}

static void draw_heading(const struct time_axis *axis, double y)
{
	double x = svg_key(axis->out, axis->left + axis->width - 160, y, "reclaim", "warning");

	svg_key(axis->out, x, y, "local", "info");
	svg_text(axis->out, axis->left, y, "strong", "Episodes");
}

void html_episodes(const struct time_axis *axis, const struct recording *run, double y)
{
	const struct findings *findings = &run->findings;
	size_t lanes = count_lanes(findings);

	if (!lanes)
		return;
	draw_heading(axis, y + HEADING - 4);
	y += HEADING;
	for (const struct finding *finding = findings->items; lanes; finding++) {
		char *names AUTO_FREE = name_processes(run, finding);
		char *label AUTO_FREE =
			xasprintf("%s%s%s", finding->id, names ? ": " : "", names ?: "");

		if (!finding->nr_episodes)
			continue;
		label[text_fit(label, LABEL_COLUMNS)] = '\0';
		fputs("<g class='episodes'>\n", axis->out);
		svg_text(axis->out, axis->left, y + 12, "", "%s", label);
		svg_box(axis->out, axis->left, y + 16, axis->width, BAR_HEIGHT, "lane", "%s",
			finding->id);
		for (size_t i = 0; i < finding->nr_episodes; i++) {
			const struct episode *episode = &finding->episodes[i];
			double x = axis_x(axis, episode->start_ns);

			svg_box(axis->out, x, y + 16, fmax(axis_x(axis, episode->end_ns) - x, 2),
				BAR_HEIGHT,
				finding->severity == SEVERITY_WARNING ? "episode reclaim" :
									"episode local",
				"%s: %s",
				CLOCK_SPAN(findings->origin_unix_ns, episode->start_ns,
					   episode->end_ns),
				episode->text ?: finding->text);
		}
		fputs("</g>\n", axis->out);
		y += LANE_HEIGHT;
		lanes--;
	}
}

// SPDX-License-Identifier: GPL-2.0-only
#include "lib/sample.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/series.h"
#include "record/write.h"

/* With gaps, so that a position is never mistaken for an id. */
#define NODE_ID(position) (2 * (position))

static int choices_of(const struct series_format *format, const struct dimension *field, int nodes)
{
	int count = 0;

	if (field->type != DIMENSION_NAME)
		return field->type == DIMENSION_NODE   ? nodes + 1 :
		       field->type == DIMENSION_BUCKET ? NR_BUCKETS :
							 2;
	while (field->names[count])
		count++;
	/* kswapd ends the list of reclaimers, but is no kind of stall. */
	return format == &series_formats[SERIES_HISTOGRAM] ? NR_STALLS : format->members ?: count;
}

/* Enough entries for each dimension to take each of its values. */
static void fill_series(struct scope *scope, int series, int nodes, int64_t seed)
{
	const struct series_format *format = &series_formats[series];

	for (int i = 0, entries = 1; i < entries; i++) {
		struct key key = KEY(series);
		struct figures figures = {};

		for (const struct dimension *field = format->dimensions; field->name; field++) {
			int choices = choices_of(format, field, nodes);
			int value = (i + (int)(seed * (field - format->dimensions))) % choices;

			if (field->type == DIMENSION_NODE)
				value = value == nodes ? NO_NODE : NODE_ID(value);
			KEY_FIELD(&key, field) = value;
			entries = MAX(entries, choices);
		}
		for (const struct measure *measure = format->measures; measure->name; measure++)
			FIGURE_FIELD(&figures, measure) = (seed % 7 + i + 1) << measure->offset / 2;
		scope_add(scope, key, figures);
	}
}

static void fill_scope(struct scope *scope, int nodes, int64_t seed)
{
	for (int series = 0; series < NR_SERIES; series++)
		if (series_in_scope(series) && series != SERIES_RESIDENT)
			fill_series(scope, series, nodes, seed);
}

static void make_host(struct host *host, int nodes)
{
	*host = (struct host){ xstrdup("6.12 " HOSTILE_NAME), 64 * KIB, nodes };
	for (int i = 0; i < nodes; i++) {
		struct node *node = APPEND(host->nodes, host->nr_nodes);

		*node = (struct node){ NODE_ID(i), .total_bytes = GIB, GIB / 2, GIB / 4 };
		idset_add(&node->cpus, i);
		node->distances = xcalloc(nodes, sizeof(int));
		for (int to = 0; to < nodes; to++)
			node->distances[to] = 10 + 10 * abs(to - i);
	}
	strcpy(host->settings.values[SETTING_ZONE_RECLAIM_MODE], "1");
	strcpy(host->settings.values[SETTING_THP_ENABLED], "<b>\"always\\");
	strcpy(host->settings.values[SETTING_LRU_GEN], "0x0007");
}

static void record_intervals(struct sample sample, struct profile *profile, FILE *out)
{
	for (int at = 1; at <= sample.intervals; at++) {
		struct interval interval = { at * NS_PER_S, NS_PER_S };

		fill_scope(&interval.totals, sample.nodes, at);
		fill_series(&interval.machine, SERIES_KSWAPD, sample.nodes, at);
		for (int i = 0; i < sample.nodes; i++)
			*APPEND(interval.nodes, interval.nr_nodes) = (struct node_sample){
				NODE_ID(i), GIB / (i + 2), GIB / (at + 3), 100 + i, 2, 3, 90, 12
			};
		json_print_line(out, record_interval(profile, &interval));
		profile_add_interval(profile, &interval);
		interval_free(&interval);
	}
}

static void record_events(struct profile *profile, FILE *out)
{
	struct setting_change change = { NS_PER_S, SETTING_ZONE_RECLAIM_MODE, "1", "0" };
	struct stall stall = { NS_PER_S, NS_PER_MS, MIB, GIB, 7, 8, 0, 9, .comm = HOSTILE_NAME };
	struct oom_kill *kill = APPEND(profile->oom_kills, profile->nr_oom_kills);

	*kill = (struct oom_kill){ NS_PER_S, OOM_POLICY, 7, 9, .other_free_bytes = GIB };
	kill->comm = xstrdup(HOSTILE_NAME);
	kill->victim_comm = xstrdup(HOSTILE_NAME);
	profile_add_change(profile, &change);
	json_print_line(out, record_stall(&stall));
	json_print_line(out, record_change(&change));
	json_print_line(out, record_oom_kill(kill));
}

static struct row *add_row(struct rows *rows)
{
	struct row *row = rows_get(rows, ROW_NAMED | 1);

	row_rename(row, HOSTILE_NAME);
	rows->folded = 3;
	return row;
}

static void add_rows(struct profile *profile, int nodes)
{
	struct row *row = add_row(&profile->processes);

	row->pid = 7;
	row->allowed_cpus = xstrdup("0-1");
	fill_scope(&row->scope, nodes, 1);
	fill_series(&row->scope, SERIES_RESIDENT, nodes, 1);
	if (profile->by != BY_PROCESS) {
		row = add_row(&profile->groups);
		row->inode = profile->by == BY_CGROUP ? 55 : 0;
		row->pid = row->tid = profile->by == BY_THREAD ? 7 : 0;
		fill_scope(&row->scope, nodes, 2);
	}
	row = add_row(&profile->wakers);
	row->pid = 7;
	fill_series(&row->scope, SERIES_WAKERS, nodes, 3);
	row = add_row(&profile->files);
	row->major = 254;
	row->minor = 1;
	row->inode = 12;
	fill_series(&row->scope, SERIES_FILES, nodes, 4);
}

void sample_record(struct sample sample, struct profile *profile, FILE *out)
{
	char *rest = strdupa(sample.lacks ?: ""), *feature;

	*profile = (struct profile){ .started_unix_s = 1700000000,
				     .target = TARGET_PIDS,
				     .title = xstrdup(HOSTILE_NAME),
				     .is_command = true,
				     .by = sample.by,
				     .names_files = true };
	make_host(&profile->host, sample.nodes);
	while ((feature = strsep(&rest, ",")))
		if (*feature)
			profile_add_unavailable(profile, feature, HOSTILE_NAME);
	json_print_line(out, record_header(profile));
	record_intervals(sample, profile, out);
	record_events(profile, out);
	add_rows(profile, sample.nodes);
	profile_lose(profile, "counts", 2);
	profile_finish(profile);
	finding_add_pid(findings_add(&profile->findings, "spilled", SEVERITY_INFO,
				     xstrdup(HOSTILE_NAME), xstrdup(HOSTILE_NAME)),
			7);
	json_print_line(out, record_summary(profile));
}

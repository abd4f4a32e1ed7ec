// SPDX-License-Identifier: GPL-2.0-only
/* The top processes, threads, cgroups and files. */
#include "model/measured.h"
#include "render/report_sections.h"
#include "util/units.h"

static void finish_table(struct table *table, const struct rows *rows, FILE *out)
{
	report_table(table, out);
	if (rows->count > REPORT_ROWS)
		fprintf(out, "and %zu smaller; -j has them all\n", rows->count - REPORT_ROWS);
	if (rows->folded)
		fprintf(out, "%lld that did not fit are summed as " OTHER_ROW_NAME "\n",
			(long long)rows->folded);
}

static void add_figures(struct table *table, const struct profile *profile,
			const struct scope *scope)
{
	int64_t allocated = MEASURED(profile, scope, SERIES_OUTCOMES).bytes;

	table_cell(table, "%s", BYTES(allocated));
	table_cell(table, "%s", PERCENT(allocated - scope_remote_bytes(scope), allocated));
	table_cell(table, "%s", DURATION(MEASURED(profile, scope, SERIES_STALLS).ns));
	table_cell(table, "%s", BYTES(measured_evictions(profile, scope)));
	table_cell(table, "%s", BYTES(MEASURED(profile, scope, SERIES_MIGRATIONS).bytes));
}

#define FIGURE_HEADINGS "\tALLOCATED\tLOCAL\tSTALLED\tRECLAIMED\tMOVED"

static void print_tasks(const struct profile *profile, FILE *out)
{
	static const char *const headings[] = {
		[BY_PROCESS] = "PROCESS\tPID" FIGURE_HEADINGS,
		[BY_THREAD] = "THREAD\tTID" FIGURE_HEADINGS,
		[BY_CGROUP] = "CGROUP" FIGURE_HEADINGS,
	};
	const struct rows *rows =
		profile->by == BY_PROCESS ? &profile->processes : &profile->groups;
	struct table table = TABLE(profile->by == BY_CGROUP ? "pr" : "lr");

	table_row(&table, headings[profile->by]);
	for (size_t i = 0; i < rows->count && i < REPORT_ROWS; i++) {
		const struct row *row = &rows->items[i];
		int id = profile->by == BY_THREAD ? row->tid : row->pid;

		table_row(&table, NULL);
		if (row->name || profile->by != BY_CGROUP)
			table_cell(&table, "%s", row->name ?: "?");
		else
			table_cell(&table, "cgroup %llu", (unsigned long long)row->inode);
		if (profile->by != BY_CGROUP)
			table_cell(&table, id ? "%d" : "-", id);
		add_figures(&table, profile, &row->scope);
	}
	finish_table(&table, rows, out);
}

static void add_file(struct table *table, const struct profile *profile, const struct row *row)
{
	bool first = true;

	host_for_each_node(node, &profile->host) {
		struct key key = PATTERN(SERIES_FILES, .node = node->id);

		if (!scope_sum(&row->scope, key).bytes)
			continue;
		table_row(table, NULL);
		if (!first || row->name)
			table_cell(table, "%s", first ? row->name : "");
		else
			table_cell(table, "device %u:%u, inode %llu", row->major, row->minor,
				   (unsigned long long)row->inode);
		table_cell(table, "%d", node->id);
		for (key.flag = false; key.flag <= true; key.flag++)
			table_cell(table, "%s",
				   profile_lacks(profile, key.flag ? "evictions" : "page_cache") ?
					   "unknown" :
					   BYTES(scope_sum(&row->scope, key).bytes));
		first = false;
	}
}

static void print_files(const struct profile *profile, FILE *out)
{
	struct table table = TABLE("pr");

	table_row(&table, "FILE\tNODE\tLOADED\tEVICTED BY ANYONE");
	for (size_t i = 0; i < profile->files.count && i < REPORT_ROWS; i++)
		add_file(&table, profile, &profile->files.items[i]);
	finish_table(&table, &profile->files, out);
}

void report_rows(const struct profile *profile, FILE *out)
{
	print_tasks(profile, out);
	print_files(profile, out);
}

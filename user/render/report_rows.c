// SPDX-License-Identifier: GPL-2.0-only
/* The top processes, threads, cgroups and files. */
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

static void add_figures(struct table *table, const struct window *window, const struct scope *scope)
{
	int64_t allocated = MEASURED(window->header, scope, SERIES_OUTCOMES).bytes;

	table_cell(table, "%s", BYTES(allocated));
	table_cell(table, "%s", PERCENT(allocated - scope_remote_bytes(scope), allocated));
	table_cell(table, "%s", DURATION(MEASURED(window->header, scope, SERIES_STALLS).ns));
	table_cell(table, "%s", BYTES(measured_evictions(window->header, scope)));
	table_cell(table, "%s", BYTES(MEASURED(window->header, scope, SERIES_MIGRATIONS).bytes));
}

#define FIGURE_HEADINGS "\tALLOCATED\tLOCAL\tSTALLED\tRECLAIMED\tMOVED"

static void print_tasks(const struct window *window, FILE *out)
{
	static const char *const headings[] = {
		[BY_PROCESS] = "PROCESS\tPID" FIGURE_HEADINGS,
		[BY_THREAD] = "THREAD\tTID" FIGURE_HEADINGS,
		[BY_CGROUP] = "CGROUP" FIGURE_HEADINGS,
	};
	enum grouping by = window->header->by;
	const struct rows *rows = &window->sum.tables[TABLE_OF_GROUPING(by)];
	struct table table = TABLE(by == BY_CGROUP ? "pr" : "lr");

	table_row(&table, headings[by]);
	for (size_t i = 0; i < rows->count && i < REPORT_ROWS; i++) {
		const struct row *row = &rows->items[i];
		int id = by == BY_THREAD ? row->tid : row->pid;

		table_row(&table, NULL);
		if (row->name || by != BY_CGROUP)
			table_cell(&table, "%s", row->name ?: "?");
		else
			table_cell(&table, "cgroup %llu", (unsigned long long)row->inode);
		if (by != BY_CGROUP)
			table_cell(&table, id ? "%d" : "-", id);
		add_figures(&table, window, &row->scope);
	}
	finish_table(&table, rows, out);
}

static void add_file(struct table *table, const struct window *window, const struct row *row)
{
	bool first = true;

	host_for_each_node(node, &window->header->host) {
		if (!SUM(&row->scope, SERIES_FILES, .node = node->id).bytes)
			continue;
		table_row(table, NULL);
		if (!first || row->name)
			table_cell(table, "%s", first ? row->name : "");
		else
			table_cell(table, "device %s, inode %llu", row->device,
				   (unsigned long long)row->inode);
		table_cell(table, "%d", node->id);
		for (int evicted = false; evicted <= true; evicted++)
			table_cell(
				table, "%s",
				BYTES(measured_file_bytes(window->header, row, node->id, evicted)));
		first = false;
	}
}

static void print_files(const struct window *window, FILE *out)
{
	struct table table = TABLE("pr");

	table_row(&table, "FILE\tNODE\tLOADED\tEVICTED BY ANYONE");
	for (size_t i = 0; i < window->sum.tables[TABLE_FILES].count && i < REPORT_ROWS; i++)
		add_file(&table, window, &window->sum.tables[TABLE_FILES].items[i]);
	finish_table(&table, &window->sum.tables[TABLE_FILES], out);
}

void report_rows(const struct window *window, FILE *out)
{
	print_tasks(window, out);
	print_files(window, out);
}

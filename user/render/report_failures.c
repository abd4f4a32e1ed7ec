// SPDX-License-Identifier: GPL-2.0-only
/* Allocations that failed, and kills. */
#include "render/report_sections.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

static void print_failures(const struct window *window, FILE *out)
{
	struct table table = TABLE("lrrrl");
	size_t count = 0;

	table_row(&table, "FAILED REQUEST\tORDER\tNODE\tCOUNT\tOBSTACLE");
	scope_for_each(tally, &window->sum.totals, PATTERN(SERIES_FAILURES)) {
		if (count++ >= REPORT_ROWS)
			continue;
		table_row(&table, NULL);
		report_name(&table, request_names[tally->key.kind]);
		table_cell(&table, "%d", tally->key.flag);
		table_cell(&table, tally->key.node == NO_NODE ? "?" : "%d", tally->key.node);
		table_cell(&table, "%lld", (long long)tally->figures.count);
		report_name(&table, obstacle_names[tally->key.cause]);
	}
	report_table(&table, out);
	if (count > REPORT_ROWS)
		fprintf(out, "and %zu more; -j has them all\n", count - REPORT_ROWS);
}

static void print_oom_kills(const struct window *window, FILE *out)
{
	struct table table = TABLE("lrl");

	table_row(&table, "OOM KILL OF\tAT\tWHEN ALLOCATING\tCONSTRAINT");
	for (size_t i = 0; i < window->sum.nr_oom_kills; i++) {
		const struct oom_kill *kill = &window->sum.oom_kills[i];

		table_row(&table, NULL);
		table_cell(&table, "%s (%d)", kill->victim_comm, kill->victim_pid);
		table_cell(&table, "%s",
			   report_has_clock(window->header) ?
				   SHORT_CLOCK(window->header->started_unix_ns + kill->time_ns) :
				   DURATION(kill->time_ns));
		table_cell(&table, "%s (%d)", kill->comm, kill->pid);
		table_cell(&table, "%s", oom_constraint_names[kill->constraint]);
	}
	report_table(&table, out);
}

void report_failures(const struct window *window, FILE *out)
{
	print_failures(window, out);
	print_oom_kills(window, out);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Pages and tasks that the kernel moved. */
#include <stdlib.h>

#include "render/report_sections.h"
#include "util/text.h"
#include "util/units.h"

static int by_size(const void *a, const void *b)
{
	const struct tally *first = *(const struct tally *const *)a;
	const struct tally *second = *(const struct tally *const *)b;

	return COMPARE(second->figures.bytes, first->figures.bytes)	    ?:
		       COMPARE(second->figures.count, first->figures.count) ?:
									      COMPARE(first, second);
}

static void add_route(struct table *table, struct key key)
{
	table_cell(table, "%s -> %s", key.peer == NO_NODE ? "?" : FIGURE(key.peer),
		   key.node == NO_NODE ? "?" : FIGURE(key.node));
}

static void add_pages(struct table *table, const struct scope *scope, const struct tally *tally)
{
	struct key back = tally->key;

	back.series = SERIES_RETURNS;
	report_name(table, migration_reason_names[tally->key.kind]);
	add_route(table, tally->key);
	table_cell(table, "%s", BYTES(tally->figures.bytes));
	table_cell(table, "%s", BYTES(scope_sum(scope, back).bytes));
}

static void add_tasks(struct table *table, const struct scope *scope, const struct tally *tally)
{
	(void)scope;
	add_route(table, tally->key);
	table_cell(table, "%lld", (long long)tally->figures.count);
}

/* The busiest routes of a series: with many nodes there are hundreds. */
static void print_routes(const struct scope *scope, int series, const char *heading,
			 void (*add)(struct table *, const struct scope *, const struct tally *),
			 FILE *out)
{
	const struct tally **routes = NULL;
	struct table table = TABLE("lr");
	size_t count = 0;

	scope_for_each(tally, scope, PATTERN(series))
		*APPEND(routes, count) = tally;
	sort(routes, count, sizeof(*routes), by_size);
	table_row(&table, heading);
	for (size_t i = 0; i < count && i < REPORT_ROWS; i++) {
		table_row(&table, NULL);
		add(&table, scope, routes[i]);
	}
	report_table(&table, out);
	if (count > REPORT_ROWS)
		fprintf(out, "and %zu smaller; -j has them all\n", count - REPORT_ROWS);
	free(routes);
}

static void print_calls(const struct scope *scope, FILE *out)
{
	struct table table = TABLE("lr");

	table_row(&table, "MIGRATING FOR\tCALLS\tTIME\tPAGES FAILED");
	scope_for_each(tally, scope, PATTERN(SERIES_MIGRATION_CALLS)) {
		table_row(&table, NULL);
		report_name(&table, migration_reason_names[tally->key.kind]);
		table_cell(&table, "%lld", (long long)tally->figures.count);
		table_cell(&table, "%s", DURATION(tally->figures.ns));
		table_cell(&table, "%lld",
			   (long long)SUM(scope, SERIES_MIGRATION_FAILURES, .kind = tally->key.kind)
				   .count);
	}
	report_table(&table, out);
}

static void print_balancer(const struct scope *scope, FILE *out)
{
	int64_t faults = SUM(scope, SERIES_HINT_FAULTS).count;
	int64_t events = SUM(scope, SERIES_SCHEDULER).count;

	if (faults || events)
		fputc('\n', out);
	if (faults)
		text_wrap(out, 0, "Balancer's hint faults: %lld, %s of them on local pages.",
			  (long long)faults,
			  PERCENT(SUM(scope, SERIES_HINT_FAULTS, .flag = false).count, faults));
	if (events)
		text_wrap(out, 0,
			  "Balancer's task placement: %lld moved, %lld swapped, %lld stuck.",
			  (long long)SUM(scope, SERIES_SCHEDULER, .kind = SCHEDULER_MOVE).count,
			  (long long)SUM(scope, SERIES_SCHEDULER, .kind = SCHEDULER_SWAP).count,
			  (long long)SUM(scope, SERIES_SCHEDULER, .kind = SCHEDULER_STICK).count);
}

void report_migration(const struct window *window, FILE *out)
{
	const struct scope *scope = &window->sum.totals;

	print_routes(scope, SERIES_MIGRATIONS, "PAGES MOVED FOR\tNODES\tBYTES\tMOVED BACK",
		     add_pages, out);
	print_calls(scope, out);
	print_balancer(scope, out);
	print_routes(scope, SERIES_TASK_MOVES, "TASKS MOVED\tCOUNT", add_tasks, out);
}

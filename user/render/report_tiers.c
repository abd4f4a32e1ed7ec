// SPDX-License-Identifier: GPL-2.0-only
/* Demotion and promotion, by service. A process that belongs to none stands for itself. */
#include "render/report_sections.h"
#include "util/text.h"
#include "util/units.h"

#define NAME_COLUMNS 16

struct mover {
	const struct row *row; /* a service's or a process's */
	struct scope scope;
};

static int64_t own_bytes(const struct scope *scope, enum tier_move move)
{
	return SUM(scope, SERIES_TIER_MOVES, .kind = move).bytes;
}

static int64_t traffic(const struct scope *scope)
{
	return SUM(scope, SERIES_TIER_MOVES).bytes +
	       SUM(scope, SERIES_RECLAIMED, .flag = ACTION_DEMOTED).bytes;
}

static const struct row *service_of(const struct window *window, const struct row *process)
{
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (row->service && service_has_pid(row->service, process->pid))
			return row;
	return process;
}

static int busiest_first(const void *a, const void *b)
{
	const struct mover *first = a, *second = b;

	return COMPARE(traffic(&second->scope), traffic(&first->scope)) ?:
		       COMPARE(first->row->pid, second->row->pid);
}

static void add_mover(struct table *table, const struct header *header, const struct mover *mover)
{
	const struct scope *scope = &mover->scope;
	const char *name = mover->row->name ?: "?";
	int64_t ns = SUM(scope, SERIES_MIGRATION_CALLS, .kind = MOVED_DEMOTION).ns;

	if (own_bytes(scope, TIER_PROMOTED))
		ns += SUM(scope, SERIES_MIGRATION_CALLS, .kind = MOVED_MISPLACED).ns;
	table_row(table, NULL);
	table_cell(table, "%d %.*s", mover->row->pid, (int)text_fit(name, NAME_COLUMNS), name);
	table_cell(table, "%s",
		   BYTES(MEASURED(header, scope, SERIES_RECLAIMED, .flag = ACTION_DEMOTED).bytes));
	table_cell(table, "%s",
		   BYTES(header->lacks[FEATURE_MIGRATION_OWNER] ? UNKNOWN :
								  own_bytes(scope, TIER_DEMOTED)));
	table_cell(table, "%s",
		   BYTES(MEASURED(header, scope, SERIES_TIER_MOVES, .kind = TIER_PROMOTED).bytes));
	table_cell(table, "%s",
		   BYTES(MEASURED(header, scope, SERIES_RETURNS, .kind = MOVED_DEMOTION).bytes));
	table_cell(table, "%s", DURATION(ns));
}

void report_tiers(const struct window *window, FILE *out)
{
	struct mover *movers AUTO_FREE = NULL;
	struct table table = TABLE("lr");
	size_t count = 0;

	rows_for_each(process, &window->sum.tables[TABLE_PROCESSES]) {
		const struct row *row =
			traffic(&process->scope) ? service_of(window, process) : NULL;
		size_t at = 0;

		if (!row)
			continue;
		while (at < count && movers[at].row != row)
			at++;
		if (at == count)
			APPEND(movers, count)->row = row;
		scope_merge(&movers[at].scope, &process->scope);
	}
	sort(movers, count, sizeof(*movers), busiest_first);
	table_row(&table, "MEMORY TIERS\tDEMOTED FOR IT\tOF ITS OWN\tPROMOTED\tSENT BACK\tWAITED");
	for (size_t i = 0; i < count; i++) {
		if (i < REPORT_ROWS)
			add_mover(&table, window->header, &movers[i]);
		scope_free(&movers[i].scope);
	}
	report_table(&table, out);
	if (count > REPORT_ROWS)
		fprintf(out, "and %zu smaller; -j has them all\n", count - REPORT_ROWS);
}

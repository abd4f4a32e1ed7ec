// SPDX-License-Identifier: GPL-2.0-only
/* The top processes, threads, cgroups and files. */
#include "render/report.h"

#define NAME_COLUMNS 16

static void end_rows(struct document *doc, const struct rows *rows)
{
	doc_more(doc, rows->count);
	if (rows->folded)
		doc_line(doc, 0,
			 "%s times a light row went into " OTHER_ROW_NAME
			 " or into a sum of its name",
			 FIGURE(rows->folded));
}

/* A table whose rows start with a process, a thread or a cgroup. */
static struct table *task_table(struct document *doc, enum grouping by, const char *title,
				const char *headings)
{
	static const char *const ids[] = {
		[BY_PROCESS] = "\tPID", [BY_THREAD] = "\tTID", [BY_CGROUP] = ""
	};

	return doc_table(doc, by == BY_CGROUP ? "pr" : "lr",
			 PHRASE("%s%s\t%s", title, ids[by], headings));
}

static void start_task(struct table *table, enum grouping by, const struct row *row)
{
	int id = by == BY_THREAD ? row->tid : row->pid;

	table_row(table, NULL);
	if (row->name || by != BY_CGROUP)
		TABLE_CELLS(table, row->name ?: "?");
	else
		table_cell(table, "cgroup %llu", (unsigned long long)row->inode);
	if (by != BY_CGROUP)
		table_cell(table, id ? "%d" : "-", id);
}

static void add_amounts(struct table *table, struct amounts amounts)
{
	TABLE_CELLS(table, BYTES(amounts.allocated_bytes),
		    PERCENT(amounts.local_bytes, amounts.allocated_bytes),
		    DURATION(amounts.stalled_ns), BYTES(amounts.reclaimed_bytes),
		    BYTES(amounts.moved_bytes));
}

static void add_usage(struct table *table, const struct header *header, enum grouping by,
		      const struct scope *scope)
{
	TABLE_CELLS(table, DURATION(MEASURED(header, scope, SERIES_CPU_TIME).ns),
		    FIGURE(MEASURED(header, scope, SERIES_FAULTS, .kind = FAULT_MAJOR).count));
	if (by == BY_THREAD)
		TABLE_CELLS(
			table,
			FIGURE(MEASURED(header, scope, SERIES_FAULTS, .kind = FAULT_MINOR).count));
	else
		TABLE_CELLS(
			table,
			BYTES(MEASURED(header, scope, SERIES_GROWTH, .kind = GROWTH_RESIDENT)
				      .bytes),
			BYTES(MEASURED(header, scope, SERIES_GROWTH, .kind = GROWTH_SWAP).bytes),
			DURATION(measured_waits_ns(header, scope)));
}

void section_tasks(struct document *doc, const struct window *window)
{
	static const char *const titles[] = {
		[BY_PROCESS] = "PROCESS", [BY_THREAD] = "THREAD", [BY_CGROUP] = "CGROUP"
	};
	const struct header *header = window->header;
	const struct rows *rows = &window->sum.tables[TABLE_OF_GROUPING(header->by)];
	const char *usage = header->by == BY_THREAD ?
				    "CPU TIME\tMAJOR FAULTS\tMINOR FAULTS" :
				    "CPU TIME\tMAJOR FAULTS\tGREW BY\tTO SWAP\tWAITED";
	struct table *table =
		task_table(doc, header->by, titles[header->by],
			   header->no_bpf ? usage : "ALLOCATED\tLOCAL\tSTALLED\tRECLAIMED\tMOVED");

	for (size_t i = 0; i < rows->count && doc_lists(doc, i); i++) {
		start_task(table, header->by, &rows->items[i]);
		if (header->no_bpf)
			add_usage(table, header, header->by, &rows->items[i].scope);
		else
			add_amounts(table, amounts_of(header, &rows->items[i].scope));
	}
	end_rows(doc, rows);
}

static int most_refaults_first(const void *a, const void *b)
{
	const struct row *first = *(const struct row *const *)a;
	const struct row *second = *(const struct row *const *)b;
	int order = COMPARE(SUM(&second->scope, SERIES_REFAULTS).bytes,
			    SUM(&first->scope, SERIES_REFAULTS).bytes);

	return order ?: COMPARE(first, second);
}

/* Those who paid for evictions need not be among the busiest, so they have their own table. */
void section_refaults(struct document *doc, const struct window *window)
{
	enum grouping by = window->header->by;
	struct table *table = task_table(doc, by, "CACHE READ AGAIN BY", "BYTES\tSHARE");
	const struct row **readers AUTO_FREE = NULL;
	size_t count = 0;

	rows_for_each(row, &window->sum.tables[TABLE_OF_GROUPING(by)])
		if (MEASURED(window->header, &row->scope, SERIES_REFAULTS).bytes > 0)
			*APPEND(readers, count) = row;
	sort(readers, count, sizeof(*readers), most_refaults_first);
	for (size_t i = 0; i < count && doc_lists(doc, i); i++) {
		int64_t bytes = SUM(&readers[i]->scope, SERIES_REFAULTS).bytes;

		start_task(table, by, readers[i]);
		TABLE_CELLS(table, BYTES(bytes),
			    PERCENT(bytes, SUM(&window->sum.totals, SERIES_REFAULTS).bytes));
	}
	doc_more(doc, count);
}

static void add_file(struct table *table, const struct window *window, const struct row *row)
{
	struct idset nodes = {};
	bool first = true;

	scope_for_each(tally, &row->scope, PATTERN(SERIES_FILES))
		if (tally->figures.bytes)
			idset_add(&nodes, tally->key.node);
	idset_for_each(node, &nodes) {
		table_row(table, NULL);
		if (!first || row->name)
			TABLE_CELLS(table, first ? row->name : "");
		else
			table_cell(table, "device %s, inode %llu", row->device,
				   (unsigned long long)row->inode);
		table_cell(table, node == NO_NODE ? "unknown" : "%d", node);
		for (int event = FILE_LOADED; event <= FILE_REFAULTED; event++)
			TABLE_CELLS(table,
				    BYTES(measured_file_bytes(window->header, row, node, event)));
		first = false;
	}
}

void section_files(struct document *doc, const struct window *window)
{
	const struct rows *files = &window->sum.tables[TABLE_FILES];
	struct table *table =
		doc_table(doc, "pr", "FILE\tNODE\tLOADED\tEVICTED BY ANYONE\tREAD AGAIN");

	for (size_t i = 0; i < files->count && doc_lists(doc, i); i++)
		add_file(table, window, &files->items[i]);
	end_rows(doc, files);
}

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
	TABLE_CELLS(table,
		    BYTES(MEASURED(header, scope, SERIES_RECLAIMED, .flag = ACTION_DEMOTED).bytes),
		    BYTES(header->lacks[FEATURE_MIGRATION_OWNER] ? UNKNOWN :
								   own_bytes(scope, TIER_DEMOTED)),
		    BYTES(MEASURED(header, scope, SERIES_TIER_MOVES, .kind = TIER_PROMOTED).bytes),
		    BYTES(MEASURED(header, scope, SERIES_RETURNS, .kind = MOVED_DEMOTION).bytes),
		    DURATION(ns));
}

/* By service. A process that belongs to none stands for itself. */
void section_tiers(struct document *doc, const struct window *window)
{
	const struct rows *services = &window->sum.tables[TABLE_SERVICES];
	struct mover *movers AUTO_FREE = NULL;
	struct table *table = doc_table(
		doc, "lr", "MEMORY TIERS\tDEMOTED FOR IT\tOF ITS OWN\tPROMOTED\tSENT BACK\tWAITED");
	size_t count = 0;

	rows_for_each(process, &window->sum.tables[TABLE_PROCESSES]) {
		const struct row *row;
		size_t at = 0;

		if (!traffic(&process->scope))
			continue;
		row = service_with_pid(services, process->pid) ?: process;
		while (at < count && movers[at].row != row)
			at++;
		if (at == count)
			APPEND(movers, count)->row = row;
		scope_merge(&movers[at].scope, &process->scope);
	}
	sort(movers, count, sizeof(*movers), busiest_first);
	for (size_t i = 0; i < count; i++) {
		if (doc_lists(doc, i))
			add_mover(table, window->header, &movers[i]);
		scope_free(&movers[i].scope);
	}
	doc_more(doc, count);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Where allocations landed and why, where memory already was, and what was moved. */
#include "render/report.h"

#define MATRIX_COLUMNS 4
#define LARGEST_DISTANCE 255

static int64_t demand(const struct scope *scope, int cpu_node, int node)
{
	struct key pattern = PATTERN(SERIES_ALLOCATIONS, .cpu_node = cpu_node, .node = node);
	int64_t all = scope_sum(scope, pattern).bytes;

	pattern.kind = KIND_MIGRATION;
	return all - scope_sum(scope, pattern).bytes;
}

static void add_most_used(struct table *table, const struct scope *scope, int cpu_node,
			  const struct idset *nodes)
{
	int64_t most = 0;
	int most_used = 0;

	idset_for_each(node, nodes) {
		int64_t bytes = node == cpu_node ? 0 : demand(scope, cpu_node, node);

		if (bytes > most) {
			most = bytes;
			most_used = node;
		}
	}
	table_cell(table, most ? "node %d" : "-", most_used);
}

/* A column for each node while that fits; else local, remote, and where most of that went. */
static void add_matrix(struct document *doc, const struct window *window)
{
	static const char *const aligns[] = { "lrl", "lrrl", "lrrrl", "lrrrrl", "lrrrrrl" };
	const struct scope *scope = &window->sum.totals;
	struct idset from = {}, to = {};
	struct table *table;
	bool wide;

	scope_for_each(tally, scope, PATTERN(SERIES_ALLOCATIONS)) {
		if (tally->key.kind != KIND_MIGRATION) {
			idset_add(&from, tally->key.cpu_node);
			idset_add(&to, tally->key.node);
		}
	}
	if (window->header->host.nr_nodes <= MATRIX_COLUMNS)
		host_for_each_node(node, &window->header->host)
			idset_add(&to, node->id);
	wide = idset_count(&to) > MATRIX_COLUMNS;
	table = doc_table(doc, aligns[wide ? 3 : idset_count(&to)],
			  wide ? "ALLOCATED FROM\tON ITSELF\tON OTHERS\tMOST ON" :
				 "ALLOCATED FROM");
	for (int node = idset_next(&to, -1); !wide && node >= 0; node = idset_next(&to, node))
		table_cell(table, "ON NODE %d", node);
	table_cell(table, "LOCAL");
	idset_for_each(cpu_node, &from) {
		int64_t all = demand(scope, cpu_node, ANY),
			local = demand(scope, cpu_node, cpu_node);

		TABLE_ROW(table, PHRASE("node %d", cpu_node));
		if (wide) {
			TABLE_CELLS(table, BYTES(local), BYTES(all - local));
			add_most_used(table, scope, cpu_node, &to);
		} else {
			idset_for_each(node, &to)
				TABLE_CELLS(table, BYTES(demand(scope, cpu_node, node)));
		}
		TABLE_CELLS(table, PERCENT(local, all));
		table_bar(table, local, all, idset_count(&to) > 2 ? 10 : 20);
	}
}

static void add_share(struct table *table, const char *label, struct figures part, int64_t whole)
{
	if (part.count)
		TABLE_ROW(table, label, FIGURE(part.count), BYTES(part.bytes),
			  PERCENT(part.bytes, whole));
}

static void add_distances(struct table *table, const struct window *window)
{
	struct figures at[LARGEST_DISTANCE + 1] = {};
	int first = UNKNOWN;
	bool differ = false;

	host_for_each_node(node, &window->header->host) {
		for (size_t i = 0; i < window->header->host.nr_nodes; i++) {
			if (node == &window->header->host.nodes[i])
				continue;
			differ |= first != UNKNOWN && node->distances[i] != first;
			first = node->distances[i];
		}
	}
	scope_for_each(tally, &window->sum.totals, PATTERN(SERIES_ALLOCATIONS)) {
		int distance =
			host_distance(&window->header->host, tally->key.cpu_node, tally->key.node);

		if (differ && tally->key.kind != KIND_MIGRATION &&
		    tally->key.node != tally->key.cpu_node && distance >= 0 &&
		    distance <= LARGEST_DISTANCE)
			figures_add(&at[distance], tally->figures);
	}
	for (int distance = 0; distance <= LARGEST_DISTANCE; distance++)
		add_share(table, PHRASE("remote at distance %d", distance), at[distance],
			  scope_allocated_bytes(&window->sum.totals));
}

void section_outcomes(struct document *doc, const struct window *window)
{
	static const char *const outcomes[] = { "local", "remote", "local, after reclaim",
						"remote, after reclaim" };
	static const char *const reasons[] = {
		[REASON_UNKNOWN] = "remote for an unknown reason",
		[REASON_POLICY] = "remote by memory policy",
		[REASON_CPUSET] = "remote by cpuset",
		[REASON_MEMORYLESS] = "remote as the CPU's node has no memory",
		[REASON_SHORT] = "remote as the wanted node was short",
		[REASON_OTHER] = "remote by the kernel's own choice",
		[REASON_PASSED_OVER] = "remote although the wanted node had room",
	};
	const struct scope *scope = &window->sum.totals;
	int64_t all = scope_allocated_bytes(scope);
	struct table *table = doc_table(doc, "lr", "OUTCOME\tCOUNT\tBYTES\tSHARE");

	for (int i = 0; i < (int)ARRAY_SIZE(outcomes); i++)
		add_share(table, outcomes[i], SUM(scope, SERIES_OUTCOMES, .kind = i), all);
	if (scope_remote_bytes(scope))
		table_row(table, NULL);
	for (int i = 0; i < (int)ARRAY_SIZE(reasons); i++)
		add_share(table, reasons[i], SUM(scope, SERIES_REMOTE_REASONS, .cause = i), all);
	add_distances(table, window);
}

void section_contents(struct document *doc, const struct window *window)
{
	const struct scope *scope = &window->sum.totals;
	struct table *table =
		doc_table(doc, "lr", "ALLOCATED ON\tANONYMOUS\tPAGE CACHE\tSHARED\tKERNEL");

	host_for_each_node(node, &window->header->host) {
		if (window->header->lacks[FEATURE_PAGE_CACHE] || !demand(scope, ANY, node->id))
			continue;
		TABLE_ROW(table, PHRASE("node %d", node->id));
		for (int content = 0; content_names[content]; content++) {
			int64_t bytes =
				SUM(scope, SERIES_CONTENTS, .kind = content, .node = node->id)
					.bytes;

			if (content == CONTENT_SHARED &&
			    window->header->lacks[FEATURE_SHARED_MEMORY])
				table_cell(table, "unknown");
			else
				TABLE_CELLS(table, BYTES(bytes > 0 ? bytes : 0));
		}
		TABLE_CELLS(table, BYTES(SUM(scope, SERIES_ALLOCATIONS, .kind = KIND_KERNEL,
					     .node = node->id)
						 .bytes));
	}
}

void section_hugetlb(struct document *doc, const struct window *window)
{
	const struct scope *scope = &window->sum.totals;
	struct table *table = doc_table(
		doc, "lr",
		"HUGETLB POOL OF\tPAGES TAKEN\tBYTES\tBY ITS OWN CPUS\tRESERVED BY ITS TASKS");

	host_for_each_node(node, &window->header->host) {
		struct key key = PATTERN(SERIES_HUGETLB, .kind = HUGETLB_FAULT, .node = node->id);
		struct figures taken = scope_sum(scope, key);
		int64_t reserved =
			SUM(scope, SERIES_HUGETLB, .kind = HUGETLB_RESERVATION, .node = node->id)
				.bytes;

		key.cpu_node = node->id;
		if (taken.count || reserved)
			TABLE_ROW(table, PHRASE("node %d", node->id), FIGURE(taken.count),
				  BYTES(taken.bytes),
				  PERCENT(scope_sum(scope, key).bytes, taken.bytes),
				  BYTES(reserved));
	}
}

/* Without the allocation hook, the kernel's own counts are the best that there is. */
static void add_node_counters(struct document *doc, const struct window *window)
{
	struct table *table =
		doc_table(doc, "lr", "WHOLE MACHINE\tNUMA_HIT\tNUMA_MISS\tOTHER_NODE\tFREE\tCACHE");

	array_for_each(node, window->sum.nodes, window->sum.nr_nodes)
		TABLE_ROW(table, PHRASE("node %d", node->node), FIGURE(node->hits),
			  FIGURE(node->misses), FIGURE(node->other), BYTES(node->free_bytes),
			  BYTES(node->cache_bytes));
}

static void add_residency(struct table *table, const struct window *window, const struct row *row)
{
	const struct scope *scope = &row->scope;
	int64_t bytes = SUM(scope, SERIES_RESIDENT).bytes;
	int64_t samples = MEASURED(window->header, scope, SERIES_CPU_TIME).count;
	struct idset nodes = {};
	bool first = true;

	scope_for_each(tally, scope, PATTERN(SERIES_RESIDENT))
		idset_add(&nodes, tally->key.node);
	scope_for_each(tally, scope, PATTERN(SERIES_CPU_TIME))
		idset_add(&nodes, tally->key.node);
	idset_for_each(node, &nodes) {
		int64_t here = SUM(scope, SERIES_RESIDENT, .node = node).bytes;

		table_row(table, NULL);
		table_cell(table, first ? "%s (%d)" : "%.0s", row->name ?: "?", row->pid);
		table_cell(table, node == NO_NODE ? "unknown" : "%d", node);
		TABLE_CELLS(table, BYTES(here), PERCENT(here, bytes),
			    PERCENT(SUM(scope, SERIES_CPU_TIME, .node = node).count, samples));
		first = false;
	}
}

/* Of a process that got all its memory during the trace, the tables above say more. */
void section_residency(struct document *doc, const struct window *window)
{
	struct table *table =
		doc_table(doc, "lr", "ALREADY IN PLACE (ESTIMATE)\tNODE\tMEMORY\tSHARE\tCPU TIME");

	rows_for_each(row, &window->sum.tables[TABLE_PROCESSES])
		if (!window->header->has_table[TABLE_SERVICES] &&
		    doc_lists(doc, table->nr_rows - 1) &&
		    SUM(&row->scope, SERIES_RESIDENT).bytes > scope_allocated_bytes(&row->scope))
			add_residency(table, window, row);
}

void section_allocations(struct document *doc, const struct window *window)
{
	if (window->header->lacks[FEATURE_ALLOCATIONS])
		add_node_counters(doc, window);
	add_matrix(doc, window);
}

static int by_size(const void *a, const void *b)
{
	const struct tally *first = *(const struct tally *const *)a;
	const struct tally *second = *(const struct tally *const *)b;

	return COMPARE(second->figures.bytes, first->figures.bytes)	    ?:
		       COMPARE(second->figures.count, first->figures.count) ?:
									      COMPARE(first, second);
}

/* The busiest routes of pages or of tasks: with many nodes there are hundreds. */
static void add_routes(struct document *doc, const struct scope *scope, int series,
		       const char *heading)
{
	const struct tally **routes AUTO_FREE = NULL;
	struct table *table = doc_table(doc, "lr", heading);
	size_t count = 0;

	scope_for_each(tally, scope, PATTERN(series))
		*APPEND(routes, count) = tally;
	sort(routes, count, sizeof(*routes), by_size);
	for (size_t i = 0; i < count && doc_lists(doc, i); i++) {
		struct key key = routes[i]->key;
		const char *route = PHRASE("%s -> %s", key.peer == NO_NODE ? "?" : FIGURE(key.peer),
					   key.node == NO_NODE ? "?" : FIGURE(key.node));

		if (series == SERIES_TASK_MOVES) {
			TABLE_ROW(table, route, FIGURE(routes[i]->figures.count));
			continue;
		}
		key.series = SERIES_RETURNS;
		table_row(table, NULL);
		table_words(table, migration_reason_names[key.kind]);
		TABLE_CELLS(table, route, BYTES(routes[i]->figures.bytes),
			    BYTES(scope_sum(scope, key).bytes));
	}
	doc_more(doc, count);
}

static void add_calls(struct document *doc, const struct scope *scope)
{
	struct table *table = doc_table(doc, "lr", "MIGRATING FOR\tCALLS\tTIME\tPAGES FAILED");

	scope_for_each(tally, scope, PATTERN(SERIES_MIGRATION_CALLS)) {
		table_row(table, NULL);
		table_words(table, migration_reason_names[tally->key.kind]);
		TABLE_CELLS(table, FIGURE(tally->figures.count), DURATION(tally->figures.ns),
			    FIGURE(SUM(scope, SERIES_MIGRATION_FAILURES, .kind = tally->key.kind)
					   .count));
	}
}

void section_migrations(struct document *doc, const struct window *window)
{
	const struct scope *scope = &window->sum.totals;
	int64_t faults = SUM(scope, SERIES_HINT_FAULTS).count;
	char *text AUTO_FREE = NULL;

	add_routes(doc, scope, SERIES_MIGRATIONS, "PAGES MOVED FOR\tNODES\tBYTES\tMOVED BACK");
	add_calls(doc, scope);
	if (faults)
		text_append(&text, "Balancer's hint faults: %s, %s of them on local pages.",
			    FIGURE(faults),
			    PERCENT(SUM(scope, SERIES_HINT_FAULTS, .flag = false).count, faults));
	if (SUM(scope, SERIES_SCHEDULER).count)
		text_join(&text, " ", "Balancer's task placement: %s moved, %s swapped, %s stuck.",
			  FIGURE(SUM(scope, SERIES_SCHEDULER, .kind = SCHEDULER_MOVE).count),
			  FIGURE(SUM(scope, SERIES_SCHEDULER, .kind = SCHEDULER_SWAP).count),
			  FIGURE(SUM(scope, SERIES_SCHEDULER, .kind = SCHEDULER_STICK).count));
	doc_paragraph(doc, TONE_PLAIN, "%s", text ?: "");
	add_routes(doc, scope, SERIES_TASK_MOVES, "TASKS MOVED\tCOUNT");
}

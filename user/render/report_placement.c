// SPDX-License-Identifier: GPL-2.0-only
/* Where allocations landed and why, and where memory already was. */
#include "render/report_sections.h"
#include "util/text.h"
#include "util/units.h"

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
static void print_matrix(const struct window *window, FILE *out)
{
	const struct scope *scope = &window->sum.totals;
	struct idset from = {}, to = {};
	char align[] = "lrrrrrl";
	struct table table = TABLE(align);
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
	align[(wide ? 3 : idset_count(&to)) + 2] = 'l';
	table_row(&table,
		  wide ? "ALLOCATED FROM\tON ITSELF\tON OTHERS\tMOST ON" : "ALLOCATED FROM");
	for (int node = idset_next(&to, -1); !wide && node >= 0; node = idset_next(&to, node))
		table_cell(&table, "ON NODE %d", node);
	table_cell(&table, "LOCAL");
	idset_for_each(cpu_node, &from) {
		int64_t all = demand(scope, cpu_node, ANY),
			local = demand(scope, cpu_node, cpu_node);

		table_row(&table, NULL);
		table_cell(&table, "node %d", cpu_node);
		if (wide) {
			table_cell(&table, "%s", BYTES(local));
			table_cell(&table, "%s", BYTES(all - local));
			add_most_used(&table, scope, cpu_node, &to);
		} else {
			idset_for_each(node, &to)
				table_cell(&table, "%s", BYTES(demand(scope, cpu_node, node)));
		}
		table_cell(&table, "%s", PERCENT(local, all));
		report_bar(&table, local, all, idset_count(&to) > 2 ? 10 : 20);
	}
	report_table(&table, out);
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

static void print_outcomes(const struct window *window, FILE *out)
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
	struct table table = TABLE("lr");

	table_row(&table, "OUTCOME\tCOUNT\tBYTES\tSHARE");
	for (int i = 0; i < (int)ARRAY_SIZE(outcomes); i++)
		add_share(&table, outcomes[i], SUM(scope, SERIES_OUTCOMES, .kind = i), all);
	if (scope_remote_bytes(scope))
		table_row(&table, NULL);
	for (int i = 0; i < (int)ARRAY_SIZE(reasons); i++)
		add_share(&table, reasons[i], SUM(scope, SERIES_REMOTE_REASONS, .cause = i), all);
	add_distances(&table, window);
	report_table(&table, out);
}

static void print_contents(const struct window *window, FILE *out)
{
	const struct scope *scope = &window->sum.totals;
	struct table table = TABLE("lr");

	table_row(&table, "ALLOCATED ON\tANONYMOUS\tPAGE CACHE\tSHARED\tKERNEL");
	host_for_each_node(node, &window->header->host) {
		if (window->header->lacks[FEATURE_PAGE_CACHE] || !demand(scope, ANY, node->id))
			continue;
		table_row(&table, NULL);
		table_cell(&table, "node %d", node->id);
		for (int content = 0; content_names[content]; content++) {
			int64_t bytes =
				SUM(scope, SERIES_CONTENTS, .kind = content, .node = node->id)
					.bytes;

			if (content == CONTENT_SHARED &&
			    window->header->lacks[FEATURE_SHARED_MEMORY])
				table_cell(&table, "unknown");
			else
				table_cell(&table, "%s", BYTES(bytes > 0 ? bytes : 0));
		}
		table_cell(
			&table, "%s",
			BYTES(SUM(scope, SERIES_ALLOCATIONS, .kind = KIND_KERNEL, .node = node->id)
				      .bytes));
	}
	report_table(&table, out);
}

static void print_hugetlb(const struct window *window, FILE *out)
{
	const struct scope *scope = &window->sum.totals;
	struct table table = TABLE("lr");

	table_row(&table,
		  "HUGETLB POOL OF\tPAGES TAKEN\tBYTES\tBY ITS OWN CPUS\tRESERVED BY ITS TASKS");
	host_for_each_node(node, &window->header->host) {
		struct key key = PATTERN(SERIES_HUGETLB, .kind = HUGETLB_FAULT, .node = node->id);
		struct figures taken = scope_sum(scope, key);
		int64_t reserved =
			SUM(scope, SERIES_HUGETLB, .kind = HUGETLB_RESERVATION, .node = node->id)
				.bytes;

		key.cpu_node = node->id;
		if (taken.count || reserved)
			TABLE_ROW(&table, PHRASE("node %d", node->id), FIGURE(taken.count),
				  BYTES(taken.bytes),
				  PERCENT(scope_sum(scope, key).bytes, taken.bytes),
				  BYTES(reserved));
	}
	report_table(&table, out);
}

/* Without the allocation hook, the kernel's own counts are the best that there is. */
static void print_node_counters(const struct window *window, FILE *out)
{
	struct table table = TABLE("lr");

	table_row(&table, "WHOLE MACHINE\tNUMA_HIT\tNUMA_MISS\tOTHER_NODE\tFREE\tCACHE");
	for (size_t i = 0; i < window->sum.nr_nodes; i++) {
		const struct node_sample *node = &window->sum.nodes[i];

		TABLE_ROW(&table, PHRASE("node %d", node->node), FIGURE(node->hits),
			  FIGURE(node->misses), FIGURE(node->other), BYTES(node->free_bytes),
			  BYTES(node->cache_bytes));
	}
	report_table(&table, out);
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
		table_cell(table, "%s", BYTES(here));
		table_cell(table, "%s", PERCENT(here, bytes));
		table_cell(table, "%s",
			   PERCENT(SUM(scope, SERIES_CPU_TIME, .node = node).count, samples));
		first = false;
	}
}

/* Of a process that got all its memory during the trace, the tables above say more. */
static void print_residency(const struct window *window, FILE *out)
{
	struct table table = TABLE("lr");

	table_row(&table, "ALREADY IN PLACE (ESTIMATE)\tNODE\tMEMORY\tSHARE\tCPU TIME");
	rows_for_each(row, &window->sum.tables[TABLE_PROCESSES])
		if (table.nr_rows <= REPORT_ROWS &&
		    SUM(&row->scope, SERIES_RESIDENT).bytes > scope_allocated_bytes(&row->scope))
			add_residency(&table, window, row);
	report_table(&table, out);
}

void report_placement(const struct window *window, FILE *out)
{
	if (window->header->lacks[FEATURE_ALLOCATIONS])
		print_node_counters(window, out);
	print_matrix(window, out);
	print_outcomes(window, out);
	print_contents(window, out);
	print_hugetlb(window, out);
	if (!window->header->has_table[TABLE_SERVICES])
		print_residency(window, out);
}

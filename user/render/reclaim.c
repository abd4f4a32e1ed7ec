// SPDX-License-Identifier: GPL-2.0-only
/* Stalls, what reclaim did, allocations that failed, and kills. */
#include "render/report.h"
#include "util/clock.h"

void report_stalls(struct document *doc, const struct figures *stalls)
{
	struct table *table = doc_table(doc, "lr", "STALLED IN\tCOUNT\tTIME\tLONGEST\tFREED");

	for (int kind = 0; kind < NR_STALLS; kind++) {
		if (stalls[kind].count <= 0 && stalls[kind].ns <= 0)
			continue;
		table_row(table, NULL);
		table_words(table, reclaimer_names[kind]);
		TABLE_CELLS(table, FIGURE(stalls[kind].count), DURATION(stalls[kind].ns),
			    DURATION(stalls[kind].max_ns),
			    kind < STALL_COMPACTION ? BYTES(stalls[kind].bytes) : "");
	}
}

void section_stalls(struct document *doc, const struct window *window)
{
	struct figures stalls[NR_STALLS];

	for (int kind = 0; kind < NR_STALLS; kind++)
		stalls[kind] =
			MEASURED(window->header, &window->sum.totals, SERIES_STALLS, .kind = kind);
	report_stalls(doc, stalls);
}

/* In steps of four, so that it stays short. JSON has every bucket. */
static void add_histogram(struct document *doc, const struct window *window, enum reclaimer kind)
{
	static const char *const headings[NR_STALLS] = { "NODE RECLAIM",   "DIRECT RECLAIM",
							 "MEMCG RECLAIM",  "COMPACTION",
							 "NUMA SCAN",	   "SWAP IN",
							 "NUMA MIGRATION", "MEMCG SLEEP" };
	struct figures steps[NR_BUCKETS / 2] = {};
	struct table *table = doc_table(doc, "lrl", headings[kind]);
	int first = NR_BUCKETS, last = -1;
	int64_t most = 0;

	scope_for_each(tally, &window->sum.totals, PATTERN(SERIES_HISTOGRAM, .kind = kind)) {
		int step = MIN(tally->key.node, NR_BUCKETS - 1) / 2;

		if (!tally->figures.count)
			continue;
		figures_add(&steps[step], tally->figures);
		most = MAX(most, steps[step].count);
		first = MIN(first, step);
		last = MAX(last, step);
	}
	table_cell(table, "COUNT");
	for (int step = first; step <= last; step++) {
		int64_t below_ns = bucket_below_ns(2 * step + 1);

		table_row(table, NULL);
		table_cell(table, below_ns < 0 ? "longer" : "under %s", DURATION(below_ns));
		TABLE_CELLS(table, FIGURE(steps[step].count));
		table_bar(table, steps[step].count, most, 40);
	}
}

void section_histograms(struct document *doc, const struct window *window)
{
	for (int kind = 0; kind < NR_STALLS; kind++)
		add_histogram(doc, window, kind);
}

static void add_amount(struct table *table, const struct window *window, struct key pattern)
{
	struct figures sum = scope_sum(window_scope_of(window, pattern.series), pattern);
	int64_t bytes = as_measured(window->header, pattern, sum).bytes;

	TABLE_CELLS(table, BYTES(bytes));
}

/* @reclaimed and @scanned are the series of the targets or of the whole machine. */
static void add_reclaimer(struct table *table, const struct window *window, const char *name,
			  struct key reclaimed, int scanned)
{
	const struct scope *scope = window_scope_of(window, scanned);
	struct key scans = PATTERN(scanned, .kind = reclaimed.kind, .node = reclaimed.node);

	if (!scope_sum(scope, reclaimed).bytes && !scope_sum(scope, scans).bytes)
		return;
	table_row(table, NULL);
	table_words(table, name);
	table_cell(table, "%d", reclaimed.node);
	add_amount(table, window, scans);
	for (reclaimed.flag = 0; reclaim_action_names[reclaimed.flag]; reclaimed.flag++)
		add_amount(table, window, reclaimed);
}

void section_reclaim(struct document *doc, const struct window *window)
{
	int64_t swapped = SUM(&window->sum.totals, SERIES_SWAPPED_OUT).bytes;
	struct table *table = doc_table(
		doc, "lr", "RECLAIMED BY\tNODE\tSCANNED\tDROPPED\tWRITTEN\tSWAPPED\tSLAB\tDEMOTED");

	for (int by = 0; reclaimer_names[by]; by++)
		host_for_each_node(node, &window->header->host)
			add_reclaimer(table, window, reclaimer_names[by],
				      PATTERN(SERIES_RECLAIMED, .kind = by, .node = node->id),
				      SERIES_SCANNED);
	host_for_each_node(node, &window->header->host)
		if (SUM(&window->sum.machine, SERIES_ALL_RECLAIMED, .node = node->id).bytes >
		    SUM(&window->sum.totals, SERIES_RECLAIMED, .node = node->id).bytes)
			add_reclaimer(table, window, "whole machine",
				      PATTERN(SERIES_ALL_RECLAIMED, .node = node->id),
				      SERIES_ALL_SCANNED);
	if (swapped && window->header->target != TARGET_MACHINE)
		doc_line(doc, 0, "%s of the targets' own memory was swapped out.", BYTES(swapped));
}

static void add_top_waker(struct table *table, const struct window *window, int node)
{
	const struct rows *wakers = &window->sum.tables[TABLE_WAKERS];
	const struct row *top = NULL;
	int64_t most = 0, others = -1;

	rows_for_each(row, wakers) {
		int64_t count = SUM(&row->scope, SERIES_WAKERS, .node = node).count;

		others += count > 0;
		if (count > most) {
			most = count;
			top = row;
		}
	}
	if (!top)
		return;
	/* A row that is a sum does not say how many of its tasks woke this node's kswapd. */
	table_cell(table, "%s%s%s", top->name ?: "?", top->members ? "" : PHRASE(" (%d)", top->pid),
		   !others	  ? "" :
		   wakers->folded ? " and others" :
				    PHRASE(" and %lld more", (long long)others));
}

void section_kswapd(struct document *doc, const struct window *window)
{
	struct table *table =
		doc_table(doc, "lrrl", "KSWAPD, FOR ANYONE\tWAKE-UPS\tFREED\tWOKEN MOST BY");

	scope_for_each(tally, &window->sum.machine, PATTERN(SERIES_KSWAPD)) {
		struct figures figures = as_measured(window->header, tally->key, tally->figures);

		if (window->header->lacks[FEATURE_KSWAPD])
			break;
		TABLE_ROW(table, PHRASE("node %d", tally->key.node), FIGURE(figures.count),
			  BYTES(figures.bytes));
		add_top_waker(table, window, tally->key.node);
	}
}

void section_failures(struct document *doc, const struct window *window)
{
	struct table *table =
		doc_table(doc, "lrrrl", "FAILED REQUEST\tORDER\tNODE\tCOUNT\tOBSTACLE");
	size_t count = 0;

	scope_for_each(tally, &window->sum.totals, PATTERN(SERIES_FAILURES)) {
		if (!doc_lists(doc, count++))
			continue;
		table_row(table, NULL);
		table_words(table, request_names[tally->key.kind]);
		TABLE_CELLS(table, FIGURE(tally->key.flag),
			    tally->key.node == NO_NODE ? "?" : FIGURE(tally->key.node),
			    FIGURE(tally->figures.count));
		table_words(table, obstacle_names[tally->key.cause]);
	}
	doc_more(doc, count);
}

void section_kills(struct document *doc, const struct window *window)
{
	struct table *table = doc_table(doc, "lrl", "OOM KILL OF\tAT\tWHEN ALLOCATING\tCONSTRAINT");

	array_for_each(kill, window->sum.oom_kills, window->sum.nr_oom_kills)
		TABLE_ROW(table, PHRASE("%s (%d)", kill->victim_comm, kill->victim_pid),
			  EVENT_TIME(window->header, kill->time_ns),
			  PHRASE("%s (%d)", kill->comm, kill->pid),
			  oom_constraint_names[kill->constraint]);
}

void report_longest_stalls(struct document *doc, const struct recording *recording)
{
	struct table *table = doc_table(doc, "lrlr", "LONGEST STALL LINES\tPID\tKIND\tAT\tLENGTH");

	for (size_t i = 0; i < recording->timeline.nr_longest; i++) {
		const struct kept_stall *stall = &recording->timeline.longest[i];

		TABLE_ROW(table, stall->comm, FIGURE(stall->pid), reclaimer_names[stall->kind],
			  EVENT_TIME(&recording->header, stall->time_ns), DURATION(stall->ns));
	}
}

static void add_counted_reclaim(struct table *table, const struct scope *machine, enum reclaimer by,
				int node)
{
	struct key key = PATTERN(SERIES_MACHINE_PRESSURE, .kind = by, .node = node);
	int64_t bytes = scope_sum(machine, key).bytes;

	if (!bytes)
		return;
	table_row(table, NULL);
	table_words(table, reclaimer_names[by]);
	table_cell(table, node == NO_NODE ? "unknown" : "%d", node);
	TABLE_CELLS(table, BYTES(bytes));
	key.cause = ROOM_ALLOWED;
	TABLE_CELLS(table, BYTES(scope_sum(machine, key).bytes));
}

/* A counter that the kernel lacks is listed, and one that stayed at 0 is not. */
static void add_plain(struct table *table, const char *name, int64_t figure, const char *text)
{
	if (!figure)
		return;
	table_row(table, NULL);
	table_words(table, name);
	TABLE_CELLS(table, text);
}

static void add_counts(struct document *doc, const struct header *header,
		       const struct scope *machine)
{
	struct table *table = doc_table(doc, "lr", "COUNTED ON THE WHOLE MACHINE\tAMOUNT");
	int64_t psi_ns = MEASURED(header, machine, SERIES_MACHINE_PSI, .kind = PSI_SOME).ns;

	for (int kind = 0; machine_event_names[kind]; kind++) {
		int64_t count =
			MEASURED(header, machine, SERIES_MACHINE_EVENTS, .kind = kind).count;

		add_plain(table, machine_event_names[kind], count, FIGURE(count));
	}
	for (int kind = 0; traffic_names[kind]; kind++) {
		int64_t bytes =
			MEASURED(header, machine, SERIES_MACHINE_TRAFFIC, .kind = kind).bytes;

		add_plain(table, traffic_names[kind], bytes, BYTES(bytes));
	}
	add_plain(table, "memory pressure (PSI), with kswapd's time", psi_ns, DURATION(psi_ns));
}

/* What a trace without BPF has in place of the tables above. */
void section_counters(struct document *doc, const struct window *window)
{
	const struct rows *limits = &window->sum.tables[TABLE_LIMITS];
	struct table *table;

	if (!window->header->no_bpf)
		return;
	table = doc_table(doc, "lr",
			  "RECLAIM, FOR ANYONE\tLIKELY NODE\tFREED\tWITH ROOM ELSEWHERE");
	for (int by = 0; reclaimer_names[by]; by++) {
		host_for_each_node(node, &window->header->host)
			add_counted_reclaim(table, &window->sum.machine, by, node->id);
		add_counted_reclaim(table, &window->sum.machine, by, NO_NODE);
	}
	if (doc->is_verbose)
		add_counts(doc, window->header, &window->sum.machine);
	table = doc_table(doc, "pr", "CGROUP AT ITS LIMIT\tHITS\tOOM KILLS");
	for (size_t i = 0; i < limits->count && doc_lists(doc, i); i++) {
		const struct scope *scope = &limits->items[i].scope;

		TABLE_ROW(table, limits->items[i].name ?: "?",
			  FIGURE(SUM(scope, SERIES_LIMIT_EVENTS, .kind = LIMIT_HITS).count),
			  FIGURE(MEASURED(window->header, scope, SERIES_LIMIT_EVENTS,
					  .kind = LIMIT_KILLS)
					 .count));
	}
	doc_more(doc, limits->count);
}

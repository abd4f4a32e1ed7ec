// SPDX-License-Identifier: GPL-2.0-only
/* Recordings of large and busy machines: they are read back whole, stay small, and name names. */
#include <sys/param.h>

#include "cmd/report/report.h"
#include "lib/crowd.h"
#include "lib/harness.h"
#include "lib/query.h"
#include "lib/scratch.h"
#include "model/interval.h"
#include "record/reader.h"
#include "record/write.h"
#include "util/text.h"

#define PATH "run.jsonl"
#define CASES 8

FIXTURE_IN_SCRATCH_FOLDER(crowd);

static int below(int limit)
{
	return (int)(random() % limit);
}

/* What "report -j" prints: by the summary, or by adding up and judging the intervals afresh. */
static json_t *read_back(bool by_summary)
{
	struct recording recording;
	struct judge judge = { &recording.window };
	struct replay replay = { &recording, .on_interval = judge_add, .context = &judge };
	json_t *report;

	if (!by_summary)
		must("sed -i '$d' " PATH);
	if (replay_path(&replay, PATH))
		die("the recording %s", recording.problem);
	if (!by_summary) {
		judge_finish(&judge, &recording.window);
		SWAP(recording.findings, judge.findings);
	}
	report = replay_to_json(&recording);
	judge_free(&judge);
	recording_free(&recording);
	return report;
}

static void expect_read_back(struct __test_metadata *_metadata, json_t *live)
{
	for (int by_summary = 1; by_summary >= 0; by_summary--) {
		json_t *read = read_back(by_summary), *value;
		const char *name;

		json_object_foreach(live, name, value)
			EXPECT_TRUE(json_equal(value, json_object_get(read, name)))
		TH_LOG("\"%s\" differs", name);
		json_decref(read);
	}
}

static int64_t sum_of_rows(json_t *summary, const char *table, const char *series)
{
	int64_t bytes = 0;
	json_t *row;
	size_t i;

	json_array_foreach(json_at(summary, table), i, row)
		bytes += sum_where(row, series, "bytes", "%s", "");
	return bytes;
}

static struct row *named_row(struct crowd *crowd, enum table_id table, uint64_t id,
			     const char *name)
{
	struct row *row = rows_get(&crowd->next.tables[table], ROW_NAMED | id);

	row_rename(row, name);
	return row;
}

static void displace(struct crowd *crowd, int victim, const char *victim_name, int cause,
		     const char *cause_name, int file, int64_t bytes)
{
	struct row *row =
		named_row(crowd, TABLE_DISPLACED,
			  (uint64_t)victim << 40 | (uint64_t)cause << 20 | file, victim_name);

	row->pid = victim;
	row->cause_pid = cause;
	row->cause_name = xstrdup(cause_name);
	row->path = xasprintf("/data/%d", file);
	scope_add(&row->scope, KEY(SERIES_REFAULTS), (struct figures){ .bytes = bytes });
	crowd_count(crowd, victim, victim_name, KEY(SERIES_REFAULTS),
		    (struct figures){ .bytes = bytes });
}

static struct key allocation(int cpu, int wanted, int node)
{
	return KEY(SERIES_ALLOCATIONS, .cpu_node = NODE_ID(cpu), .peer = NODE_ID(wanted),
		   .node = NODE_ID(node));
}

/* One second of a process that interleaves. It has a row in each table. Returns its pages. */
static int64_t interleave(struct crowd *crowd, int pid, const char *name)
{
	int nodes = (int)crowd->header.host.nr_nodes, cpu = below(MIN(nodes, 8));
	enum grouping by = crowd->header.by;
	struct figures page = { 1, 4 * KIB };
	struct scope scope = {};
	struct row *row;

	for (int node = 0; node < nodes; node++) {
		scope_add(&scope, allocation(cpu, node, node), page);
		crowd_count(crowd, pid, name, allocation(cpu, node, node), page);
	}
	if (below(2))
		crowd_stall(crowd, pid, name, 1, 1 + below(NS_PER_MS));
	if (by != BY_PROCESS) {
		row = named_row(crowd, TABLE_OF_GROUPING(by), pid, name);
		row->pid = row->tid = by == BY_THREAD ? pid : 0;
		row->inode = by == BY_THREAD ? 0 : pid;
		scope_merge(&row->scope, &scope);
	}
	scope_free(&scope);
	scope_add(&named_row(crowd, TABLE_FILES, pid, name)->scope,
		  KEY(SERIES_FILES, .node = NODE_ID(cpu)), page);
	scope_add(&named_row(crowd, TABLE_WAKERS, pid, name)->scope,
		  KEY(SERIES_WAKERS, .node = NODE_ID(cpu)), (struct figures){ 1 });
	displace(crowd, pid, name, 1 + below(20), "evictor", below(50), page.bytes);
	return nodes;
}

static struct service *put_service(struct crowd *crowd, int pid)
{
	struct service *service = sample_service((int)crowd->header.host.nr_nodes);
	struct row *row = named_row(crowd, TABLE_SERVICES, pid, service->name);

	row->pid = service->pid = pid;
	row->service = service;
	return service;
}

TEST_F(crowd, any_machine_is_read_back_whole)
{
	for (int seed = 0; seed < CASES; seed++) {
		int64_t pages = 0, rows = 0;
		int nodes, processes, names;
		struct crowd crowd;
		json_t *live;

		srandom(seed);
		nodes = seed == 0 ? 64 : seed == 1 ? 24 : 2 + below(63);
		processes = seed < 2 ? 1000 : 1 + below(1 << below(11)) % 1000;
		names = 1 + below(processes);
		printf("# seed %d: %d nodes, %d processes\n", seed, nodes, processes);
		crowd_begin(&crowd, PATH, nodes, (seed + 1) % 3);
		for (int second = 0; second < 3; second++) {
			for (int pid = 100 + second; pid < 100 + second + processes; pid++, rows++)
				pages += interleave(&crowd, pid, PHRASE("w\"%d", pid % names));
			put_service(&crowd, 100 + second);
			crowd_pass_second(&crowd);
		}
		live = crowd_end(&crowd);
		expect_read_back(_metadata, live);
		EXPECT_EQ(pages, sum_where(live, "totals.allocations", "count", "%s", ""));
		EXPECT_EQ(pages * 4 * KIB, sum_of_rows(live, "processes", "allocations"));
		if (seed % 3 != 2)
			EXPECT_EQ(
				pages * 4 * KIB,
				sum_of_rows(live, seed % 3 ? "cgroups" : "threads", "allocations"));
		EXPECT_EQ(rows * 4 * KIB, sum_of_rows(live, "files", "nodes"));
		EXPECT_EQ(rows * 4 * KIB, sum_of_rows(live, "displaced", "refaults"));
		EXPECT_EQ(processes > SIEVE_ROWS + 1, number_at(live, "folded.processes") > 0);
		json_decref(live);
	}
}

TEST_F(crowd, every_triple_of_64_nodes_is_read_back_with_its_sums)
{
	struct crowd crowd;
	json_t *live;

	crowd_begin(&crowd, PATH, 64, BY_PROCESS);
	for (int i = 0; i < 64 * 64 * 64; i++)
		crowd_count(&crowd, 7, "all", allocation(i / 4096, i % 64, i / 64 % 64),
			    (struct figures){ 1, 4 * KIB });
	crowd_pass_second(&crowd);
	live = crowd_end(&crowd);
	expect_read_back(_metadata, live);
	EXPECT_EQ(64, sum_where(live, "totals.allocations", "count", "cpu_node=6 node=10"));
	EXPECT_EQ(GIB, sum_where(first_where(live, "processes", "pid=7"), "allocations", "bytes",
				 "%s", ""));
	EXPECT_GT(number_at(live, "lost." LOST_NODE_DETAILS), 0);
}

TEST_F(crowd, services_beyond_the_size_of_a_table_are_counted)
{
	char *path = memset(xcalloc(MIB + 1, 1), 'x', MIB);
	struct crowd crowd;
	json_t *live;

	crowd_begin(&crowd, PATH, 2, BY_PROCESS);
	for (int pid = 100; pid < 112; pid++)
		put_service(&crowd, pid)->code->path = xstrdup(path);
	crowd_pass_second(&crowd);
	live = crowd_end(&crowd);
	expect_read_back(_metadata, live);
	EXPECT_GT(number_at(live, "folded.services"), 0);
	EXPECT_EQ(12, json_array_size(json_at(live, "services")) - 1 +
			      number_at(live, "folded.services"));
}

static int64_t values_in(const char *json)
{
	struct parser parser = {};

	if (!parse_json(&parser, strdupa(json)))
		die("%s", parser.problem);
	free(parser.values);
	return (int64_t)parser.count;
}

/* The bounds rest on row_size(), and must leave room in a line for the findings. */
TEST(no_row_is_larger_than_its_size_says)
{
	int64_t largest = (NR_TABLES - 2) * MAX_TABLE_SIZE + 4 * MAX_SUM_TALLIES * TALLY_SIZE;
	struct recording trace;
	json_t *summary;

	sample_record((struct sample){ 64, 1, BY_THREAD }, &trace, fopen("/dev/null", "we"));
	for (int table = 0; table < NR_TABLES; table++)
		rows_for_each(row, &trace.window.sum.tables[table])
			for (size_t i = 0; i < row->scope.count; i++)
				row->scope.tallies[i].figures =
					(struct figures){ MAX_FIGURE, MAX_FIGURE, MAX_FIGURE,
							  MAX_FIGURE, MAX_FIGURE };
	summary = record_summary(&trace.window, &trace.findings, 0);
	for (int table = 0; table < NR_TABLES; table++)
		rows_for_each(row, &trace.window.sum.tables[table]) {
			char *json = json_dumps(json_at(summary, table_formats[table].name),
						JSON_COMPACT);

			EXPECT_LE(strlen(json), row_size(row));
			EXPECT_LE(values_in(json) * VALUE_SIZE, row_size(row));
		}
	EXPECT_LE(largest, MAX_LINE_BYTES * 4 / 5);
	EXPECT_LE(largest / VALUE_SIZE, MAX_PARSED_VALUES * 4 / 5);
}

static int64_t stalled_ns(json_t *summary, const char *filter)
{
	json_t *row = first_where(summary, "processes", "%s", filter);

	return row ? number_at(row, "stalls.direct_reclaim.ns") : 0;
}

TEST_F(crowd, a_thousand_stalling_processes_take_few_rows_and_keep_their_name)
{
	int64_t ns = 0, each;
	struct crowd crowd;
	json_t *live;

	crowd_begin(&crowd, PATH, 2, BY_PROCESS);
	for (int second = 0; second < 30; second++) {
		for (int pid = 1000; pid < 2000; pid++, ns += each)
			crowd_stall(&crowd, pid, "postgres", 1 + below(9),
				    each = 100 * NS_PER_US + below(900 * NS_PER_US));
		crowd_pass_second(&crowd);
	}
	live = crowd_end(&crowd);
	/* A week must fit into the default --keep-size. */
	EXPECT_LE(atoll(must("sed '1d;$d' " PATH " | zstd | wc -c")), GIB / (7 * 24 * 3600) * 30);
	expect_read_back(_metadata, live);
	EXPECT_EQ(ns, number_at(live, "totals.stalls.direct_reclaim.ns"));
	EXPECT_GT(stalled_ns(live, "pid=0 comm=postgres"), ns * 9 / 10);
	EXPECT_GE(number_at(first_where(live, "processes", "pid=0"), "sum_of"), 1000 - SIEVE_ROWS);
	EXPECT_GE(number_at(live, "folded.processes"), 30 * (1000 - SIEVE_ROWS));
	EXPECT_TRUE(strstr(string_at(live, "findings.0.text"), "postgres"))
	TH_LOG("%s", string_at(live, "findings.0.text"));
}

TEST_F(crowd, those_that_matter_stay_named_among_larger_ones)
{
	struct crowd crowd;
	json_t *live;

	crowd_begin(&crowd, PATH, 2, BY_PROCESS);
	for (int second = 0; second < 60; second++) {
		/* Each brief job waits five times as long as the lasting victim does in a second.
		 */
		for (int pid = 10000 + 100 * second; pid < 10100 + 100 * second; pid++)
			crowd_stall(&crowd, pid, PHRASE("job%d", pid), 5, 5 * NS_PER_MS);
		for (int pid = 100; pid < 200; pid++)
			crowd_count(&crowd, pid, "allocator", KEY(SERIES_OUTCOMES),
				    (struct figures){ 1, GIB });
		crowd_stall(&crowd, 5000, "lasting", 1, NS_PER_MS);
		crowd_stall(&crowd, 5001, "traced", 1, 1);
		interval_mark_named(&crowd.next, 5001);
		if (second == 50)
			crowd_stall(&crowd, 5002, "sudden", 1, 20 * NS_PER_MS);
		crowd_pass_second(&crowd);
	}
	live = crowd_end(&crowd);
	expect_read_back(_metadata, live);
	EXPECT_GE(stalled_ns(live, "pid=5000"), 54 * NS_PER_MS);
	EXPECT_EQ(60, stalled_ns(live, "pid=5001"));
	EXPECT_EQ(20 * NS_PER_MS, stalled_ns(live, "pid=5002"));
}

static int64_t read_again(json_t *summary, const char *field, int pid)
{
	int64_t bytes = 0;
	json_t *row;
	size_t i;

	json_array_foreach(json_at(summary, "displaced"), i, row)
		if (number_at(row, field) == pid)
			bytes += sum_where(row, "refaults", "bytes", "%s", "");
	return bytes;
}

TEST_F(crowd, a_culprit_of_many_victims_and_a_victim_of_many_files_stay_named)
{
	struct crowd crowd;
	json_t *live;

	crowd_begin(&crowd, PATH, 2, BY_PROCESS);
	for (int i = 1; i <= 200; i++) {
		displace(&crowd, 1000 + i, PHRASE("a%d", i), 2000 + i, PHRASE("b%d", i), i,
			 2 * MIB);
		displace(&crowd, 3000 + i, PHRASE("c%d", i), 7, "backup", i, MIB);
		displace(&crowd, 8, "database", 9, "import", i, MIB);
	}
	crowd_pass_second(&crowd);
	live = crowd_end(&crowd);
	expect_read_back(_metadata, live);
	EXPECT_LE(json_array_size(json_at(live, "displaced")), 2 * SIEVE_ROWS);
	EXPECT_EQ(200 * MIB, read_again(live, "cause_pid", 7));
	EXPECT_EQ(200 * MIB, read_again(live, "pid", 8));
	EXPECT_EQ(200 * MIB, read_again(live, "cause_pid", 9));
	EXPECT_EQ(800 * MIB, sum_of_rows(live, "displaced", "refaults"));
}

TEST_F(crowd, a_file_that_many_read_again_stays_named)
{
	struct crowd crowd;
	json_t *live;

	crowd_begin(&crowd, PATH, 2, BY_PROCESS);
	for (int i = 1; i <= 200; i++)
		displace(&crowd, 1000 + i, "reader", 1000 + i % 7, "reader", 1, MIB);
	crowd_pass_second(&crowd);
	live = crowd_end(&crowd);
	expect_read_back(_metadata, live);
	EXPECT_LE(json_array_size(json_at(live, "displaced")), SIEVE_ROWS);
	EXPECT_EQ(200 * MIB, sum_of_rows(live, "displaced", "refaults"));
	EXPECT_FALSE(first_where(live, "displaced", "path=" OTHER_ROW_NAME));
}

TEST_HARNESS_MAIN

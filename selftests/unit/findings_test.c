// SPDX-License-Identifier: GPL-2.0-only
/* Findings are pure functions of the window: each is made from a window written by hand. */
#include "lib/harness.h"
#include "lib/query.h"
#include "rules/rules.h"

static struct header header;
static struct window window = { &header };
static struct findings findings;

/* Two nodes with the CPUs of a real machine, whose numbers alternate between them. */
static void begin(void)
{
	static const char *const cpus[] = { "0-15,32-47", "16-31,48-63" };

	header_free(&header);
	interval_free(&window.sum);
	window.sum.duration_ns = 10 * NS_PER_S;
	header.host.page_bytes = 4096;
	for (int id = 0; id < 2; id++) {
		struct node *node = APPEND(header.host.nodes, header.host.nr_nodes);

		*node = (struct node){ .id = id, .total_bytes = 64 * GIB };
		idset_parse_list(&node->cpus, cpus[id]);
	}
}

static struct row *process(int pid)
{
	struct row *row = rows_get(&window.sum.tables[TABLE_PROCESSES], ROW_NAMED + pid);

	row->pid = pid;
	row_rename(row, "db");
	return row;
}

static void add(int pid, struct key key, struct figures figures)
{
	scope_add(&process(pid)->scope, key, figures);
	scope_add(&window.sum.totals, key, figures);
}

static void add_mib(int pid, struct key key, int64_t mib)
{
	add(pid, key, (struct figures){ .count = mib * 256, .bytes = mib * MIB });
}

static void add_pressure(int pid, enum reclaimer by, enum room room, int64_t count, int64_t mib)
{
	add(pid,
	    KEY(SERIES_PRESSURE, .kind = by, .cause = room,
		.peer = room == ROOM_NONE ? NO_NODE : 1),
	    (struct figures){ count, mib * MIB, by == RECLAIMER_KSWAPD ? 0 : count * NS_PER_MS,
			      NS_PER_MS, 470 * MIB });
}

static void add_kill(enum oom_constraint constraint, int other_node)
{
	*APPEND(window.sum.oom_kills, window.sum.nr_oom_kills) =
		(struct oom_kill){ 0,	       constraint, 10, 11, xstrdup("db"), xstrdup("victim"),
				   other_node, GIB };
}

/* "WARNINGS/INFOS" */
static const char *judge(void)
{
	static char ids[256];
	char *warnings, *infos;
	json_t *summary;

	findings_free(&findings);
	trace_findings(&window, &findings);
	summary = json_pack("{s:o}", "findings", findings_to_json(&findings));
	warnings = finding_ids(summary, "warning");
	infos = finding_ids(summary, "info");
	snprintf(ids, sizeof(ids), "%s/%s", warnings, infos);
	free(infos);
	free(warnings);
	json_decref(summary);
	return ids;
}

#define FIRST (findings.items[0])

static void set(enum setting which, const char *value)
{
	snprintf(header.host.settings.values[which], SETTING_SIZE, "%s", value);
}

TEST(a_setting_alone_or_mere_noise_makes_no_finding)
{
	begin();
	set(SETTING_ZONE_RECLAIM_MODE, "1");
	set(SETTING_LRU_GEN, "0x0007");
	add_mib(10, KEY(SERIES_OUTCOMES), 4096);
	add_pressure(10, STALL_NODE_RECLAIM, ROOM_ALLOWED, 3, 1);
	add_pressure(10, RECLAIMER_KSWAPD, ROOM_IRRELEVANT, 5, 100);
	EXPECT_STREQ("/", judge());
}

TEST(the_more_specific_finding_replaces_spilled)
{
	begin();
	add_mib(10, KEY(SERIES_OUTCOMES, .kind = OUTCOME_REMOTE), 200);
	add_mib(10, KEY(SERIES_SPILLS, .node = 1), 200);
	EXPECT_STREQ("/spilled", judge());
	add_mib(10, KEY(SERIES_SKIPS, .cause = SKIP_OTHER_NODE), 200);
	EXPECT_STREQ("reclaim_skipped/", judge());
	EXPECT_CONTAINS(FIRST.text, "only from those CPUs");
	add_mib(10, KEY(SERIES_OUTCOMES, .kind = OUTCOME_RECLAIMED_REMOTE), 200);
	add_pressure(10, STALL_NODE_RECLAIM, ROOM_ALLOWED, 100000, 0);
	EXPECT_STREQ("reclaim_futile/", judge());
	EXPECT_FALSE(strstr(FIRST.text, "multi-generational"));
}

TEST(the_page_that_caused_a_pass_is_no_spill_of_its_own)
{
	begin();
	add_pressure(10, STALL_NODE_RECLAIM, ROOM_ALLOWED, 413, 207);
	add_mib(10, KEY(SERIES_OUTCOMES, .kind = OUTCOME_RECLAIMED_REMOTE), 6);
	add_mib(10, KEY(SERIES_SPILLS, .node = 1), 6);
	EXPECT_STREQ("reclaim_instead_of_remote/", judge());
}

TEST(multi_generational_lru_is_blamed_only_at_a_mode_that_it_blocks)
{
	begin();
	set(SETTING_LRU_GEN, "0x0007");
	set(SETTING_ZONE_RECLAIM_MODE, "7");
	add_mib(10, KEY(SERIES_OUTCOMES, .kind = OUTCOME_RECLAIMED_REMOTE), 200);
	add_pressure(10, STALL_NODE_RECLAIM, ROOM_ALLOWED, 100000, 0);
	EXPECT_STREQ("reclaim_futile/", judge());
	EXPECT_FALSE(strstr(FIRST.text, "multi-generational"));
	window_add(&window,
		   &(struct interval){
			   .changes = &(struct setting_change){ 1, SETTING_ZONE_RECLAIM_MODE, "7",
								"1" },
			   1 });
	judge();
	EXPECT_CONTAINS(FIRST.text, "multi-generational LRU on, zone_reclaim_mode=1");
	header.early_lru_gen = true;
	judge();
	EXPECT_FALSE(strstr(FIRST.text, "multi-generational"));
}

TEST(only_the_process_that_reclaimed_is_named)
{
	begin();
	add_mib(10, KEY(SERIES_OUTCOMES), 900);
	add_pressure(11, STALL_NODE_RECLAIM, ROOM_ALLOWED, 1626, 203);
	add_pressure(12, STALL_NODE_RECLAIM, ROOM_ALLOWED, 2, 1);
	EXPECT_STREQ("reclaim_instead_of_remote/", judge());
	ASSERT_EQ(1, FIRST.nr_pids);
	EXPECT_EQ(11, FIRST.pids[0]);
	EXPECT_CONTAINS(FIRST.text, "203 MiB instead of using node 1 (at least 470 MiB free)");
	EXPECT_CONTAINS(FIRST.text, "1626 stalls");
}

TEST(many_small_processes_are_judged_together)
{
	begin();
	add_mib(9, KEY(SERIES_OUTCOMES), 900);
	for (int pid = 10; pid < 30; pid++)
		add_pressure(pid, STALL_NODE_RECLAIM, ROOM_ALLOWED, 8, 1);
	EXPECT_STREQ("reclaim_instead_of_remote/", judge());
	EXPECT_EQ(20, FIRST.nr_pids);
}

TEST(a_binding_reclaims_then_swaps_then_kills)
{
	begin();
	add_pressure(10, RECLAIMER_KSWAPD, ROOM_BARRED_BY_CPUSET, 4, 150);
	EXPECT_STREQ("bound_reclaim/", judge());
	EXPECT_CONTAINS(FIRST.text, "cpuset");
	add_mib(10, KEY(SERIES_SWAPPED_OUT, .cause = ROOM_ALLOWED, .peer = 1), 150);
	EXPECT_STREQ("swapped_with_room/", judge());
	add_mib(10, KEY(SERIES_RECLAIMED, .flag = ACTION_DROPPED), 150);
	EXPECT_STREQ("bound_reclaim swapped_with_room/", judge());
	add_kill(OOM_CPUSET, 1);
	EXPECT_STREQ("bound_oom swapped_with_room/", judge());
	EXPECT_EQ(2, FIRST.nr_pids);
}

TEST(a_full_machine_warns_only_when_it_hurts)
{
	begin();
	add_pressure(10, RECLAIMER_KSWAPD, ROOM_NONE, 40, 900);
	EXPECT_STREQ("/machine_full", judge());
	add_pressure(10, STALL_DIRECT_RECLAIM, ROOM_NONE, 50, 9);
	add_mib(10, KEY(SERIES_SWAPPED_OUT, .cause = ROOM_NONE, .peer = NO_NODE), 150);
	add_kill(OOM_POLICY, NO_NODE);
	EXPECT_STREQ("machine_full/", judge());
}

TEST(huge_pages_and_cgroup_limits_have_their_own_findings)
{
	begin();
	add(10, KEY(SERIES_PRESSURE, .kind = STALL_COMPACTION, .cause = ROOM_NONE, .flag = true),
	    (struct figures){ .count = 30, .ns = 90 * NS_PER_MS });
	add_mib(11, KEY(SERIES_STALLS, .kind = STALL_MEMCG_RECLAIM), 64);
	EXPECT_STREQ("memcg_limit thp_reclaim/", judge());
}

static void add_warm(int pid, int64_t mib_on_0, int64_t mib_on_1)
{
	add(pid, KEY(SERIES_CPU_TIME), (struct figures){ .count = 500, .ns = 2 * NS_PER_S });
	add_mib(pid, KEY(SERIES_RESIDENT), mib_on_0);
	add_mib(pid, KEY(SERIES_RESIDENT, .node = 1), mib_on_1);
}

TEST(resident_memory_is_remote_unless_interleaved_growing_or_used_from_there)
{
	begin();
	add_warm(10, 490, 510);
	add_warm(11, 50, 950);
	add_mib(11, KEY(SERIES_OUTCOMES), 600);
	add_warm(12, 50, 950);
	add(12, KEY(SERIES_CPU_TIME, .node = 1), (struct figures){ .count = 400 });
	EXPECT_STREQ("/", judge());
	add_warm(13, 250, 750);
	EXPECT_STREQ("resident_remote/", judge());
	ASSERT_EQ(1, FIRST.nr_pids);
	EXPECT_CONTAINS(FIRST.advice, "taskset -apc 16-31,48-63 13");
	EXPECT_CONTAINS(FIRST.advice, "migratepages 13 1 0");
}

TEST(pinning_to_the_first_32_cpus_spans_both_nodes)
{
	begin();
	process(10)->allowed_cpus = xstrdup("0-63");
	process(11)->allowed_cpus = xstrdup("0-15,32-47");
	process(12)->allowed_cpus = xstrdup("0-39");
	EXPECT_STREQ("/", judge());
	process(13)->allowed_cpus = xstrdup("0-31");
	EXPECT_STREQ("cpus_span_nodes/", judge());
	EXPECT_CONTAINS(FIRST.advice, "taskset -apc 0-15,32-47 13");
}

TEST(balancing_warns_of_time_or_of_pages_that_come_back)
{
	begin();
	add_warm(10, 1000, 0);
	add_mib(10, KEY(SERIES_MIGRATIONS, .kind = MOVED_MISPLACED), 100);
	add(10, KEY(SERIES_STALLS, .kind = STALL_NUMA_SCAN),
	    (struct figures){ .ns = 20 * NS_PER_MS });
	EXPECT_STREQ("/", judge());
	add_mib(10, KEY(SERIES_RETURNS, .kind = MOVED_MISPLACED), 40);
	EXPECT_STREQ("balancing_cost/", judge());
	add(11, KEY(SERIES_STALLS, .kind = STALL_NUMA_SCAN), (struct figures){ .ns = NS_PER_S });
	judge();
	EXPECT_EQ(2, FIRST.nr_pids);
}

TEST(remote_pages_that_were_asked_for_or_unavoidable_are_only_info)
{
	begin();
	add_mib(10, KEY(SERIES_REMOTE_REASONS, .cause = REASON_POLICY), 100);
	add_mib(11, KEY(SERIES_REMOTE_REASONS, .cause = REASON_MEMORYLESS), 100);
	EXPECT_STREQ("/memoryless_node remote_by_policy", judge());
}

TEST(one_node_is_said_and_hidden_ones_are_warned_of)
{
	begin();
	header.host.nr_nodes = 1;
	EXPECT_STREQ("/single_node", judge());
	header.host.sockets = 2;
	EXPECT_STREQ("numa_hidden/", judge());
}

TEST_HARNESS_MAIN

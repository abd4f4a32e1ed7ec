// SPDX-License-Identifier: GPL-2.0-only
/* How verify judges kernels that no guest has, chooses its nodes, and reads its options. */
#include "lab/verify/case.h"
#include "lab/verify/experiment.h"
#include "lib/child.h"
#include "lib/harness.h"
#include "lib/query.h"
#include "util/text.h"

#define WANTED (16 * MIB)
#define SEEN(...)                                        \
	((struct observation){ .roles = { 0, 1, 1, 2 },  \
			       .wanted_bytes = WANTED,   \
			       .fill_bytes = 3 * WANTED, \
			       __VA_ARGS__ })
/* Three nodes, of which the first two are held. */
#define PLACED(on_home, on_near, on_far)                                             \
	.home_bytes = (on_home), .away_bytes = (on_near) + (on_far), .nr_nodes = 3,  \
	.nodes = (struct node_seen[]){ { 0, (on_home), 3 * WANTED, (on_home) },      \
				       { 1, (on_near) },                             \
				       { 2, (on_far), .headroom_bytes = UNKNOWN } }, \
	.evicted_bytes = (on_home)
#define SPILLED .away_bytes = WANTED
#define RECLAIMED .home_bytes = WANTED, .evicted_bytes = WANTED

static struct result judged(const char *name, struct observation seen)
{
	static struct case_list cases;

	if (!cases.count)
		catalogue_read(&cases);
	for (size_t i = 0; i < cases.count; i++) {
		struct result result = { .c = &cases.items[i], .measured = true, .seen = seen };

		if (!strcmp(cases.items[i].name, name)) {
			judge(&result);
			return result;
		}
	}
	die("no case %s", name);
}

static const char *verdict(const char *name, struct observation seen)
{
	return verdict_names[judged(name, seen).verdict];
}

TEST(a_broken_promise_fails_in_either_direction)
{
	EXPECT_STREQ("pass", verdict("clean-1", SEEN(RECLAIMED)));
	EXPECT_STREQ("fail", verdict("clean-1", SEEN(SPILLED)));
	EXPECT_STREQ("fail", verdict("clean-1", SEEN(SPILLED, .evicted_bytes = WANTED)));
	EXPECT_STREQ("pass", verdict("clean-0", SEEN(SPILLED)));
	EXPECT_STREQ("fail", verdict("clean-0", SEEN(RECLAIMED)));
	EXPECT_STREQ("fail", verdict("dirty-1", SEEN(RECLAIMED)));
	EXPECT_STREQ("fail", verdict("anon-3", SEEN(RECLAIMED)));
	EXPECT_STREQ("fail", verdict("unmapped-ratio", SEEN(SPILLED, .failed_passes = 1)));
	EXPECT_STREQ("fail", verdict("bind-0", SEEN(RECLAIMED, .away_bytes = 4096)));
	EXPECT_STREQ("fail", verdict("slab-above", SEEN(SPILLED)));
}

TEST(no_promise_no_failure)
{
	EXPECT_STREQ("observed", verdict("clean-2", SEEN(SPILLED)));
	EXPECT_STREQ("observed", verdict("clean-2", SEEN(RECLAIMED)));
}

TEST(what_must_not_happen_fails_though_the_promise_is_kept)
{
	EXPECT_STREQ("fail", verdict("clean-0", SEEN(SPILLED, .failed_passes = 8201)));
	EXPECT_STREQ("fail", verdict("huge-0", SEEN(SPILLED, .good_passes = 1)));
	EXPECT_STREQ("pass", verdict("nowait-7", SEEN(SPILLED)));
	EXPECT_STREQ("fail", verdict("nowait-7", SEEN(SPILLED, .failed_passes = 4096)));
	EXPECT_STREQ("fail", verdict("clean-1", SEEN(RECLAIMED, .swapped_bytes = 4 * MIB)));
	EXPECT_STREQ("fail",
		     verdict("clean-1", SEEN(.home_bytes = WANTED, .swapped_bytes = WANTED)));
	EXPECT_STREQ("fail", verdict("dirty-1", SEEN(SPILLED, .file_written_bytes = MIB)));
	EXPECT_STREQ("fail", verdict("clean-1", SEEN(RECLAIMED, .evicted_bytes = 44 * MIB)));
	EXPECT_STREQ("pass", verdict("threads-7", SEEN(RECLAIMED, .good_passes = 9)));
	EXPECT_STREQ("fail", verdict("threads-7", SEEN(SPILLED)));
	EXPECT_STREQ("fail", verdict("threads-7", SEEN(RECLAIMED, .good_passes = 9,
						       .evicted_bytes = 2 * WANTED)));
}

TEST(only_a_change_from_the_baseline_fails)
{
	json_t *seen = observation_json(&SEEN(SPILLED, .failed_passes = 99));
	struct saved_case futile = { .verdict = VERDICT_FAIL, .outcome = "futile", .seen = seen };
	struct saved_case spills = { .verdict = VERDICT_OBSERVED, .outcome = "spills" };
	struct result results[] = { judged("clean-1", SEEN(SPILLED, .failed_passes = 99)),
				    judged("huge-7", SEEN(RECLAIMED)),
				    judged("distance-far", SEEN(RECLAIMED)) };

	EXPECT_EQ(1, changes_status(results, 3));
	results[1].saved = results[2].saved = &spills;
	EXPECT_EQ(3, changes_status(results, 2));
	results[0].saved = &futile;
	EXPECT_EQ(0, changes_status(results, 2));
	EXPECT_EQ(3, changes_status(results, 3));
	results[2].verdict = VERDICT_SKIP;
	EXPECT_EQ(1, changes_status(results, 3));
	results[0].seen.failed_passes = 0;
	EXPECT_EQ(3, changes_status(results, 2));
	json_decref(seen);
}

/* Judge the saved figures as if they had just been seen: nothing may have changed. */
TEST(a_baseline_of_release_2473f84_still_stands)
{
	struct baseline baseline CLEANUP(baseline_free) = {};

	ASSERT_EQ(0, baseline_read(&baseline, "selftests/fixtures/2473f84/baseline.json"));
	ASSERT_EQ(10, baseline.count);
	for (struct saved_case *saved = baseline.cases; saved < baseline.cases + 10; saved++) {
		struct observation seen CLEANUP(observation_free) = {};
		struct result result;

		if (!saved->outcome)
			continue;
		observation_read(&seen, saved->seen, &SEEN());
		seen.unwanted_bytes = WANTED - seen.wanted_bytes;
		result = judged(saved->name, seen);
		result.saved = saved;
		EXPECT_EQ(CHANGE_NONE, change_of(&result))
		{
			TH_LOG("%s: %s", saved->name, result.note);
		}
		result.seen.swapped_bytes = WANTED;
		if (saved->verdict == VERDICT_FAIL)
			EXPECT_EQ(CHANGE_FOUND, change_of(&result));
	}
}

static struct result judged_by_file(const char *text, struct observation seen)
{
	static struct case_list cases;
	struct result result = { .measured = true, .seen = seen };

	cases.count = 0;
	if (cases_parse(&cases, "own", xstrdup(text)))
		die("cannot parse %s", text);
	result.c = cases.items;
	judge(&result);
	return result;
}

TEST(a_failure_in_the_baseline_hides_no_worse_one)
{
	static const char text[] = "set vm.zone_reclaim_mode 1\nallocate\n"
				   "expect local >= 95%\nexpect swapped = 0";
	struct result result = judged_by_file(text, SEEN(.home_bytes = 11 * MIB));
	json_t *seen = observation_json(&result.seen);
	struct saved_case saved = { .verdict = VERDICT_FAIL, .outcome = "mixed", .seen = seen };

	result.saved = &saved;
	result.seen.home_bytes = 10 * MIB;
	EXPECT_EQ(CHANGE_NONE, change_of(&result));
	result.seen.swapped_bytes = MIB;
	EXPECT_EQ(CHANGE_FOUND, change_of(&result));
	result.seen = SEEN(.home_bytes = 5 * MIB);
	EXPECT_EQ(CHANGE_FOUND, change_of(&result));
	result.measured = false;
	EXPECT_EQ(CHANGE_FOUND, change_of(&result));
	json_decref(seen);
}

TEST(a_share_is_of_the_whole_request_when_it_is_interleaved)
{
	struct result result = judged_by_file(
		"allocate route=interleave\nexpect local >= 95%",
		SEEN(.unwanted_bytes = WANTED, .home_bytes = WANTED, .away_bytes = WANTED));

	EXPECT_EQ(VERDICT_FAIL, result.verdict);
	EXPECT_CONTAINS(result.note, "(50% of the request)");
	result = judged("interleave-7", SEEN(.unwanted_bytes = WANTED, .away_bytes = 2 * WANTED));
	EXPECT_CONTAINS(result.note, "expected local >= 37.5%, but");
}

#define VERDICT_OF(text, ...) verdict_names[judged_by_file(text, SEEN(__VA_ARGS__)).verdict]

TEST(a_share_may_be_a_fraction)
{
	EXPECT_STREQ("fail", VERDICT_OF("allocate\nexpect local >= 0.95", .home_bytes = 15 * MIB));
	EXPECT_STREQ("pass", VERDICT_OF("allocate\nexpect local >= 0.93", .home_bytes = 15 * MIB));
	EXPECT_STREQ("pass", VERDICT_OF("allocate\nexpect local = 93.75%", .home_bytes = 15 * MIB));
}

TEST(a_bare_number_is_a_percentage_unless_it_can_be_meant_as_bytes)
{
	const char *const readings[][2] = {
		{ "local >= 95", "expected local >= 95%, but" },
		{ "local >= 93.8", "expected local >= 93.8%, but" },
		{ "local >= 1.0", "expected local >= 1.0, but" },
		{ "local < 1", "expected local < 1B, but" },
		{ "local < 4096", "expected local < 4096B, but" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		EXPECT_CONTAINS(judged_by_file(PHRASE("allocate\nexpect %s", readings[i][0]),
					       SEEN(.home_bytes = 15 * MIB))
					.note,
				readings[i][1]);
	}
	EXPECT_STREQ("pass", VERDICT_OF("allocate\nexpect local >= 93", .home_bytes = 15 * MIB));
	EXPECT_STREQ("pass", VERDICT_OF("allocate\nexpect local >= 1", .home_bytes = 4 * KIB));
}

TEST(figures_by_node_and_of_stalls)
{
	static const char by_node[] = "fill clean\nallocate\nexpect placed.far = 25%\n"
				      "expect placed.1 = 0\nexpect evicted.home = 12M\n"
				      "expect kept.0 = 75%";
	static const char stalls[] = "modes 1\nallocate\nexpect stalls < 5\nexpect stalled <= 2ms";

	EXPECT_STREQ("pass", VERDICT_OF(by_node, PLACED(12 * MIB, 0, 4 * MIB)));
	EXPECT_STREQ("fail", VERDICT_OF(by_node, PLACED(11 * MIB, 0, 5 * MIB)));
	EXPECT_STREQ("pass", VERDICT_OF(stalls, .traced = { true, .all_stalls = 4 }));
	EXPECT_STREQ("fail", VERDICT_OF(stalls, .traced = { true, .all_stalls = 5 }));
	EXPECT_STREQ("fail", VERDICT_OF(stalls, .traced = { true, .all_stalled_ns = 2000001 }));
}

TEST(a_departure_excuses_the_promise_or_else_the_comparisons)
{
#define KNOWN "modes 1\nfill clean\nallocate\ndeparture d text\nsignature evicted = 0\n"
	EXPECT_STREQ("xfail", VERDICT_OF(KNOWN "expect local > 0", SPILLED));
	EXPECT_STREQ("xfail", VERDICT_OF(KNOWN "expect reclaim", SPILLED));
	EXPECT_STREQ("fail", VERDICT_OF(KNOWN "expect reclaim\nexpect local > 0", SPILLED));
}

TEST(a_hold_that_let_pages_through_on_any_node_voids_the_run)
{
	static const char strict[] = "fill clean\nallocate\nexpect local >= 95%";
	struct result result = judged("distance-near", SEEN(PLACED(0, WANTED, 0)));

	EXPECT_TRUE(result.disturbed);
	EXPECT_CONTAINS(result.note, "the hold of node 1 let 16 MiB through");
	EXPECT_STREQ("error", verdict("clean-1", SEEN(PLACED(8 * MIB, 8 * MIB, 0))));
	EXPECT_STREQ("fail", verdict("clean-1", SEEN(PLACED(8 * MIB, 0, 8 * MIB))));
	EXPECT_STREQ("error", VERDICT_OF(strict, PLACED(14 * MIB, 2 * MIB, 0)));
	EXPECT_STREQ("fail", VERDICT_OF(strict, PLACED(13 * MIB, MIB, 2 * MIB)));
}

#define HELD "fill clean\nhold\n"
#define LEAKED                                                            \
	.home_bytes = WANTED, .nr_nodes = 1, .nodes = &(struct node_seen) \
	{                                                                 \
		0, WANTED                                                 \
	}

TEST(only_what_can_free_memory_after_the_hold_explains_a_leak)
{
	static const char reads[] = HELD "allocate kind=read\nexpect local <= 25%";

	EXPECT_STREQ("error", VERDICT_OF("run true\n" HELD "allocate\nexpect local = 0", LEAKED));
	EXPECT_STREQ("fail", VERDICT_OF(HELD "run true\nallocate\nexpect local = 0", LEAKED));
	EXPECT_STREQ("fail", VERDICT_OF("start true\n" HELD "allocate\nexpect local = 0", LEAKED));
	EXPECT_STREQ("error", VERDICT_OF(reads, LEAKED));
	EXPECT_STREQ("fail", VERDICT_OF(reads, LEAKED, .kswapd_bytes = WANTED));
}

TEST(kswapd_voids_a_quiet_comparison_of_the_fill_unless_the_case_asks_for_it)
{
#define BY_KSWAPD(text) \
	VERDICT_OF(HELD "expect evicted > 25%\n" text, RECLAIMED, .kswapd_bytes = WANTED)
	EXPECT_STREQ("error", BY_KSWAPD("quiet\nallocate"));
	EXPECT_STREQ("pass", BY_KSWAPD("allocate"));
	EXPECT_STREQ("pass", BY_KSWAPD("quiet\nallocate route=bind"));
	EXPECT_STREQ("pass", BY_KSWAPD("quiet\nallocate\nexpect kswapd > 0"));
}

TEST(a_node_without_a_fill_keeps_nothing)
{
	struct result result = judged_by_file(HELD "allocate\nexpect kept.other >= 90%",
					      SEEN(PLACED(WANTED, 0, 0)));

	EXPECT_EQ(VERDICT_ERROR, result.verdict);
	EXPECT_CONTAINS(result.note, "the node has no fill for 'kept.other >= 90%'");
}

TEST(a_request_that_was_cut_short_is_judged_by_what_it_placed)
{
#define CUT_SHORT(text) VERDICT_OF("allocate\n" text, PLACED(0, 0, MIB), .cut_short = true)
	EXPECT_STREQ("pass", CUT_SHORT("expect placed.far >= 75%"));
	EXPECT_STREQ("fail", CUT_SHORT("expect remote <= 10%"));
}

/* The runs to come, each as two letters: of its LRU, and of its verdict. */
static const char *runs_to_come;

static void replay(const void *unused, const struct verify_case *c, bool multigen,
		   struct result *again)
{
	(void)unused;
	(void)c;
	if (*runs_to_come != (multigen ? 'm' : 'c'))
		die("the wrong run came before '%s'", runs_to_come);
	again->verdict = runs_to_come[1] == 'F' ? VERDICT_FAIL : VERDICT_PASS;
	runs_to_come += 2;
}

static const char *confirmed(bool multigen, const char *runs)
{
	struct result result = { .multigen = multigen, .verdict = VERDICT_FAIL };

	runs_to_come = runs;
	confirm_failure(&result, replay, NULL);
	if (*runs_to_come)
		return "a run was left out";
	return result.blames_multigen ? "blamed" : verdict_names[result.verdict];
}

TEST(a_failure_and_its_control_are_repeated_before_a_cause_is_named)
{
	EXPECT_STREQ("fail", confirmed(false, "cF"));
	EXPECT_STREQ("error", confirmed(false, "cP"));
	EXPECT_STREQ("error", confirmed(true, "mP"));
	EXPECT_STREQ("fail", confirmed(true, "mFcF"));
	EXPECT_STREQ("error", confirmed(true, "mFcPmP"));
	EXPECT_STREQ("fail", confirmed(true, "mFcPmFcF"));
	EXPECT_STREQ("blamed", confirmed(true, "mFcPmFcP"));
}

TEST(a_known_departure_is_expected_only_by_its_signature)
{
	EXPECT_STREQ("fail", verdict("dirty-3", SEEN(RECLAIMED, .file_written_bytes = MIB)));
	EXPECT_STREQ("fail", verdict("dirty-3", SEEN(RECLAIMED, .evicted_bytes = 44 * MIB)));
	EXPECT_STREQ("fail", verdict("anon-5", SEEN(SPILLED)));
	EXPECT_STREQ("fail",
		     verdict("anon-5", SEEN(SPILLED, .failed_passes = 9, .evicted_bytes = WANTED)));
	EXPECT_STREQ("fail", verdict("slab-alone", SEEN(SPILLED, .failed_passes = 9)));
	EXPECT_STREQ("xpass", verdict("slab-alone", SEEN(SPILLED)));
	EXPECT_STREQ("xfail", verdict("dirty-3", SEEN(RECLAIMED)));
	EXPECT_STREQ("xpass", verdict("dirty-3", SEEN(RECLAIMED, .file_written_bytes = WANTED)));
	EXPECT_STREQ("xfail", verdict("anon-5", SEEN(SPILLED, .failed_passes = 9)));
	EXPECT_STREQ("xpass", verdict("anon-5", SEEN(RECLAIMED)));
	EXPECT_STREQ("fail", verdict("anon-7", SEEN(SPILLED)));
}

static struct result slab_alone(int64_t evicted_bytes, int scanned)
{
	return judged("slab-alone",
		      SEEN(SPILLED, .failed_passes = 9, .evicted_bytes = evicted_bytes,
			   .vmstat = json_pack("{s:i}", "slabs_scanned", scanned)));
}

TEST(two_departures_of_one_case_are_told_apart)
{
	struct saved_case saved = { .verdict = VERDICT_XFAIL,
				    .outcome = "futile",
				    .departure = "slab-starts-pass" };
	struct result results[] = { slab_alone(MIB, 99), slab_alone(0, 0), slab_alone(0, 99) };

	results[0].saved = results[1].saved = &saved;
	EXPECT_EQ(CHANGE_NONE, change_of(&results[0]));
	EXPECT_EQ(VERDICT_XFAIL, results[1].verdict);
	EXPECT_CONTAINS(results[1].note, "slab-starts-empty-pass: ");
	EXPECT_EQ(CHANGE_FOUND, change_of(&results[1]));
	EXPECT_EQ(VERDICT_FAIL, results[2].verdict);
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		json_decref(results[i].seen.vmstat);
}

TEST(a_disturbed_experiment_neither_blames_nor_clears_the_kernel)
{
	struct observation found_room = SEEN(.home_bytes = WANTED, .nr_nodes = 1,
					     .nodes = &(struct node_seen){ 0, WANTED });

	EXPECT_STREQ("error", verdict("clean-1", found_room));
	EXPECT_STREQ("error", verdict("clean-0", found_room));
	EXPECT_STREQ("error", verdict("clean-0", SEEN(RECLAIMED, .kswapd_bytes = WANTED)));
	EXPECT_STREQ("error", verdict("clean-1", SEEN(RECLAIMED, .kswapd_bytes = WANTED)));
}

TEST(the_trace_must_agree)
{
	struct observation seen =
		SEEN(RECLAIMED, .good_passes = 9, .traced = { true, WANTED, 0, 9 });

	EXPECT_STREQ("pass", verdict("clean-1", seen));
	seen.traced.passes = 10;
	EXPECT_STREQ("error", verdict("clean-1", seen));
	seen.traced.passes = 0;
	EXPECT_STREQ("error", verdict("clean-1", seen));
	seen.traced = (struct traced){ true, WANTED - 4096, 4096, 9 };
	EXPECT_STREQ("error", verdict("clean-1", seen));
	seen.traced.lost_events = 1;
	EXPECT_STREQ("pass", verdict("clean-1", seen));
	seen.traced.home_bytes -= MIB;
	EXPECT_STREQ("error", verdict("clean-1", seen));
}

TEST(only_a_failed_case_exits_3)
{
#define STATUS(...) verdicts_status((int[NR_VERDICTS]){ __VA_ARGS__ })
	EXPECT_EQ(0, STATUS([VERDICT_XFAIL] = 1, [VERDICT_SKIP] = 1));
	EXPECT_EQ(1, STATUS([VERDICT_PASS] = 1, [VERDICT_ERROR] = 1));
	EXPECT_EQ(3, STATUS([VERDICT_FAIL] = 1, [VERDICT_ERROR] = 1));
	EXPECT_EQ(4, STATUS([VERDICT_SKIP] = 1));
}

TEST(the_home_node_has_memory_and_a_usable_cpu)
{
	struct node nodes[] = {
		{ 0, .distances = (int[]){ 10, 20, 20, 20 } },
		{ 1, .distances = (int[]){ 20, 10, 40, 20 }, .total_bytes = 64 * GIB },
		{ 4, .distances = (int[]){ 20, 40, 10, 50 }, .total_bytes = GIB },
		{ 5, .distances = (int[]){ 20, 20, 50, 10 }, .total_bytes = GIB },
	};
	struct bench bench = { .host = { .nodes = nodes, .nr_nodes = ARRAY_SIZE(nodes) },
			       .reclaim_distance = 30 };
	struct idset usable;

	idset_parse_list(&nodes[0].cpus, "0-1");
	idset_parse_list(&nodes[1].cpus, "2-3");
	idset_parse_list(&usable, "0,3");
	ASSERT_TRUE(bench_assign_roles(&bench, &usable));
	EXPECT_EQ(1, bench.home);
	EXPECT_EQ(3, bench.home_cpu);
	EXPECT_EQ(5, bench.other);
	EXPECT_EQ(5, bench.near);
	EXPECT_EQ(4, bench.far);
	EXPECT_EQ(UNKNOWN, bench.remote_cpu);
	EXPECT_EQ(512 * MIB, bench.request_bytes);
	bench.reclaim_distance = 40;
	ASSERT_TRUE(bench_assign_roles(&bench, &usable));
	EXPECT_EQ(UNKNOWN, bench.far);
	bench.host.nr_nodes = 2;
	EXPECT_FALSE(bench_assign_roles(&bench, &usable));
}

/* None of these gives --yes: they run on the developer's own machine. */
TEST(listing_and_wrong_usage_change_nothing)
{
	json_t *listed = last_json_line(must("numatrace verify --list -j --case '*-5'"));
	struct child unasked = run("numatrace verify"), unknown = run("numatrace verify --case x");

	EXPECT_EQ(5, json_array_size(json_at(listed, "cases")));
	EXPECT_CONTAINS(must("numatrace verify --list"), "swap-needs-write");
	EXPECT_EQ(2, unasked.status);
	EXPECT_CONTAINS(unasked.err, "--yes");
	EXPECT_EQ(2, unknown.status);
	EXPECT_CONTAINS(unknown.err, "--list");
	EXPECT_EQ(2, run("numatrace verify --lru new").status);
}

TEST_HARNESS_MAIN

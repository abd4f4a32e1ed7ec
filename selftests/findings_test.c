// SPDX-License-Identifier: GPL-2.0-only
/* Provoke each cause of reclaim, and expect its own warning and no other. */
// guest: --swap 1G --memory 384M
#include "lib/scenario.h"

SCENARIO(a_paced_binding_is_seen_though_only_kswapd_evicts)
{
	struct traced traced;

	set_swap(false);
	/*
	 * Widen the gap between the watermarks, so that kswapd frees memory before the task
	 * has to, however slow the host is.
	 */
	set_sysctl("vm/watermark_scale_factor", 1000);
	fill_node0_with_cache("/scratch/cache.data");
	traced = trace_run("-- chrt -i 0 load cpus=0 bind=0 pace=4ms touch=96M");
	set_sysctl("vm/watermark_scale_factor", 10);
	EXPECT_STREQ("bound_reclaim", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "bound_reclaim"), "memory policy");
	EXPECT_EQ(0, number_at(traced.summary, "totals.stalls.direct_reclaim.count"));
	EXPECT_GT(sum_where(traced.summary, "kswapd", "freed_bytes", "node=0"), 32 * MIB);
	EXPECT_TRUE(first_where(traced.summary, "kswapd_wakers", "comm=load"));
}

SCENARIO(a_mappings_binding_is_not_blamed_on_the_mode)
{
	struct traced traced;

	fill_node0_with_cache("/scratch/cache.data");
	set_sysctl("vm/zone_reclaim_mode", 1);
	traced = trace_run("-- load cpus=0 mbind=0 touch=128M");
	EXPECT_STREQ("bound_reclaim", traced.warnings);
	for (int mode = 0; mode < 2; mode++) {
		set_sysctl("vm/zone_reclaim_mode", 0);
		fill_node0_with_cache("/scratch/cache.data");
		set_sysctl("vm/zone_reclaim_mode", mode);
		traced = trace_run("--stalls-only -- load cpus=0 mbind=0 touch=128M");
		EXPECT_STREQ("bound_reclaim", traced.warnings);
		EXPECT_CONTAINS(TEXT_OF(&traced, "bound_reclaim"), "mbind()");
	}
}

SCENARIO(a_cpuset_is_named_as_the_cause)
{
	char *enter = make_cgroup("confined");
	struct traced traced;

	set_file(CGROUPS "confined/cpuset.mems", "0");
	fill_node0_with_cache("/scratch/cache.data");
	traced = trace_run("-- sh -c '%s load cpus=1 touch=128M'", enter);
	rmdir(CGROUPS "confined");
	EXPECT_STREQ("bound_reclaim", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "bound_reclaim"), "cpuset");
	EXPECT_WITHIN(number_at(traced.summary, "totals.remote_reasons.cpuset.bytes"), 128 * MIB,
		      2);
	EXPECT_STREQ("remote_by_policy", traced.infos);
}

SCENARIO(a_binding_that_swaps)
{
	int64_t swapped = -vmstat("pswpout");
	struct traced traced;

	set_swap(true);
	traced = trace_run("-- load cpus=0 bind=0 touch=%lld again", beyond_node0(16 * MIB));
	swapped = (swapped + vmstat("pswpout")) * getpagesize();
	set_swap(false);
	EXPECT_STREQ("swapped_with_room", traced.warnings);
	EXPECT_WITHIN(sum_where(traced.summary, "totals.reclaimed", "bytes", "action=swapped"),
		      swapped, 10);
	/* The rest is what the test, the shell and the tracer had on that node. */
	EXPECT_GT(sum_where(traced.summary, "totals.swapped_out", "bytes", "%s", ""),
		  swapped - 8 * MIB);
	EXPECT_LE(sum_where(traced.summary, "totals.swapped_out", "bytes", "%s", ""), swapped);
	EXPECT_GT(number_at(traced.summary, "totals.stalls.swap_in.count"), 0);
	EXPECT_CONTAINS(
		TEXT_OF(&traced, "swapped_with_room"),
		number_at(traced.summary, "totals.stalls.swap_in.ns") >
				number_at(traced.summary, "totals.stalls.direct_reclaim.ns") ?
			"for memory to come back from swap" :
			"for reclaim");
}

SCENARIO(a_binding_that_kills)
{
	struct traced traced;

	set_swap(false);
	traced = trace_run("-- choom -n 1000 -- load name=greedy cpus=0 bind=0 touch=1G");
	EXPECT_EQ(128 + SIGKILL, traced.tracer.status);
	EXPECT_STREQ("bound_oom", traced.warnings);
	EXPECT_STREQ("policy", string_at(traced.summary, "oom_kills.0.constraint"));
	EXPECT_STREQ("greedy", string_at(traced.summary, "oom_kills.0.victim_comm"));
}

SCENARIO(a_cgroup_limit_harms_only_who_reads_again)
{
	char *enter = make_cgroup("limited");
	struct traced traced;
	struct child reader;

	set_file(CGROUPS "limited/memory.max", "32M");
	must("truncate -s 128M /scratch/read.data; truncate -s 1M /scratch/small.data");
	must("sh -c '%s load cpus=0 read=/scratch/small.data'", enter);
	traced = trace_run("-- sh -c '%s load cpus=0 read=/scratch/read.data'", enter);
	EXPECT_STREQ("", traced.warnings);
	EXPECT_CONTAINS(traced.infos, "memcg_limit");
	EXPECT_WITHIN(number_at(traced.summary, "totals.stalls.memcg_reclaim.freed_bytes"),
		      96 * MIB, 10);
	EXPECT_EQ(0, number_at(traced.summary, "totals.stalls.direct_reclaim.count"));

	/* Another single pass finds pages that were evicted, but it had not lost them. */
	traced = trace_run("-- sh -c '%s load cpus=0 read=/scratch/read.data'", enter);
	EXPECT_STREQ("", traced.warnings);
	/* Two passes do lose them, also if both fall in one interval with another file between. */
	set_file(CGROUPS "limited/cgroup.subtree_control", "+memory");
	enter = make_cgroup("limited/loose");
	set_file(CGROUPS "limited/loose/memory.high", "256M");
	reader = child_start("%s load cpus=0 wait read=/scratch/read.data "
			     "read=/scratch/small.data read=/scratch/read.data wait",
			     enter);
	child_await(&reader, "step 1");
	traced = trace_start("-p %d", reader.pid);
	child_nudge(&reader);
	child_await(&reader, "step 2");
	trace_stop(&traced);
	child_finish(&reader);
	EXPECT_STREQ("memcg_limit", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "memcg_limit"), "of /scratch/read.data again");
	EXPECT_CONTAINS(TEXT_OF(&traced, "memcg_limit"),
			"limit is 32 MiB, on the cgroup /limited.");
}

/* The trial has the verdict on them, which takes longer waits. */
SCENARIO(huge_pages_in_fragmented_memory_are_counted)
{
	struct child holder = child_start("exec load cpus=0 bind=0 touch=%lld holes wait",
					  (long long)(node_free(0) - 40 * MIB));
	struct traced traced;

	child_await(&holder, "step 1");
	traced = trace_run("-- load cpus=0 huge touch=128M where");
	child_finish(&holder);
	EXPECT_GT(sum_where(traced.summary, "totals.pressure", "count", "by=compaction huge=true"),
		  0);
	/*
	 * Compaction can hand a page directly to the task, without passing through
	 * get_page_from_freelist(). Those pages must be counted too.
	 */
	EXPECT_WITHIN(sum_where(traced.summary, "totals.allocations", "bytes", "kind=user"),
		      128 * MIB, 5);
}

static void expect_skipped(struct __test_metadata *_metadata, const char *steps, const char *cause)
{
	struct traced traced;

	fill_node0_with_cache("/scratch/cache.data");
	set_sysctl("vm/zone_reclaim_mode", 1);
	traced = trace_run("-- load %s touch=128M", steps);
	EXPECT_STREQ("reclaim_skipped", traced.warnings);
	EXPECT_FALSE(strstr(traced.infos, "spilled"));
	EXPECT_WITHIN(sum_where(traced.summary, "totals.reclaim_skips", "bytes", "cause=%s", cause),
		      sum_where(traced.summary, "totals.spills", "bytes", "from=0"), 2);
}

SCENARIO(high_ratios_stop_the_pass)
{
	set_sysctl("vm/min_unmapped_ratio", 95);
	set_sysctl("vm/min_slab_ratio", 95);
	expect_skipped(_metadata, "cpus=0", "too_little_to_reclaim");
}

SCENARIO(another_nodes_cpu_stops_the_pass)
{
	expect_skipped(_metadata, "cpus=1 preferred=0", "other_node");
}

TEST_HARNESS_MAIN

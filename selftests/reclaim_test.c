// SPDX-License-Identifier: GPL-2.0-only
/* All that reclaim does, what filled the node, and reclaim that no shortage forced. */
// guest: --memory 384M
// tier: extended
// kernels: 6.12
#include "lib/scenario.h"
#include "lib/services.h"

#define POOL "/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages"

static int64_t reclaimed(const struct traced *traced, const char *filter)
{
	return sum_where(traced->summary, "totals.reclaimed", "bytes", "%s", filter);
}

SCENARIO(slab_that_fills_a_node_is_counted_and_named)
{
	struct traced traced;
	int64_t slab, needed;

	/* Slab is freed in large batches, and what is left must still fill much of the node. */
	must("taskset -c 0 hog names %lld </dev/null", node_free(0) / 4 * 3LL);
	slab = node_figure(0, "SReclaimable");
	traced = trace_run("-- load cpus=0 bind=0 touch=16M");
	EXPECT_STREQ("", traced.warnings);
	EXPECT_EQ(0, reclaimed(&traced, "action=slab"));

	needed = node_free(0) + slab / 8;
	traced = trace_run("-- load cpus=0 bind=0 touch=%lld", (long long)needed);
	EXPECT_STREQ("bound_reclaim", traced.warnings);
	EXPECT_GT(slab - node_figure(0, "SReclaimable"), slab / 16);
	EXPECT_WITHIN(reclaimed(&traced, "action=slab node=0"),
		      slab - node_figure(0, "SReclaimable"), 15);
	EXPECT_CONTAINS(TEXT_OF(&traced, "bound_reclaim"), "of reclaimable slab");
	EXPECT_CONTAINS(ADVICE_OF(&traced, "bound_reclaim"), "vfs_cache_pressure");
	set_sysctl("vm/drop_caches", 2);
}

SCENARIO(an_unused_pool_is_what_to_shrink)
{
	struct traced traced;

	set_file(POOL, xasprintf("%lld", (long long)(node_free(0) / 2 / (2 * MIB))));
	traced = trace_run("-- load cpus=0 touch=%lld", (long long)(node_free(0) + 48 * MIB));
	set_file(POOL, "0");
	EXPECT_STREQ("", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "spilled"), "of hugetlb pages that nobody uses");
	EXPECT_CONTAINS(ADVICE_OF(&traced, "spilled"), "lower nr_hugepages");
}

SCENARIO(pages_scanned_equal_vmstat_under_either_lru)
{
	for (int round = 0; round < 2; round++) {
		struct traced traced;

		if (round && !use_lru_gen_as_shipped())
			break;
		fill_node0_with_cache(xasprintf("/scratch/%d.data", round));
		traced = trace_run("-- load cpus=0 bind=0 touch=160M");
		EXPECT_STREQ("bound_reclaim", traced.warnings);
		EXPECT_GT(grown_bytes(&traced, "pgscan_file"), 64 * MIB);
		EXPECT_WITHIN(sum_where(traced.summary, "totals.scanned", "bytes", "node=0"),
			      grown_bytes(&traced, "pgscan_kswapd") +
				      grown_bytes(&traced, "pgscan_direct"),
			      5);
		EXPECT_WITHIN(sum_where(traced.summary, "all_scanned", "bytes", "by=kswapd"),
			      grown_bytes(&traced, "pgscan_kswapd"), 5);
	}
}

SCENARIO(reclaim_that_was_asked_for_is_no_shortage)
{
	struct traced traced;

	must("truncate -s 96M /scratch/own.data; %s load read=/scratch/own.data",
	     make_cgroup("asked"));
	traced = trace_run("-- sh -c 'echo 64M >" CGROUPS "asked/memory.reclaim'");
	EXPECT_STREQ("", traced.warnings);
	EXPECT_STREQ("reclaim_requested", traced.infos);
	EXPECT_WITHIN(reclaimed(&traced, "by=request action=dropped"),
		      grown_bytes(&traced, "pgsteal_file"), 5);
	EXPECT_GE(grown_bytes(&traced, "pgsteal_file"), 60 * MIB);
}

static int64_t waited_ns_in(const char *cgroup)
{
	const char *pressure = file_read(CGROUPS "%s/memory.pressure", cgroup);

	return strtoll(strstr(pressure, "total=") + 6, NULL, 10) * NS_PER_US;
}

/* Without swap, nothing brings the cgroup back below its limit, so every charge is punished. */
SCENARIO(the_sleep_at_memory_high_is_a_stall)
{
	const char *enter = make_cgroup("high");
	struct traced traced;
	int64_t before_ns;

	/* If its code were charged to the cgroup, the load would evict and reread that for ever. */
	must("load touch=1M");
	set_file(CGROUPS "high/memory.high", "64M");
	traced = trace_run("-- sh -c '%s load touch=32M'", enter);
	EXPECT_STREQ("", traced.warnings);

	before_ns = waited_ns_in("high");
	traced = trace_run("-- sh -c '%s load cpus=0 touch=67M'", enter);
	EXPECT_STREQ("memcg_limit", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "memcg_limit"), "to fall below memory.high");
	EXPECT_WITHIN(number_at(traced.summary, "totals.stalls.memcg_sleep.ns") +
			      number_at(traced.summary, "totals.stalls.memcg_reclaim.ns"),
		      waited_ns_in("high") - before_ns, 20);
}

/* Leave free pages only between pages of cache. */
static void comb_node0(void)
{
	must("rm -f /scratch/comb.data; taskset -c 0 hog comb %lld </dev/null",
	     (long long)((node_free(0) - 24 * MIB) / 2 / MIB * MIB));
}

static struct traced take_unmovable_pages(void)
{
	comb_node0();
	return trace_run("-- taskset -c 0 hog pipes 64M");
}

SCENARIO(a_boosted_watermark_evicts_and_its_cure_stops_that)
{
	struct traced traced;

	set_sysctl("vm/watermark_boost_factor", 15000);
	traced = take_unmovable_pages();
	EXPECT_STREQ("watermark_boost", traced.warnings);
	EXPECT_WITHIN(sum_where(traced.summary, "totals.pressure", "freed_bytes",
				"by=kswapd room=irrelevant"),
		      grown_bytes(&traced, "pgsteal_kswapd"), 15);
	paste_commands(finding_of(&traced, "watermark_boost"));
	must("rm /scratch/comb.data");
	traced = take_unmovable_pages();
	EXPECT_STREQ("", traced.warnings);
}

/* Between its low and high watermarks a node is short, but only a boost wakes its kswapd. */
SCENARIO(a_boost_on_a_short_node_is_to_blame_while_another_has_room)
{
	struct traced traced;

	comb_node0();
	set_sysctl("vm/watermark_scale_factor", 2500);
	traced = trace_start("--stalls-only");
	/* Any earlier, and the tracer's own maps would set the boost off. */
	set_sysctl("vm/watermark_boost_factor", 15000);
	must("taskset -c 0 hog pipes 64M </dev/null");
	trace_stop(&traced);
	set_sysctl("vm/watermark_scale_factor", 10);
	EXPECT_STREQ("watermark_boost", traced.warnings);
	EXPECT_WITHIN(sum_where(traced.summary, "totals.pressure", "freed_bytes",
				"by=kswapd room=irrelevant"),
		      grown_bytes(&traced, "pgsteal_kswapd"), 15);
}

TEST_HARNESS_MAIN

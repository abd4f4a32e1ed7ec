// SPDX-License-Identifier: GPL-2.0-only
/* A binding on a machine that has been up for a while, so that cache has taken the free memory. */
// tier: extended
// kernels: 5.10 6.12 7.3
// guest: --swap 1G --memory 384M
#include "lib/scenario.h"

#define TABLE "/scratch/table.data"
#define OWN "/scratch/own.data"

static const char *const modes[] = { "", "--no-bpf" };

static void warm_up(bool with_swap)
{
	set_swap(with_swap);
	must("truncate -s 1G /scratch/warm.data && load cpus=1 read=/scratch/warm.data");
}

SCENARIO(a_kill_is_the_bindings_and_a_preference_cures_it)
{
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct traced traced;

		warm_up(false);
		traced =
			trace_run("%s -- choom -n 1000 -- load cpus=0 bind=0 touch=400M", modes[i]);
		EXPECT_EQ(128 + SIGKILL, traced.tracer.status);
		EXPECT_CONTAINS(TEXT_OF(&traced, "bound_oom"), "node 1");
		EXPECT_FALSE(strstr(traced.warnings, "machine_full"));
	}
	must("numactl --preferred=0 load cpus=0 touch=400M");
}

SCENARIO(swapping_is_not_put_down_to_a_lack_of_memory)
{
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct traced traced;

		warm_up(true);
		traced = trace_run("%s -- load cpus=0 bind=0 touch=400M", modes[i]);
		EXPECT_CONTAINS(TEXT_OF(&traced, "swapped_with_room"), "node 1");
		EXPECT_FALSE(strstr(traced.warnings, "machine_full"));
	}
}

/*
 * Node 1 holds a table that has been read five times, which is what multi-generational LRU from
 * 6.14 on takes for a working set. A bound server outgrows node 0.
 */
static struct traced thrash_beside_a_table(bool is_in_use)
{
	long long table = (node_free(1) - 40 * MIB) / MIB * MIB;
	struct child reader;
	struct traced traced;

	must("truncate -s %lld " TABLE " && truncate -s 400M " OWN, table);
	must("load cpus=1 bind=1 $(yes read=" TABLE " | head -n 5)");
	must("load cpus=1 bind=1 touch=24M");
	reader = child_start("exec sh -c 'while %s; do sleep 0.2; done'",
			     is_in_use ? "head -c 4096 " TABLE " >/dev/null" : "true");
	traced = trace_run("--stalls-only -- load cpus=0 bind=0 read=" OWN " read=" OWN
			   " read=" OWN);
	child_stop(&reader, SIGKILL);
	must("rm " TABLE " " OWN);
	return traced;
}

SCENARIO(cache_is_room_once_nobody_reads_its_file)
{
	for (int round = 0; round < 2 && (!round || use_lru_gen_as_shipped()); round++) {
		struct traced stale = thrash_beside_a_table(false),
			      used = thrash_beside_a_table(true);

		EXPECT_STREQ("bound_reclaim", stale.warnings);
		EXPECT_GT(sum_where(stale.summary, "nodes", "idle_cache_bytes", "node=1"),
			  200 * MIB);
		EXPECT_LT(sum_where(used.summary, "nodes", "idle_cache_bytes", "node=1"),
			  100 * MIB);
	}
}

TEST_HARNESS_MAIN

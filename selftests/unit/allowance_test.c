// SPDX-License-Identifier: GPL-2.0-only
/* The room that made-up cgroups leave to "latency". */
#include "cmd/latency/latency.h"
#include "lib/harness.h"
#include "lib/scratch.h"

FIXTURE_IN_SCRATCH_FOLDER(cgroups);

TEST_F(cgroups, the_tightest_limit_of_v2_counts_wherever_it_is)
{
	must("mkdir -p a/b && echo max | tee a/memory.max a/b/memory.max a/b/memory.high && "
	     "echo 300 >a/memory.current && echo 100 >a/b/memory.current");
	EXPECT_EQ(UNKNOWN, allowance_under(".", "/a/b"));
	must("echo 1000 >a/b/memory.max");
	EXPECT_EQ(900, allowance_under(".", "/a/b"));
	must("echo 1000 >a/memory.max");
	EXPECT_EQ(700, allowance_under(".", "/a/b"));
	must("echo 500 >a/b/memory.high");
	EXPECT_EQ(400, allowance_under(".", "/a/b"));
	must("echo 50 >a/b/memory.high");
	EXPECT_EQ(0, allowance_under(".", "/a/b"));
}

TEST_F(cgroups, half_of_the_clean_cache_is_room)
{
	must("echo 1000 | tee memory.max memory.current && "
	     "printf 'shmem 200\\nfile_dirty 100\\ninactive_file 400\\nactive_file 300' >memory.stat");
	EXPECT_EQ(300, allowance_under(".", "/"));
}

TEST_F(cgroups, a_container_of_v1_has_its_cgroup_at_the_mount)
{
	must("echo 9223372036854771712 >memory.limit_in_bytes && "
	     "echo 100 >memory.usage_in_bytes && echo 600 >memory.memsw.usage_in_bytes");
	EXPECT_EQ(UNKNOWN, allowance_under(".", "/docker/0123"));
	must("echo hierarchical_memory_limit 2000 >memory.stat");
	EXPECT_EQ(1900, allowance_under(".", "/docker/0123"));
	must("echo 1000 >memory.limit_in_bytes");
	EXPECT_EQ(900, allowance_under(".", "/docker/0123"));
	must("echo 1000 >memory.memsw.limit_in_bytes");
	EXPECT_EQ(400, allowance_under(".", "/docker/0123"));
}

TEST_HARNESS_MAIN

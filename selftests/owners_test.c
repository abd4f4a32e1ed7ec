// SPDX-License-Identifier: GPL-2.0-only
/* What holds a node and who owns it, in doctor and in a trace, and a real slow tier in doctor. */
// guest: --nodes 3 --memory 256M,256M,128M --slow-node 2
// kernels: 6.12
#include "lib/owners.h"

#define DEMOTION "/sys/kernel/mm/numa/demotion_enabled"

SCENARIO(a_slow_tier_is_shown_and_its_cure_works)
{
	json_t *report = doctor_as(""), *finding, *command;
	size_t i;

	EXPECT_STREQ("slow", string_at(report, "nodes.2.kind"));
	EXPECT_EQ(400, number_at(report, "nodes.2.read_latency_ns"));
	EXPECT_EQ(10 * GIB, number_at(report, "nodes.2.read_bytes_per_s"));
	EXPECT_STREQ("", finding_ids(report, "warning"));
	EXPECT_STREQ("demotion_off interleave_weights_wrong", finding_ids(report, "info"));
	json_array_foreach(json_at(report, "findings"), i, finding)
		for (size_t at = 0; (command = json_array_get(json_at(finding, "commands"), at));
		     at++)
			must("%s", json_string_value(command));
	report = doctor_as("");
	EXPECT_STREQ("", finding_ids(report, "warning"));
	EXPECT_STREQ("promotion_only", finding_ids(report, "info"));
	set_file(DEMOTION, "false");
}

SCENARIO(services_and_files_are_owners_of_their_own_nodes)
{
	struct child server, other;
	json_t *report;

	set_file(POOL, "20");
	must("mkdir -p /tmp/memory && mount -t tmpfs tmpfs /tmp/memory && "
	     "numactl -m 1 fallocate -l 40M /tmp/memory/left");
	server = start_load("name=server cpus=0 bind=0 shared=32M sharers=3");
	other = start_load("name=other cpus=1 bind=1 huge touch=64M bind=0 hugetlb=40M");
	report = doctor_as("");
	EXPECT_STREQ("", finding_ids(report, "warning"));
	EXPECT_OWNER(report, 0, "server", "shared", 32 * MIB);
	EXPECT_EQ(server.pid, number_at(owner_named(report, 0, "server"), "pid"));
	EXPECT_OWNER(report, 0, "other", "used_hugetlb", 40 * MIB);
	EXPECT_OWNER(report, 1, "other", "anonymous", 64 * MIB);
	EXPECT_OWNER(report, 1, "the file /tmp/memory/left", "shared", 40 * MIB);

	/* Anyone can tell that all hugetlb pages in use are on node 0, and whose they are. */
	report = doctor_as(AS_NOBODY);
	EXPECT_OWNER(report, 0, "other", "used_hugetlb", 40 * MIB);
	EXPECT_TRUE(json_is_true(json_at(report, "slab_caches_unread")));
	child_finish(&server);
	child_finish(&other);
	set_file(POOL, "0");
	must("umount /tmp/memory");
}

SCENARIO(a_trace_names_the_owners_of_a_short_node_once)
{
	const char *trace =
		WITH_UNIT_RIGHTS "/scratch/numatrace --no-bpf -o /tmp/open/run.jsonl -d";
	json_t *intervals;
	int64_t hog_bytes;
	struct child hog;

	/* The node will be near its watermarks, and kswapd must leave the slab that is to be named.
	 */
	set_sysctl("vm/vfs_cache_pressure", 0);
	fill_node0_with_slab(file_read_field("SReclaimable", NODE0 "meminfo") + 6 * MIB);
	must("cp -u $(which numatrace) /scratch/ && mkdir -m 777 /tmp/open && %s 100ms", trace);
	EXPECT_EQ(0, json_array_size(intervals_with_owners("/tmp/open/run.jsonl", 0)));
	hog_bytes = (node_free(0) - 32 * MIB) / MIB * MIB;
	hog = start_load(xasprintf("name=hog cpus=0 bind=0 huge touch=%lld", (long long)hog_bytes));
	/* What the hog took from a CPU's own list of free pages has left MemFree as it was. */
	for (int pages = 1; node_free(0) > 32 * MIB && pages < 64; pages++)
		set_file(POOL, xasprintf("%d", pages));
	ASSERT_LE(node_free(0), 34 * MIB);
	must("rm /tmp/open/run.jsonl && %s 2.2s", trace);
	intervals = intervals_with_owners("/tmp/open/run.jsonl", 0);
	ASSERT_EQ(1, json_array_size(intervals));
	EXPECT_OWNER(json_array_get(intervals, 0), 0, "hog", "anonymous", hog_bytes);
	EXPECT_NE(NULL, first_where(json_array_get(intervals, 0), "nodes.0.contents.owners",
				    "holding=reclaimable_slab"));
	EXPECT_EQ(0, json_array_size(intervals_with_owners("/tmp/open/run.jsonl", 1)));
	child_finish(&hog);
	set_file(POOL, "0");
	set_sysctl("vm/vfs_cache_pressure", 100);
}

SCENARIO(latency_stays_within_the_limit_of_a_cgroup_above_it)
{
	const char *latency = "echo $$ >" CGROUPS "small/job/cgroup.procs && "
			      "exec numatrace latency -j --node 1 --repeats 2";
	struct child refused;
	json_t *report;

	make_cgroup("small");
	must("mkdir " CGROUPS "small/job && echo 24M >" CGROUPS "small/memory.max");
	report = last_json_line(must("%s", latency));
	EXPECT_LT(number_at(report, "buffer_bytes"), 24 * MIB);
	EXPECT_GT(number_at(report, "buffer_bytes"), 8 * MIB);
	EXPECT_CONTAINS(json_dumps(json_at(report, "findings"), 0), "cgroup's memory limit");
	refused = run("%s --size 32M", latency);
	EXPECT_EQ(STATUS_FAILED, refused.status);
	EXPECT_CONTAINS(refused.err, "memory limit leaves room");
	EXPECT_EQ(0, file_read_field("max", CGROUPS "small/memory.events"));
}

TEST_HARNESS_MAIN

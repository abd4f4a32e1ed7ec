// SPDX-License-Identifier: GPL-2.0-only
/*
 * Check which CPUs and nodes "latency" measures. The figures themselves cannot be checked
 * here, because virtual nodes are all equally fast.
 */
// guest: --nodes 4 --cpus 1,1,1,0 --memory 256M,128M,0,128M --distance 0-3=40
#include <numaif.h>

#include "cmd/latency/latency.h"
#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/query.h"
#include "lib/terminal.h"
#include "util/file.h"

#define QUICK "numatrace latency --size 8M --repeats 2 "

static int64_t hits_of(int node)
{
	file_write("1", "/proc/sys/vm/stat_refresh");
	return field_number(file_read("/sys/devices/system/node/node%d/numastat", node),
			    "numa_hit");
}

TEST(matrix_goes_from_nodes_with_cpus_to_nodes_with_memory)
{
	static const int with_memory[] = { 0, 1, 3 };
	struct child latency;
	json_t *report;
	int64_t hits;

	NEEDS_GUEST();
	hits = hits_of(3);
	latency = run(QUICK "-j --small-pages");
	ASSERT_EQ(0, latency.status);
	EXPECT_GE(hits_of(3) - hits, 8 * MIB / getpagesize());
	EXPECT_CONTAINS(latency.err, "Measuring node 3\n");
	report = last_json_line(latency.out);
	EXPECT_EQ(9, json_array_size(json_at(report, "paths")));
	EXPECT_EQ(0, number_at(report, "huge_page_bytes"));
	for (int i = 0; i < 9; i++) {
		int from = i / 3, to = with_memory[i % 3];
		json_t *path = first_where(report, "paths", "cpu_node=%d node=%d", from, to);

		ASSERT_NE(NULL, path);
		EXPECT_EQ(from == to	   ? 10 :
			  !from && to == 3 ? 40 :
					     20,
			  number_at(path, "distance"));
		EXPECT_TRUE(json_real_value(json_at(path, "latency_ns.min")) > 0);
		EXPECT_TRUE(json_real_value(json_at(path, "read_bytes_per_s.min")) > 0);
	}
	EXPECT_LE(widest_line(must(QUICK)), 80);
}

TEST(per_cpu_measures_one_buffer_from_each_allowed_cpu)
{
	json_t *report;

	NEEDS_GUEST();
	report = last_json_line(must("taskset -c 0,2 " QUICK "-j --per-cpu --node 1"));
	EXPECT_EQ(2, json_array_size(json_at(report, "paths")));
	EXPECT_NE(NULL, first_where(report, "paths", "cpu=0 cpu_node=0 node=1"));
	EXPECT_NE(NULL, first_where(report, "paths", "cpu=2 cpu_node=2 node=1"));
}

TEST(nodes_that_cannot_be_measured_say_why)
{
	struct child latency;
	json_t *report;

	NEEDS_GUEST();
	latency = run("numatrace latency --node 3 --size 128M");
	EXPECT_EQ(STATUS_FAILED, latency.status);
	EXPECT_CONTAINS(latency.err, "smaller --size");
	latency = run(QUICK "--node 2");
	EXPECT_EQ(STATUS_FAILED, latency.status);
	EXPECT_CONTAINS(latency.err, "no such node has memory");
	report = last_json_line(must("cd /sys/fs/cgroup && echo +cpuset >cgroup.subtree_control && "
				     "mkdir one && echo 1 >one/cpuset.mems && "
				     "echo $$ >one/cgroup.procs && " QUICK "-j"));
	EXPECT_EQ(3, sum_where(report, "paths", "node", " "));
	EXPECT_EQ(2, json_array_size(json_at(report, "skipped")));
	EXPECT_CONTAINS(string_at(report, "skipped.0.reason"), "cpuset");
}

TEST(a_page_that_left_the_node_is_noticed)
{
	struct buffer buffer;
	int node = 0, status;
	void *page;

	NEEDS_GUEST();
	ASSERT_EQ(0, buffer_create(&buffer, MIB, 3, false));
	EXPECT_EQ(0, buffer_bytes_off_node(&buffer, 3));
	page = buffer.region.start + MIB / 2;
	ASSERT_EQ(0, move_pages(0, 1, &page, &node, &status, MPOL_MF_MOVE));
	EXPECT_EQ(getpagesize(), buffer_bytes_off_node(&buffer, 3));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Check that "fill" and "alloc" put memory where they are told to, and report it correctly. */
// guest: --memory 320M
#include <unistd.h>

#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/query.h"
#include "util/file.h"

static int64_t landed(json_t *report, int node)
{
	return sum_where(report, "nodes", "bytes", "node=%d", node);
}

TEST(alloc_follows_the_cpu_and_numa_maps_agrees)
{
	NEEDS_GUEST();

	struct child alloc = child_start("exec numatrace alloc -j --hold --cpu 1 --size 64M");
	json_t *report;

	child_await(&alloc, "\n");
	EXPECT_CONTAINS(file_read("/proc/%d/numa_maps", alloc.pid),
			xasprintf(" N1=%lld ", 64 * MIB / getpagesize()));
	child_finish(&alloc);
	ASSERT_EQ(0, alloc.status);
	report = last_json_line(alloc.out);
	EXPECT_EQ(64 * MIB, landed(report, 1));
	EXPECT_LT(0, number_at(report, "elapsed_ns"));
	EXPECT_LT(number_at(report, "nodes.1.after.free_bytes") + 16 * MIB,
		  number_at(report, "nodes.1.before.free_bytes"));
}

TEST(alloc_follows_the_policy)
{
	NEEDS_GUEST();

	json_t *bound = last_json_line(must("numatrace alloc -j -c 1 -P bind:0 -s 8M"));
	json_t *spread = last_json_line(must("numatrace alloc -j -P interleave:0-1 -s 8M"));

	EXPECT_EQ(8 * MIB, landed(bound, 0));
	EXPECT_EQ(4 * MIB, landed(spread, 0));
	EXPECT_EQ(4 * MIB, landed(spread, 1));
	EXPECT_CONTAINS(must("numatrace alloc -c 0 -P preferred:1 -s 8M"),
			"on CPU 0 with policy preferred:1");
}

TEST(fill_caches_a_new_file_and_moves_an_old_one_unchanged)
{
	NEEDS_GUEST();

	json_t *report = last_json_line(must("numatrace fill -j -c 1 -s 48M /scratch/filled"));

	EXPECT_EQ(48 * MIB, landed(report, 1));
	EXPECT_WITHIN(number_at(report, "nodes.1.after.cache_bytes") -
			      number_at(report, "nodes.1.before.cache_bytes"),
		      48 * MIB, 10);
	must("echo data >/scratch/old && sync /scratch/old");
	for (int node = 0; node < 2; node++) {
		report = last_json_line(must("numatrace fill -j -P bind:%d /scratch/old", node));
		EXPECT_EQ(getpagesize(), landed(report, node));
	}
	EXPECT_STREQ("data", file_read("/scratch/old"));
	must("rm /scratch/filled /scratch/old");
}

TEST(bad_input_gets_one_line)
{
	static const struct {
		const char *arguments;
		int status;
		const char *cause;
	} bad[] = {
		{ "alloc", 2, "--size" },
		{ "alloc -s lots", 2, "no size" },
		{ "alloc -s 1M -P bind", 2, "no policy" },
		{ "alloc -s 1M -P preferred:0-1", 2, "no policy" },
		{ "alloc -s 1M -P bind:0,7", 1, "node 7" },
		{ "alloc -s 1M -c 99", 1, "CPU 99" },
		{ "alloc -s 1024G", 1, "cannot map" },
		{ "fill -s 1M", 2, "one FILE" },
		{ "fill /scratch/absent", 1, "--size" },
		{ "fill /scratch", 1, "no regular file" },
		{ "fill -s 1M /dev/shm/absent", 1, "not on a disk" },
	};

	NEEDS_GUEST();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct child child = run("numatrace %s", bad[i].arguments);

		EXPECT_EQ(bad[i].status, child.status);
		EXPECT_CONTAINS(child.err, bad[i].cause);
		EXPECT_EQ(strlen(child.err) - 1, strcspn(child.err, "\n"));
		EXPECT_STREQ("", child.out);
	}
	EXPECT_NE(0, access("/dev/shm/absent", F_OK));
}

TEST_HARNESS_MAIN

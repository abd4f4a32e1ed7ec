// SPDX-License-Identifier: GPL-2.0-only
/* What a move goes by: a node's room, the host's cores and devices, runs of pages, and its pace. */
#include "lib/harness.h"
#include "lib/scratch.h"
#include "place/estimate.h"
#include "place/mover.h"

TEST(room_never_reaches_below_the_watermarks_unless_cache_makes_way)
{
	const struct host usual = {}, swapping = { .swaps_readily = true };

	for (int64_t watermarks = 0; watermarks < 30 * GIB; watermarks += 3 * GIB) {
		struct node node = { .total_bytes = 100 * GIB, .reserve_bytes = watermarks };

		for (int64_t free = watermarks; free < 60 * GIB; free += 700 * MIB) {
			struct node_room bare = room_of(&usual, &node, free, 0);
			struct node_room warm = room_of(&usual, &node, free, 20 * GIB);

			EXPECT_GE(free - bare.most_bytes, watermarks);
			EXPECT_GE(free + 20 * GIB - warm.most_bytes, watermarks + 5 * GIB);
			EXPECT_GE(warm.most_bytes, 9 * GIB);
			EXPECT_EQ(bare.most_bytes,
				  room_of(&swapping, &node, free, 20 * GIB).most_bytes);
			EXPECT_EQ(bare.free_bytes, warm.free_bytes);
		}
	}
}

TEST(spreading_splits_no_huge_page_of_any_size)
{
	static const int64_t sizes[][2] = { { 4 * KIB, 2 * MIB },
					    { 16 * KIB, 32 * MIB },
					    { 64 * KIB, 512 * MIB } };
	static struct quotas quotas;
	struct idset nodes = idset_of_list("0-2");

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		int64_t page = sizes[i][0], huge = sizes[i][1], got[3] = {};
		struct placement memory = {};
		int last = 0;

		placement_add(&memory, 0, 30 * huge);
		quotas_set(&quotas, &memory, &nodes, huge);
		for (int64_t at = 0; at < memory.bytes; at += page) {
			int to = quotas_place(&quotas, 0, at, page);

			ASSERT_TRUE(to == last || at % huge == 0);
			got[last = to] += page;
		}
		for (int node = 0; node < 3; node++)
			EXPECT_LE(llabs(got[node] - 10 * huge), huge);
	}
}

TEST(a_long_move_tells_its_progress_at_its_own_pace)
{
	struct progress progress = { 300 * GIB, 100 * NS_PER_S };

	EXPECT_FALSE(progress_words(&progress, GIB, 104 * NS_PER_S));
	EXPECT_STREQ("Moved 10 GiB of about 300 GiB; about 10 min left.",
		     progress_words(&progress, 10 * GIB, 120 * NS_PER_S));
	EXPECT_FALSE(progress_words(&progress, 11 * GIB, 124 * NS_PER_S));
	EXPECT_STREQ("Moved 301 GiB so far.", progress_words(&progress, 301 * GIB, 700 * NS_PER_S));
}

FIXTURE_IN_SCRATCH_FOLDER(tree);

static void put(const char *name, const char *text)
{
	must("f=sys/devices/system/%s; mkdir -p $(dirname $f) && echo '%s' >$f", name, text);
}

TEST_F(tree, nohz_full_cores_siblings_and_the_nodes_of_gpus_are_read)
{
	struct idset first = idset_of_list("0"), usable, cores, devices;
	struct host host;

	put("node/node0/cpulist", "0-3");
	put("node/node0/meminfo", "Node 0 MemTotal: 4000000 kB");
	put("node/node250/cpulist", "");
	put("node/node250/meminfo", "Node 250 MemTotal: 2000000 kB");
	for (int cpu = 0; cpu < 4; cpu++)
		put(xasprintf("cpu/cpu%d/topology/thread_siblings_list", cpu),
		    cpu % 2 ? "1,3" : "0,2");
	put("cpu/isolated", "");
	put("cpu/nohz_full", "1,3");
	host_read(&host, ".");
	usable = host_usable_cpus(&host);
	cores = host_whole_cores(&host, &first);
	devices = host_device_nodes(&host);
	EXPECT_STREQ("0,2", idset_format(&usable));
	EXPECT_STREQ("0,2", idset_format(&cores));
	EXPECT_STREQ("250", idset_format(&devices));

	put("cpu/nohz_full", "(null)");
	put("node/node0/access1/initiators/read_latency", "100");
	put("node/node250/access1/initiators/read_latency", "800");
	host_read(&host, ".");
	EXPECT_STREQ("", IDS(&host.isolated_cpus));
	EXPECT_TRUE(host_is_slow(&host, 250));
	put("node/has_generic_initiator", "250");
	host_read(&host, ".");
	devices = host_device_nodes(&host);
	EXPECT_STREQ("250", idset_format(&devices));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Check that scripts/guest boots the machine that its options describe. */
// guest: --nodes 3 --cpus 1,1,0 --memory 256M --distance 0-2=40 --swap 64M
#include <linux/magic.h>
#include <sys/vfs.h>

#include "lib/harness.h"
#include "sys/host.h"
#include "util/file.h"

TEST(has_the_nodes_disk_and_swap_of_its_options)
{
	struct statfs scratch;
	struct host host;

	if (!getenv("NUMATRACE_GUEST"))
		SKIP(return, "not started by scripts/guest");
	host_read(&host, "");
	ASSERT_EQ(3, host.nr_nodes);
	EXPECT_EQ(1, host_node_of_cpu(&host, 1));
	EXPECT_EQ(0, idset_count(&host.nodes[2].cpus));
	EXPECT_EQ(20, host_distance(&host, 0, 1));
	EXPECT_EQ(40, host_distance(&host, 2, 0));
	ASSERT_EQ(0, statfs("/scratch", &scratch));
	EXPECT_EQ(EXT4_SUPER_MAGIC, scratch.f_type);
	EXPECT_WITHIN(field_number(file_read("/proc/meminfo"), "SwapTotal"), 64 * MIB, 1);
}

TEST_HARNESS_MAIN

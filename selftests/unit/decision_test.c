// SPDX-License-Identifier: GPL-2.0-only
/* The verdict on a zone, in states that no guest holds still. */
#include "model/decision.h"

#include "lib/child.h"
#include "lib/harness.h"

#define ZONE(...)                                                                           \
	&(struct zone_state)                                                                \
	{                                                                                   \
		.free = 500, .watermark = 100, .high = 120, .in_cpuset = 1, .has_block = 1, \
		__VA_ARGS__                                                                 \
	}

TEST(the_checks_come_in_the_kernels_order)
{
	const struct attempt first = { .flags = 1 | ALLOC_CPUSET }, plain = { .flags = 1 };
	const struct attempt writing = { .flags = 1, .spreads_dirty = true };

	EXPECT_EQ(ZONE_NOT_IN_CPUSET, zone_verdict(&first, ZONE(.in_cpuset = 0, .free = 1)));
	EXPECT_EQ(ZONE_BELOW_WATERMARK, zone_verdict(&plain, ZONE(.in_cpuset = 0, .free = 100)));
	EXPECT_EQ(ZONE_BELOW_WATERMARK, zone_verdict(&first, ZONE(.withheld = 400)));
	EXPECT_EQ(ZONE_NO_FREE_BLOCK, zone_verdict(&first, ZONE(.has_block = 0)));
	EXPECT_EQ(ZONE_KSWAPD_AWAKE, zone_verdict(&first, ZONE(.kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_DIRTY_LIMIT, zone_verdict(&writing, ZONE()));
	EXPECT_EQ(ZONE_TAKEN, zone_verdict(&first, ZONE(.free = 90, .is_taken = 1)));
}

TEST(what_cannot_be_told_is_unknown)
{
	const struct attempt first = { .flags = 1 }, urgent = { .flags = 0x20 };

	EXPECT_EQ(ZONE_UNKNOWN, zone_verdict(&first, ZONE()));
	EXPECT_EQ(ZONE_UNKNOWN, zone_verdict(&first, ZONE(.free = 110, .kswapd_is_awake = 1)));
	EXPECT_STREQ("low", attempt_watermark(&first));
	EXPECT_EQ(NULL, attempt_watermark(&urgent));
}

TEST(wrong_usage_is_refused_before_anything_is_loaded)
{
	EXPECT_EQ(2, run("numatrace why --order 40").status);
	EXPECT_EQ(2, run("numatrace why --every 0").status);
	EXPECT_EQ(2, run("numatrace why --failed --remote").status);
	EXPECT_CONTAINS(run("numatrace --stacks").err, "add -e");
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* The verdict on a zone, in states that no guest holds still. */
#include "model/decision.h"

#include "cmd/why/why.h"
#include "lib/child.h"
#include "lib/harness.h"

#define ZONE(...)                                                                             \
	&(struct zone_state)                                                                  \
	{                                                                                     \
		.free = 500, .watermark = 100, .in_cpuset = 1, .has_block = 1, .was_left = 1, \
		__VA_ARGS__                                                                   \
	}

static const struct attempt plain = { .flags = ALLOC_WMARK_LOW, .sees_checks = true };

TEST(what_the_kernel_was_seen_to_find_comes_first)
{
	const struct attempt urgent = { .flags = 0x20 };

	EXPECT_EQ(ZONE_BELOW_WATERMARK,
		  zone_verdict(&plain,
			       ZONE(.failed_check = 1, .withheld = 400, .kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_NO_FREE_BLOCK, zone_verdict(&plain, ZONE(.failed_check = 1)));
	EXPECT_EQ(ZONE_NO_FREE_BLOCK,
		  zone_verdict(&urgent, ZONE(.failed_check = 1, .free = 90, .has_block = 0)));
	EXPECT_EQ(ZONE_DIRTY_LIMIT,
		  zone_verdict(&plain, ZONE(.is_over_dirty_limit = 1, .kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_TAKEN, zone_verdict(&plain, ZONE(.free = 90, .is_taken = 1)));
}

TEST(a_cpuset_is_blamed_last_for_a_request_that_may_leave_it)
{
	const struct attempt user = { .flags = ALLOC_CPUSET, .is_hardwall = true };
	const struct attempt kernel = { .flags = ALLOC_CPUSET };

	EXPECT_EQ(ZONE_NOT_IN_CPUSET, zone_verdict(&user, ZONE(.in_cpuset = 0, .free = 1)));
	EXPECT_EQ(ZONE_BELOW_WATERMARK, zone_verdict(&kernel, ZONE(.in_cpuset = 0, .free = 1)));
	EXPECT_EQ(ZONE_KSWAPD_AWAKE,
		  zone_verdict(&kernel, ZONE(.in_cpuset = 0, .kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_NOT_IN_CPUSET, zone_verdict(&kernel, ZONE(.in_cpuset = 0)));
}

TEST(a_zone_that_was_not_checked_was_passed_over)
{
	const struct attempt blind = {}, tidy = { .flags = ALLOC_NOFRAGMENT };

	EXPECT_EQ(ZONE_KSWAPD_AWAKE, zone_verdict(&plain, ZONE(.free = 1, .kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_BELOW_WATERMARK,
		  zone_verdict(&blind, ZONE(.free = 1, .kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_KSWAPD_AWAKE, zone_verdict(&plain, ZONE(.kswapd_has_run = 1)));
	EXPECT_EQ(ZONE_WOULD_FRAGMENT, zone_verdict(&tidy, ZONE(.kswapd_has_run = 1)));
	EXPECT_EQ(ZONE_LOCK_BUSY, zone_verdict(&(struct attempt){ .flags = ALLOC_NOLOCK }, ZONE()));
}

TEST(what_cannot_be_told_is_unknown)
{
	const struct attempt urgent = { .flags = 0x20 }, tidy = { .flags = ALLOC_NOFRAGMENT };

	EXPECT_EQ(ZONE_UNKNOWN, zone_verdict(&plain, ZONE()));
	EXPECT_EQ(ZONE_UNKNOWN, zone_verdict(&plain, ZONE(.was_left = 0, .kswapd_is_awake = 1)));
	EXPECT_EQ(ZONE_UNKNOWN, zone_verdict(&tidy, ZONE(.has_fitting_block = 1)));
	EXPECT_STREQ("low", attempt_watermark(&plain));
	EXPECT_EQ(NULL, attempt_watermark(&urgent));
}

TEST(wrong_usage_is_refused_before_anything_is_loaded)
{
	EXPECT_EQ(2, run("numatrace why --order 40").status);
	EXPECT_EQ(2, run("numatrace why --every 0").status);
	EXPECT_EQ(2, run("numatrace why --failed --remote").status);
	EXPECT_CONTAINS(run("numatrace why --summary -n 5").err, "give -d instead of -n");
	EXPECT_CONTAINS(run("numatrace --stacks").err, "add -e");
}

TEST(a_sum_names_the_node_that_refused)
{
	const struct decision_sum sum = { .gist = { .node = 1, .verdict = ZONE_BELOW_WATERMARK },
					  .count = 1 };
	struct sums sums CLEANUP(sums_free) = { .every = 1 };
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	sums_add(&sums, &sum, &(struct stack){});
	sums_print(&sums, out);
	fclose(out);
	EXPECT_CONTAINS(text, "from node 1 (node 0: refused at watermark):");
}

TEST_HARNESS_MAIN

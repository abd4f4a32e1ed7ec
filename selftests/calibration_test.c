// SPDX-License-Identifier: GPL-2.0-only
/* Give the loader a wrong layout of the GFP flags, and expect the check at the start to notice. */
// kernels: 6.1
#include "lib/central.h"

static void expect_caught(struct __test_metadata *_metadata, const struct traced *traced)
{
	json_t *lost = first_where(traced->summary, "unavailable", "feature=request_flags");

	ASSERT_TRUE(lost);
	EXPECT_CONTAINS(string_at(lost, "reason"), "GFP flags failed the check");
	EXPECT_TRUE(json_is_null(json_at(traced->summary, "totals.allocations")));
}

/* In that layout "may reclaim" reads as "this node only", which would excuse every eviction. */
SCENARIO(a_wrong_layout_is_caught_and_hides_no_eviction)
{
	struct traced traced;

	setenv("NUMATRACE_GFP_LAYOUT", "4.18", true);
	traced = central_experiment(1, "");
	expect_caught(_metadata, &traced);
	EXPECT_STREQ("reclaim_instead_of_remote", traced.warnings);
	EXPECT_CONTAINS(traced.tracer.out, "Not measured");
}

SCENARIO(a_wrong_layout_is_caught_without_any_hook_on_the_allocator)
{
	struct traced traced;

	setenv("NUMATRACE_GFP_LAYOUT", "4.18", true);
	traced = trace_run("--stalls-only -- true");
	expect_caught(_metadata, &traced);
}

SCENARIO(the_right_layout_passes)
{
	setenv("NUMATRACE_GFP_LAYOUT", "5.1", true);
	EXPECT_EQ(0, json_array_size(json_at(trace_run("-- true").summary, "unavailable")));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* Which of a service's memory is too new to judge. */
#include "lib/harness.h"
#include "survey/survey.h"

static struct growth growth;
static struct header header = { .host.page_bytes = 4096 };

/* One round, in which the service has this size and has allocated this much since the last. */
static void round_at(int second, int64_t mib, int64_t local_mib, int64_t remote_mib)
{
	struct activities activities CLEANUP(activities_free) = {};
	struct node_sample node = { .other = remote_mib * MIB / 4096 };
	struct interval interval = { .nodes = &node, 1 };
	struct row *row = rows_get(&interval.tables[TABLE_PROCESSES], OWN_ROW(10));

	row->pid = 10;
	if (!header.lacks[FEATURE_ALLOCATIONS]) {
		scope_add(&row->scope, KEY(SERIES_OUTCOMES, .kind = OUTCOME_LOCAL),
			  (struct figures){ .bytes = local_mib * MIB });
		scope_add(&row->scope, KEY(SERIES_OUTCOMES, .kind = OUTCOME_REMOTE),
			  (struct figures){ .bytes = remote_mib * MIB });
	}
	activities_note(&activities, &header, &interval);
	growth_advance(&growth, second * NS_PER_S, mib * MIB, activities.machine_remote_bytes);
	growth_add(&growth, activities.items);
}

TEST(a_warm_server_has_none_whatever_it_churns_and_however_its_sample_is_sized)
{
	round_at(0, 1000, 0, 0);
	round_at(1, 1000, 500, 500);
	EXPECT_EQ(0, growth_fresh_bytes(&growth, 1200 * MIB));
}

TEST(what_was_allocated_after_the_counts_were_read_is_fresh_for_one_round)
{
	round_at(0, 20, 0, 0);
	round_at(1, 150, 60, 20);
	EXPECT_EQ(120 * MIB, growth_fresh_bytes(&growth, 200 * MIB));
	round_at(2, 200, 100, 0);
	EXPECT_EQ(20 * MIB, growth_fresh_bytes(&growth, 200 * MIB));
}

TEST(what_one_round_s_counts_came_too_early_for_does_not_hide_the_next_one_s)
{
	round_at(0, 20, 0, 0);
	round_at(1, 100, 10, 40);
	round_at(2, 200, 0, 100);
	EXPECT_EQ(170 * MIB, growth_fresh_bytes(&growth, 200 * MIB));
}

TEST(without_the_allocation_hook_the_machine_s_counters_stand_in)
{
	header.lacks[FEATURE_ALLOCATIONS] = true;
	round_at(0, 20, 0, 0);
	round_at(1, 200, 100, 80);
	round_at(2, 200, 0, 0);
	EXPECT_EQ(80 * MIB, growth_fresh_bytes(&growth, 200 * MIB));
}

TEST_HARNESS_MAIN

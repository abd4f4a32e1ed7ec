// SPDX-License-Identifier: GPL-2.0-only
/* What is missing from a file is shared among its causes, in bounded memory. */
#include "collect/bpf/displaced.h"
#include "lib/harness.h"

#define TABLE 42

static void evict(struct debtors *debtors, uint64_t file, uint64_t cause, int node, int64_t bytes)
{
	debtors_add(debtors, file,
		    &(struct debt){ .cause.id = cause,
				    .pressure = KEY(SERIES_PRESSURE, .node = node),
				    .missing_bytes = bytes,
				    .unreported_bytes = bytes });
}

TEST(causes_on_the_node_share_in_proportion_and_never_beyond_what_they_took)
{
	struct debtors debtors = {};
	int64_t shares[MAX_DEBTS];
	struct debtor *debtor;

	evict(&debtors, TABLE, 1, 0, 10 * GIB);
	evict(&debtors, TABLE, 2, 0, 30 * GIB);
	evict(&debtors, TABLE, 3, 1, 50 * GIB);
	debtor = debtors_find(&debtors, TABLE);
	debtor_share(debtor, 0, 8 * GIB, 8 * GIB, shares);
	EXPECT_EQ(2 * GIB, shares[0]);
	EXPECT_EQ(6 * GIB, shares[1]);
	EXPECT_EQ(0, shares[2]);
	debtor_repay(debtor, 0, 8 * GIB);
	debtor_share(debtor, 0, 100 * GIB, 100 * GIB, shares);
	EXPECT_EQ(8 * GIB, shares[0]);
	EXPECT_EQ(24 * GIB, shares[1]);
	debtor_repay(debtor, 0, 100 * GIB);
	EXPECT_EQ(1, debtor->nr_debts);
	EXPECT_EQ(50 * GIB, debtor->missing_bytes);
	debtors_free(&debtors);
}

TEST(millions_of_small_files_do_not_push_a_large_one_out)
{
	struct debtors debtors = {};

	evict(&debtors, TABLE, 1, 0, 83 * MIB);
	for (uint64_t file = 100; file < 2000000; file++)
		evict(&debtors, file, 2, 0, 16 * KIB);
	ASSERT_TRUE(debtors_find(&debtors, TABLE));
	EXPECT_EQ(83 * MIB, debtors_find(&debtors, TABLE)->missing_bytes);
	debtors_free(&debtors);
}

TEST(causes_that_do_not_fit_become_unknown_and_burden_no_other)
{
	int64_t shares[MAX_DEBTS], known = 0;
	struct debtors debtors = {};
	struct debtor *debtor;

	for (int cause = 1; cause <= 4 * MAX_DEBTS; cause++)
		evict(&debtors, TABLE, cause, 0, MIB);
	debtor = debtors_find(&debtors, TABLE);
	ASSERT_EQ(MAX_DEBTS, debtor->nr_debts);
	debtor_share(debtor, 0, 8 * MIB, 8 * MIB, shares);
	for (int i = 0; i < MAX_DEBTS; i++)
		known += shares[i];
	EXPECT_EQ(2 * MIB, known);
	debtors_free(&debtors);
}

TEST(a_reader_that_takes_more_pages_than_it_spans_has_gone_back)
{
	struct readers readers = {};

	readers_note(&readers, &(struct reading_run){ 1, TABLE, 1, 100, 100, .time_ns = 1 });
	readers_note(&readers, &(struct reading_run){ 1, TABLE, 101, 200, 100, .time_ns = 2 });
	EXPECT_TRUE(readers_only_advance(&readers, 1, TABLE));
	/* Two passes within one interval, with no step back seen. */
	readers_note(&readers, &(struct reading_run){ 2, TABLE, 1, 100, 190, .time_ns = 2 });
	EXPECT_FALSE(readers_only_advance(&readers, 2, TABLE));
	EXPECT_TRUE(readers_only_advance(&readers, 1, TABLE));
	readers_free(&readers);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0-only
/* What is missing from a file is shared among its causes, in bounded memory. */
#include "collect/bpf/accounts.h"
#include "lib/harness.h"

#define TABLE 42

static void evict(struct accounts *accounts, uint64_t file, uint64_t cause, int node, int64_t bytes)
{
	accounts_add(accounts, file,
		     &(struct debt){ .cause.id = cause,
				     .pressure = KEY(SERIES_PRESSURE, .node = node),
				     .missing_bytes = bytes,
				     .unreported_bytes = bytes });
}

TEST(causes_on_the_node_share_in_proportion_and_never_beyond_what_they_took)
{
	struct accounts accounts = {};
	int64_t shares[MAX_DEBTS];
	struct account *account;

	evict(&accounts, TABLE, 1, 0, 10 * GIB);
	evict(&accounts, TABLE, 2, 0, 30 * GIB);
	evict(&accounts, TABLE, 3, 1, 50 * GIB);
	account = accounts_find(&accounts, TABLE);
	account_share(account, 0, 8 * GIB, 8 * GIB, shares);
	EXPECT_EQ(2 * GIB, shares[0]);
	EXPECT_EQ(6 * GIB, shares[1]);
	EXPECT_EQ(0, shares[2]);
	account_repay(account, 0, 8 * GIB);
	account_share(account, 0, 100 * GIB, 100 * GIB, shares);
	EXPECT_EQ(8 * GIB, shares[0]);
	EXPECT_EQ(24 * GIB, shares[1]);
	account_repay(account, 0, 100 * GIB);
	EXPECT_EQ(1, account->nr_debts);
	EXPECT_EQ(50 * GIB, account->missing_bytes);
	accounts_free(&accounts);
}

TEST(millions_of_small_files_do_not_push_a_large_one_out)
{
	struct accounts accounts = {};

	evict(&accounts, TABLE, 1, 0, 83 * MIB);
	for (uint64_t file = 100; file < 2000000; file++)
		evict(&accounts, file, 2, 0, 16 * KIB);
	ASSERT_TRUE(accounts_find(&accounts, TABLE));
	EXPECT_EQ(83 * MIB, accounts_find(&accounts, TABLE)->missing_bytes);
	accounts_free(&accounts);
}

TEST(causes_that_do_not_fit_become_unknown_and_burden_no_other)
{
	int64_t shares[MAX_DEBTS], known = 0;
	struct accounts accounts = {};
	struct account *account;

	for (int cause = 1; cause <= 4 * MAX_DEBTS; cause++)
		evict(&accounts, TABLE, cause, 0, MIB);
	account = accounts_find(&accounts, TABLE);
	ASSERT_EQ(MAX_DEBTS, account->nr_debts);
	account_share(account, 0, 8 * MIB, 8 * MIB, shares);
	for (int i = 0; i < MAX_DEBTS; i++)
		known += shares[i];
	EXPECT_EQ(2 * MIB, known);
	accounts_free(&accounts);
}

TEST_HARNESS_MAIN

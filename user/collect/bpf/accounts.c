// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/accounts.h"

#include <stdlib.h>
#include <sys/param.h>

/* An account can be in any place of the set that its id hashes to. */
#define SET_BITS 10
#define SET_SIZE 8
#define NR_ACCOUNTS (SET_SIZE << SET_BITS)
#define HOUR_NS (3600 * NS_PER_S)

static struct account *set_of(const struct accounts *accounts, uint64_t id)
{
	return &accounts->items[(id * GOLDEN_RATIO >> (64 - SET_BITS)) * SET_SIZE];
}

/* Large and recent losses are worth remembering most, so small files cannot push a table out. */
static int64_t importance(int64_t missing_bytes, int64_t time_ns, int64_t now_ns)
{
	return missing_bytes / (1 + (now_ns - time_ns) / HOUR_NS);
}

struct account *accounts_find(const struct accounts *accounts, uint64_t id)
{
	for (int i = 0; accounts->items && id && i < SET_SIZE; i++)
		if (set_of(accounts, id)[i].id == id)
			return &set_of(accounts, id)[i];
	return NULL;
}

static struct account *open_account(struct accounts *accounts, uint64_t id, int64_t now_ns)
{
	struct account *set, *least;

	if (!accounts->items)
		accounts->items = xcalloc(NR_ACCOUNTS, sizeof(*accounts->items));
	least = set = set_of(accounts, id);
	for (struct account *other = set; other < set + SET_SIZE; other++)
		if (importance(other->missing_bytes, other->time_ns, now_ns) <
		    importance(least->missing_bytes, least->time_ns, now_ns))
			least = other;
	free(least->debts);
	*least = (struct account){ .id = id };
	return least;
}

/* The other node is left out: on a large machine the roomiest one changes all the time. */
static bool is_alike(const struct debt *a, const struct debt *b)
{
	return a->cause.id == b->cause.id && a->pressure.kind == b->pressure.kind &&
	       a->pressure.cause == b->pressure.cause && a->pressure.flag == b->pressure.flag &&
	       a->pressure.node == b->pressure.node && a->swapped.cause == b->swapped.cause;
}

/* The debt that @more adds to, or an empty one. */
static struct debt *debt_for(struct account *account, const struct debt *more)
{
	struct debt *least = account->debts;

	for (size_t i = 0; i < account->nr_debts; i++) {
		struct debt *debt = &account->debts[i];

		if (is_alike(debt, more))
			return debt;
		if (importance(debt->missing_bytes, debt->time_ns, more->time_ns) <
		    importance(least->missing_bytes, least->time_ns, more->time_ns))
			least = debt;
	}
	if (account->nr_debts < MAX_DEBTS) {
		account->debts = xreallocarray(account->debts, ++account->nr_debts, sizeof(*least));
		least = &account->debts[account->nr_debts - 1];
	} else {
		account->unknown_bytes += least->missing_bytes;
	}
	*least = (struct debt){};
	return least;
}

void accounts_add(struct accounts *accounts, uint64_t id, const struct debt *more)
{
	struct account *account =
		accounts_find(accounts, id) ?: open_account(accounts, id, more->time_ns);
	struct debt *debt = debt_for(account, more), before = *debt;

	*debt = *more;
	debt->missing_bytes += before.missing_bytes;
	debt->unreported_bytes += before.unreported_bytes;
	if (before.unreported_bytes && before.pressure.peer == more->pressure.peer)
		debt->pressure_free_bytes =
			MIN(before.pressure_free_bytes, more->pressure_free_bytes);
	account->missing_bytes += more->missing_bytes;
	account->time_ns = more->time_ns;
}

void accounts_free(struct accounts *accounts)
{
	for (size_t i = 0; accounts->items && i < NR_ACCOUNTS; i++)
		free(accounts->items[i].debts);
	free(accounts->items);
	*accounts = (struct accounts){};
}

void account_forget_before(struct account *account, int64_t time_ns)
{
	size_t kept = 0;

	account->missing_bytes = account->unknown_bytes;
	for (size_t i = 0; i < account->nr_debts; i++) {
		if (!account->debts[i].missing_bytes || account->debts[i].time_ns < time_ns)
			continue;
		account->missing_bytes += account->debts[i].missing_bytes;
		account->debts[kept++] = account->debts[i];
	}
	account->nr_debts = kept;
}

static int64_t missing_on(const struct debt *debt, int node)
{
	return node == ANY || debt->pressure.node == node ? debt->missing_bytes : 0;
}

void account_share(const struct account *account, int node, int64_t bytes, int64_t amount,
		   int64_t *shares)
{
	int64_t whole = account->unknown_bytes, missing = 0, given = 0;

	for (size_t i = 0; i < account->nr_debts; i++)
		whole += missing_on(&account->debts[i], node);
	whole = MAX(MAX(whole, bytes), 1);
	/* Rounding the running sum, and not each share, loses nothing. */
	for (size_t i = 0; i < account->nr_debts; i++) {
		missing += missing_on(&account->debts[i], node);
		shares[i] = (int64_t)(((__int128)amount * missing + whole / 2) / whole) - given;
		given += shares[i];
	}
}

void account_repay(struct account *account, int node, int64_t bytes)
{
	int64_t shares[MAX_DEBTS];

	account_share(account, node, bytes, bytes, shares);
	for (size_t i = 0; i < account->nr_debts; i++) {
		struct debt *debt = &account->debts[i];

		debt->missing_bytes -= MIN(shares[i], debt->missing_bytes);
		debt->unreported_bytes = MIN(debt->unreported_bytes, debt->missing_bytes);
		bytes -= shares[i];
	}
	account->unknown_bytes -= MIN(bytes, account->unknown_bytes);
	account_forget_before(account, 0);
}

// SPDX-License-Identifier: GPL-2.0-only
/* What is remembered between intervals: who took what away, and how its readers move. */
#include <stdlib.h>
#include <sys/param.h>

#include "collect/bpf/displaced.h"

/* A debtor can be in any place of the set that its id hashes to. */
#define SET_BITS 10
#define SET_SIZE 8
#define NR_DEBTORS (SET_SIZE << SET_BITS)
#define HOUR_NS (3600 * NS_PER_S)

static struct debtor *set_of(const struct debtors *debtors, uint64_t id)
{
	return &debtors->items[(id * GOLDEN_RATIO >> (64 - SET_BITS)) * SET_SIZE];
}

/* Large and recent losses are worth remembering most, so small files cannot push a table out. */
static int64_t importance(int64_t missing_bytes, int64_t time_ns, int64_t now_ns)
{
	return missing_bytes / (1 + (now_ns - time_ns) / HOUR_NS);
}

struct debtor *debtors_find(const struct debtors *debtors, uint64_t id)
{
	for (int i = 0; debtors->items && id && i < SET_SIZE; i++)
		if (set_of(debtors, id)[i].id == id)
			return &set_of(debtors, id)[i];
	return NULL;
}

static struct debtor *open_debtor(struct debtors *debtors, uint64_t id, int64_t now_ns)
{
	struct debtor *set, *least;

	if (!debtors->items)
		debtors->items = xcalloc(NR_DEBTORS, sizeof(*debtors->items));
	least = set = set_of(debtors, id);
	for (struct debtor *other = set; other < set + SET_SIZE; other++)
		if (importance(other->missing_bytes, other->time_ns, now_ns) <
		    importance(least->missing_bytes, least->time_ns, now_ns))
			least = other;
	free(least->debts);
	*least = (struct debtor){ .id = id };
	return least;
}

/* The other node is left out: on a large machine the roomiest one changes all the time. */
static bool is_alike(const struct debt *a, const struct debt *b)
{
	return a->cause.id == b->cause.id && a->pressure.kind == b->pressure.kind &&
	       a->pressure.cause == b->pressure.cause && a->pressure.flag == b->pressure.flag &&
	       a->pressure.node == b->pressure.node && a->swapped.cause == b->swapped.cause &&
	       a->confinement == b->confinement;
}

/* The debt that @more adds to, or an empty one. */
static struct debt *debt_for(struct debtor *debtor, const struct debt *more)
{
	struct debt *least = debtor->debts;

	for (size_t i = 0; i < debtor->nr_debts; i++) {
		struct debt *debt = &debtor->debts[i];

		if (is_alike(debt, more))
			return debt;
		if (importance(debt->missing_bytes, debt->time_ns, more->time_ns) <
		    importance(least->missing_bytes, least->time_ns, more->time_ns))
			least = debt;
	}
	if (debtor->nr_debts < MAX_DEBTS) {
		debtor->debts = xreallocarray(debtor->debts, ++debtor->nr_debts, sizeof(*least));
		least = &debtor->debts[debtor->nr_debts - 1];
	} else {
		debtor->unknown_bytes += least->missing_bytes;
	}
	*least = (struct debt){};
	return least;
}

void debtors_add(struct debtors *debtors, uint64_t id, const struct debt *more)
{
	struct debtor *debtor =
		debtors_find(debtors, id) ?: open_debtor(debtors, id, more->time_ns);
	struct debt *debt = debt_for(debtor, more), before = *debt;

	*debt = *more;
	debt->since_ns = before.missing_bytes ? before.since_ns : more->since_ns;
	debt->missing_bytes += before.missing_bytes;
	debt->unreported_bytes += before.unreported_bytes;
	if (before.unreported_bytes && before.pressure.peer == more->pressure.peer)
		debt->pressure_free_bytes =
			MIN(before.pressure_free_bytes, more->pressure_free_bytes);
	debtor->missing_bytes += more->missing_bytes;
	debtor->time_ns = more->time_ns;
}

void debtors_free(struct debtors *debtors)
{
	for (size_t i = 0; debtors->items && i < NR_DEBTORS; i++)
		free(debtors->items[i].debts);
	free(debtors->items);
	*debtors = (struct debtors){};
}

void debtor_forget_before(struct debtor *debtor, int64_t time_ns)
{
	size_t kept = 0;

	debtor->missing_bytes = debtor->unknown_bytes;
	for (size_t i = 0; i < debtor->nr_debts; i++) {
		if (!debtor->debts[i].missing_bytes || debtor->debts[i].time_ns < time_ns)
			continue;
		debtor->missing_bytes += debtor->debts[i].missing_bytes;
		debtor->debts[kept++] = debtor->debts[i];
	}
	debtor->nr_debts = kept;
}

static int64_t missing_on(const struct debt *debt, int node)
{
	return node == ANY || debt->pressure.node == node ? debt->missing_bytes : 0;
}

void debtor_share(const struct debtor *debtor, int node, int64_t bytes, int64_t amount,
		  int64_t *shares)
{
	int64_t whole = debtor->unknown_bytes, missing = 0, given = 0;

	for (size_t i = 0; i < debtor->nr_debts; i++)
		whole += missing_on(&debtor->debts[i], node);
	whole = MAX(MAX(whole, bytes), 1);
	/* Rounding the running sum, and not each share, loses nothing. */
	for (size_t i = 0; i < debtor->nr_debts; i++) {
		missing += missing_on(&debtor->debts[i], node);
		shares[i] = (int64_t)(((__int128)amount * missing + whole / 2) / whole) - given;
		given += shares[i];
	}
}

void debtor_repay(struct debtor *debtor, int node, int64_t bytes)
{
	int64_t shares[MAX_DEBTS];

	debtor_share(debtor, node, bytes, bytes, shares);
	for (size_t i = 0; i < debtor->nr_debts; i++) {
		struct debt *debt = &debtor->debts[i];

		debt->missing_bytes -= MIN(shares[i], debt->missing_bytes);
		debt->unreported_bytes = MIN(debt->unreported_bytes, debt->missing_bytes);
		bytes -= shares[i];
	}
	debtor->unknown_bytes -= MIN(bytes, debtor->unknown_bytes);
	debtor_forget_before(debtor, 0);
}

#define MARK_BITS 13

struct reader_mark {
	uint64_t key;
	int64_t time_ns;
	uint64_t lowest_index, earlier_index; /* in that interval, and in the one before it */
	uint64_t first_index, last_index, pages; /* of all that it has read */
	bool has_gone_back;
};

static uint64_t key_of_reader(uint64_t process, uint64_t file)
{
	return (process * GOLDEN_RATIO + file) * GOLDEN_RATIO;
}

void readers_note(struct readers *readers, const struct reading_run *run)
{
	uint64_t key = key_of_reader(run->process, run->file);
	struct reader_mark *mark;

	if (!readers->marks)
		readers->marks = xcalloc(1 << MARK_BITS, sizeof(*mark));
	mark = &readers->marks[key >> (64 - MARK_BITS)];
	if (mark->key != key)
		*mark = (struct reader_mark){ key, .first_index = run->lowest_index };
	if (mark->time_ns != run->time_ns) {
		mark->time_ns = run->time_ns;
		mark->earlier_index = mark->lowest_index;
		mark->lowest_index = run->lowest_index;
	}
	mark->lowest_index = MIN(mark->lowest_index, run->lowest_index);
	mark->first_index = MIN(mark->first_index, run->lowest_index);
	mark->last_index = MAX(mark->last_index, run->highest_index);
	mark->pages += run->pages;
	/* A step back is not seen if another file or task came between, but the pages add up. */
	mark->has_gone_back |= run->went_back || run->lowest_index <= mark->earlier_index ||
			       mark->pages > mark->last_index - mark->first_index + 1;
}

bool readers_only_advance(const struct readers *readers, uint64_t process, uint64_t file)
{
	uint64_t key = key_of_reader(process, file);
	const struct reader_mark *mark = &readers->marks[key >> (64 - MARK_BITS)];

	return mark->key != key || !mark->has_gone_back;
}

void readers_free(struct readers *readers)
{
	free(readers->marks);
	*readers = (struct readers){};
}

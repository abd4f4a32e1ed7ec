// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/displaced.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/bpf/expand.h"
#include "collect/bpf/names.h"
#include "util/text.h"

/* The kernel forgets an evicted page without telling anyone, so a file's debts must expire. */
#define FILE_DEBT_LIFETIME_NS (24 * 3600 * NS_PER_S)
/* Beyond this many rows in an interval, the files with the least read again share one name. */
#define MAX_FILE_ROWS 256
#define NO_FILE 0 /* the id in a row for swap */

static const struct party nobody;

/* One target's swap-ins during the interval. */
struct swap_in {
	struct party victim;
	struct figures stalls;
	int64_t bytes;
};

/* What the functions below need while they enter one batch. */
struct booking {
	struct displaced *displaced;
	const struct names *names;
	struct interval *interval;
	int64_t since_ns; /* its start, by now_ns() */
	struct swap_in *swap_ins;
	size_t nr_swap_ins;
};

static struct party party_of(const struct booking *booking, uint64_t row)
{
	const struct task_name *name = name_of_task(booking->names, row);
	struct party party = {};

	if (row == ROW_INTERRUPTS)
		return (struct party){ row, 0, INTERRUPTS_ROW_NAME };
	if (name) {
		party = (struct party){ name->process, (int)name->pid,
					.started_ns = (int64_t)name->started_ns };
		memcpy(party.comm, name->comm, COMM_SIZE);
	}
	return party;
}

static struct party victim_of(const struct booking *booking, uint64_t row)
{
	struct party victim = party_of(booking, row);

	return victim.id ? victim : (struct party){ ROW_OTHER, 0, OTHER_ROW_NAME };
}

static char *describe_file(const struct names *names, const struct file_name *name)
{
	char *path, *escaped;

	if (!name)
		return xstrdup(OTHER_ROW_NAME);
	path = path_of_file(name, names->mountinfo);
	if (!path)
		return xasprintf("device %u:%u, inode %llu", DEVICE_MAJOR(name->device),
				 DEVICE_MINOR(name->device), (unsigned long long)name->inode);
	escaped = text_escaped(path);
	free(path);
	return escaped;
}

/* The scope of a row, which is added if it is new. It holds until the next call. */
static struct scope *scope_of(const struct booking *booking, const struct party *victim,
			      const struct party *cause, uint64_t file)
{
	struct rows *rows = &booking->interval->tables[TABLE_DISPLACED];
	uint64_t id;
	struct row *row;

	if (rows->count >= MAX_ROWS)
		cause = &nobody;
	id = (victim->id * GOLDEN_RATIO + cause->id) * GOLDEN_RATIO + file;
	row = rows_get(rows, id % ROW_NAMED | ROW_NAMED);
	if (row->name)
		return &row->scope;
	row->pid = victim->pid;
	row_rename(row, victim->comm);
	row->cause_pid = cause->pid;
	row->cause_name = cause->id ? text_escaped(cause->comm) : NULL;
	if (file != NO_FILE)
		row->path = describe_file(booking->names, name_of_file(booking->names, file));
	return &row->scope;
}

/* A limit or a request evicts cache however much room its node has. */
static bool is_by_shortage(const struct debt *debt)
{
	return debt->pressure.kind != STALL_MEMCG_RECLAIM &&
	       debt->pressure.kind != RECLAIMER_REQUEST;
}

static void enter_eviction(const struct booking *booking, const struct raw_counter *counter)
{
	struct key raw = key_of(counter->key.what);
	struct debt debt = {
		.cause = party_of(booking, counter->key.row),
		.pressure = KEY(SERIES_PRESSURE, .kind = raw.kind, .cause = raw.cause,
				.flag = !!(raw.flag & RECLAIMED_FOR_HUGE), .node = raw.node,
				.peer = raw.peer),
		.confinement = confinement_in(counter->key.what),
		.since_ns = booking->since_ns,
		.pressure_free_bytes = (int64_t)counter->value.min_free_bytes,
		.missing_bytes = (int64_t)counter->value.bytes,
		.unreported_bytes = (int64_t)counter->value.bytes,
		.time_ns = booking->interval->time_ns,
	};
	struct node_sample *node = interval_node(booking->interval, raw.node);

	if (node && is_by_shortage(&debt))
		node->evicted_bytes += debt.missing_bytes;
	debtors_add(&booking->displaced->files, counter->key.id, &debt);
}

/* Show all that a cause has evicted of the file and that no earlier row has shown. */
static void report_evictions(struct scope *scope, struct debtor *debtor, uint64_t cause)
{
	for (size_t i = 0; i < debtor->nr_debts; i++) {
		struct debt *debt = &debtor->debts[i];
		struct figures figures = { .bytes = debt->unreported_bytes };

		if (debt->cause.id != cause)
			continue;
		if (figures.bytes)
			scope_add(scope,
				  KEY(SERIES_RECLAIMED, .kind = debt->pressure.kind,
				      .flag = ACTION_DROPPED, .node = debt->pressure.node),
				  figures);
		/* Even with no bytes, the key tells a span that has only this interval why. */
		figures.min_free_bytes = debt->pressure_free_bytes;
		scope_add(scope, debt->pressure, figures);
		add_confinement(scope, debt->confinement, debt->pressure.node, figures.bytes);
		debt->unreported_bytes = 0;
	}
}

static void note_reader(const struct booking *booking, const struct raw_counter *counter)
{
	readers_note(&booking->displaced->readers,
		     &(struct reading_run){ victim_of(booking, counter->key.row).id,
					    counter->key.id, counter->value.min_free_bytes,
					    counter->value.max_ns,
					    counter->value.bytes / getpagesize(), counter->value.ns,
					    booking->interval->time_ns });
}

/*
 * A process that goes through a file once has lost nothing, unless another one evicted those
 * pages while it was running: it may well have been using them.
 */
static bool is_streamed(const struct booking *booking, const struct party *reader, uint64_t file,
			const struct debt *debt)
{
	if (debt && debt->cause.id && debt->cause.id != reader->id &&
	    debt->since_ns > reader->started_ns)
		return false;
	return file && readers_only_advance(&booking->displaced->readers, reader->id, file);
}

/* Enter the part of a counter that repays @debt, or with NULL, no known debt. */
static void enter_share(const struct booking *booking, const struct raw_counter *counter,
			struct debtor *debtor, const struct debt *debt, int64_t bytes)
{
	struct party victim = victim_of(booking, counter->key.row);
	struct key key = KEY(SERIES_REFAULTS, .node = WHAT_NODE(counter->key.what));
	struct node_sample *node = interval_node(booking->interval, key.node);
	bool was_streamed = is_streamed(booking, &victim, counter->key.id, debt);
	struct figures figures = { .bytes = bytes };
	uint64_t file = counter->key.id;
	struct scope *scope;

	if (node && !was_streamed && (!debt || is_by_shortage(debt)))
		node->read_again_bytes += bytes;
	if (WHAT_FLAG(counter->key.what))
		return;
	if (!name_of_file(booking->names, file) ||
	    booking->interval->tables[TABLE_DISPLACED].count >= MAX_FILE_ROWS)
		file = ROW_OTHER;
	scope = scope_of(booking, &victim, debt ? &debt->cause : &nobody, file);
	scope_add(scope, key, figures);
	if (debt)
		report_evictions(scope, debtor, debt->cause.id);
	if (!was_streamed)
		return;
	key.series = SERIES_STREAMED;
	scope_add(scope, key, figures);
	scope_add(&booking->interval->totals, key, figures);
}

static void enter_refaults(const struct booking *booking, const struct raw_counter *counter)
{
	struct debtor *debtor = debtors_find(&booking->displaced->files, counter->key.id);
	int64_t left = (int64_t)counter->value.bytes, shares[MAX_DEBTS];
	int node = WHAT_NODE(counter->key.what);

	if (debtor) {
		debtor_forget_before(debtor, booking->interval->time_ns - FILE_DEBT_LIFETIME_NS);
		debtor_share(debtor, node, left, left, shares);
	}
	for (size_t i = 0; debtor && i < debtor->nr_debts; i++) {
		if (shares[i])
			enter_share(booking, counter, debtor, &debtor->debts[i], shares[i]);
		left -= shares[i];
	}
	if (left)
		enter_share(booking, counter, debtor, NULL, left);
	if (debtor)
		debtor_repay(debtor, node, (int64_t)counter->value.bytes);
}

static void report_swap(struct scope *scope, const struct debt *debt, int64_t bytes)
{
	scope_add(scope, debt->swapped,
		  (struct figures){ .bytes = bytes, .min_free_bytes = debt->swapped_free_bytes });
	scope_add(scope, debt->pressure,
		  (struct figures){ .bytes = bytes, .min_free_bytes = debt->pressure_free_bytes });
	add_confinement(scope, debt->confinement, debt->pressure.node, bytes);
}

/* What a node had free at the end of the interval, or 0 for NO_NODE. */
static int64_t sampled_free_bytes(const struct interval *interval, int node)
{
	const struct node_sample *sample = interval_node(interval, node);

	return sample ? MAX(sample->free_bytes, 0) : 0;
}

static void enter_swap_out(const struct booking *booking, const struct raw_counter *counter)
{
	struct party victim = victim_of(booking, counter->key.row);
	struct key raw = key_of(counter->key.what);
	struct debt debt = {
		.cause = party_of(booking, counter->key.id),
		.pressure = KEY(SERIES_PRESSURE, .kind = raw.kind,
				.cause = raw.flag & ~SWAPPED_FOR_HUGE,
				.flag = !!(raw.flag & SWAPPED_FOR_HUGE), .node = raw.node,
				.peer = raw.cpu_node),
		.confinement = confinement_in(counter->key.what),
		.swapped = KEY(SERIES_SWAPPED_OUT, .cause = raw.cause, .node = raw.node,
			       .peer = raw.peer),
		.swapped_free_bytes = (int64_t)counter->value.min_free_bytes,
		.missing_bytes = (int64_t)counter->value.bytes,
		.time_ns = booking->interval->time_ns,
	};

	/* The counter has the free memory of the victim's peer, which is usually the cause's too.
	 */
	debt.pressure_free_bytes = raw.cpu_node == raw.peer ?
					   debt.swapped_free_bytes :
					   sampled_free_bytes(booking->interval, raw.cpu_node);
	report_swap(scope_of(booking, &victim, &debt.cause, NO_FILE), &debt, debt.missing_bytes);
	/* That row is many processes, so one's swap-in says nothing of another's swap-out. */
	if (victim.id != ROW_OTHER)
		debtors_add(&booking->displaced->processes, victim.id, &debt);
}

static struct swap_in *swap_in_of(struct booking *booking, uint64_t row)
{
	struct party victim = victim_of(booking, row);
	struct swap_in *swap_in;

	for (size_t i = booking->nr_swap_ins; i--;)
		if (booking->swap_ins[i].victim.id == victim.id)
			return &booking->swap_ins[i];
	swap_in = APPEND(booking->swap_ins, booking->nr_swap_ins);
	swap_in->victim = victim;
	return swap_in;
}

/* Take @count of the stalls, with their share of the time. */
static struct figures take_stalls(struct figures *stalls, int64_t count)
{
	int64_t ns = (int64_t)((__int128)stalls->ns * count / stalls->count);

	stalls->count -= count;
	stalls->ns -= ns;
	return (struct figures){ .count = count, .ns = ns, .max_ns = MIN(stalls->max_ns, ns) };
}

static void enter_swap_in(const struct booking *booking, struct swap_in *swap_in)
{
	struct debtor *debtor = debtors_find(&booking->displaced->processes, swap_in->victim.id);
	struct key key = KEY(SERIES_STALLS, .kind = STALL_SWAP_IN);
	struct figures *left = &swap_in->stalls;
	int64_t shares[MAX_DEBTS];

	if (debtor)
		debtor_share(debtor, ANY, swap_in->bytes, left->count, shares);
	for (size_t i = 0; debtor && i < debtor->nr_debts; i++) {
		struct scope *scope;

		if (!shares[i])
			continue;
		scope = scope_of(booking, &swap_in->victim, &debtor->debts[i].cause, NO_FILE);
		scope_add(scope, key, take_stalls(left, shares[i]));
		report_swap(scope, &debtor->debts[i], 0);
	}
	if (left->count || left->ns)
		scope_add(scope_of(booking, &swap_in->victim, &nobody, NO_FILE), key, *left);
	if (debtor)
		debtor_repay(debtor, ANY, swap_in->bytes);
}

static int by_bytes(const void *a, const void *b)
{
	return COMPARE(((const struct raw_counter *)b)->value.bytes,
		       ((const struct raw_counter *)a)->value.bytes);
}

void displaced_enter(struct displaced *displaced, const struct names *names,
		     struct interval *interval)
{
	struct booking booking = { displaced, names, interval, now_ns() - interval->duration_ns };
	struct raw_counter *refaults = NULL;
	size_t nr_refaults = 0;

	/* What went comes first, since it may have come back within the same interval. */
	for (size_t i = 0; i < names->batch->nr_counters; i++) {
		const struct raw_counter *counter = &names->batch->counters[i];
		struct key raw = key_of(counter->key.what);

		if (raw.series == SERIES_RECLAIMED && counter->key.id)
			enter_eviction(&booking, counter);
		else if (raw.series == SERIES_SWAPPED_OUT)
			enter_swap_out(&booking, counter);
		else if (raw.series == SERIES_REFAULTS)
			*APPEND(refaults, nr_refaults) = *counter;
		else if (raw.series == SERIES_SWAPPED_IN)
			swap_in_of(&booking, counter->key.row)->bytes +=
				(int64_t)counter->value.bytes;
		else if (raw.series == SERIES_STALLS && raw.kind == STALL_SWAP_IN)
			figures_add(&swap_in_of(&booking, counter->key.row)->stalls,
				    figures_of(&counter->value));
	}
	for (size_t i = 0; i < booking.nr_swap_ins; i++)
		enter_swap_in(&booking, &booking.swap_ins[i]);
	sort(refaults, nr_refaults, sizeof(*refaults), by_bytes);
	for (size_t i = 0; i < nr_refaults; i++)
		note_reader(&booking, &refaults[i]);
	for (size_t i = 0; i < nr_refaults; i++)
		enter_refaults(&booking, &refaults[i]);
	free(refaults);
	free(booking.swap_ins);
}

void displaced_free(struct displaced *displaced)
{
	debtors_free(&displaced->files);
	debtors_free(&displaced->processes);
	readers_free(&displaced->readers);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Join what reclaim took away with what came back, into rows of cause and victim. */
#pragma once

#include "collect/bpf/names.h"
#include "model/interval.h"

/*
 * What is still missing from each file, and from each swapped process, and who caused it.
 * Memory is bounded: what has to be forgotten is later put down to an unknown cause.
 */

#define MAX_DEBTS 32

/* A process as a cause or a victim. It may have exited long ago. */
struct party {
	uint64_t id; /* 0 if the process is not known */
	int pid;
	char comm[COMM_SIZE + 1];
	int64_t started_ns; /* by now_ns() */
};

/* What one process had taken away by one kind of reclaim on one node. */
struct debt {
	struct party cause;
	struct key pressure; /* how the cause reclaimed */
	enum confinement confinement; /* of the cause */
	struct key swapped; /* for swap, the victim's key of SERIES_SWAPPED_OUT */
	int64_t pressure_free_bytes, swapped_free_bytes; /* on the peers of those keys */
	int64_t missing_bytes; /* that have not come back yet */
	int64_t unreported_bytes; /* that no interval has shown yet */
	int64_t since_ns; /* by now_ns(), the start of the interval in which it began */
	int64_t time_ns; /* when it last grew */
};

struct debtor {
	uint64_t id; /* of the file or the process; 0 if the debtor is unused */
	struct debt *debts;
	size_t nr_debts;
	int64_t unknown_bytes; /* missing too, but their debts did not fit */
	int64_t missing_bytes, time_ns; /* the sum of all of that, and when it last grew */
};

struct debtors {
	struct debtor *items; /* NULL until the first debt */
};

/* Add @more to the debtor @id, which may push the least important debtor out. */
void debtors_add(struct debtors *debtors, uint64_t id, const struct debt *more);
/* NULL if nothing is known to be missing. */
struct debtor *debtors_find(const struct debtors *debtors, uint64_t id);
void debtors_free(struct debtors *debtors);

/* Forget the debts that are settled, and those that have not grown since @time_ns. */
void debtor_forget_before(struct debtor *debtor, int64_t time_ns);

/*
 * Share @amount, which stands for @bytes that came back, among the debts on @node (or ANY), in
 * proportion to what each has missing. Fills @shares, one for each debt. If more came back than
 * was missing, or some is missing for no known cause, they add up to less than @amount.
 */
void debtor_share(const struct debtor *debtor, int node, int64_t bytes, int64_t amount,
		  int64_t *shares);

/* Note that these bytes came back. Debts that are settled go, so the others' places change. */
void debtor_repay(struct debtor *debtor, int node, int64_t bytes);

/*
 * How each process moves through the files of which it reads evicted pages. One that only ever
 * moves forward, as a backup does, is reading each page for the first time.
 */

struct readers {
	struct reader_mark *marks; /* NULL until the first reading */
};

/* Some of what a process read of a file in the interval that ends at @time_ns. */
struct reading_run {
	uint64_t process, file;
	uint64_t lowest_index, highest_index, pages;
	bool went_back;
	int64_t time_ns;
};

void readers_note(struct readers *readers, const struct reading_run *run);
/* Memory is bounded, and a reader that has been forgotten starts anew. */
bool readers_only_advance(const struct readers *readers, uint64_t process, uint64_t file);
void readers_free(struct readers *readers);

struct displaced {
	struct debtors files, processes;
	struct readers readers;
};

/*
 * Fill the interval's TABLE_DISPLACED from the batch that @names has just learned, and say for
 * each node how much of its cache left and how much came back.
 */
void displaced_enter(struct displaced *displaced, const struct names *names,
		     struct interval *interval);
void displaced_free(struct displaced *displaced);

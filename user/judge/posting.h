/* SPDX-License-Identifier: GPL-2.0-only */
/* A posting is one piece of an interval's harm, with its cause. No harm is posted twice. */
#pragma once

#include <math.h>

#include "judge/judge.h"
#include "judge/rule.h"

/*
 * Each gauge measures one kind of harm as a multiple of its threshold. Those after the first
 * NR_HARM_GAUGES are the turnover of cache, which is only info, and then one for each flow.
 */
enum gauge { GAUGE_KILLS, GAUGE_SWAPPED, GAUGE_READ_AGAIN, GAUGE_WAITED, GAUGE_EVICTED };
#define NR_HARM_GAUGES (GAUGE_EVICTED + 1)
#define GAUGE_TURNOVER NR_HARM_GAUGES
#define FIRST_FLOW_GAUGE (GAUGE_TURNOVER + 1)
#define NR_GAUGES (FIRST_FLOW_GAUGE + NR_FLOW_RULES)

/* Without BPF, reclaim beside free memory shows that something binds a task, but not what. */
#define CONFINED_UNSEEN (CONFINED_BY_CPUSET + 1)

/* A process, or the sum of @members of one name. With no name, it is not known. */
struct task_ref {
	const char *name;
	int pid, members;
};

/* The strings and the row are borrowed from the interval. */
struct posting {
	enum cause cause;
	const char *key; /* the name of the process that the account is kept under, or "" */
	struct task_ref culprit, victim;
	enum confinement confinement; /* of the culprit */
	struct shortage shortage;
	struct harm harm;
	enum reclaimer waited_for;
	struct figures waits;
	bool was_futile; /* those were passes of node reclaim that freed less than a page each */
	const char *path; /* of the file that was read again */
	const struct row *row; /* the process's other figures, or NULL */
	double sizes[FIRST_FLOW_GAUGE];
};

struct postings {
	struct posting *items;
	size_t count;
};

static inline int64_t part_of(int64_t whole, double share)
{
	return (int64_t)((double)whole * fmin(fmax(share, 0), 1));
}

static inline double ratio(int64_t part, int64_t whole)
{
	return whole > 0 ? fmin((double)MAX(part, 0) / (double)whole, 1) : 0;
}

/* A cpuset and a policy have different cures, so they have different accounts. */
static inline bool is_by_cpuset(enum confinement confinement)
{
	return confinement == CONFINED_BY_CPUSET;
}

/* The order of postings. It is 0 for two of one account. */
int by_account(const void *a, const void *b);

/* All that @interval holds, in order of cause and key. The caller frees the items. */
struct postings post_interval(const struct window *whole, const struct rooms *rooms,
			      const struct interval *interval);

/* Whether the posting's harm was done by one program to another. */
bool is_by_neighbour(const struct posting *posting);

/*
 * inferred.c: what the machine's counters imply, as the rows and kills that BPF would have given.
 * It borrows the nodes of @counted, and is freed with inferred_free().
 */
struct interval infer_interval(const struct window *whole, const struct interval *counted);
void inferred_free(struct interval *inferred);

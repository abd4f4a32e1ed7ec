// SPDX-License-Identifier: GPL-2.0-only
/* Choose the processes whose memory is worth a look, and the moments at which to look. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/residency.h"
#include "collect/source.h"
#include "sys/process.h"
#include "util/text.h"

#define SAMPLED_PROCESSES 16
#define MAX_CANDIDATES 64
#define LONGEST_GAP_NS (60 * NS_PER_S)
/* The share of a candidate's weight that is left after each read. */
#define WEIGHT_KEPT 0.9

struct candidate {
	uint64_t row;
	int pid;
	double weight; /* its recent CPU time */
	char name[4 * COMM_SIZE];
};

struct residency_source {
	struct source source;
	const struct header *header;
	struct candidate candidates[MAX_CANDIDATES];
	size_t count;
	int64_t next_ns;
};

/* A process that is not among the candidates takes the place of the lightest, if it is heavier. */
static void consider(struct residency_source *self, const struct row *row)
{
	double weight =
		(double)SUM(&row->scope, SERIES_CPU_TIME).ns + (row->id == OWN_ROW(row->pid));
	struct candidate *place = self->candidates;

	for (size_t i = 0; i < self->count && place->row != row->id; i++)
		if (self->candidates[i].row == row->id ||
		    self->candidates[i].weight < place->weight)
			place = &self->candidates[i];
	if (self->count && place->row == row->id)
		weight += place->weight;
	else if (self->count < MAX_CANDIDATES)
		place = &self->candidates[self->count++];
	else if (weight <= place->weight)
		return;
	*place = (struct candidate){ row->id, row->pid, weight };
	text_escape(place->name, sizeof(place->name), row->name ?: "");
}

/* Asking at every read makes it unlikely that a PID has been given to another process since. */
static void forget_the_dead(struct residency_source *self)
{
	for (size_t i = self->count; i--;) {
		self->candidates[i].weight *= WEIGHT_KEPT;
		if (kill(self->candidates[i].pid, 0) && errno == ESRCH)
			self->candidates[i] = self->candidates[--self->count];
	}
}

static int heaviest_first(const void *a, const void *b)
{
	return COMPARE(((const struct candidate *)b)->weight,
		       ((const struct candidate *)a)->weight);
}

/* The total is that of one round, so it only sums processes that were alive together. */
static void sample_round(struct residency_source *self, struct interval *interval)
{
	sort(self->candidates, self->count, sizeof(struct candidate), heaviest_first);
	for (size_t i = 0; i < MIN(self->count, SAMPLED_PROCESSES); i++) {
		struct row *row =
			rows_get(&interval->tables[TABLE_PROCESSES], self->candidates[i].row);

		row->pid = self->candidates[i].pid;
		row_rename(row, self->candidates[i].name);
		if (residency_sample(row, &self->header->host))
			interval_lose(interval, "residency_samples", 1);
		scope_for_each(tally, &row->scope, PATTERN(SERIES_RESIDENT))
			scope_add(&interval->totals, tally->key, tally->figures);
	}
}

static int read_residency(struct source *source, struct interval *interval, bool is_last)
{
	struct residency_source *self = (struct residency_source *)source;

	if (!interval->time_ns || self->header->lacks[FEATURE_RESIDENCY])
		return 0;
	rows_for_each(row, &interval->tables[TABLE_PROCESSES])
		if (row->pid)
			consider(self, row);
	forget_the_dead(self);
	if (interval->time_ns < self->next_ns && !is_last)
		return 0;
	/* The gaps grow, so that a process that exits has been sampled late in its life. */
	self->next_ns = interval->time_ns + MIN(interval->time_ns / 2, LONGEST_GAP_NS);
	sample_round(self, interval);
	return 0;
}

static void stop_residency(struct source *source)
{
	free(source);
}

struct source *residency_source_start(struct collection *collection)
{
	struct residency_source *self = xcalloc(1, sizeof(*self));

	if (!process_view_is_ours())
		header_add_unavailable(collection->header, feature_infos[FEATURE_RESIDENCY].name,
				       "/proc is that of another PID namespace");
	self->source = (struct source){ .read = read_residency, .stop = stop_residency };
	self->header = collection->header;
	return &self->source;
}

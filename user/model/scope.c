// SPDX-License-Identifier: GPL-2.0-only
#include "model/scope.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The figures of a recording can be anything: stop well short of overflow. */
#define LARGEST (INT64_MAX / 4)

static int64_t clamped(int64_t value)
{
	return MAX(MIN(value, LARGEST), -LARGEST);
}

void figures_add(struct figures *sum, struct figures more)
{
	sum->count = clamped(sum->count + clamped(more.count));
	sum->bytes = clamped(sum->bytes + clamped(more.bytes));
	sum->ns = clamped(sum->ns + clamped(more.ns));
	sum->max_ns = MAX(sum->max_ns, more.max_ns);
	if (more.min_free_bytes &&
	    (!sum->min_free_bytes || more.min_free_bytes < sum->min_free_bytes))
		sum->min_free_bytes = more.min_free_bytes;
}

static int compare_keys(const struct key *a, const struct key *b)
{
	const int order[] = {
		COMPARE(a->series, b->series),	   COMPARE(a->kind, b->kind),
		COMPARE(a->cause, b->cause),	   COMPARE(a->flag, b->flag),
		COMPARE(a->cpu_node, b->cpu_node), COMPARE(a->node, b->node),
		COMPARE(a->peer, b->peer),
	};

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (order[i])
			return order[i];
	return 0;
}

/* The position of the first tally that is not below @key. */
static size_t position(const struct scope *scope, const struct key *key)
{
	size_t low = 0, high = scope->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_keys(&scope->tallies[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void scope_add(struct scope *scope, struct key key, struct figures figures)
{
	size_t at = position(scope, &key);

	if (at == scope->count || compare_keys(&scope->tallies[at].key, &key)) {
		(void)APPEND(scope->tallies, scope->count);
		memmove(&scope->tallies[at + 1], &scope->tallies[at],
			(scope->count - 1 - at) * sizeof(struct tally));
		scope->tallies[at] = (struct tally){ .key = key };
	}
	figures_add(&scope->tallies[at].figures, figures);
}

void scope_merge(struct scope *scope, const struct scope *more)
{
	for (size_t i = 0; i < more->count; i++)
		scope_add(scope, more->tallies[i].key, more->tallies[i].figures);
}

void scope_forget(struct scope *scope, int series)
{
	size_t kept = 0;

	for (size_t i = 0; i < scope->count; i++)
		if (scope->tallies[i].key.series != series)
			scope->tallies[kept++] = scope->tallies[i];
	scope->count = kept;
}

void scope_free(struct scope *scope)
{
	free(scope->tallies);
	*scope = (struct scope){};
}

static bool fits(int value, int pattern)
{
	return pattern == ANY || value == pattern;
}

const struct tally *scope_next(const struct scope *scope, struct key pattern,
			       const struct tally *after)
{
	size_t at = after ? (size_t)(after - scope->tallies) + 1 : position(scope, &pattern);

	for (; at < scope->count && scope->tallies[at].key.series == pattern.series; at++) {
		const struct key *key = &scope->tallies[at].key;

		if (fits(key->kind, pattern.kind) && fits(key->cause, pattern.cause) &&
		    fits(key->flag, pattern.flag) && fits(key->cpu_node, pattern.cpu_node) &&
		    fits(key->node, pattern.node) && fits(key->peer, pattern.peer))
			return &scope->tallies[at];
	}
	return NULL;
}

struct figures scope_sum(const struct scope *scope, struct key pattern)
{
	struct figures sum = {};

	scope_for_each(tally, scope, pattern)
		figures_add(&sum, tally->figures);
	return sum;
}

const struct tally *scope_largest(const struct scope *scope, struct key pattern)
{
	const struct tally *best = NULL;

	scope_for_each(tally, scope, pattern)
		if (!best || (COMPARE(tally->figures.bytes, best->figures.bytes) ?:
				      COMPARE(tally->figures.count, best->figures.count)) > 0)
			best = tally;
	return best;
}

int64_t scope_allocated_bytes(const struct scope *scope)
{
	return SUM(scope, SERIES_OUTCOMES).bytes;
}

int64_t scope_remote_bytes(const struct scope *scope)
{
	return SUM(scope, SERIES_OUTCOMES, .kind = OUTCOME_REMOTE).bytes +
	       SUM(scope, SERIES_OUTCOMES, .kind = OUTCOME_RECLAIMED_REMOTE).bytes;
}

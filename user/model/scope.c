// SPDX-License-Identifier: GPL-2.0-only
/* Adding up and looking up the figures of one subject. */
#include "model/series.h"

#include <sys/wait.h>

#define LARGEST (INT64_MAX / 4)
#define FEW_TALLIES 8UL

static int64_t clamped(int64_t value)
{
	return MAX(MIN(value, LARGEST), -LARGEST);
}

int64_t figure_sum(int64_t a, int64_t b)
{
	/* Real figures are far from the limit, and need only this one test. */
	if (((uint64_t)a | (uint64_t)b) <= LARGEST / 2)
		return a + b;
	return clamped(clamped(a) + clamped(b));
}

inline void figures_add(struct figures *sum, struct figures more)
{
	sum->count = figure_sum(sum->count, more.count);
	sum->bytes = figure_sum(sum->bytes, more.bytes);
	sum->ns = figure_sum(sum->ns, more.ns);
	sum->max_ns = MAX(sum->max_ns, more.max_ns);
	if (more.min_free_bytes &&
	    (!sum->min_free_bytes || more.min_free_bytes < sum->min_free_bytes))
		sum->min_free_bytes = more.min_free_bytes;
}

static int compare_keys(const struct key *a, const struct key *b)
{
	/* clang-format off */
	return a->series - b->series ?: a->kind - b->kind ?: a->cause - b->cause ?:
	       a->flag - b->flag ?: a->cpu_node - b->cpu_node ?: a->node - b->node ?:
	       a->peer - b->peer;
	/* clang-format on */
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

/* As with APPEND(), the capacity is a power of two. It starts with enough for most rows. */
static void lengthen(struct scope *scope)
{
	size_t count = scope->count++;

	if (!count || (count >= FEW_TALLIES && !(count & (count - 1))))
		scope->tallies = xreallocarray(scope->tallies, MAX(2 * count, FEW_TALLIES),
					       sizeof(struct tally));
}

static bool has_key_at(const struct scope *scope, size_t at, const struct key *key)
{
	return at < scope->count && !memcmp(&scope->tallies[at].key, key, sizeof(*key));
}

void scope_add(struct scope *scope, struct key key, struct figures figures)
{
	/* A recording gives the keys in order. */
	bool is_last =
		!scope->count || compare_keys(&scope->tallies[scope->count - 1].key, &key) < 0;
	size_t at = is_last ? scope->count : position(scope, &key);

	if (!has_key_at(scope, at, &key)) {
		lengthen(scope);
		memmove(&scope->tallies[at + 1], &scope->tallies[at],
			(scope->count - 1 - at) * sizeof(struct tally));
		scope->tallies[at] = (struct tally){ .key = key };
	}
	figures_add(&scope->tallies[at].figures, figures);
}

/* Add those tallies of @more whose keys @scope has. Returns how many others there are. */
static size_t add_to_existing(struct scope *scope, const struct scope *more)
{
	size_t at = 0, missing = 0;

	for (size_t i = 0; i < more->count; i++) {
		const struct tally *tally = &more->tallies[i];

		/* Both usually have the same keys, and then there is nothing to search for. */
		if (!has_key_at(scope, at, &tally->key)) {
			at = position(scope, &tally->key);
			if (!has_key_at(scope, at, &tally->key)) {
				missing++;
				continue;
			}
		}
		figures_add(&scope->tallies[at++].figures, tally->figures);
	}
	return missing;
}

void scope_merge(struct scope *scope, const struct scope *more)
{
	size_t missing = add_to_existing(scope, more), old = scope->count, next = more->count;

	for (size_t i = 0; i < missing; i++)
		lengthen(scope);
	/* From the end, so that each tally moves once. */
	while (missing) {
		const struct tally *tally = &more->tallies[next - 1];
		int order = old ? compare_keys(&scope->tallies[old - 1].key, &tally->key) : -1;

		scope->tallies[old + missing - 1] = order < 0 ? *tally : scope->tallies[old - 1];
		missing -= order < 0;
		old -= order >= 0;
		next -= order <= 0;
	}
}

void scope_advance(struct scope *scope, const struct scope *later)
{
	for (size_t i = 0; i < later->count; i++) {
		int series = later->tallies[i].key.series;

		if (series_formats[series].is_level &&
		    (!i || later->tallies[i - 1].key.series != series))
			scope_forget(scope, series);
	}
	scope_merge(scope, later);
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

double scope_weight(const struct scope *scope)
{
	double weight = 0;

	for (size_t i = 0; i < scope->count; i++) {
		const struct series_format *format = &series_formats[scope->tallies[i].key.series];
		const struct figures *figures = &scope->tallies[i].figures;

		weight += format->weight.count * (double)figures->count +
			  format->weight.bytes * (double)figures->bytes +
			  format->weight.ns * (double)figures->ns;
	}
	return weight;
}

const char *ending_phrase(char *out, struct key key)
{
	if (!key.cpu_node)
		return phrase(out, "exited with status %d", key.peer);
	if (!sigabbrev_np(key.cpu_node))
		return phrase(out, "was killed by signal %d", key.cpu_node);
	return phrase(out, "was killed by SIG%s", sigabbrev_np(key.cpu_node));
}

struct key ending_of_status(int status)
{
	return KEY(SERIES_ENDINGS, .flag = true, .cpu_node = WTERMSIG(status),
		   .peer = WEXITSTATUS(status));
}

const struct tally *bad_ending(const struct scope *scope)
{
	scope_for_each(tally, scope, PATTERN(SERIES_ENDINGS))
		if (tally->key.cpu_node || tally->key.peer)
			return tally;
	return NULL;
}

/* The first of the key's nodes that some tally of @series still knows, or NULL. */
static const struct field *node_to_drop(const struct scope *scope, int series)
{
	static const size_t order[] = { offsetof(struct key, peer), offsetof(struct key, cpu_node),
					offsetof(struct key, node) };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		fields_for_each(field, series_formats[series].dimensions) {
			if (field->type != FIELD_NODE || field->offset != order[i])
				continue;
			scope_for_each(tally, scope, PATTERN(series))
				if (MEMBER(int, &tally->key, field) != NO_NODE)
					return field;
		}
	return NULL;
}

/* Among those that still know a node; -1 if there is none. */
static int largest_series(const struct scope *scope)
{
	size_t counts[NR_SERIES] = {};
	int largest = -1;

	for (size_t i = 0; i < scope->count; i++)
		counts[scope->tallies[i].key.series]++;
	for (int series = 0; series < NR_SERIES; series++)
		if ((largest < 0 || counts[series] > counts[largest]) &&
		    node_to_drop(scope, series))
			largest = series;
	return largest;
}

int64_t scope_coarsen(struct scope *scope, size_t most)
{
	int64_t changed = 0;
	int series;

	while (scope->count > most && (series = largest_series(scope)) >= 0) {
		const struct field *node = node_to_drop(scope, series);
		struct scope coarse = {};

		scope_for_each(tally, scope, PATTERN(series)) {
			struct key key = tally->key;

			changed += MEMBER(int, &key, node) != NO_NODE;
			MEMBER(int, &key, node) = NO_NODE;
			scope_add(&coarse, key, tally->figures);
		}
		scope_forget(scope, series);
		scope_merge(scope, &coarse);
		scope_free(&coarse);
	}
	return changed;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "model/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Leave room, so that a new row has time to gain weight before the next fold. */
#define ROWS_KEPT (MAX_ROWS * 3 / 4)
/* Kept for what they did at any time, so that last night's backup is still listed at noon. */
#define ROWS_KEPT_FOR_THEIR_PAST (ROWS_KEPT / 3)
#define HALF_LIFE_NS (60 * NS_PER_S)

struct row *rows_get(struct rows *rows, uint64_t id)
{
	size_t low = 0, high = rows->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (rows->items[middle].id == id)
			return &rows->items[middle];
		if (rows->items[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	(void)APPEND(rows->items, rows->count);
	memmove(&rows->items[low + 1], &rows->items[low],
		(rows->count - 1 - low) * sizeof(struct row));
	rows->items[low] = (struct row){ .id = id };
	if (id == ROW_OTHER || id == ROW_INTERRUPTS)
		row_rename(&rows->items[low],
			   id == ROW_OTHER ? OTHER_ROW_NAME : INTERRUPTS_ROW_NAME);
	return &rows->items[low];
}

void row_rename(struct row *row, const char *raw_name)
{
	if (row->name && !strcmp(row->name, raw_name))
		return;
	free(row->name);
	row->name = text_escaped(raw_name);
}

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct row *)a)->id, ((const struct row *)b)->id);
}

const struct row *rows_find(const struct rows *rows, uint64_t id)
{
	if (!rows->count)
		return NULL;
	return bsearch(&(struct row){ id }, rows->items, rows->count, sizeof(struct row), by_id);
}

static int by_weight(const void *a, const void *b)
{
	return COMPARE(((const struct row *)b)->weight, ((const struct row *)a)->weight) ?:
		       by_id(a, b);
}

static double size_of(const struct row *row)
{
	return row->service ? (double)service_bytes(row->service) : 0;
}

void rows_rank(struct rows *rows)
{
	rows_for_each(row, rows)
		row->weight = scope_weight(&row->scope) + size_of(row);
	sort(rows->items, rows->count, sizeof(struct row), by_weight);
}

static void drop_service(struct row *row)
{
	if (row->service)
		service_free(row->service);
	free(row->service);
}

void row_free(struct row *row)
{
	drop_service(row);
	free(row->device);
	free(row->cause_name);
	free(row->path);
	free(row->name);
	free(row->allowed_cpus);
	scope_free(&row->scope);
}

static void fade(struct row *row, int64_t time_ns)
{
	if (row->weight > 0 && time_ns > row->weighed_ns)
		row->weight *= exp2((double)(row->weighed_ns - time_ns) / HALF_LIFE_NS);
	row->weighed_ns = time_ns;
}

static int by_lifetime_weight(const void *a, const void *b)
{
	return COMPARE(scope_weight(&((const struct row *)b)->scope),
		       scope_weight(&((const struct row *)a)->scope)) ?:
		       by_id(a, b);
}

static void fold_lightest(struct rows *rows, int64_t time_ns)
{
	struct scope other = {};

	rows_for_each(row, rows)
		fade(row, time_ns);
	sort(rows->items, rows->count, sizeof(struct row), by_weight);
	sort(&rows->items[ROWS_KEPT - ROWS_KEPT_FOR_THEIR_PAST],
	     rows->count - (ROWS_KEPT - ROWS_KEPT_FOR_THEIR_PAST), sizeof(struct row),
	     by_lifetime_weight);
	while (rows->count > ROWS_KEPT) {
		struct row *row = &rows->items[--rows->count];

		scope_merge(&other, &row->scope);
		rows->folded += row->id != ROW_OTHER;
		row_free(row);
	}
	sort(rows->items, rows->count, sizeof(struct row), by_id);
	/* These processes may never have been alive together, so their memory has no sum. */
	scope_forget(&other, SERIES_RESIDENT);
	scope_merge(&rows_get(rows, ROW_OTHER)->scope, &other);
	scope_free(&other);
}

/* What a later interval does not know stays as it was. */
static void update_text(char **text, const char *later)
{
	if (!later || (*text && !strcmp(*text, later)))
		return;
	free(*text);
	*text = xstrdup(later);
}

void rows_advance(struct rows *rows, const struct rows *later, int64_t time_ns)
{
	rows_for_each(more, later) {
		struct row *row = rows_get(rows, more->id);

		row->pid = more->pid;
		row->tid = more->tid;
		row->inode = more->inode;
		row->cause_pid = more->cause_pid;
		update_text(&row->cause_name, more->cause_name);
		update_text(&row->path, more->path);
		update_text(&row->name, more->name);
		update_text(&row->allowed_cpus, more->allowed_cpus);
		update_text(&row->device, more->device);
		if (more->service) {
			drop_service(row);
			row->service = service_copy(more->service);
			row->sampled_ns = time_ns;
		}
		scope_advance(&row->scope, &more->scope);
		fade(row, time_ns);
		/* A large process keeps its row while it is being sampled, even if it is idle. */
		row->weight += scope_weight(&more->scope) + size_of(more) +
			       (double)SUM(&more->scope, SERIES_RESIDENT).bytes;
	}
	rows->folded = figure_sum(rows->folded, later->folded);
	if (rows->count > MAX_ROWS)
		fold_lightest(rows, time_ns);
}

void rows_free(struct rows *rows)
{
	rows_for_each(row, rows)
		row_free(row);
	free(rows->items);
	*rows = (struct rows){};
}

// SPDX-License-Identifier: GPL-2.0-only
#include "model/rows.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Leave room, so that a new row has time to gain weight before the next fold. */
#define ROWS_KEPT (MAX_ROWS * 3 / 4)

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
		row_rename(&rows->items[low], id == ROW_OTHER ? OTHER_ROW_NAME : "(interrupts)");
	return &rows->items[low];
}

void row_rename(struct row *row, const char *raw_name)
{
	if (row->name && !strcmp(row->name, raw_name))
		return;
	free(row->name);
	row->name = text_escaped(raw_name);
}

double scope_weight(const struct scope *scope)
{
	/* A second's stall weighs as much as a gigabyte; a second on a CPU, as ten megabytes. */
	return (double)scope_allocated_bytes(scope) + (double)SUM(scope, SERIES_STALLS).ns +
	       (double)SUM(scope, SERIES_RECLAIMED).bytes + (double)SUM(scope, SERIES_FILES).bytes +
	       (double)SUM(scope, SERIES_SWAPPED_OUT).bytes +
	       (double)SUM(scope, SERIES_MIGRATIONS).bytes +
	       (double)SUM(scope, SERIES_WAKERS).count +
	       (double)SUM(scope, SERIES_CPU_TIME).ns / 100;
}

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct row *)a)->id, ((const struct row *)b)->id);
}

static int by_weight(const void *a, const void *b)
{
	return COMPARE(((const struct row *)b)->weight, ((const struct row *)a)->weight) ?:
		       by_id(a, b);
}

void rows_rank(struct rows *rows)
{
	rows_for_each(row, rows)
		row->weight = scope_weight(&row->scope);
	sort(rows->items, rows->count, sizeof(struct row), by_weight);
}

static void row_free(struct row *row)
{
	free(row->name);
	free(row->allowed_cpus);
	scope_free(&row->scope);
}

void rows_trim(struct rows *rows)
{
	struct scope other = {};

	if (rows->count <= MAX_ROWS)
		return;
	rows_rank(rows);
	while (rows->count > ROWS_KEPT) {
		struct row *row = &rows->items[--rows->count];

		scope_merge(&other, &row->scope);
		rows->folded += row->id != ROW_OTHER;
		row_free(row);
	}
	sort(rows->items, rows->count, sizeof(struct row), by_id);
	scope_forget(&other, SERIES_RESIDENT);
	scope_merge(&rows_get(rows, ROW_OTHER)->scope, &other);
	scope_free(&other);
}

void rows_free(struct rows *rows)
{
	rows_for_each(row, rows)
		row_free(row);
	free(rows->items);
	*rows = (struct rows){};
}

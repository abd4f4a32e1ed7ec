// SPDX-License-Identifier: GPL-2.0-only
/* The tables of an interval, and how a window keeps them within bounds. */
#include "model/interval.h"

#include <math.h>

#include "util/text.h"

/* A fold leaves room, so that a new row has time to gain weight before the next one. */
#define PERCENT_KEPT 75
/* The rest is kept for what it did at any time, so that last night's backup is listed at noon. */
#define PERCENT_KEPT_AS_RECENT 50
#define HALF_LIFE_NS (60 * NS_PER_S)
/* In a summary, a row spells out the series that counted nothing too. */
#define EMPTY_ROW_SIZE (160 * VALUE_SIZE)

struct row *rows_get(struct rows *rows, uint64_t id)
{
	size_t at = sorted_position(&id, rows->items, rows->count, sizeof(struct row), by_u64);

	if (at < rows->count && rows->items[at].id == id)
		return &rows->items[at];
	(void)APPEND(rows->items, rows->count);
	memmove(&rows->items[at + 1], &rows->items[at],
		(rows->count - 1 - at) * sizeof(struct row));
	rows->items[at] = (struct row){ .id = id };
	if (id == ROW_OTHER || id == ROW_INTERRUPTS)
		row_rename(&rows->items[at],
			   id == ROW_OTHER ? OTHER_ROW_NAME : INTERRUPTS_ROW_NAME);
	return &rows->items[at];
}

void row_rename(struct row *row, const char *raw_name)
{
	if (row->name && !strcmp(row->name, raw_name))
		return;
	free(row->name);
	row->name = text_escaped(raw_name);
}

const struct row *rows_find(const struct rows *rows, uint64_t id)
{
	return sorted_find(&id, rows->items, rows->count, sizeof(struct row), by_u64);
}

const struct row *service_with_pid(const struct rows *services, int pid)
{
	rows_for_each(row, services)
		if (row->service && service_has_pid(row->service, pid))
			return row;
	return NULL;
}

static int by_weight(const void *a, const void *b)
{
	return COMPARE(((const struct row *)b)->weight, ((const struct row *)a)->weight) ?:
		       by_u64(a, b);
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

void row_free(struct row *row)
{
	service_put(row->service);
	free(row->device);
	free(row->cause_name);
	free(row->path);
	free(row->name);
	free(row->allowed_cpus);
	free(row->limit_cgroup);
	scope_free(&row->scope);
}

static void fade(struct row *row, int64_t time_ns)
{
	if (row->weight > 0 && time_ns > row->weighed_ns)
		row->weight *= exp2((double)(row->weighed_ns - time_ns) / HALF_LIFE_NS);
	row->weighed_ns = time_ns;
}

static int named_first(const void *a, const void *b)
{
	return ((const struct row *)b)->is_named - ((const struct row *)a)->is_named;
}

static int by_recent_weight(const void *a, const void *b)
{
	return named_first(a, b) ?: by_weight(a, b);
}

static int by_lifetime_weight(const void *a, const void *b)
{
	return named_first(a, b) ?:
	       COMPARE(scope_weight(&((const struct row *)b)->scope),
		       scope_weight(&((const struct row *)a)->scope)) ?:
		       by_u64(a, b);
}

static int64_t size_up_to(const struct rows *rows, size_t count)
{
	int64_t size = 0;

	array_for_each(each, rows->items, count)
		size += each->size;
	return size;
}

/* Put more rows behind the first @kept, until they fill @percent of a table. Returns how many. */
static size_t keep_more(struct rows *rows, size_t kept, int percent,
			int (*order)(const void *, const void *))
{
	int64_t room = MAX_TABLE_SIZE * percent / 100 - size_up_to(rows, kept);

	sort(&rows->items[kept], rows->count - kept, sizeof(struct row), order);
	for (size_t i = kept; i < rows->count && kept < (size_t)MAX_ROWS * percent / 100; i++) {
		if (rows->items[i].size > room)
			continue;
		room -= rows->items[i].size;
		SWAP(rows->items[kept], rows->items[i]);
		kept++;
	}
	return kept;
}

/* JSON doubles a backslash or a quote. */
static int64_t text_size(const char *text)
{
	return text ? 2 * (int64_t)strlen(text) : 0;
}

int64_t row_size(const struct row *row)
{
	return EMPTY_ROW_SIZE + (int64_t)row->scope.count * TALLY_SIZE + text_size(row->name) +
	       text_size(row->path) + text_size(row->cause_name) + text_size(row->allowed_cpus) +
	       text_size(row->limit_cgroup) +
	       (row->service ? fields_size(service_fields, row->service, VALUE_SIZE) : 0);
}

/* Returns how many tallies lost a node. */
static int64_t bound_row(struct row *row)
{
	bool is_other = row->id == ROW_OTHER;
	int64_t lost = scope_coarsen(&row->scope, is_other ? MAX_SUM_TALLIES : MAX_ROW_TALLIES);

	row->size = is_other ? 0 : row_size(row);
	return lost;
}

static int64_t fold_lightest(struct rows *rows, int64_t time_ns)
{
	struct scope folded = {};
	struct row *other;
	size_t kept;

	rows_for_each(row, rows)
		fade(row, time_ns);
	kept = keep_more(rows, 0, PERCENT_KEPT_AS_RECENT, by_recent_weight);
	kept = keep_more(rows, kept, PERCENT_KEPT, by_lifetime_weight);
	while (rows->count > kept) {
		struct row *row = &rows->items[--rows->count];

		scope_merge(&folded, &row->scope);
		rows->folded += row->id != ROW_OTHER;
		row_free(row);
	}
	sort(rows->items, rows->count, sizeof(struct row), by_u64);
	/* These processes may never have been alive together, so their memory has no sum. */
	scope_forget(&folded, SERIES_RESIDENT);
	other = rows_get(rows, ROW_OTHER);
	scope_merge(&other->scope, &folded);
	scope_free(&folded);
	return bound_row(other);
}

/* What a later interval does not know stays as it was. */
static void update_text(char **text, const char *later)
{
	if (!later || (*text && !strcmp(*text, later)))
		return;
	free(*text);
	*text = xstrdup(later);
}

int64_t rows_advance(struct rows *rows, const struct rows *later, int64_t time_ns)
{
	int64_t lost = 0;
	size_t next = 0;

	rows_for_each(more, later) {
		/* Both are in order of id, so the next row is often the right one. */
		bool is_next = next < rows->count && rows->items[next].id == more->id;
		struct row *row = is_next ? &rows->items[next] : rows_get(rows, more->id);

		next = row - rows->items + 1;
		row->members = MAX(row->members, more->members);
		row->is_named |= more->is_named;
		row->pid = more->pid;
		row->tid = more->tid;
		row->inode = more->inode;
		row->cause_pid = more->cause_pid;
		update_text(&row->cause_name, more->cause_name);
		update_text(&row->path, more->path);
		update_text(&row->name, more->name);
		update_text(&row->allowed_cpus, more->allowed_cpus);
		update_text(&row->limit_cgroup, more->limit_cgroup);
		row->limit_bytes = more->limit_bytes ?: row->limit_bytes;
		update_text(&row->device, more->device);
		if (more->service) {
			service_put(row->service);
			row->service = service_get(more->service);
			row->is_gone = more->is_gone;
			row->verdict.is_known = false;
			row->sampled_ns = time_ns;
			row->age_ns = more->age_ns;
			row->seen_ns = time_ns - more->age_ns;
		}
		scope_advance(&row->scope, &more->scope);
		fade(row, time_ns);
		/* A large process keeps its row while it is being sampled, even if it is idle. */
		row->weight += scope_weight(&more->scope) + size_of(more) +
			       (double)SUM(&more->scope, SERIES_RESIDENT).bytes;
		lost += bound_row(row);
	}
	rows->folded = figure_sum(rows->folded, later->folded);
	if (rows->count > MAX_ROWS ||
	    (later->count && size_up_to(rows, rows->count) > MAX_TABLE_SIZE))
		lost += fold_lightest(rows, time_ns);
	return lost;
}

void rows_free(struct rows *rows)
{
	rows_for_each(row, rows)
		row_free(row);
	free(rows->items);
	*rows = (struct rows){};
}

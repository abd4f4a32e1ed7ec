// SPDX-License-Identifier: GPL-2.0-only
/* Adding intervals into a window. */
#include "lib/harness.h"
#include "model/interval.h"

static const struct header header;

#define PROCESSES(interval) (&(interval)->tables[TABLE_PROCESSES])

static void add(struct interval *interval, uint64_t id, struct key key, int64_t bytes)
{
	scope_add(&rows_get(PROCESSES(interval), ROW_NAMED + id)->scope, key,
		  (struct figures){ 1, bytes });
	scope_add(&interval->totals, key, (struct figures){ 1, bytes });
}

static void pass_second(struct window *window, struct interval *interval)
{
	interval->time_ns = window->sum.time_ns + NS_PER_S;
	interval->duration_ns = NS_PER_S;
	window_add(window, interval);
	interval_free(interval);
}

TEST(folding_keeps_the_totals_and_the_heaviest_rows)
{
	struct window window = window_open(&header);
	const struct rows *rows = PROCESSES(&window.sum);
	struct interval next = {};
	int64_t bytes = 0;

	for (uint64_t id = 0; id < 5000; id++) {
		add(&next, id, KEY(SERIES_OUTCOMES), id == 7 ? 9000 * MIB : MIB);
		if (id % 100 == 99)
			pass_second(&window, &next);
	}
	window_rank(&window);
	rows_for_each(row, rows)
		bytes += scope_allocated_bytes(&row->scope);
	EXPECT_LE(rows->count, MAX_ROWS);
	EXPECT_EQ(5000, rows->count - 1 + rows->folded);
	EXPECT_EQ((4999 + 9000) * MIB, bytes);
	EXPECT_EQ(ROW_NAMED + 7, rows->items[0].id);
	EXPECT_STREQ(OTHER_ROW_NAME, rows->items[1].name);
	interval_free(&window.sum);
}

TEST(dead_processes_do_not_hold_the_table)
{
	struct window window = window_open(&header);
	struct interval next = {};
	uint64_t id = 100;

	while (id < 100 + MAX_ROWS)
		add(&next, id++, KEY(SERIES_OUTCOMES), 100 * GIB);
	for (int second = 0; second < 3600; second++)
		pass_second(&window, &next);
	/* An hour later, a light server lives among short jobs that keep filling the table. */
	for (int second = 0; second < 60; second++) {
		add(&next, 1, KEY(SERIES_OUTCOMES), MIB);
		for (int job = 0; job < 100; job++)
			add(&next, id++, KEY(SERIES_OUTCOMES), 64 * KIB);
		pass_second(&window, &next);
	}
	EXPECT_EQ(60 * MIB,
		  scope_allocated_bytes(&rows_get(PROCESSES(&window.sum), ROW_NAMED + 1)->scope));
	interval_free(&window.sum);
}

TEST(residency_is_that_of_the_last_sample)
{
	struct window window = window_open(&header);
	struct interval next = {};

	add(&next, 1, KEY(SERIES_RESIDENT, .node = 0), GIB);
	add(&next, 2, KEY(SERIES_RESIDENT, .node = 0), GIB);
	pass_second(&window, &next);
	add(&next, 2, KEY(SERIES_RESIDENT, .node = 1), 3 * GIB);
	pass_second(&window, &next);
	pass_second(&window, &next);
	EXPECT_EQ(3 * GIB, SUM(&window.sum.totals, SERIES_RESIDENT).bytes);
	EXPECT_EQ(GIB, SUM(&PROCESSES(&window.sum)->items[0].scope, SERIES_RESIDENT).bytes);
	EXPECT_EQ(0,
		  SUM(&PROCESSES(&window.sum)->items[1].scope, SERIES_RESIDENT, .node = 0).bytes);
	interval_free(&window.sum);
}

TEST_HARNESS_MAIN

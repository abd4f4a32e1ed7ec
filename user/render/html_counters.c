// SPDX-License-Identifier: GPL-2.0-only
/* The tables of a trace without BPF, which are the same as in the text report. */
#include <ctype.h>

#include "render/counters.h"
#include "render/html_page.h"

#define TOP_ROWS 15

/* Uses up @table. Its cells are escaped for a terminal, and are now escaped for the page too. */
static void print_table(FILE *out, struct table table)
{
	if (table.nr_rows > 1)
		fputs("<table class=counters>\n", out);
	for (size_t row = 0; table.nr_rows > 1 && row < table.nr_rows; row++) {
		fputs("<tr>", out);
		for (size_t column = 0; column < table.row_lengths[row]; column++) {
			char *cell = table.rows[row][column];

			for (char *at = cell; !row && *at; at++)
				*at = (char)tolower((unsigned char)*at);
			html_element(out,
				     !row   ? "th" :
				     column ? "td" :
					      "td class=name",
				     "%s", cell);
		}
		fputs(row + 1 < table.nr_rows ? "\n" : "\n</table>\n", out);
	}
	table_free(&table);
}

void html_counters(const struct page *page, const struct recording *run)
{
	char *text AUTO_FREE = NULL;

	if (!run->header.no_bpf) {
		html_element(page->out, "p", "Not recorded: this trace used BPF.");
		return;
	}
	counters_add_blind_spots(&run->header, &text);
	html_element(page->out, "p class=note", "These count the whole machine.%s", text);
	print_table(page->out, counters_reclaim_table(&run->window));
	print_table(page->out, counters_plain_table(&run->window));
	print_table(page->out, counters_limits_table(&run->window, TOP_ROWS));
}

void html_counted_tasks(FILE *out, const struct window *window, enum grouping by)
{
	size_t count = window->sum.tables[TABLE_OF_GROUPING(by)].count;

	print_table(out, counters_tasks_table(window, by, TOP_ROWS));
	if (count > TOP_ROWS)
		html_element(out, "p class=note", "The first %d of %zu rows.", TOP_ROWS, count);
}

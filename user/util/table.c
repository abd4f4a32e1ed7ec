// SPDX-License-Identifier: GPL-2.0-only
#include "util/table.h"

#include "util/text.h"

#define GAP 2
#define NARROWEST 12
#define ELLIPSIS "..."

void table_row(struct table *table, const char *cells)
{
	size_t count = table->nr_rows;

	(void)APPEND(table->row_lengths, count);
	(void)APPEND(table->rows, table->nr_rows);
	while (cells) {
		int length = (int)strcspn(cells, "\t");

		table_cell(table, "%.*s", length, cells);
		cells = cells[length] ? cells + length + 1 : NULL;
	}
}

void table_cells(struct table *table, const char *const *cells)
{
	while (*cells)
		table_cell(table, "%s", *cells++);
}

void table_cell(struct table *table, const char *format, ...)
{
	size_t row = table->nr_rows - 1;
	char raw[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	*APPEND(table->rows[row], table->row_lengths[row]) = text_escaped(raw);
}

void table_bar(struct table *table, int64_t part, int64_t whole, int width)
{
	double share = part > 0 && whole >= part ? (double)part / (double)whole : 0;
	int marks = (int)(share * width);

	table_cell(table, "%.*s", marks ?: share > 0, "########################################");
}

void table_words(struct table *table, const char *name)
{
	char *words = strdupa(name);

	for (char *at = words; (at = strchr(at, '_'));)
		*at = ' ';
	table_cell(table, "%s", words);
}

char table_alignment(const struct table *table, size_t column)
{
	return table->align[MIN(column, strlen(table->align) - 1)];
}

static void narrow_to_fit(const struct table *table, size_t *widths, size_t columns, size_t room)
{
	size_t total = 0;

	for (size_t c = 0; c < columns; c++)
		total += widths[c] + (c ? GAP : 0);
	for (; total > room; total--) {
		size_t *widest = NULL;

		for (size_t c = 0; c < columns; c++)
			if (table_alignment(table, c) != 'r' &&
			    widths[c] > (widest ? *widest : NARROWEST))
				widest = &widths[c];
		if (!widest)
			return;
		--*widest;
	}
}

static char *shortened(const char *text, size_t width, bool from_front)
{
	size_t room = width - strlen(ELLIPSIS);

	if (text_width(text) <= width)
		return xstrdup(text);
	if (!from_front)
		return xasprintf("%.*s" ELLIPSIS, (int)text_fit(text, room), text);
	return xasprintf(ELLIPSIS "%s", text + text_fit(text, text_width(text) - room + 1));
}

static void print_row(const struct table *table, size_t row, const size_t *widths, FILE *out)
{
	size_t owed = 0; /* Padding is printed only before text, so no line ends in spaces. */

	for (size_t c = 0; c < table->row_lengths[row]; c++) {
		char align = table_alignment(table, c);
		char *text AUTO_FREE = shortened(table->rows[row][c], widths[c], align == 'p');
		size_t slack = widths[c] - text_width(text);

		owed += align == 'r' ? slack : 0;
		if (*text) {
			fprintf(out, "%*s%s", (int)owed, "", text);
			owed = 0;
		}
		owed += GAP + (align == 'r' ? 0 : slack);
	}
	fputc('\n', out);
}

void table_write(const struct table *table, size_t room, FILE *out)
{
	size_t columns = 0, *widths AUTO_FREE = NULL;

	for (size_t r = 0; r < table->nr_rows; r++)
		columns = MAX(columns, table->row_lengths[r]);
	widths = xcalloc(columns, sizeof(*widths));
	for (size_t r = 0; r < table->nr_rows; r++)
		for (size_t c = 0; c < table->row_lengths[r]; c++)
			widths[c] = MAX(widths[c], text_width(table->rows[r][c]));
	narrow_to_fit(table, widths, columns, room);
	for (size_t r = 0; r < table->nr_rows; r++)
		print_row(table, r, widths, out);
}

void table_print(struct table *table, FILE *out)
{
	table_write(table, TEXT_COLUMNS, out);
	table_free(table);
}

void table_free(struct table *table)
{
	for (size_t r = 0; r < table->nr_rows; r++) {
		for (size_t c = 0; c < table->row_lengths[r]; c++)
			free(table->rows[r][c]);
		free(table->rows[r]);
	}
	free(table->rows);
	free(table->row_lengths);
	*table = TABLE(table->align);
}

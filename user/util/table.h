/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Aligned columns. libsmartcols would do, but Debian ships no static build of
 * it, and numatrace must be able to stand as one static binary.
 */
#pragma once

#include "util/base.h"

struct table {
	const char *align;
	char ***rows;
	size_t *row_lengths;
	size_t nr_rows;
};

/*
 * @align has a letter per column, and its last letter serves all further ones:
 * 'l' left, 'r' right, 'p' left and shortened from the front, as suits paths.
 */
#define TABLE(letters) ((struct table){ .align = (letters) })

/* Start a row, with tab-separated cells if @cells is not NULL. */
void table_row(struct table *table, const char *cells);

/* Start a row with these strings as its cells. They are escaped, so they may hold tabs. */
#define TABLE_ROW(table, ...) table_row_of(table, (const char *[]){ __VA_ARGS__, NULL })
void table_row_of(struct table *table, const char *const *cells);

/* Add a cell to the last row. Its text is escaped. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* Print and free. Left-aligned columns are shortened to fit TEXT_COLUMNS; figures never are. */
void table_print(struct table *table, FILE *out);

/* Free without printing. */
void table_free(struct table *table);

/* SPDX-License-Identifier: GPL-2.0-only */
/* Paragraphs and tables that are built once, and printed as text, as HTML or in top. */
#pragma once

#include "model/finding.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

enum tone {
	TONE_PLAIN,
	TONE_NOTE,
	TONE_GOOD,
	TONE_INFO,
	TONE_WARNING,
	TONE_HEADING,
	TONE_COMMAND, /* It is never wrapped, so that it can be pasted. */
	NR_TONES,
};

/* A run of text, or a table with an optional caption. */
struct block {
	bool starts_paragraph;
	enum tone tone;
	int indent;
	char *text; /* escaped; may be NULL for a table */
	struct table *table;
	bool is_borrowed; /* The text and the table belong to another document. */
};

struct document {
	bool is_verbose; /* Without this, it has the verdict and only what supports that. */
	struct block *blocks;
	size_t count;
};

/* Start a paragraph, or continue the last one on a new line. Empty text adds nothing. */
void doc_paragraph(struct document *doc, enum tone tone, const char *format, ...) PRINTF_LIKE(3);
void doc_line(struct document *doc, int indent, const char *format, ...) PRINTF_LIKE(3);
void doc_commands(struct document *doc, const struct commands *commands);

/* Add all of @part, which must outlive @doc. */
void doc_include(struct document *doc, const struct document *part);

/* Add a table and start its heading, as table_row() does. It is shown only if it gets more rows. */
struct table *doc_table(struct document *doc, const char *align, const char *heading);
/* Put a caption above the table that was just added. */
void doc_caption(struct document *doc, const char *text);

/* Whether a list has room for the item with this index. doc_more() tells of the others. */
bool doc_lists(const struct document *doc, size_t index);
void doc_more(struct document *doc, size_t count);

void doc_finding(struct document *doc, const struct finding *finding, int64_t origin_unix_ns);
/* All findings, the warnings first. */
void doc_findings(struct document *doc, const struct findings *findings);

/* Break the document into lines of at most @columns, and pass each to @put. */
void doc_lay_out(const struct document *doc, int columns,
		 void (*put)(void *context, enum tone tone, const char *line), void *context);
/* Print and free it. A terminal gets colour, unless NO_COLOR is set. */
void doc_print(struct document *doc, FILE *out);
void doc_free(struct document *doc);

// SPDX-License-Identifier: GPL-2.0-only
#include "render/document.h"

#include <unistd.h>

#include "util/clock.h"

#define LISTED_BRIEFLY 5
#define LISTED_VERBOSELY 10
#define LISTED_EPISODES 5

static void add_text(struct document *doc, struct block block, const char *format, va_list args)
{
	char *raw AUTO_FREE = xvasprintf(format, args);

	if (!*raw)
		return;
	block.text = text_escaped(raw);
	*APPEND(doc->blocks, doc->count) = block;
}

void doc_paragraph(struct document *doc, enum tone tone, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_text(doc, (struct block){ true, tone }, format, args);
	va_end(args);
}

void doc_line(struct document *doc, int indent, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_text(doc, (struct block){ .indent = indent }, format, args);
	va_end(args);
}

void doc_commands(struct document *doc, const struct commands *commands)
{
	for (size_t i = 0; i < commands->count; i++)
		*APPEND(doc->blocks, doc->count) =
			(struct block){ false, TONE_COMMAND, (int)strlen(COMMAND_INDENT),
					text_escaped(commands->items[i]) };
}

void doc_include(struct document *doc, const struct document *part)
{
	array_for_each(block, part->blocks, part->count) {
		*APPEND(doc->blocks, doc->count) = *block;
		doc->blocks[doc->count - 1].is_borrowed = true;
	}
}

struct table *doc_table(struct document *doc, const char *align, const char *heading)
{
	struct table *table = xcalloc(1, sizeof(*table));

	*table = TABLE(align);
	table_row(table, heading);
	*APPEND(doc->blocks, doc->count) = (struct block){ true, .table = table };
	return table;
}

void doc_caption(struct document *doc, const char *text)
{
	doc->blocks[doc->count - 1].text = text_escaped(text);
}

bool doc_lists(const struct document *doc, size_t index)
{
	return index < (doc->is_verbose ? LISTED_VERBOSELY : LISTED_BRIEFLY);
}

void doc_more(struct document *doc, size_t count)
{
	size_t more = 0;

	while (count && !doc_lists(doc, --count))
		more++;
	if (more)
		doc_line(doc, 0, "and %zu more; -j has them all", more);
}

static int worst_first(const void *a, const void *b)
{
	const struct episode *first = a, *second = b;

	return COMPARE(second->harm, first->harm) ?: COMPARE(first->start_ns, second->start_ns);
}

static void add_other_episodes(struct document *doc, const struct finding *finding, int64_t origin)
{
	struct episode *ranked AUTO_FREE = xcalloc(finding->nr_episodes, sizeof(*ranked));
	int64_t others = (int64_t)finding->nr_episodes - 1 + finding->unlisted_episodes;

	memcpy(ranked, finding->episodes, finding->nr_episodes * sizeof(*ranked));
	sort(ranked, finding->nr_episodes, sizeof(*ranked), worst_first);
	for (size_t i = 1; doc->is_verbose && i < finding->nr_episodes && i < LISTED_EPISODES;
	     i++, others--) {
		doc_line(doc, 2,
			 "Also from %s:", CLOCK_SPAN(origin, ranked[i].start_ns, ranked[i].end_ns));
		doc_line(doc, 4, "%s", ranked[i].text ?: finding->text);
	}
	if (others)
		doc_line(doc, 2, "And %s lesser episode%s, which %s can show.", FIGURE(others),
			 PLURAL(others), doc->is_verbose ? "report --since and --until" : "-v");
}

void doc_finding(struct document *doc, const struct finding *finding, int64_t origin_unix_ns)
{
	const struct episode *worst = finding_worst_episode(finding);

	doc_paragraph(doc, finding->severity == SEVERITY_WARNING ? TONE_WARNING : TONE_INFO,
		      "[%s: %s]%s", severity_names[finding->severity], finding->id,
		      worst ? PHRASE(" From %s:",
				     CLOCK_SPAN(origin_unix_ns, worst->start_ns, worst->end_ns)) :
			      "");
	doc_line(doc, 0, "%s", finding->text);
	doc_line(doc, 2, "%.*s", finding_prose_length(finding), finding->advice);
	doc_commands(doc, &finding->commands);
	if (worst)
		add_other_episodes(doc, finding, origin_unix_ns);
}

void doc_findings(struct document *doc, const struct findings *findings)
{
	for (int severity = SEVERITY_WARNING; severity >= SEVERITY_INFO; severity--)
		for (size_t i = 0; i < findings->count; i++)
			if ((int)findings->items[i].severity == severity)
				doc_finding(doc, &findings->items[i], findings->origin_unix_ns);
}

void doc_lay_out(const struct document *doc, int columns,
		 void (*put)(void *context, enum tone tone, const char *line), void *context)
{
	bool has_begun = false, owes_gap = false;

	array_for_each(block, doc->blocks, doc->count) {
		struct text_buffer buffer;
		char *lines AUTO_FREE = NULL, *rest;

		owes_gap |= has_begun && block->starts_paragraph;
		if (block->table && block->table->nr_rows < 2)
			continue;
		if (owes_gap)
			put(context, TONE_PLAIN, "");
		has_begun = true;
		owes_gap = false;
		for (const char *text = block->text ?: ""; *text; text += strspn(text, " ")) {
			size_t length = block->tone == TONE_COMMAND ?
						strlen(text) :
						text_line_length(text, columns - block->indent);
			char *line AUTO_FREE =
				xasprintf("%*s%.*s", block->indent, "", (int)length, text);

			put(context, block->tone, line);
			text += length;
		}
		if (!block->table)
			continue;
		table_write(block->table, columns, text_buffer_open(&buffer));
		lines = text_buffer_close(&buffer);
		rest = lines;
		for (size_t row = 0; row < block->table->nr_rows; row++)
			put(context, row ? TONE_PLAIN : TONE_HEADING, strsep(&rest, "\n"));
	}
}

static void put_plain(void *out, enum tone tone, const char *line)
{
	(void)tone;
	fprintf(out, "%s\n", line);
}

static void put_coloured(void *out, enum tone tone, const char *line)
{
	static const char *const codes[NR_TONES] = {
		[TONE_NOTE] = "2",	 [TONE_GOOD] = "32",   [TONE_INFO] = "36",
		[TONE_WARNING] = "1;31", [TONE_HEADING] = "1", [TONE_COMMAND] = "32",
	};

	if (codes[tone])
		fprintf(out, "\033[%sm%s\033[0m\n", codes[tone], line);
	else
		put_plain(out, tone, line);
}

void doc_print(struct document *doc, FILE *out)
{
	bool has_colour = isatty(fileno(out)) && !*(getenv("NO_COLOR") ?: "") &&
			  strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;

	doc_lay_out(doc, TEXT_COLUMNS, has_colour ? put_coloured : put_plain, out);
	doc_free(doc);
}

void doc_free(struct document *doc)
{
	for (size_t i = 0; i < doc->count; i++) {
		if (doc->blocks[i].is_borrowed)
			continue;
		if (doc->blocks[i].table)
			table_free(doc->blocks[i].table);
		free(doc->blocks[i].table);
		free(doc->blocks[i].text);
	}
	free(doc->blocks);
	*doc = (struct document){ doc->is_verbose };
}

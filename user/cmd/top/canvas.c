// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/top/top.h"

#define CUT_MARK "~"

void canvas_line(struct canvas *canvas, enum style band)
{
	APPEND(canvas->lines, canvas->count)->band = band;
	canvas->column = 0;
}

void canvas_free(struct canvas *canvas)
{
	for (int i = 0; i < canvas->count; i++) {
		for (size_t piece = 0; piece < canvas->lines[i].count; piece++)
			free(canvas->lines[i].pieces[piece].text);
		free(canvas->lines[i].pieces);
	}
	free(canvas->lines);
	*canvas = (struct canvas){};
}

/* Returns the columns that the text took. */
static int put(struct canvas *canvas, enum style style, int column, int width, const char *raw)
{
	struct line *line = &canvas->lines[canvas->count - 1];
	char *text;

	width = MIN(width, canvas->width - column);
	if (width <= 0)
		return 0;
	text = text_escaped(raw);
	if ((int)text_width(text) > width) {
		text[text_fit(text, width - 1)] = '\0';
		text_append(&text, CUT_MARK);
	}
	*APPEND(line->pieces, line->count) = (struct piece){ column, style, text };
	return (int)text_width(text);
}

void canvas_text(struct canvas *canvas, enum style style, const char *text)
{
	canvas->column += put(canvas, style, canvas->column, canvas->width, text);
}

void canvas_left(struct canvas *canvas, enum style style, int width, const char *text)
{
	put(canvas, style, canvas->column, width, text);
	canvas->column += width + 1;
}

void canvas_right(struct canvas *canvas, enum style style, int width, const char *text)
{
	int spare = MAX(width - (int)text_width(text), 0);

	put(canvas, style, canvas->column + spare, width - spare, text);
	canvas->column += width + 1;
}

/* The instances of one program differ at the end of their names, so that end is kept. */
void canvas_name(struct canvas *canvas, enum style style, int width, const char *raw)
{
	char *text AUTO_FREE = text_escaped(raw), *cut AUTO_FREE = NULL;
	int excess = (int)text_width(text) - width, head = width / 2;

	/* One more column goes for the mark, and one in case a wide character is in the way. */
	if (excess > 0 && width > 4) {
		const char *tail = text + text_fit(text, head + excess + 1);

		if ((int)text_width(tail) > width - head - 1)
			tail = text + text_fit(text, head + excess + 2);
		cut = xasprintf("%.*s" CUT_MARK "%s", (int)text_fit(text, head), text, tail);
	}
	canvas_left(canvas, style, width, cut ?: text);
}

void canvas_wrap(struct canvas *canvas, enum style style, int indent, int most_lines,
		 const char *raw)
{
	char *text AUTO_FREE = text_escaped(raw);
	int width = MAX(canvas->width - indent, 2);

	for (const char *rest = text; *rest && most_lines > 0; rest += strspn(rest, " ")) {
		size_t length = --most_lines ? text_line_length(rest, width) : strlen(rest);
		char *part AUTO_FREE = xasprintf("%.*s", (int)length, rest);

		canvas_line(canvas, STYLE_PLAIN);
		put(canvas, style, indent, width, part);
		rest += length;
	}
}

static void put_line(void *context, enum tone tone, const char *line)
{
	static const enum style styles[NR_TONES] = {
		[TONE_NOTE] = STYLE_FAINT,   [TONE_GOOD] = STYLE_GOOD,
		[TONE_INFO] = STYLE_CACHE,   [TONE_WARNING] = STYLE_WARNING,
		[TONE_COMMAND] = STYLE_GOOD,
	};
	struct canvas *canvas = context;

	if (tone == TONE_COMMAND && (int)text_width(line) > canvas->width) {
		canvas_wrap(canvas, STYLE_GOOD, 0, ALL_LINES, line);
		canvas_wrap(canvas, STYLE_NOTICE, 0, ALL_LINES,
			    "Do not copy that from here: p prints it whole.");
		return;
	}
	canvas_line(canvas, tone == TONE_HEADING ? STYLE_HEADING : STYLE_PLAIN);
	canvas_text(canvas, styles[tone], line);
}

void canvas_document(struct canvas *canvas, struct document *doc)
{
	doc_lay_out(doc, canvas->width, put_line, canvas);
	doc_free(doc);
}

const char *format_short(char *out, int64_t figure, int base)
{
	const char *unit = base == 1024 ? "BKMGTPE" : " kMGTPE";
	double scaled = (double)figure;

	if (figure <= 0)
		return figure ? "?" : "0";
	for (; scaled >= base - 0.5; unit++)
		scaled /= base;
	snprintf(out, UNIT_TEXT_SIZE, "%.*f%.*s", figure >= base && scaled < 9.95, scaled,
		 *unit != ' ', unit);
	return out;
}

const char *or_mark(const char *text)
{
	return strcmp(text, "unknown") ? text : "?";
}

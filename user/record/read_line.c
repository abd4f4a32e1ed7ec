// SPDX-License-Identifier: GPL-2.0-only
#include "record/read_line.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Where a line has got to, which is enough to apply the limits before it is parsed. */
struct scan {
	int depth, values;
	bool in_string, escaped;
};

void reader_refuse(struct reader *reader, const char *format, ...)
{
	va_list args;

	if (*reader->problem)
		return;
	va_start(args, format);
	vsnprintf(reader->problem, sizeof(reader->problem), format, args);
	va_end(args);
}

/* Gives '\n' for each of LF, CRLF and CR. */
static int next_byte(struct reader *reader)
{
	int c = getc_unlocked(reader->in);

	if (c == '\r') {
		c = getc_unlocked(reader->in);
		if (c != '\n')
			ungetc(c, reader->in);
		c = '\n';
	}
	if (c == EOF && ferror(reader->in))
		reader_refuse(reader, "cannot be read: %s", strerror(errno));
	reader->line_ends += c == '\n';
	return c;
}

/* Pass over blank lines and byte-order marks. */
static int next_visible_byte(struct reader *reader)
{
	for (;;) {
		int c = next_byte(reader);

		if (c == 0xef && next_byte(reader) == 0xbb && next_byte(reader) == 0xbf)
			continue;
		if (c != ' ' && c != '\t' && c != '\n')
			return c;
	}
}

static void scan_byte(struct scan *scan, int c)
{
	if (scan->escaped) {
		scan->escaped = false;
	} else if (c == '"') {
		scan->in_string = !scan->in_string;
	} else if (scan->in_string) {
		scan->escaped = c == '\\';
	} else {
		scan->depth += (c == '[' || c == '{') - (c == ']' || c == '}');
		scan->values += c == '[' || c == '{' || c == ',';
	}
}

/* A NUL ends a line too: a crash can leave NULs where data should be. */
static void take_line(struct reader *reader, struct scan *scan)
{
	reader->length = 0;
	for (int c = '{'; c != '\n' && c != EOF && c && !*reader->problem; c = next_byte(reader)) {
		reader->text[reader->length++] = (char)c;
		scan_byte(scan, c);
		if (reader->length > MAX_LINE_BYTES)
			reader_refuse(reader, "longer than the limit of %lld MiB",
				      MAX_LINE_BYTES / MIB);
		if (scan->depth > MAX_NESTING)
			reader_refuse(reader, "nested deeper than the limit of %d", MAX_NESTING);
		if (scan->values > MAX_LINE_VALUES)
			reader_refuse(reader, "more values than the limit of %d", MAX_LINE_VALUES);
	}
}

static bool nothing_follows(struct reader *reader)
{
	for (int64_t nuls = 0; nuls < MAX_LINE_BYTES; nuls++) {
		int c = next_visible_byte(reader);

		if (c)
			return c == EOF;
	}
	return false;
}

static json_t *unparsed(struct reader *reader, const char *why)
{
	reader_refuse(reader, "%s", why);
	return NULL;
}

static const char *guess_from(int first_byte)
{
	switch (first_byte) {
	case 0x1f: /* gzip */
	case 0xfd: /* xz */
		return "it looks compressed: unpack it first";
	case 0xfe:
	case 0xff:
		return "it looks like UTF-16: convert it with iconv -f UTF-16 -t UTF-8";
	default:
		return "it is no JSON object";
	}
}

json_t *reader_next(struct reader *reader)
{
	int c = next_visible_byte(reader);
	struct scan scan = {};
	json_error_t error;
	json_t *object;

	reader->line = reader->line_ends + 1;
	if (c == EOF)
		return NULL;
	if (c && c != '{')
		return unparsed(reader, guess_from(c));
	/* Only the pages that lines reach ever take memory. */
	reader->text = reader->text ?: xreallocarray(NULL, MAX_LINE_BYTES + 1, 1);
	if (c)
		take_line(reader, &scan);
	if (*reader->problem)
		return NULL;
	if (!c || scan.depth > 0) {
		reader->torn = nothing_follows(reader);
		if (reader->torn)
			return NULL;
		return unparsed(reader, c ? "an object stops short: if it is spread over lines, "
					    "join them with jq -c" :
					    guess_from(c));
	}
	object = json_loadb(reader->text, reader->length, JSON_REJECT_DUPLICATES, &error);
	return object ?: unparsed(reader, error.text);
}

void reader_free(struct reader *reader)
{
	free(reader->text);
	reader->text = NULL;
}

// SPDX-License-Identifier: GPL-2.0-only
/* JSON Lines, one bounded line at a time. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "record/input.h"
#include "record/reader.h"

/* One line on its way into Jansson. */
struct feed {
	struct reader *reader;
	int next; /* the byte that has been read but not handed over */
	int last_visible;
	int64_t bytes, values;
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
		reader_refuse(reader, "cannot be read: %s", input_strerror(errno));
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

/* A NUL ends a line too, because a crash can leave NULs where data should be. */
static bool has_ended(const struct feed *feed)
{
	return feed->next == '\n' || feed->next == EOF || !feed->next;
}

/* Jansson calls this for more of the line. The limits apply here, before memory is spent. */
static size_t feed_jansson(void *buffer, size_t size, void *context)
{
	struct feed *feed = context;
	size_t count = 0;

	for (; count < size && !has_ended(feed); feed->next = next_byte(feed->reader)) {
		((char *)buffer)[count++] = (char)feed->next;
		feed->values += feed->next == ',' || feed->next == '[' || feed->next == '{';
		if (feed->next > ' ')
			feed->last_visible = feed->next;
	}
	feed->bytes += (int64_t)count;
	if (feed->bytes > MAX_LINE_BYTES)
		reader_refuse(feed->reader, "longer than the limit of %lld MiB",
			      MAX_LINE_BYTES / MIB);
	if (feed->values > MAX_LINE_VALUES)
		reader_refuse(feed->reader, "more values than the limit of %d", MAX_LINE_VALUES);
	return *feed->reader->problem ? 0 : count;
}

static bool is_deeper(json_t *value, int levels)
{
	const char *key;
	json_t *child;
	size_t i;

	if (!levels)
		return json_is_array(value) || json_is_object(value);
	json_array_foreach(value, i, child)
		if (is_deeper(child, levels - 1))
			return true;
	json_object_foreach(value, key, child)
		if (is_deeper(child, levels - 1))
			return true;
	return false;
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

static const char *guess_from(int first_byte)
{
	switch (first_byte) {
	case 0xfd: /* xz */
		return "it looks compressed with xz: unpack it first";
	case 0xfe:
	case 0xff:
		return "it looks like UTF-16: convert it with iconv -f UTF-16 -t UTF-8";
	default:
		return "it is no JSON object";
	}
}

static void explain_error(struct feed *feed, const json_error_t *error)
{
	bool stops_short = json_error_code(error) == json_error_premature_end_of_input ||
			   feed->last_visible != '}';

	if (!has_ended(feed) || !stops_short)
		reader_refuse(feed->reader, "%s", error->text);
	else if (nothing_follows(feed->reader))
		feed->reader->torn = true;
	else
		reader_refuse(feed->reader, "%s",
			      feed->bytes ? "an object stops short: if it is spread over lines, "
					    "join them with jq -c" :
					    guess_from(feed->next));
}

json_t *reader_next(struct reader *reader)
{
	struct feed feed = { reader, next_visible_byte(reader) };
	json_error_t error;
	json_t *object;

	reader->line = reader->line_ends + 1;
	if (feed.next != EOF && feed.next && feed.next != '{')
		reader_refuse(reader, "%s", guess_from(feed.next));
	if (feed.next == EOF || *reader->problem)
		return NULL;
	object = json_load_callback(feed_jansson, &feed, JSON_REJECT_DUPLICATES, &error);
	if (object ? is_deeper(object, MAX_NESTING) :
		     json_error_code(&error) == json_error_stack_overflow)
		reader_refuse(reader, "nested deeper than the limit of %d", MAX_NESTING);
	if (!object && !*reader->problem)
		explain_error(&feed, &error);
	if (!*reader->problem)
		return object;
	json_decref(object);
	return NULL;
}

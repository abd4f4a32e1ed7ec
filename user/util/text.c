// SPDX-License-Identifier: GPL-2.0-only
#include "util/text.h"

/* Returns the length of the UTF-8 character at @text, or 0 if there is none. */
static size_t decode(const char *text, uint32_t *point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = __builtin_clz(~((uint32_t)bytes[0] << 24));

	*point = bytes[0] & (0x7f >> length);
	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3f);
	}
	if (*point < smallest[length] || *point > 0x10ffff || (*point & ~0x7ffU) == 0xd800)
		return 0;
	return length;
}

static bool within(uint32_t point, uint32_t first, uint32_t last)
{
	return point >= first && point <= last;
}

static bool printable(uint32_t point)
{
	return point >= ' ' && !within(point, 0x7f, 0x9f) && !within(point, 0x200e, 0x200f) &&
	       !within(point, 0x2028, 0x202e) && !within(point, 0x2066, 0x2069);
}

char *text_escape(char *out, size_t size, const char *raw)
{
	size_t used = 0;

	while (*raw) {
		uint32_t point;
		size_t length = decode(raw, &point);
		bool plain = length && printable(point);

		if (used + (plain ? length : 4) >= size)
			break;
		if (plain) {
			memcpy(out + used, raw, length);
			used += length;
			raw += length;
		} else {
			used += snprintf(out + used, 5, "\\x%02x", (unsigned char)*raw++);
		}
	}
	out[used] = '\0';
	return out;
}

char *text_escaped(const char *raw)
{
	size_t size = 4 * strlen(raw) + 1;

	return text_escape(xcalloc(size, 1), size, raw);
}

/* This stands in for wcwidth(), which needs locale files that a static binary may not find. */
static size_t columns_of(uint32_t point)
{
	if (within(point, 0x300, 0x36f))
		return 0;
	return 1 + (within(point, 0x1100, 0x115f) || within(point, 0x2e80, 0xd7a3) ||
		    within(point, 0xf900, 0xfaff) || within(point, 0xff00, 0xff60) ||
		    within(point, 0x1f300, 0x3ffff));
}

static size_t measure(const char *text, size_t limit, size_t *width)
{
	size_t at = 0;

	*width = 0;
	while (text[at]) {
		uint32_t point;
		size_t length = decode(text + at, &point) ?: 1;

		if (*width + columns_of(point) > limit)
			break;
		*width += columns_of(point);
		at += length;
	}
	return at;
}

size_t text_width(const char *text)
{
	size_t width;

	measure(text, SIZE_MAX, &width);
	return width;
}

size_t text_fit(const char *text, size_t columns)
{
	size_t width;

	return measure(text, columns, &width);
}

size_t text_line_length(const char *text, size_t columns)
{
	size_t length = text_fit(text, columns);
	const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

	if (!space || space == text)
		return length;
	while (space > text + 1 && space[-1] == ' ')
		space--;
	return space - text;
}

void text_wrap(FILE *out, int indent, const char *format, ...)
{
	char *raw AUTO_FREE = NULL, *text AUTO_FREE = NULL;
	va_list args;

	va_start(args, format);
	raw = xvasprintf(format, args);
	va_end(args);
	text = text_escaped(raw);
	for (const char *rest = text; *rest; rest += strspn(rest, " ")) {
		size_t length = text_line_length(rest, TEXT_COLUMNS - indent);

		fprintf(out, "%*s%.*s\n", indent, "", (int)length, rest);
		rest += length;
	}
}

static void append(char **text, const char *separator, const char *format, va_list args)
{
	char *old AUTO_FREE = *text, *more AUTO_FREE = xvasprintf(format, args);

	*text = xasprintf("%s%s%s", old ?: "", old && *old ? separator : "", more);
}

void text_append(char **text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(text, "", format, args);
	va_end(args);
}

void text_join(char **text, const char *separator, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(text, separator, format, args);
	va_end(args);
}

FILE *text_buffer_open(struct text_buffer *buffer)
{
	buffer->out = open_memstream(&buffer->text, &buffer->size);
	if (!buffer->out)
		exit(fail(STATUS_FAILED, "out of memory"));
	return buffer->out;
}

char *text_buffer_close(struct text_buffer *buffer)
{
	if (fclose(buffer->out) || !buffer->text)
		exit(fail(STATUS_FAILED, "out of memory"));
	return buffer->text;
}

bool text_has_word(const char *text, const char *separators, const char *word)
{
	char *copy AUTO_FREE = text ? xstrdup(text) : NULL, *rest = copy;

	while (rest)
		if (!strcmp(strsep(&rest, separators), word))
			return true;
	return false;
}

const char *phrase(char *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(out, PHRASE_SIZE, format, args);
	va_end(args);
	return out;
}

char *text_quoted(const char *raw)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789/._+-";
	char *text AUTO_FREE = text_escaped(raw), *word, *out;

	if (*text && !text[strspn(text, plain)])
		return xstrdup(text);
	word = out = xcalloc(4 * strlen(text) + 3, 1);
	*out++ = '\'';
	for (const char *c = text; *c; c++)
		out = *c == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, c, 1);
	*out = '\'';
	return word;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Text for terminals, and text from outside made harmless. */
#pragma once

#include "util/base.h"

#define TEXT_COLUMNS 80

/*
 * Copy @raw to @out as printable UTF-8. Control characters, characters that
 * reorder text, and bytes that are not UTF-8 become \xNN. Escaping twice changes
 * nothing. What does not fit is left off. Returns @out.
 */
char *text_escape(char *out, size_t size, const char *raw);

/* The same on the heap, whole. */
char *text_escaped(const char *raw);

/* The same as one word for a shell, in quotes if it needs them. */
char *text_quoted(const char *raw);

/* The columns that escaped text takes on a terminal. */
size_t text_width(const char *text);

/* The length in bytes of the longest start of @text that fits @columns. */
size_t text_fit(const char *text, size_t columns);

/* The same, but it ends with a whole word if it can. */
size_t text_line_length(const char *text, size_t columns);

/* Print an escaped paragraph, wrapped to TEXT_COLUMNS, with every line indented. */
void text_wrap(FILE *out, int indent, const char *format, ...) PRINTF_LIKE(3);

/* Add to the heap string *@text, which may start as NULL. */
void text_append(char **text, const char *format, ...) PRINTF_LIKE(2);

/* The same, but @separator goes first unless *@text is still NULL or empty. */
void text_join(char **text, const char *separator, const char *format, ...) PRINTF_LIKE(3);

/* Whether @word is one of the parts into which @separators divide @text, which may be NULL. */
bool text_has_word(const char *text, const char *separators, const char *word);

/* Collects what is printed to a stream. It must stay at one address while it is open. */
struct text_buffer {
	FILE *out;
	char *text;
	size_t size;
};

FILE *text_buffer_open(struct text_buffer *buffer);
/* Returns all that was printed, on the heap. */
char *text_buffer_close(struct text_buffer *buffer);

/* A short formatted string that lives until the end of the block. What does not fit is left off. */
#define PHRASE_SIZE 160
#define PHRASE(...) phrase((char[PHRASE_SIZE]){ 0 }, __VA_ARGS__)
const char *phrase(char *out, const char *format, ...) PRINTF_LIKE(2);

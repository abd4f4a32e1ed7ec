/* SPDX-License-Identifier: GPL-2.0-only */
/* Untrusted JSON Lines, one bounded line at a time. */
#pragma once

#include "util/json.h"

#define MAX_LINE_BYTES (64 * MIB)
#define MAX_LINE_VALUES 4000000
#define MAX_NESTING 32

#define PROBLEM_SIZE 256

struct reader {
	FILE *in;
	int64_t line; /* the number of the last line returned or refused */
	int64_t line_ends;
	char *text;
	size_t length;
	/* The first thing found wrong. Once it is set, whatever is read is to be thrown away. */
	char problem[PROBLEM_SIZE];
	bool torn; /* the input ended within a line */
};

/* The next object; NULL at the end, or with a problem. */
json_t *reader_next(struct reader *reader);
void reader_refuse(struct reader *reader, const char *format, ...) PRINTF_LIKE(2);
void reader_free(struct reader *reader);

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parts of the reader, whose input is not trusted. A value that is not as it should be is
 * refused and replaced with a harmless one, so that a caller checks once, after the whole line.
 */
#pragma once

#include "record/replay.h"

#define MAX_LINE_BYTES (256 * MIB)
#define MAX_TALLIES 131072 /* in one scope */
#define MAX_NOTES 256 /* features that are unavailable, or kinds of loss */

#define NOT_RECORDED "the recording does not hold it"

struct reader {
	FILE *in;
	int64_t line; /* the number of the last line returned or refused */
	int64_t line_ends;
	/* The first thing found wrong. Once it is set, whatever is read is to be thrown away. */
	char problem[256];
	bool torn; /* the input ended within a line */
	struct line_buffers *buffers;
};

/* input.c: the next line's object, until the next call; NULL at the end, or with a problem. */
const struct parsed *reader_next(struct reader *reader);
void reader_free(struct reader *reader);
void reader_refuse(struct reader *reader, const char *format, ...) PRINTF_LIKE(2);

/* read_field.c: single values. */

/* Whether the field is neither null nor absent. */
static inline bool has_field(const struct parsed *object, const char *name)
{
	const struct parsed *value = parsed_get(object, name);

	return value && value->type != JSON_NULL;
}

/* A whole number from 0 to @max. @what names the value in a refusal. */
int64_t read_value(struct reader *reader, const struct parsed *value, const char *what,
		   int64_t max);
int64_t read_number(struct reader *reader, const struct parsed *object, const char *name,
		    int64_t max);
/* The same, or UNKNOWN for a field that is null or absent. */
int64_t read_optional(struct reader *reader, const struct parsed *object, const char *name,
		      int64_t max);
/* The text comes back escaped, on the heap. */
char *read_text(struct reader *reader, const struct parsed *object, const char *name);
void read_setting(struct reader *reader, const struct parsed *value, const char *name, char *text);
/* The strings and lists of @owner must start empty. */
void read_fields(struct reader *reader, const struct parsed *object, const struct field *fields,
		 void *owner);
/* These return NULL, which counts as empty, if the field is refused. */
const struct parsed *read_object(struct reader *reader, const struct parsed *object,
				 const char *name, size_t max);
const struct parsed *read_array(struct reader *reader, const struct parsed *object,
				const char *name, size_t max);

/* Visit each entry of an array field, and stop at a refusal. */
#define entries_for_each(entry, reader, object, name, max)                               \
	for (const struct parsed *entry##_array = read_array(reader, object, name, max), \
				 *entry = NULL;                                          \
	     !*(reader)->problem && ((entry) = parsed_next(entry##_array, entry));)

/* read.c: whole lines. */

void read_header(struct reader *reader, struct header *header, const struct parsed *line);

/* These give a recording of the first release today's shape. */
void first_release_interval(struct interval *interval);
void first_release_without_summary(struct recording *recording);

/* Each of these adds to @interval. */
void read_change(struct reader *reader, const struct parsed *object, struct interval *interval);
void read_oom_kill(struct reader *reader, const struct parsed *object, struct interval *interval);
void read_interval(struct reader *reader, struct header *header, const struct parsed *line,
		   struct interval *interval);
/* The summary replaces all that the lines before it added up to. */
void read_summary(struct reader *reader, struct recording *recording, const struct parsed *line);
/* Mark as absent whatever the header promises of @home and @object lacks, so that it is not 0. */
void note_absent_series(struct header *header, const struct parsed *object, enum series_home home);

/* replay.c: tell the caller that no episode can go on here. */
void replay_break(struct replay *replay, bool is_new_machine);

/*
 * join.c: one recording from segments that different runs wrote. While a segment is read, the
 * recording has its header, so each part is judged by its own machine and measurements.
 */

/* Call this before each interval of a folder is added. It may add changes of settings to it. */
void join_interval(struct replay *replay, struct interval *next);
/* Give the recording the header for all of it, and remark on the parts that measured less. */
void join_finish(struct replay *replay);

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fields of an untrusted object. One that is not as it should be is refused,
 * and gives a harmless value, so that a caller checks once, after the whole line.
 */
#pragma once

#include "record/read_line.h"

/* Far beyond any real figure, and small enough for a few of them to be added. */
#define MAX_FIGURE (1LL << 60)

/* @what names the value in a refusal. */
int64_t read_value(struct reader *reader, const json_t *value, const char *what, int64_t max);
/* From 0 to @max. */
int64_t read_number(struct reader *reader, const json_t *object, const char *name, int64_t max);
/* The same, or UNKNOWN for a field that is null or absent. */
int64_t read_optional(struct reader *reader, const json_t *object, const char *name, int64_t max);
/* NO_NODE for null. */
int read_node(struct reader *reader, const json_t *object, const char *name);
/* False if absent. */
bool read_flag(struct reader *reader, const json_t *object, const char *name);
/* The index in @names. A name from a later version reads as "unknown", where that is one. */
int read_name(struct reader *reader, const json_t *object, const char *name,
	      const char *const *names);

/* Escaped, and on the heap. The optional one is NULL for a field that is null or absent. */
char *read_text(struct reader *reader, const json_t *object, const char *name);
char *read_optional_text(struct reader *reader, const json_t *object, const char *name);

/* NULL, which Jansson takes as empty, if it is refused. */
json_t *read_object(struct reader *reader, const json_t *object, const char *name, size_t max);

/* Neither null nor absent. */
bool has_field(const json_t *object, const char *name);

/* A walk over an array field, which stops at a refusal. */
struct walk {
	struct reader *reader;
	json_t *array, *entry;
	size_t next;
};

struct walk walk_array(struct reader *reader, const json_t *object, const char *name, size_t max);
bool walk_next(struct walk *walk);

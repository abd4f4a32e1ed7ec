/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How records are laid out. Each member of a struct is described once, as a field, and is written,
 * read and freed by that description.
 */
#pragma once

#include "util/json.h"

enum field_type {
	FIELD_NUMBER, /* an int or an int64_t */
	FIELD_NUMBER_OR_NULL, /* the same, with null for UNKNOWN */
	FIELD_NODE, /* an int, with null for NO_NODE */
	FIELD_FLAG, /* a bool, or an int that is 0 or 1 */
	FIELD_NAME, /* an int or an enum, which is spelled as its entry in @names */
	FIELD_BUCKET, /* an int, which is spelled as its bucket_below_ns() */
	FIELD_PRESENCE, /* a bool that says whether the field of this name was there to be read */
	FIELD_TEXT, /* a string on the heap */
	FIELD_TEXT_OR_NULL,
	FIELD_CHARS, /* a string in an array */
	FIELD_SET, /* a struct idset, spelled as a list such as "0-3,8" */
	FIELD_SET_OR_NULL, /* the same, with null for an empty one */
	FIELD_SETTING, /* an array of SETTING_SIZE, spelled as a number where it holds one */
	FIELD_PLACEMENT, /* a struct placement, spelled as its shares in order of node */
	FIELD_OBJECT, /* a struct with @fields of its own */
	FIELD_LIST, /* a pointer to such structs on the heap */
	FIELD_ARRAY, /* an array with room for @max of them */
};

/* A list of fields ends with one that has no name. */
struct field {
	const char *name;
	enum field_type type;
	size_t offset, size; /* the size of a list or an array is that of one entry */
	const char *const *names; /* ends with NULL */
	int64_t max; /* the largest number or the most entries that a reader accepts; or 0 */
	const struct field *fields; /* one that is named "" makes each entry a bare value */
	size_t count_offset; /* of the size_t that counts the entries */
	/* If it has a size, the field is left out while this other member is all zeros. */
	struct {
		size_t offset, size;
		bool is_of_root; /* the member is one of the outermost struct */
	} guard;
	bool is_null_if_left_out;
	bool is_optional; /* a reader may find it left out, as it may any that has a guard */
};

/* FIELD(struct stall, pid, "pid", NUMBER) */
#define FIELD(owner, member, name, type, ...)                                              \
	{                                                                                  \
		name, FIELD_##type, offsetof(owner, member), sizeof(((owner *)0)->member), \
			__VA_ARGS__                                                        \
	}

/* The member of @object that @field describes, as an lvalue of the given C type. */
#define MEMBER(type, object, field) (*(type *)((char *)(object) + (field)->offset))
/* The number of entries in a list or an array, as an lvalue. */
#define NR_ENTRIES(object, field) (*(size_t *)((char *)(object) + (field)->count_offset))

#define fields_for_each(each, list) for (const struct field *each = (list); (each)->name; (each)++)

/* The entry at @index of a list or an array. */
void *field_entry(const struct field *field, const void *owner, size_t index);

/* Set the fields of @owner in @object, and return that. */
json_t *add_fields(json_t *object, const struct field *fields, const void *owner);
/* A new array with an object for each of @items. */
#define RECORDS_TO_JSON(fields, items, count) \
	records_to_json(fields, items, count, sizeof(*(items)))
json_t *records_to_json(const struct field *fields, const void *items, size_t count, size_t size);
json_t *setting_to_json(const char *text);

/* A bound on the text that add_fields() makes, if each value takes @value_size beside strings. */
int64_t fields_size(const struct field *fields, const void *owner, int64_t value_size);

/* Release the strings and lists of @owner, but not @owner itself. */
void fields_free(const struct field *fields, void *owner);

/* The fields of each part of a recording. */

#define RECORDING_FORMAT 1

/* Far beyond any real figure, and small enough for a few of them to be added. */
#define MAX_FIGURE (1LL << 60)
#define MAX_ENTRIES (16 * MAX_ROWS) /* rows in a table, findings, or PIDs in a service */

extern const struct field header_fields[], unavailable_fields[], host_node_fields[];
extern const struct field stall_fields[], oom_kill_fields[], change_fields[], clock_step_fields[];
extern const struct field node_sample_fields[], contents_fields[], finding_fields[];
extern const struct field service_fields[], guest_node_fields[], share_fields[];
extern const struct field row_fields[]; /* those that the rows of every table have */

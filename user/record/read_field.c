// SPDX-License-Identifier: GPL-2.0-only
#include "record/read_field.h"

#include <inttypes.h>
#include <math.h>

#include "model/series.h"
#include "util/text.h"

static void refuse(struct reader *reader, const json_t *value, const char *name, const char *due)
{
	if (value)
		reader_refuse(reader, "\"%s\" should be %s", name, due);
	else
		reader_refuse(reader, "\"%s\" is missing", name);
}

bool has_field(const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	return value && !json_is_null(value);
}

int64_t read_value(struct reader *reader, const json_t *value, const char *what, int64_t max)
{
	int64_t number = json_is_integer(value) ? json_integer_value(value) : -1;
	double real = json_real_value(value);
	char due[64];

	/* Tools that rewrite JSON spell some whole numbers as 1e+17 or 5.0. */
	if (json_is_real(value) && real >= 0 && real < 0x1p63 && real == floor(real))
		number = (int64_t)real;
	if (number >= 0 && number <= max)
		return number;
	snprintf(due, sizeof(due), "a whole number from 0 to %" PRId64, max);
	refuse(reader, value, what, due);
	return 0;
}

int64_t read_number(struct reader *reader, const json_t *object, const char *name, int64_t max)
{
	return read_value(reader, json_object_get(object, name), name, max);
}

int64_t read_optional(struct reader *reader, const json_t *object, const char *name, int64_t max)
{
	return has_field(object, name) ? read_number(reader, object, name, max) : UNKNOWN;
}

int read_node(struct reader *reader, const json_t *object, const char *name)
{
	if (json_is_null(json_object_get(object, name)))
		return NO_NODE;
	return (int)read_number(reader, object, name, NODE_IDS - 1);
}

bool read_flag(struct reader *reader, const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	if (value && !json_is_boolean(value))
		refuse(reader, value, name, "true or false");
	return json_is_true(value);
}

static const char *read_string(struct reader *reader, const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	if (!json_is_string(value))
		refuse(reader, value, name, "a string");
	return json_string_value(value) ?: "";
}

int read_name(struct reader *reader, const json_t *object, const char *name,
	      const char *const *names)
{
	const char *text = read_string(reader, object, name);
	int index = name_index(names, text);

	if (index < 0)
		index = name_index(names, "unknown");
	if (index < 0)
		reader_refuse(reader, "\"%s\" is \"%.40s\", which only a newer numatrace may know",
			      name, text);
	return index < 0 ? 0 : index;
}

char *read_text(struct reader *reader, const json_t *object, const char *name)
{
	return text_escaped(read_string(reader, object, name));
}

char *read_optional_text(struct reader *reader, const json_t *object, const char *name)
{
	return has_field(object, name) ? read_text(reader, object, name) : NULL;
}

static json_t *within_limit(struct reader *reader, json_t *value, const char *name, size_t max)
{
	if (json_array_size(value) + json_object_size(value) <= max)
		return value;
	reader_refuse(reader, "\"%s\" has more entries than the limit of %zu", name, max);
	return NULL;
}

static json_t *read_array(struct reader *reader, const json_t *object, const char *name, size_t max)
{
	json_t *value = json_object_get(object, name);

	if (json_is_array(value))
		return within_limit(reader, value, name, max);
	refuse(reader, value, name, "an array");
	return NULL;
}

json_t *read_object(struct reader *reader, const json_t *object, const char *name, size_t max)
{
	json_t *value = json_object_get(object, name);

	if (json_is_object(value))
		return within_limit(reader, value, name, max);
	refuse(reader, value, name, "an object");
	return NULL;
}

struct walk walk_array(struct reader *reader, const json_t *object, const char *name, size_t max)
{
	return (struct walk){ reader, read_array(reader, object, name, max) };
}

bool walk_next(struct walk *walk)
{
	walk->entry = json_array_get(walk->array, walk->next++);
	return walk->entry && !*walk->reader->problem;
}

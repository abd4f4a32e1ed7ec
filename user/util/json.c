// SPDX-License-Identifier: GPL-2.0-only
#include "util/json.h"

#include <sys/random.h>

#include "util/text.h"

void json_seed(void)
{
	size_t seed;

	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) != sizeof(seed))
		seed = now_ns();
	json_object_seed(seed | 1);
}

json_t *json_text(const char *raw)
{
	char *text AUTO_FREE = raw ? text_escaped(raw) : NULL;

	return text ? json_string(text) : json_null();
}

json_t *json_figure(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

void json_put_figure(json_t *object, const char *key, int64_t value)
{
	json_object_set_new(object, key, json_figure(value));
}

json_t *json_idset(const struct idset *set)
{
	json_t *array = json_array();

	idset_for_each(id, set)
		json_array_append_new(array, json_integer(id));
	return array;
}

int json_print_line(FILE *out, json_t *value)
{
	int err = 0;

	if (!value)
		return -ENOMEM;
	if (json_dumpf(value, out, JSON_COMPACT) || fputc('\n', out) < 0 || fflush(out))
		err = -errno;
	json_decref(value);
	return err;
}

json_t *json_texts(char *const *raw, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_text(raw[i]));
	return array;
}

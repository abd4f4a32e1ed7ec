// SPDX-License-Identifier: GPL-2.0-only
#include "util/json.h"

#include <errno.h>
#include <stdlib.h>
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
	json_t *value;
	char *text;

	if (!raw)
		return json_null();
	text = text_escaped(raw);
	value = json_string(text);
	free(text);
	return value;
}

json_t *json_figure(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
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

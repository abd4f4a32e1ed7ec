// SPDX-License-Identifier: GPL-2.0-only
#include "record/segment_name.h"

#include <time.h>

#define UP_TO_SECONDS "numatrace-%Y%m%dT%H%M%S."

static const char *const endings[NR_SEGMENT_FORMS] = {
	[SEGMENT_PLAIN] = ".jsonl",
	[SEGMENT_COMPRESSED] = ".jsonl.zst",
	[SEGMENT_DRAFT] = ".part",
};

const char *segment_name(char *out, int64_t start_unix_ns, enum segment_form form)
{
	time_t seconds = start_unix_ns / NS_PER_S;
	struct tm utc;
	size_t length = strftime(out, SEGMENT_NAME_SIZE, UP_TO_SECONDS, gmtime_r(&seconds, &utc));

	snprintf(out + length, SEGMENT_NAME_SIZE - length, "%09lldZ%s", start_unix_ns % NS_PER_S,
		 endings[form]);
	return out;
}

bool segment_name_parse(const char *name, int64_t *start_unix_ns, enum segment_form *form)
{
	struct tm utc = {};
	const char *fraction = strptime(name, UP_TO_SECONDS, &utc);
	int64_t ns;
	char *end;

	if (!fraction || __builtin_mul_overflow(timegm(&utc), NS_PER_S, &ns) ||
	    __builtin_add_overflow(ns, strtoll(fraction, &end, 10), &ns) || ns < 0 || !*end)
		return false;
	for (*form = 0; *form < NR_SEGMENT_FORMS; (*form)++) {
		if (strcmp(end + 1, endings[*form]) != 0)
			continue;
		*start_unix_ns = ns;
		return !strcmp(name, SEGMENT_NAME(ns, *form));
	}
	return false;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "util/units.h"

#include <ctype.h>
#include <math.h>

#define DIGITS "0123456789."

struct unit {
	const char *name;
	int64_t size;
};

static const char *format_in(char *out, int64_t value, const struct unit *units)
{
	const struct unit *unit = units;
	double scaled;

	if (value <= 0)
		return value ? "unknown" : "0";
	/* Take the next unit already where rounding would otherwise print "1024 KiB". */
	while (unit[1].name && value >= unit[1].size - unit->size / 2)
		unit++;
	scaled = (double)value / (double)unit->size;
	snprintf(out, UNIT_TEXT_SIZE, "%.*f %s", unit != units && scaled < 9.95, scaled,
		 unit->name);
	return out;
}

const char *format_bytes(char *out, int64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },	{ "KiB", KIB },	      { "MiB", MIB },
		{ "GiB", GIB }, { "TiB", GIB * KIB }, {},
	};

	return format_in(out, bytes, units);
}

const char *format_duration(char *out, int64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", NS_PER_US }, { "ms", NS_PER_MS }, { "s", NS_PER_S }, {},
	};

	return format_in(out, ns, units);
}

const char *format_figure(char *out, int64_t figure)
{
	snprintf(out, UNIT_TEXT_SIZE, "%lld", (long long)figure);
	return figure < 0 ? "unknown" : out;
}

const char *format_percent(char *out, int64_t part, int64_t whole)
{
	double percent;

	if (part < 0 || whole <= 0)
		return whole ? "unknown" : "-";
	percent = 100.0 * (double)part / (double)whole;
	if (part && percent < 1)
		return "<1%";
	if (part < whole && percent > 99)
		return ">99%";
	snprintf(out, UNIT_TEXT_SIZE, "%.0f%%", percent);
	return out;
}

int parse_integer(const char *text, int64_t min, int64_t max, int64_t *value)
{
	long long number;
	char *end;

	if (!isdigit((unsigned char)text[*text == '-']))
		return -EINVAL;
	errno = 0;
	number = strtoll(text, &end, 10);
	if (errno || *end || number < min || number > max)
		return -EINVAL;
	*value = number;
	return 0;
}

/* Read a number and its unit from the start of @text, and move past them. NULL on failure. */
static const struct unit *take_amount(const char **text, const struct unit *units, double *amount)
{
	const char *name = *text + strspn(*text, DIGITS);
	size_t length = strcspn(name, DIGITS);
	char *end;
	double number = strtod(*text, &end);

	if (end == *text || end != name)
		return NULL;
	*text = name + length;
	for (; units->name; units++) {
		if (strlen(units->name) != length || strncasecmp(name, units->name, length) != 0)
			continue;
		*amount = number * (double)units->size;
		return units;
	}
	return NULL;
}

static int round_amount(double amount, int64_t *value)
{
	if (amount >= 0x1p62)
		return -EINVAL;
	*value = llround(amount);
	return 0;
}

int parse_duration(const char *text, int64_t *ns)
{
	static const struct unit units[] = {
		{ "", NS_PER_S },
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ "w", 604800 * NS_PER_S },
		{},
	};
	double sum, part;
	const struct unit *unit = take_amount(&text, units, &sum);

	/* In 1h30 the 30 could be minutes or seconds, and 30m1h is probably a slip. */
	while (unit && *text) {
		const struct unit *larger = unit;

		unit = take_amount(&text, units, &part);
		if (!unit || !*unit->name || unit->size >= larger->size)
			return -EINVAL;
		sum += part;
	}
	return unit ? round_amount(sum, ns) : -EINVAL;
}

int parse_size(const char *text, int64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },		  { "K", KIB }, { "KiB", KIB },
		{ "M", MIB },	    { "MiB", MIB },	  { "G", GIB }, { "GiB", GIB },
		{ "T", GIB * KIB }, { "TiB", GIB * KIB }, {},
	};
	double amount;

	return take_amount(&text, units, &amount) && !*text ? round_amount(amount, bytes) : -EINVAL;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "record/write_scope.h"

#include "model/measured.h"
#include "model/series.h"

json_t *json_node(int node)
{
	return node == NO_NODE ? json_null() : json_integer(node);
}

static json_t *dimension_to_json(const struct dimension *dimension, int value)
{
	switch (dimension->type) {
	case DIMENSION_NAME:
		return json_string(dimension->names[value]);
	case DIMENSION_BOOLEAN:
		return json_boolean(value);
	case DIMENSION_BUCKET:
		return json_figure(bucket_below_ns(value));
	default:
		return json_node(value);
	}
}

static json_t *add_measures(json_t *object, const struct series_format *format,
			    struct figures figures)
{
	if (!figures.min_free_bytes)
		figures.min_free_bytes = UNKNOWN;
	for (const struct measure *measure = format->measures; measure->name; measure++)
		json_object_set_new(object, measure->name,
				    json_figure(FIGURE_FIELD(&figures, measure)));
	return object;
}

static json_t *list_to_json(const struct profile *profile, const struct scope *scope, int series)
{
	const struct series_format *format = &series_formats[series];
	json_t *array = json_array();

	scope_for_each(tally, scope, PATTERN(series)) {
		struct figures figures = measured_sum(profile, scope, tally->key);
		json_t *entry;

		/* Anonymous memory is a difference, which the edges of an interval can upset. */
		if (figures.count < 0 || (series == SERIES_CONTENTS && figures.bytes <= 0))
			continue;
		entry = json_object();
		for (const struct dimension *field = format->dimensions; field->name; field++)
			json_object_set_new(
				entry, field->name,
				dimension_to_json(field, KEY_FIELD(&tally->key, field)));
		json_array_append_new(array, add_measures(entry, format, figures));
	}
	return array;
}

static json_t *map_to_json(const struct profile *profile, const struct scope *scope, int series)
{
	const struct series_format *format = &series_formats[series];
	json_t *object = json_object();

	for (int member = 0; member < format->members; member++) {
		const char *name = format->dimensions->names[member];
		struct key key = KEY(series);
		struct figures figures;
		json_t *value;

		KEY_FIELD(&key, format->dimensions) = member;
		figures = scope_sum(scope, key);
		if (!format->feature && profile_lacks(profile, name))
			value = json_null();
		else if (format->shape == SHAPE_COUNTS)
			value = json_integer(figures.count);
		else
			value = add_measures(json_object(), format, figures);
		json_object_set_new(object, name, value);
	}
	return object;
}

json_t *series_to_json(const struct profile *profile, const struct scope *scope, int series)
{
	const struct series_format *format = &series_formats[series];

	if (format->feature && profile_lacks(profile, format->feature))
		return json_null();
	/* Only some processes are sampled, and an empty list would say "no memory". */
	if (series == SERIES_RESIDENT && !scope_next(scope, PATTERN(series), NULL))
		return json_null();
	if (format->shape == SHAPE_LIST)
		return list_to_json(profile, scope, series);
	return map_to_json(profile, scope, series);
}

json_t *scope_to_json(const struct profile *profile, const struct scope *scope, json_t *object)
{
	for (int series = 0; series < NR_SERIES; series++)
		if (series_in_scope(series))
			json_object_set_new(object, series_formats[series].name,
					    series_to_json(profile, scope, series));
	return object;
}

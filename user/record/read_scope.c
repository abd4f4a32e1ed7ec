// SPDX-License-Identifier: GPL-2.0-only
#include "record/read_scope.h"

#include "model/measured.h"
#include "model/series.h"

void mark_absent(struct profile *profile, const char *feature)
{
	profile_add_unavailable(profile, feature, "the recording does not hold it");
}

void check_scope_size(struct reader *reader, const struct scope *scope)
{
	if (scope->count > MAX_TALLIES)
		reader_refuse(reader, "more distinct counters than the limit of %d", MAX_TALLIES);
}

static int read_bucket(struct reader *reader, const json_t *entry, const char *name)
{
	int64_t below = read_optional(reader, entry, name, MAX_FIGURE);

	for (int bucket = 0; bucket < NR_BUCKETS; bucket++)
		if (bucket_below_ns(bucket) == below && json_object_get(entry, name))
			return bucket;
	reader_refuse(reader, "\"%s\" should be null, or 1000 times a power of two", name);
	return 0;
}

static int read_dimension(struct reader *reader, const json_t *entry, const struct dimension *field)
{
	switch (field->type) {
	case DIMENSION_NAME:
		return read_name(reader, entry, field->name, field->names);
	case DIMENSION_BOOLEAN:
		return read_flag(reader, entry, field->name);
	case DIMENSION_BUCKET:
		return read_bucket(reader, entry, field->name);
	default:
		return read_node(reader, entry, field->name);
	}
}

static struct figures read_measures(struct reader *reader, const struct profile *profile,
				    const json_t *entry, struct key key)
{
	const struct measure *measure = series_formats[key.series].measures;
	struct figures figures = {}, known = measured_sum(profile, &(struct scope){}, key);

	known.min_free_bytes = UNKNOWN;
	for (; measure->name; measure++)
		if (FIGURE_FIELD(&known, measure) != UNKNOWN || has_field(entry, measure->name))
			FIGURE_FIELD(&figures, measure) =
				read_number(reader, entry, measure->name, MAX_FIGURE);
	return figures;
}

static void read_list(struct reader *reader, struct profile *profile, const json_t *object,
		      int series, struct scope *scope)
{
	const struct series_format *format = &series_formats[series];

	for (struct walk walk = walk_array(reader, object, format->name, MAX_TALLIES);
	     walk_next(&walk);) {
		struct key key = KEY(series);

		for (const struct dimension *field = format->dimensions; field->name; field++)
			KEY_FIELD(&key, field) = read_dimension(reader, walk.entry, field);
		scope_add(scope, key, read_measures(reader, profile, walk.entry, key));
		check_scope_size(reader, scope);
	}
}

static void read_map(struct reader *reader, struct profile *profile, const json_t *object,
		     int series, struct scope *scope)
{
	const struct series_format *format = &series_formats[series];
	const json_t *map = has_field(object, format->name) ?
				    read_object(reader, object, format->name, SIZE_MAX) :
				    NULL;

	for (int member = 0; member < format->members; member++) {
		const char *name = format->dimensions->names[member];
		struct key key = KEY(series);
		struct figures figures = {};

		KEY_FIELD(&key, format->dimensions) = member;
		if (!has_field(map, name))
			mark_absent(profile, format->feature ?: name);
		else if (format->shape == SHAPE_COUNTS)
			figures.count = read_number(reader, map, name, MAX_FIGURE);
		else
			figures = read_measures(reader, profile, json_object_get(map, name), key);
		/* A map lists every member, but a scope has only those that counted something. */
		if (figures.count || figures.bytes || figures.ns || figures.max_ns)
			scope_add(scope, key, figures);
	}
}

void read_series(struct reader *reader, struct profile *profile, const json_t *object, int series,
		 struct scope *scope)
{
	const struct series_format *format = &series_formats[series];

	if (format->shape != SHAPE_LIST)
		read_map(reader, profile, object, series, scope);
	else if (has_field(object, format->name))
		read_list(reader, profile, object, series, scope);
	else if (series != SERIES_RESIDENT) /* which is null wherever it was not sampled */
		mark_absent(profile, format->feature);
}

void read_scope(struct reader *reader, struct profile *profile, const json_t *object,
		struct scope *scope)
{
	for (int series = 0; series < NR_SERIES; series++)
		if (series_in_scope(series))
			read_series(reader, profile, object, series, scope);
}

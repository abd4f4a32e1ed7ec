/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of every series and of its fields: the one table that all formats follow. */
#pragma once

#include "model/scope.h"

/* Each list ends with NULL, and follows the enum of its name. */
extern const char *const allocation_kind_names[],
	*const outcome_names[],
		*const remote_reason_names[],
			*const reclaimer_names[],
				*const room_names[],
					*const reclaim_action_names[],
						*const skip_cause_names[],
							*const content_names[],
								*const migration_reason_names[],
									*const scheduler_event_names[],
										*const oom_constraint_names[],
											*const grouping_names[],
												*const target_kind_names
													[];

/* The index of @name in such a list, or -1. */
int name_index(const char *const *names, const char *name);

enum dimension_type {
	DIMENSION_NODE, /* a number, or null for NO_NODE */
	DIMENSION_NAME,
	DIMENSION_BOOLEAN,
	DIMENSION_BUCKET, /* bucket_below_ns() */
};

struct dimension {
	const char *name;
	size_t offset; /* in struct key */
	enum dimension_type type;
	const char *const *names;
};

struct measure {
	const char *name;
	size_t offset; /* in struct figures */
};

enum series_shape {
	SHAPE_LIST, /* [{dimensions..., measures...}] */
	SHAPE_MAP, /* {"value of the one dimension": {measures...}} */
	SHAPE_COUNTS, /* {"value of the one dimension": count} */
};

struct series_format {
	const char *name;
	enum series_shape shape;
	/* The series is null without this feature. If NULL, each member of the map is a feature. */
	const char *feature;
	int members; /* of a map: how many of the dimension's names are always present */
	struct dimension dimensions[6]; /* both end with a NULL name */
	struct measure measures[6];
};

extern const struct series_format series_formats[NR_SERIES];

/* Those in every SCOPE. The others belong to the machine, to kswapd's wakers and to files. */
bool series_in_scope(int series);

#define KEY_FIELD(key, dimension) (*(int *)((char *)(key) + (dimension)->offset))
#define FIGURE_FIELD(figures, measure) (*(int64_t *)((char *)(figures) + (measure)->offset))

/* The upper bound of a histogram bucket; UNKNOWN for the last, which has none. */
int64_t bucket_below_ns(int bucket);

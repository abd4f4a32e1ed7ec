/* SPDX-License-Identifier: GPL-2.0-only */
/* Scopes from JSON, by the table in model/series.c. */
#pragma once

#include "model/profile.h"
#include "record/read_field.h"

#define MAX_TALLIES 131072

/* A series that @object lacks makes its feature unavailable in @profile: it is never 0. */
void read_series(struct reader *reader, struct profile *profile, const json_t *object, int series,
		 struct scope *scope);
/* Every series of a SCOPE. */
void read_scope(struct reader *reader, struct profile *profile, const json_t *object,
		struct scope *scope);
void check_scope_size(struct reader *reader, const struct scope *scope);
/* Name a feature as unavailable because the recording leaves it out. */
void mark_absent(struct profile *profile, const char *feature);

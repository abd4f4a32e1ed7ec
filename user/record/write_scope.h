/* SPDX-License-Identifier: GPL-2.0-only */
/* Scopes as JSON, by the table in model/series.c. */
#pragma once

#include "model/profile.h"
#include "util/json.h"

/* null for NO_NODE. */
json_t *json_node(int node);

/* null if the profile lacks the series' feature. */
json_t *series_to_json(const struct profile *profile, const struct scope *scope, int series);

/* Add every series of a SCOPE to @object, and return that. */
json_t *scope_to_json(const struct profile *profile, const struct scope *scope, json_t *object);

/* SPDX-License-Identifier: GPL-2.0-only */
/* A latency survey, as text and as JSON. */
#pragma once

#include "cmd/latency/survey.h"
#include "model/finding.h"

void survey_print(const struct survey *survey, const struct host *host,
		  const struct findings *findings, FILE *out);
json_t *survey_to_json(const struct survey *survey, const struct host *host,
		       const struct findings *findings);

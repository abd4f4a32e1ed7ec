/* SPDX-License-Identifier: GPL-2.0-only */
/* What a latency survey says about the machine. */
#pragma once

#include "cmd/latency/survey.h"
#include "model/finding.h"

void find_in_survey(const struct survey *survey, const struct host *host,
		    struct findings *findings);

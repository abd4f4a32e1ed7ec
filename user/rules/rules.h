/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "model/finding.h"
#include "model/interval.h"

/* Add what the window shows to @findings. Its rows must be ranked. */
void trace_findings(const struct window *window, struct findings *findings);

/* Whether a trace can make a finding with this id. */
bool is_trace_finding(const char *id);

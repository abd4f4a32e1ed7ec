/* SPDX-License-Identifier: GPL-2.0-only */
/* One trace, from its options to its report. */
#pragma once

#include "cmd/trace/options.h"

/* Returns the exit status. */
int trace_run(const struct trace_options *options);

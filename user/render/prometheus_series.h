/* SPDX-License-Identifier: GPL-2.0-only */
/* The metrics that come from series, and the two kinds of line that all metrics are made of. */
#pragma once

#include <stdio.h>

#include "model/interval.h"

/* Names are given without their "numatrace_". */
void metric_declare(FILE *out, const char *name, const char *type, const char *help);
/* A time is given in nanoseconds if @is_ns, and printed in seconds. UNKNOWN prints nothing. */
void metric_sample(FILE *out, const char *name, const char *labels, int64_t value, bool is_ns);

void metrics_of_series(FILE *out, const struct window *window);

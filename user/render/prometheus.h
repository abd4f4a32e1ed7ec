/* SPDX-License-Identifier: GPL-2.0-only */
/* A window's running totals as Prometheus metrics. See docs/monitoring.md. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"

/* On the heap. */
char *prometheus_text(const struct window *window, const struct finding_state *findings);

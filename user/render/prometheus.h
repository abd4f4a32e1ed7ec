/* SPDX-License-Identifier: GPL-2.0-only */
/* A window's running totals as Prometheus metrics. See docs/monitoring.md. */
#pragma once

#include "model/interval.h"

/*
 * Replace the file at @path in one step. Prints nothing, and returns a negative
 * errno on failure: -EINVAL if @path names something other than a regular file.
 */
int prometheus_write(const char *path, const struct window *window);

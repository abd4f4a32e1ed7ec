/* SPDX-License-Identifier: GPL-2.0-only */
/* One run or two as a single page, with no script and nothing to fetch. */
#pragma once

#include "model/recording.h"

/* @count is 1 or 2. */
void html_print(const struct recording *runs, int count, FILE *out);

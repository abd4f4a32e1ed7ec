/* SPDX-License-Identifier: GPL-2.0-only */
/* A count or an id that may be unknown, as text. */
#pragma once

#include <stdio.h>

#include "util/units.h"

/* The string lives until the end of the block, as that of BYTES() does. */
#define FIGURE(n) format_figure((char[UNIT_TEXT_SIZE]){ 0 }, n)

static inline const char *format_figure(char *out, int64_t figure)
{
	snprintf(out, UNIT_TEXT_SIZE, "%lld", (long long)figure);
	return figure < 0 ? "unknown" : out;
}

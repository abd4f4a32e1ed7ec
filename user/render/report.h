/* SPDX-License-Identifier: GPL-2.0-only */
/* The text report of a trace, live or replayed: the answer first, then the figures behind it. */
#pragma once

#include <stdio.h>

#include "model/profile.h"

void report_print(const struct profile *profile, FILE *out);

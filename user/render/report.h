/* SPDX-License-Identifier: GPL-2.0-only */
/* The text report of a trace, live or replayed: the answer first, then the figures behind it. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"

void report_print(const struct window *window, const struct findings *findings, FILE *out);

/* Add " Not looked at: ..." to the heap string *@text, if the trace has such gaps. */
void report_add_blind_spots(const struct header *header, char **text);

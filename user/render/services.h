/* SPDX-License-Identifier: GPL-2.0-only */
/* The table of services, for the report, the page and the metrics. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"

/*
 * How near one service's memory is to its threads, on the heap: that of the first finding about a
 * service, or else the one with the most remote memory in use. NULL if there is nothing to tell.
 */
char *services_headline(const struct window *window, const struct findings *findings);

/* Add a sentence to *@text on the services whose placement could not be judged. */
void services_add_blind_spots(const struct window *window, char **text);

/* The tables of the text report. */
void report_services(const struct window *window, FILE *out);
/* The same for a caller that has looked at services of any size, on any number of nodes. */
void report_service_tables(const struct window *window, FILE *out);
/* What --hot measured. It prints nothing for services that were sampled without it. */
void report_use(const struct window *window, FILE *out);

void metrics_of_services(FILE *out, const struct window *window);

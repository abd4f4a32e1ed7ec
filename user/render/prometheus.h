/* SPDX-License-Identifier: GPL-2.0-only */
/* A window's running totals as Prometheus metrics. See docs/monitoring.md. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"

/* No metric has more values of the label "service". */
#define EXPORTED_UNITS 10

/* What each unit's processes have suffered, those that have ended too. Start with zeros. */
struct service_harm {
	struct unit_harm *units; /* by name */
	size_t nr_units;
	struct unclaimed_harm *unclaimed; /* by PID */
	size_t nr_unclaimed;
	int64_t time_ns; /* when it was last settled */
};

/* Take in the next interval's processes, before the sieve has summed any of them. */
void service_harm_note(struct service_harm *harm, const struct interval *interval);
/* Once the window has that interval, give their harm to the units of its services. */
void service_harm_settle(struct service_harm *harm, const struct window *window);
void service_harm_free(struct service_harm *harm);

/* On the heap. */
char *prometheus_text(const struct window *window, const struct finding_state *findings,
		      const struct service_harm *harm);

void metrics_of_services(FILE *out, const struct window *window);
void metrics_of_harm(FILE *out, const struct header *header, const struct service_harm *harm);
/* NAME="VALUE", on the heap, for any text from outside. */
char *metric_label(const char *name, const char *raw);

/* The two kinds of line that all metrics are made of. Names are given without "numatrace_". */
void metric_declare(FILE *out, const char *name, const char *type, const char *help);
/* A time is given in nanoseconds if @is_ns, and printed in seconds. UNKNOWN prints nothing. */
void metric_sample(FILE *out, const char *name, const char *labels, int64_t value, bool is_ns);

/* SPDX-License-Identifier: GPL-2.0-only */
/* Two recordings side by side, as plain data that text, JSON and HTML all show. */
#pragma once

#include "model/recording.h"

enum basis {
	BASIS_COMMANDS, /* two whole runs of a command: elapsed time and totals */
	BASIS_TOTALS, /* windows of the same length */
	BASIS_RATES,
};

enum compared_unit { COMPARED_NS, COMPARED_BYTES, COMPARED_COUNT, COMPARED_SHARE };

struct difference {
	const char *name;
	char *values[2];
};

struct compared_figure {
	const char *section;
	char *id, *label;
	enum compared_unit unit;
	bool per_second;
	bool is_detail; /* not worth a line if neither run has any */
	double values[2]; /* or UNKNOWN */
};

struct compared_finding {
	const char *id;
	const struct finding *made[2]; /* NULL in a run that did not make it */
};

/* Borrows from the recordings. */
struct comparison {
	const struct recording *runs[2];
	enum basis basis;
	struct difference *differences;
	size_t nr_differences;
	struct compared_figure *figures;
	size_t nr_figures;
	struct compared_finding *findings;
	size_t nr_findings;
};

#define RUN_LETTER(run) ((run) ? "B" : "A")

void compare(struct comparison *comparison, const struct recording *a, const struct recording *b);
void comparison_free(struct comparison *comparison);

/* SPDX-License-Identifier: GPL-2.0-only */
/* A diagnosis, as the trace, doctor and where all give it. */
#pragma once

#include <stdio.h>

#include "util/base.h"
#include "util/json.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING };
extern const char *const severity_names[];

struct finding {
	char *id;
	enum severity severity;
	int *pids;
	size_t nr_pids;
	char *text; /* the figures and the cause */
	char *advice; /* what to change, and the trade-off */
};

struct findings {
	struct finding *items;
	size_t count;
};

/* Takes over @text and @advice, which are on the heap. */
struct finding *findings_add(struct findings *findings, const char *id, enum severity severity,
			     char *text, char *advice);
void finding_add_pid(struct finding *finding, int pid);
const struct finding *findings_find(const struct findings *findings, const char *id);
void findings_free(struct findings *findings);

/* Warnings first, each kind in the order in which it was added. */
void findings_print(const struct findings *findings, FILE *out);
json_t *findings_to_json(const struct findings *findings);

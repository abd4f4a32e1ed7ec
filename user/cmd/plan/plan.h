/* SPDX-License-Identifier: GPL-2.0-only */
/* What a plan is made from, and the three forms in which it is printed. */
#pragma once

#include "model/recording.h"
#include "place/cures.h"
#include "place/plan.h"
#include "render/document.h"
#include "util/clock.h"

struct plan_survey {
	struct recording recording; /* a live trace fills only its header and its window */
	bool is_recorded;
	struct demand *demands; /* the sum of each service's loads */
	size_t nr_demands;
};

/* Whether it was made in a PID namespace, from which the host's services cannot be seen. */
bool plan_survey_is_blind(const struct plan_survey *survey);

/* A form of the placement that survives a restart. */
struct lasting {
	const char *kind; /* "systemd", "container", "kubernetes", "numactl" and so on */
	char *text;
	struct commands lines;
};

/* Returns the forms that suit the service, on the heap. It has none if it needs no change. */
struct lasting *lasting_forms(const struct plan *plan, const struct occupant *occupant,
			      size_t *count);
void lasting_free(struct lasting *forms, size_t count);

void plan_report(struct document *doc, const struct plan *plan, const struct plan_survey *survey);
void plan_print_script(const struct plan *plan, const struct plan_survey *survey, FILE *out);
json_t *plan_to_json(const struct plan *plan, const struct plan_survey *survey);

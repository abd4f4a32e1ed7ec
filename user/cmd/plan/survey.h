/* SPDX-License-Identifier: GPL-2.0-only */
/* What a plan is made from: the services as a brief trace or a recording left them. */
#pragma once

#include "model/recording.h"
#include "place/plan.h"
#include "util/clock.h"

struct plan_survey {
	struct recording recording; /* a live trace fills only its header and its window */
	bool is_recorded;
	struct demand *demands; /* the sum of each service's loads */
	size_t nr_demands;
};

/* These complain and return an exit status on failure. */
int plan_survey_watch(struct plan_survey *survey, int64_t duration_ns, bool hot, bool no_bpf);
int plan_survey_read(struct plan_survey *survey, const char *path, struct moment since,
		     struct moment until);

/* Add the services that were there at the end, each with its mean load and its peak. */
void plan_survey_add_services(struct plan_survey *survey, struct plan *plan);
/* Whether it was made in a PID namespace, from which the host's services cannot be seen. */
bool plan_survey_is_blind(const struct plan_survey *survey);
void plan_survey_free(struct plan_survey *survey);

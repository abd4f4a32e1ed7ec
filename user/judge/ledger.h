/* SPDX-License-Identifier: GPL-2.0-only */
/* The judge's two halves: the ledger follows harm as it happens, and the states follow samples. */
#pragma once

#include "judge/judge.h"

void ledger_add(struct judge *judge, const struct interval *interval);
/* Add the findings of the episodes that are open. */
void ledger_active(const struct judge *judge, struct findings *findings);
/* End all episodes, and file them. */
void ledger_finish(struct judge *judge);
void ledger_free(struct judge *judge);

void states_add(struct judge *judge, const struct interval *interval);
void states_active(struct judge *judge, struct findings *findings);
void states_finish(struct judge *judge);
void states_free(struct judge *judge);

/* Tell of the start or the end of an episode, and keep in @told what is being said of it. */
void judge_announce(struct judge *judge, struct told *told, struct finding *finding, bool starts);
void judge_note_crossed(struct judge *judge, const char *id, enum severity severity);

/* Give a finding that has its text its one episode, of this many times a threshold. */
void finding_set_episode(struct finding *finding, const char *cause, double size, int64_t start_ns,
			 int64_t end_ns);
/* Add such a finding to the judge's, which takes it over. A state has its latest episode's cure. */
void judge_file(struct judge *judge, struct finding finding, bool is_state);

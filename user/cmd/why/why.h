/* SPDX-License-Identifier: GPL-2.0-only */
/* What "numatrace why" prints: single allocations, or their sums. */
#pragma once

#include "model/decision.h"
#include "render/stacks.h"

void decision_print(const struct decision *decision, bool with_stack, FILE *out);
json_t *decision_json(const struct decision *decision, bool with_stack);

/* The kernel's sums of allocations, added up over a whole run of "numatrace why --summary". */

/* Start with zeros, and set the first three. */
struct sums {
	int64_t every; /* each allocation that was taken stands for this many */
	struct folded folded;
	bool folds_failures; /* otherwise only what was allocated goes into the flame graph */
	struct total *totals;
	size_t count;
	json_t *places; /* in @totals, by all that sets a total apart */
};

void sums_add(struct sums *sums, const struct decision_sum *sum, const struct stack *stack);

/* Either of these ends the adding. They print nothing if nothing was added. */
void sums_print(struct sums *sums, FILE *out);
void sums_print_json(struct sums *sums, FILE *out);

/* This leaves @sums->folded to the caller. */
void sums_free(struct sums *sums);

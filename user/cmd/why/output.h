/* SPDX-License-Identifier: GPL-2.0-only */
/* What "numatrace why" prints. */
#pragma once

#include "model/decision.h"
#include "util/json.h"

/* The names of its flags, or their values where those are not known. The caller frees the list. */
json_t *gfp_flags_of(const struct decision *decision);
const char *task_of(const struct raw_decision *raw, char comm[COMM_SIZE + 1]);

void decision_print(const struct decision *decision, bool with_stack, FILE *out);
json_t *decision_json(const struct decision *decision, bool with_stack);

static inline size_t attempts_kept(const struct raw_decision *raw)
{
	return raw->nr_attempts > 1 ? 2 : raw->nr_attempts;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* A rule makes one finding of a trace. It is a pure function of the window. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"
#include "rules/thresholds.h"
#include "util/text.h"
#include "util/units.h"

/* One process, several that a rule holds for, or the whole trace. */
struct subject {
	const struct window *window;
	const struct scope *scope;
	const struct row
		*row; /* the process, or the weightiest of them; NULL for the whole trace */
	const char *who; /* only when describing: "mysqld (2214)" */
};

struct rule {
	const char *id;
	enum severity severity;
	bool (*holds)(const struct subject *subject);
	/* Set the text and the advice. */
	void (*describe)(const struct subject *subject, struct finding *finding);
	/*
	 * How much of the evidence a scope has. Where a rule holds for no process but
	 * for all together, it picks those to name. NULL if the rule is about the state
	 * of one process, which cannot be summed.
	 */
	int64_t (*evidence)(const struct scope *scope);
	/* Less specific rules about the same events. They make no finding where this one does. */
	const struct rule *replaces[4];
	/* If this is set, it replaces them only where it also returns true. */
	bool (*explains_all)(const struct subject *subject);
};

extern const struct rule reclaim_instead_of_remote_rule, reclaim_futile_rule, reclaim_skipped_rule,
	spilled_rule;
extern const struct rule bound_oom_rule, bound_reclaim_rule, swapped_with_room_rule,
	thp_reclaim_rule, memcg_limit_rule, machine_full_rule;
extern const struct rule resident_remote_rule, cpus_span_nodes_rule, balancing_cost_rule,
	remote_by_policy_rule, memoryless_node_rule;

static inline bool is_share(int64_t part, int64_t whole, int percent)
{
	return (double)part * 100 >= (double)whole * percent;
}

/* "412 ms in 1626 stalls, the longest 9.1 ms" */
#define STALL_PHRASE(stalls)                                                \
	PHRASE("%s in %lld stall%s, the longest %s", DURATION((stalls).ns), \
	       (long long)(stalls).count, PLURAL((stalls).count), DURATION((stalls).max_ns))
/* "node 1 (at least 470 MiB free)" */
#define ROOM_PHRASE(tally)                                      \
	PHRASE("node %d (at least %s free)", (tally)->key.peer, \
	       BYTES((tally)->figures.min_free_bytes))

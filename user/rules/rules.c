// SPDX-License-Identifier: GPL-2.0-only
#include "rules/rules.h"

#include <stdlib.h>
#include <string.h>

#include "rules/rule.h"
#include "rules/topology.h"

/* The costliest mistakes first. */
static const struct rule *const rules[] = {
	&bound_oom_rule,
	&swapped_with_room_rule,
	&resident_remote_rule,
	&cpus_span_nodes_rule,
	&reclaim_instead_of_remote_rule,
	&reclaim_futile_rule,
	&bound_reclaim_rule,
	&thp_reclaim_rule,
	&memcg_limit_rule,
	&machine_full_rule,
	&balancing_cost_rule,
	&reclaim_skipped_rule,
	&spilled_rule,
	&remote_by_policy_rule,
	&memoryless_node_rule,
};

bool is_trace_finding(const char *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (!strcmp(id, rules[i]->id))
			return true;
	return !strcmp(id, "single_node") || !strcmp(id, "numa_hidden");
}

/* Whether the rule holds, and no rule that replaces it does. */
static bool prevails(const struct rule *rule, const struct subject *subject)
{
	if (!rule->holds(subject))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const struct rule *const *lesser = rules[i]->replaces; *lesser; lesser++)
			if (*lesser == rule && rules[i]->holds(subject) &&
			    (!rules[i]->explains_all || rules[i]->explains_all(subject)))
				return false;
	return true;
}

struct concerned {
	const struct row **rows;
	size_t count;
};

static char *name_them(const struct concerned *concerned, size_t count)
{
	const struct row *first = count ? concerned->rows[0] : NULL;
	const char *name;

	if (!first)
		return xstrdup("The traced tasks");
	name = first->pid ? PHRASE("%s (%d)", first->name ?: "?", first->pid) :
			    PHRASE("%s", first->name ?: "?");
	if (count == 1)
		return xstrdup(name);
	return xasprintf("%s and %zu other process%s", name, count - 1, count > 2 ? "es" : "");
}

static void add_finding(const struct rule *rule, struct subject subject,
			const struct concerned *concerned, struct findings *findings)
{
	struct finding *finding = findings_add(findings, rule->id, rule->severity, NULL, NULL);
	char *who = name_them(concerned, rule->evidence ? concerned->count : 1);

	for (size_t i = 0; i < concerned->count; i++)
		if (concerned->rows[i]->pid)
			finding_add_pid(finding, concerned->rows[i]->pid);
	subject.who = who;
	rule->describe(&subject, finding);
	free(who);
	if (!rule->evidence && concerned->count > 1)
		text_append(&finding->text, " The like holds for %zu more.", concerned->count - 1);
}

/* Many small processes, as in a build, can together do what none does alone. */
static void apply_to_all(const struct rule *rule, const struct window *window,
			 struct findings *findings)
{
	struct subject all = { window, &window->sum.totals };
	struct concerned concerned = {};

	if (!rule->evidence || !prevails(rule, &all))
		return;
	rows_for_each(row, &window->sum.tables[TABLE_PROCESSES])
		if (rule->evidence(&row->scope) > 0)
			*APPEND(concerned.rows, concerned.count) = row;
	add_finding(rule, all, &concerned, findings);
	free(concerned.rows);
}

static void apply(const struct rule *rule, const struct window *window, struct findings *findings)
{
	struct concerned concerned = {};
	struct scope together = {};

	rows_for_each(row, &window->sum.tables[TABLE_PROCESSES]) {
		if (!prevails(rule, &(struct subject){ window, &row->scope, row }))
			continue;
		if (rule->evidence || !concerned.count)
			scope_merge(&together, &row->scope);
		*APPEND(concerned.rows, concerned.count) = row;
	}
	if (concerned.count)
		add_finding(rule, (struct subject){ window, &together, concerned.rows[0] },
			    &concerned, findings);
	else
		apply_to_all(rule, window, findings);
	scope_free(&together);
	free(concerned.rows);
}

void trace_findings(const struct window *window, struct findings *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		apply(rules[i], window, findings);
	find_hidden_numa(&window->header->host, findings);
}

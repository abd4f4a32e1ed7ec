// SPDX-License-Identifier: GPL-2.0-only
#include "judge/services.h"

#include "judge/rule.h"

static void apply(const struct rule *rule, const struct window *window, const struct row *row,
		  const struct assessment *assessment, struct plan *plan, struct findings *findings)
{
	char *who AUTO_FREE = xasprintf("%s (%d)", row->service->name, row->pid);
	struct subject subject = {
		window,	      &row->scope, .so_far = &row->scope,    .machine = window,
		.plan = plan, .row = row,  .assessment = assessment, .who = who
	};
	struct finding *finding;

	if (rule->harm(&subject) < 1)
		return;
	finding = findings_add(findings, rule->id, rule->severity, NULL, NULL);
	pids_add(&finding->pids, row->pid);
	rule->describe(&subject, finding);
	if (rule->advise)
		rule->advise(&subject, finding);
}

void service_findings(const struct window *window, struct findings *findings)
{
	struct plan plan CLEANUP(plan_free) = {};

	rows_for_each(row, &window->sum.tables[TABLE_SERVICES]) {
		struct assessment assessment CLEANUP(assessment_free) =
			assess(window, row->service);

		for (const struct rule *const *rule = rules; *rule; rule++)
			if ((*rule)->table == TABLE_SERVICES)
				apply(*rule, window, row, &assessment, &plan, findings);
	}
}

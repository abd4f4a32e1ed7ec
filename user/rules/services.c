// SPDX-License-Identifier: GPL-2.0-only
#include "rules/services.h"

#include "rules/rule.h"

static void apply(const struct rule *rule, const struct window *window,
		  const struct service *service, struct findings *findings)
{
	struct row row = { .pid = service->pid, .service = (struct service *)service };
	char *who AUTO_FREE = xasprintf("%s (%d)", service->name, service->pid);
	struct subject subject = { window, &row.scope, .so_far = &row.scope, .row = &row,
				   .who = who };
	struct finding *finding;

	if (rule->harm(&subject) < 1)
		return;
	finding = findings_add(findings, rule->id, rule->severity, NULL, NULL);
	finding_add_pid(finding, service->pid);
	rule->describe(&subject, finding);
}

void service_findings(const struct host *host, const struct service *services, size_t count,
		      struct findings *findings)
{
	struct header header = { *host, .has_table[TABLE_SERVICES] = true };
	struct window window = window_open(&header);

	host_for_each_node(node, host)
		*APPEND(window.sum.nodes, window.sum.nr_nodes) =
			(struct node_sample){ node->id, node->free_bytes, node->cache_bytes };
	for (const struct rule *const *rule = rules; *rule; rule++)
		for (size_t i = 0; (*rule)->table == TABLE_SERVICES && i < count; i++)
			apply(*rule, &window, &services[i], findings);
	interval_free(&window.sum);
}

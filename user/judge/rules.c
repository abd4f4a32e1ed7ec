// SPDX-License-Identifier: GPL-2.0-only
/* The lists of rules and of flows, and the arithmetic that the flows share. */
#include "judge/rule.h"
#include "model/interval.h"

const struct rule *const rules[] = {
	&service_stopped_rule,	&cpuset_apart_rule,	   &interleave_defeated_rule,
	&remote_access_rule,	&resident_remote_rule,	   &slow_access_rule,
	&resident_slow_rule,	&threads_apart_rule,	   &spread_over_nodes_rule,
	&cpus_span_nodes_rule,	&process_spans_nodes_rule, &node_crowded_rule,
	&remote_cache_rule,	&remote_executable_rule,   &vm_misaligned_rule,
	&ksm_across_nodes_rule, &device_remote_rule,	   NULL,
};

const struct flow_rule *const flows[NR_FLOW_RULES] = {
	&hugetlb_short_flow,	 &failed_flow,		 &futile_passes_flow,
	&passed_over_flow,	 &fragmented_flow,	 &skipped_flow,
	&balancing_flow,	 &futile_balancing_flow, &churn_flow,
	&promoting_flow,	 &refused_flow,		 &balancing_burst_flow,
	&balancing_returns_flow, &tiering_flow,		 &passed_over_info_flow,
	&spilled_flow,		 &asked_remote_flow,	 &memoryless_flow,
};

double flow_evidence(enum cause cause, const struct scope *scope)
{
	double evidence = 0;

	for (int i = 0; i < NR_FLOW_RULES; i++)
		if (flows[i]->cause == cause)
			evidence += (double)flows[i]->evidence(scope);
	return evidence > 0 ? evidence : 0;
}

double size_of_bytes(const struct subject *subject, int64_t bytes, struct key pattern,
		     struct share_of_node threshold)
{
	const struct field *node = series_formats[pattern.series].dimensions;
	const struct tally *most = NULL;

	if (bytes <= 0)
		return 0;
	while (node->name && node->offset != offsetof(struct key, node))
		node++;
	if (node->name)
		most = scope_largest(subject->scope, pattern);
	return (double)bytes / allowed_bytes(threshold, node_size(&subject->window->header->host,
								  most ? most->key.node : NO_NODE));
}

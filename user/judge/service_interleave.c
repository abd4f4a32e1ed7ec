// SPDX-License-Identifier: GPL-2.0-only
/* A service whose policy asked for an even spread, and did not get it. */
#include "judge/rule.h"
#include "model/words.h"

static double uneven_harm(const struct subject *subject)
{
	const struct service *service = subject->row->service;

	if (subject->assessment->placing != PLACED_UNEVENLY)
		return 0;
	return 1 + (double)service->memory.bytes / GIB;
}

static void describe_uneven(const struct subject *subject, struct finding *finding)
{
	const struct host *host = &subject->window->header->host;
	const struct service_mapping *mapping = defeated_mapping(host, subject->row->service);
	int node = neglected_node(host, mapping);
	const struct node_sample *sample = interval_node(&subject->window->sum, node);
	struct share most = placement_largest(&mapping->memory);
	char *words AUTO_FREE = mapping_part_words(mapping, mapping->memory.bytes);

	finding->text = xasprintf(
		"%s asked for an even spread (%s) of %s, but %s is on node %d and %s on "
		"node %d. The kernel passes over a node that is full, even if only of old cache.",
		subject->who, mapping->policy, words, PERCENT(most.bytes, mapping->memory.bytes),
		most.node, PERCENT(placement_on(&mapping->memory, node), mapping->memory.bytes),
		node);
	if (sample && sample->cache_bytes > 0)
		text_append(&finding->text, " Node %d has %s of page cache and %s free.", node,
			    BYTES(sample->cache_bytes), BYTES(sample->free_bytes));
	finding->advice = xstrdup(
		"Stop it, drop the cache (sync; sysctl vm.drop_caches=3), and start it again with the "
		"same policy. If it can, let it fill its memory as it starts, before new cache takes "
		"the room.");
	cure_withheld(finding,
		      "that takes a restart, and every service must then read its cache again");
	name_service(finding, subject->row->service);
}

const struct rule interleave_defeated_rule = {
	"interleave_defeated", SEVERITY_WARNING, TABLE_SERVICES,
	uneven_harm,	       describe_uneven,	 .is_sampled = has_known_sample,
};

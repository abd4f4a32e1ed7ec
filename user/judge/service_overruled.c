// SPDX-License-Identifier: GPL-2.0-only
/* A service whose policy the kernel has overruled, by passing a node over or by merging. */
#include "judge/rule.h"
#include "model/words.h"

/* A service whose policy asked for an even spread, and did not get it. */

static double uneven_harm(const struct subject *subject)
{
	return harm_of_bytes(subject->row->service->memory.bytes);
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

const struct rule interleave_defeated_rule = { "interleave_defeated", describe_uneven,
					       .placing = PLACED_UNEVENLY, .harm = uneven_harm };

/* A placed service whose pages KSM has replaced by equal ones on other nodes. */

static int64_t remote_merged_bytes(const struct service *service)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < service->nr_mappings; i++)
		bytes += service->mappings[i].merged_remote_bytes;
	return bytes;
}

static double merged_harm(const struct subject *subject)
{
	return harm_of_bytes(remote_merged_bytes(subject->row->service));
}

static void describe_merged(const struct subject *subject, struct finding *finding)
{
	const struct service *service = subject->assessment->service;
	int64_t bytes = remote_merged_bytes(service);

	finding->text = xasprintf(
		"KSM has merged %s of the %s of %s with equal pages on other nodes, so %s of its "
		"memory is remote whatever its policy says.",
		BYTES(bytes), BYTES(service->memory.bytes), subject->who,
		PERCENT(bytes, service->memory.bytes));
	name_service(finding, service);
	if (!is_share(bytes, service->memory.bytes, SPREAD_REMOTE_PERCENT))
		finding->severity = SEVERITY_INFO;
}

/* The copies of so many merged bytes are to end up on these nodes. */
struct copies {
	struct idset nodes;
	int64_t bytes;
};

static void add_copies(const struct host *host, const struct service *service,
		       struct copies **copies, size_t *count)
{
	for (size_t i = 0; i < service->nr_mappings; i++) {
		const struct service_mapping *mapping = &service->mappings[i];
		struct idset nodes = policy_nodes(mapping->policy);

		if (!mapping->merged_bytes)
			continue;
		if (idset_is_empty(&nodes))
			nodes = host_nodes_of_cpus(host, &service->allowed_cpus);
		*APPEND(*copies, *count) = (struct copies){ nodes, mapping->merged_bytes };
	}
}

/* Whether some service's nodes lack room for the copies of all who are kept to those nodes. */
static bool overfills_a_home(const struct window *machine)
{
	struct copies *copies AUTO_FREE = NULL;
	size_t count = 0;

	rows_for_each(row, &machine->sum.tables[TABLE_SERVICES])
		if (has_current_sample(machine, row))
			add_copies(&machine->header->host, row->service, &copies, &count);
	for (size_t i = 0; i < count; i++) {
		int64_t room = 0, bytes = 0;

		idset_for_each(node, &copies[i].nodes)
			room = figure_sum(room, MAX(room_on(machine, node), 0));
		for (size_t j = 0; j < count; j++)
			if (idset_is_within(&copies[j].nodes, &copies[i].nodes))
				bytes = figure_sum(bytes, copies[j].bytes);
		if (!is_share(room, bytes, ROOM_PERCENT))
			return true;
	}
	return false;
}

static void advise_on_merging(const struct subject *subject, struct finding *finding)
{
	const struct window *machine = subject->machine;
	int64_t saved = subject->row->service->ksm_saved_bytes, room = 0;

	host_for_each_node(node, &machine->header->host)
		room = figure_sum(room, MAX(room_on(machine, node->id), 0));
	text_join(&finding->advice, " ",
		  "Let KSM merge only within a node, and set merge_across_nodes to 0 at each boot "
		  "too. It must first unmerge everything, which takes %s until it has "
		  "merged again.",
		  BYTES(saved));
	if (!is_share(room, saved, ROOM_PERCENT))
		cure_withheld(finding, "the machine has no room for that");
	else if (overfills_a_home(machine))
		cure_withheld(finding, "a service's own nodes have no room for its copies");
	else if (machine->header->target != TARGET_MACHINE)
		cure_withheld(
			finding,
			"that displaces other services too, which a trace of the whole machine would show");
	else
		cure_by_unmerging(finding, machine);
}

const struct rule ksm_across_nodes_rule = { "ksm_across_nodes", describe_merged, advise_on_merging,
					    .placing = PLACED_MERGED_AWAY, .harm = merged_harm };

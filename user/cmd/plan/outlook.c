// SPDX-License-Identifier: GPL-2.0-only
/* What a plan comes to, for each of its forms. */
#include "cmd/plan/output.h"

#include <sys/param.h>

#include "model/assessment.h"
#include "model/words.h"

bool has_remote_share(const struct occupant *occupant)
{
	return service_is_known(occupant->service) &&
	       (occupant->lifted_bytes || !service_is_all_slow(occupant->service));
}

struct outlook outlook_of(const struct plan *plan)
{
	struct outlook outlook = {};
	double weights = 0;

	occupants_for_each(occupant, plan) {
		double weight = MAX(occupant->load, (double)IDLE_LOAD / FULL_LOAD);

		outlook.moved_bytes =
			figure_sum(outlook.moved_bytes, choice_of(occupant)->moved_bytes);
		if (!(occupant->is_large || occupant->chosen) || !has_remote_share(occupant))
			continue;
		weights += weight;
		outlook.remote_before += weight * occupant->choices->remote_share;
		outlook.remote_after += weight * choice_of(occupant)->remote_share;
	}
	outlook.remote_before = weights > 0 ? outlook.remote_before / weights : UNKNOWN;
	outlook.remote_after = weights > 0 ? outlook.remote_after / weights : UNKNOWN;
	return outlook;
}

double site_load(const struct plan *plan, size_t site, bool after)
{
	double load = plan->sites[site].neighbour_load;

	occupants_for_each(occupant, plan)
		load += occupant->load *
			occupant->choices[after ? occupant->chosen : 0].cpu_shares[site];
	return load;
}

int64_t site_free_bytes(const struct plan *plan, const struct plan_survey *survey, size_t site,
			bool after)
{
	const struct interval *end = &survey->recording.window.sum;
	int64_t bytes = UNKNOWN;

	for (size_t i = 0; i < end->nr_nodes; i++)
		if (end->nodes[i].node == plan->sites[site].node->id)
			bytes = end->nodes[i].free_bytes;
	if (!after || bytes < 0)
		return bytes;
	occupants_for_each(occupant, plan)
		bytes -= choice_of(occupant)->growth[site];
	return MAX(bytes, 0);
}

char *reason_of(const struct plan *plan, const struct occupant *occupant)
{
	const struct choice *now = occupant->choices;

	if (!occupant->chosen)
		return xstrdup(hold_words(occupant->hold));
	if (is_cpuset_apart(plan->host, occupant->service))
		return xstrdup("its cpuset keeps its memory away from its CPUs");
	if (occupant->lifted_bytes)
		return xstrdup(occupant->service->use.state == USE_KNOWN ?
				       "it uses memory on a slow tier" :
				       "much of its memory is on a slow tier for no reason");
	if (occupant->spread)
		return xstrdup("it fits no single node");
	if (occupant->spans)
		return xstrdup("it is pinned to CPUs of several nodes");
	if (occupant->is_misplaced)
		return xasprintf("about %.0f%% of its accesses are remote",
				 100 * now->remote_share);
	if (choice_of(occupant)->sites == occupant->wanted)
		return xstrdup("it makes heavy use of a device there");
	if (choice_of(occupant)->sites == SITE_BIT(occupant->home))
		return xstrdup("it could otherwise wander onto the others' nodes");
	return xasprintf("another service needs the CPUs or the room of node %d",
			 plan->sites[occupant->home].node->id);
}

const struct occupant **in_order(const struct plan *plan)
{
	const struct occupant **list = xcalloc(plan->count + 1, sizeof(struct occupant *));
	size_t count = 0;

	for (; count < plan->nr_moves; count++)
		list[count] = &plan->occupants[plan->order[count]];
	occupants_for_each(occupant, plan)
		if (!occupant->chosen)
			list[count++] = occupant;
	return list;
}

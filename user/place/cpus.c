// SPDX-License-Identifier: GPL-2.0-only
/* Which CPUs a plan gives a service. It gives none of a core that a busy service is pinned to. */
#include "place/plan.h"

#include <math.h>

/* One that was pinned to a number of CPUs gets as many again, and has them to itself. */
static bool gets_own_cpus(const struct occupant *occupant)
{
	return occupant->is_narrow && count_sites(choice_of(occupant)->sites) == 1;
}

/* The CPUs that were picked for busy services other than @occupant. */
static struct idset taken_cpus(const struct plan *plan, const struct occupant *occupant)
{
	struct idset taken = occupant->service->neighbour_cpus;

	occupants_for_each(other, plan) {
		bool is_repinned = other->choices && choice_of(other)->pins;

		if (other == occupant || other->load * FULL_LOAD < IDLE_LOAD ||
		    (is_repinned && !gets_own_cpus(other)))
			continue;
		if (is_repinned ? host_cpus_are_picked(plan->host, &other->cpus) :
				  other->has_picked_cpus)
			idset_add_all(&taken,
				      is_repinned ? &other->cpus : &other->service->allowed_cpus);
	}
	return taken;
}

static struct idset taken_cores(const struct plan *plan, const struct occupant *occupant)
{
	struct idset taken = taken_cpus(plan, occupant);

	return host_whole_cores(plan->host, &taken);
}

bool occupant_has_own_cpus(const struct plan *plan, const struct occupant *occupant)
{
	struct idset cpus = occupant->service->allowed_cpus, taken, nodes;

	nodes = host_nodes_of_cpus(plan->host, &cpus);
	if (idset_count(&nodes) != 1 || !host_splits_a_node(plan->host, &cpus))
		return false;
	taken = taken_cpus(plan, occupant);
	return !idset_meets(&cpus, &taken);
}

static struct idset allowed_cpus_of(const struct plan *plan, const struct service *service,
				    const struct idset *nodes)
{
	struct idset cpus = {};

	for (size_t site = 0; site < plan->nr_sites; site++)
		if (idset_has(nodes, plan->sites[site].node->id))
			idset_add_all(&cpus, &plan->sites[site].cpus);
	return !idset_is_empty(&service->cpuset_cpus) ? idset_common(&cpus, &service->cpuset_cpus) :
							cpus;
}

/* As many of @spare as it has now, and the same ones where it can. Empty if there are too few. */
static struct idset as_many_again(const struct occupant *occupant, const struct idset *spare)
{
	struct idset chosen = idset_common(spare, &occupant->service->allowed_cpus);
	int wanted = idset_count(&occupant->service->allowed_cpus);

	idset_for_each(cpu, spare)
		if (idset_count(&chosen) < wanted)
			idset_add(&chosen, cpu);
	return idset_count(&chosen) == wanted ? chosen : (struct idset){};
}

/* Empty if the others leave it too few on @nodes. */
static struct idset choose_cpus(const struct plan *plan, const struct occupant *occupant,
				const struct idset *nodes, const struct idset *taken)
{
	struct idset all = allowed_cpus_of(plan, occupant->service, nodes);
	struct idset spare = idset_without(&all, taken);
	struct idset reached;

	if (gets_own_cpus(occupant))
		return as_many_again(occupant, &spare);
	if (idset_equal(&all, &spare))
		return spare;
	reached = host_nodes_of_cpus(plan->host, &spare);
	if (idset_is_within(nodes, &reached) &&
	    has_cpus_for(occupant->service, llround(occupant->load * FULL_LOAD),
			 idset_count(&spare)))
		return spare;
	return (struct idset){};
}

static void drop_choice(struct occupant *occupant)
{
	occupant->choices[occupant->chosen] = occupant->choices[--occupant->nr_choices];
}

void occupant_drop_choices_without_cpus(struct occupant *occupant, const struct plan *plan)
{
	struct idset taken = taken_cores(plan, occupant);

	for (occupant->chosen = occupant->nr_choices - 1; occupant->chosen; occupant->chosen--) {
		struct idset nodes = plan_nodes(plan, choice_of(occupant)->sites);
		struct idset cpus = choose_cpus(plan, occupant, &nodes, &taken);

		if (choice_of(occupant)->pins && idset_is_empty(&cpus))
			drop_choice(occupant);
	}
}

static bool lacks_cpus(const struct occupant *occupant)
{
	return choice_of(occupant)->pins && idset_is_empty(&occupant->cpus);
}

bool plan_hand_out_cpus(struct plan *plan)
{
	bool all_have_some = true;

	/* Those that get CPUs of their own go first, so that the others keep off those too. */
	for (int own = 1; own >= 0; own--) {
		occupants_for_each(occupant, plan) {
			struct idset nodes = plan_nodes(plan, choice_of(occupant)->sites), taken;

			if (!choice_of(occupant)->pins || gets_own_cpus(occupant) != own)
				continue;
			taken = taken_cores(plan, occupant);
			occupant->cpus = choose_cpus(plan, occupant, &nodes, &taken);
			all_have_some &= !lacks_cpus(occupant);
		}
	}
	if (all_have_some)
		return true;
	occupants_for_each(occupant, plan) {
		if (lacks_cpus(occupant)) {
			drop_choice(occupant);
			occupant->chosen = 0;
		}
		occupant->cpus = (struct idset){};
	}
	/* Another move may have needed the room that one of those was to free. */
	if (!plan_find_order(plan, NULL))
		occupants_for_each(occupant, plan)
			occupant->chosen = 0;
	return false;
}

struct idset plan_cpus_of(const struct plan *plan, const struct occupant *occupant)
{
	struct idset nodes = plan_nodes_of(plan, occupant), taken, wider;
	struct idset cpus = occupant->service->allowed_cpus;

	if (occupant->restart_sites)
		return occupant->restart_cpus;
	if (choice_of(occupant)->pins)
		return occupant->cpus;
	if (!occupant->roams && occupant->hold != HOLD_TOO_LARGE)
		return cpus;
	taken = taken_cores(plan, occupant);
	wider = choose_cpus(plan, occupant, &nodes, &taken);
	if (!idset_is_empty(&wider))
		return wider;
	/* It needs more than the others leave, so it keeps what it has there. */
	wider = allowed_cpus_of(plan, occupant->service, &nodes);
	return idset_common(&wider, &cpus);
}

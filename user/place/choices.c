// SPDX-License-Identifier: GPL-2.0-only
/* The ways in which one service could be placed, within its own constraints. */
#include "place/plan.h"

/*
 * Costs are in CPUs: a service whose accesses are all remote costs as much as its load. The rest
 * are shares of that load, except where they are shares of a node.
 */
#define LEAST_WEIGHT 0.1
#define COST_OF_CHANGE 0.12
#define COST_OF_MOVING 0.15 /* as much as the largest service has */
#define COST_OF_MOVING_A_NODE 0.02
#define COST_OF_OVERRULING 0.2 /* an affinity that somebody has set */
#define COST_OF_DEFYING 0.5 /* a policy that goes on sending new pages elsewhere */
#define COST_OF_SPANNING 1.0
#define COST_OF_STRANDING 1.0 /* memory on a slow tier that could come up */
#define COST_OF_FAR_DEVICE 1.0 /* one that it uses heavily */
#define COST_OF_UNEVENNESS 1.5
/* Shares that differ by less than this are the same but for rounding. */
#define SAME_SHARE 0.001
#define EVEN_ENOUGH 0.1
#define NOTABLY_INTERLEAVED 0.1

/* Sets the choice's remote share, and returns the mean farness of its remote accesses. */
static double weigh_accesses(const struct shape *shape, struct choice *choice, const double *used)
{
	double remote = 0, far = 0;

	for (size_t from = 0; from < shape->plan->nr_sites; from++) {
		for (size_t to = 0; choice->cpu_shares[from] > 0 && to < shape->plan->nr_sites;
		     to++) {
			double accesses = from == to ? 0 : choice->cpu_shares[from] * used[to];

			remote += accesses;
			far += accesses > 0 ? accesses * shape->plan->sites[from].farness[to] : 0;
		}
	}
	choice->remote_share = remote / MAX(shape->used, 1);
	return remote > 0 ? far / remote : 1;
}

/* How far its largest part is above an even share. */
static double unevenness(const struct shape *shape)
{
	int count = 0, fewest = count_sites(shape->occupant->spread);
	int64_t most = 0;

	if (!shape->movable_bytes)
		return 0;
	for (size_t site = 0; site < shape->plan->nr_sites; site++) {
		count += shape->movable[site] >= shape->movable_bytes / 10;
		most = MAX(most, shape->movable[site]);
	}
	return (double)most / (double)shape->movable_bytes - 1.0 / MAX(count, fewest);
}

static void add_staying(struct shape *shape)
{
	struct occupant *occupant = shape->occupant;
	struct choice *choice = APPEND(occupant->choices, occupant->nr_choices);
	const struct service *service = occupant->service;
	double used[MAX_SITES], far;

	for (size_t site = 0; site < shape->plan->nr_sites; site++) {
		choice->cpu_shares[site] = threads_share_on(service->threads, service->nr_threads,
							    shape->plan->sites[site].node->id);
		used[site] = shape->used_movable[site] + shape->used_fixed[site];
		if (used[site] > used[occupant->home])
			occupant->home = (int)site;
	}
	far = weigh_accesses(shape, choice, used);
	/* The sample knows better, since it knows which process uses which private memory. */
	choice->remote_share = MIN(shape->used_remote / MAX(shape->used, 1), 1);
	occupant->meant_share = MIN(shape->meant_remote / MAX(shape->used, 1), 1);
	/* What is left beside its memory on a slow tier can be too little to be worth a move. */
	occupant->is_misplaced =
		occupant->lifted_bytes || (is_too_remote(occupant, choice) &&
					   (!(occupant->slow_bytes + occupant->device_bytes) ||
					    shape->bytes >= RESIDENT_BYTES));
	choice->cost =
		shape->weight * ((occupant->is_misplaced ? choice->remote_share * far : 0) +
				 (occupant->spans ? COST_OF_SPANNING : 0) +
				 (occupant->wanted ? COST_OF_FAR_DEVICE : 0) +
				 (occupant->lifted_bytes ? COST_OF_STRANDING : 0) +
				 (occupant->spread ? COST_OF_UNEVENNESS * unevenness(shape) : 0));
}

static bool has_room_by_its_threads(const struct shape *shape)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (shape->runs_on & shape->may_use & SITE_BIT(site) &&
		    shape_growth(shape, site, 1) <= shape->plan->sites[site].room.most_bytes)
			return true;
	return false;
}

/* Slow memory is nearer to some CPUs than to others, and stays behind when the threads move. */
static double cost_of_leaving_slow(const struct shape *shape, const struct choice *choice)
{
	const double *before = shape->occupant->choices->cpu_shares;
	double cost = 0;

	for (size_t to = 0; to < shape->plan->nr_sites; to++)
		for (size_t from = 0; shape->slow_shares[to] > 0 && from < shape->plan->nr_sites;
		     from++)
			cost += (choice->cpu_shares[from] - before[from]) * shape->slow_shares[to] *
				shape->plan->sites[from].farness[to];
	return MAX(cost, 0);
}

static void price(const struct shape *shape, struct choice *choice, double far)
{
	const struct occupant *occupant = shape->occupant;
	int64_t largest = MAX(shape->plan->largest_site_bytes, 1),
		largest_service = MAX(shape->plan->largest_service_bytes, 1);

	choice->cost = shape->weight * (COST_OF_CHANGE +
					(occupant->is_misplaced ? choice->remote_share * far : 0) +
					COST_OF_MOVING * (double)choice->moved_bytes /
						(double)largest_service) +
		       COST_OF_MOVING_A_NODE * (double)choice->moved_bytes / (double)largest;
	choice->cost += shape->weight * cost_of_leaving_slow(shape, choice);
	if (shape->preferred && !(shape->preferred & choice->sites))
		choice->cost += shape->weight * COST_OF_DEFYING;
	if (occupant->wanted && occupant->wanted != choice->sites)
		choice->cost += shape->weight * COST_OF_FAR_DEVICE;
	if (occupant->spans && !choice->pins)
		choice->cost += shape->weight * COST_OF_SPANNING;
	if (choice->pins && !occupant->roams && !occupant->spans && has_room_by_its_threads(shape))
		choice->cost += shape->weight * COST_OF_OVERRULING + COST_OF_MOVING_A_NODE;
}

static void add_choice(struct shape *shape, uint64_t sites)
{
	struct occupant *occupant = shape->occupant;
	struct choice choice = { sites, shape->runs_on != sites && !shape->keeps_affinity };
	int count = count_sites(sites);
	double used[MAX_SITES], movable = 0, far;

	array_for_each(known, occupant->choices, occupant->nr_choices)
		if (known->sites == sites)
			return;
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		movable += shape->used_movable[site];
	for (size_t site = 0; site < shape->plan->nr_sites; site++) {
		double share = sites & SITE_BIT(site) ? 1.0 / count : 0;

		choice.cpu_shares[site] = choice.pins ? share : occupant->choices->cpu_shares[site];
		choice.growth[site] = shape_growth(shape, site, share);
		choice.moved_bytes += MAX(
			(int64_t)(share * (double)shape->movable_bytes) - shape->movable[site], 0);
		choice.moved_huge_bytes +=
			MAX((int64_t)(share * (double)shape->huge_bytes) - shape->huge[site], 0);
		used[site] = share * movable + shape->used_fixed[site];
	}
	far = weigh_accesses(shape, &choice, used);
	if (choice.remote_share > occupant->choices->remote_share + SAME_SHARE ||
	    (!choice.pins && !choice.moved_bytes))
		return;
	if (occupant->anchors & ~sites) {
		shape->is_anchored = true;
		return;
	}
	price(shape, &choice, far);
	*APPEND(occupant->choices, occupant->nr_choices) = choice;
	if (count == 1 && choice.growth[first_site(sites)] <=
				  shape->plan->sites[first_site(sites)].room.most_bytes)
		occupant->reach |= sites;
}

static bool may_go_to(const struct shape *shape, size_t site)
{
	const struct occupant *occupant = shape->occupant;

	/* Where threads that stay pinned run on several nodes, none is right for all the memory. */
	if (shape->keeps_affinity)
		return occupant->choices->cpu_shares[site] * 100 >= ONE_NODE_PERCENT &&
		       shape->may_use & SITE_BIT(site) &&
		       shape->plan->sites[site].room.size_bytes > 0;
	return shape->open & SITE_BIT(site) && shape_would_fit(shape, SITE_BIT(site)) &&
	       (!occupant->is_narrow || shape->cpus_on[site] >= idset_count(&shape->cpus));
}

static void add_choices(struct shape *shape)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (may_go_to(shape, site))
			add_choice(shape, SITE_BIT(site));
	if (!shape->occupant->spread || shape->keeps_affinity)
		return;
	for (size_t seed = 0; seed < shape->plan->nr_sites; seed++) {
		uint64_t sites = shape->open & SITE_BIT(seed) ? shape_sites_around(shape, seed) : 0;

		if (sites)
			add_choice(shape, sites);
	}
	if (shape_has_enough_cpus(shape, shape->open))
		add_choice(shape, shape->open);
}

/* Why it gets no choice but to stay, or HOLD_NONE. */
static enum hold hold_at_once(const struct shape *shape)
{
	const struct occupant *occupant = shape->occupant;
	const struct service *service = occupant->service;
	bool is_faulty = occupant->spans || is_cpuset_apart(shape->plan->host, service);

	if (!occupant->is_large && !is_faulty)
		return HOLD_SMALL;
	if (occupant->is_large && !service_is_known(service))
		return HOLD_UNKNOWN;
	if (occupant->is_misplaced && is_merged_away(shape->plan->host, service))
		return HOLD_MERGED;
	if (occupant->meant_share >= NOTABLY_INTERLEAVED && !occupant->is_misplaced && !is_faulty)
		return HOLD_INTERLEAVED;
	if (occupant->roams && occupant->load * FULL_LOAD < IDLE_LOAD && !occupant->spread &&
	    !is_faulty && !occupant->lifted)
		return HOLD_IDLE;
	if (!occupant->may_move)
		return occupant->is_misplaced ? HOLD_NOT_ASKED : HOLD_WELL_PLACED;
	if (shape->plan->nr_movers >= MAX_MOVERS)
		return occupant->is_misplaced ? HOLD_TOO_MANY : HOLD_WELL_PLACED;
	return HOLD_NONE;
}

/* Whether the place that would be advised for its next start lacks one of its devices. */
static bool would_restart_apart(const struct occupant *occupant)
{
	uint64_t sites = occupant->spread;

	for (size_t site = 0; !occupant->spread && site < MAX_SITES; site++)
		sites |= occupant->choices->cpu_shares[site] * 100 >= CAUSE_PERCENT ?
				 SITE_BIT(site) :
				 0;
	return occupant->anchors & ~sites;
}

/* Why it stays, if the search finds nothing better. */
static enum hold hold_at_last(const struct shape *shape)
{
	const struct occupant *occupant = shape->occupant;

	if (!occupant->is_misplaced && !occupant->spans && !(occupant->spread && occupant->roams))
		return HOLD_WELL_PLACED;
	if (shape->is_anchored && would_restart_apart(occupant))
		return HOLD_DEVICE;
	if (shape_is_pinned(shape))
		return HOLD_PINNED;
	if (shape->keeps_affinity && occupant->nr_choices == 1)
		return occupant->service->pins_threads ? HOLD_OWN_PINNING : HOLD_ISOLATED;
	if (shape->held_bytes > shape->bytes / 4)
		return HOLD_POLICY;
	if (shape->common_bytes > shape->bytes / 4)
		return HOLD_COMMON;
	if (shape->is_anchored && !occupant->spread)
		return HOLD_DEVICE;
	if (!idset_is_empty(&occupant->service->cpuset_cpus) &&
	    (occupant->spans || (occupant->nr_choices == 1 && !occupant->spread)))
		return HOLD_CPUSET;
	if (occupant->spread)
		return unevenness(shape) < EVEN_ENOUGH ? HOLD_EVEN : HOLD_TOO_LARGE;
	return HOLD_NO_ROOM;
}

void occupant_find_choices(struct occupant *occupant, const struct plan *plan)
{
	struct shape shape = { occupant, plan, .weight = MAX(occupant->load, LEAST_WEIGHT) };

	shape_read(&shape);
	/* Memory that finds no room must not keep the rest of the service from being placed. */
	if (occupant->lifted && !has_room_by_its_threads(&shape)) {
		occupant->lifted = 0;
		occupant->slow_bytes = occupant->lifted_bytes = occupant->uncounted_bytes = 0;
		occupant->device_bytes = 0;
		shape = (struct shape){ occupant, plan, .weight = shape.weight };
		shape_read(&shape);
	}
	add_staying(&shape);
	for (size_t site = 0; site < plan->nr_sites; site++)
		if (occupant->choices->cpu_shares[site] > 0.5)
			occupant->reach |= SITE_BIT(site);
	occupant->hold = hold_at_once(&shape);
	if (occupant->hold)
		return;
	add_choices(&shape);
	occupant->hold = hold_at_last(&shape);
	occupant_drop_choices_without_cpus(occupant, plan);
}

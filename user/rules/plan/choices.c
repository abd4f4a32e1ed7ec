// SPDX-License-Identifier: GPL-2.0-only
/* The ways in which one service could be placed, within its own constraints. */
#include "rules/plan/plan.h"

#include <math.h>
#include <sys/param.h>

#include "rules/assessment.h"

/*
 * Costs are in CPUs: a service whose accesses are all remote costs as much as its load. The rest
 * are shares of that load, except where they are shares of a node.
 */
#define LEAST_WEIGHT 0.1
#define COST_OF_CHANGE 0.12
#define COST_OF_MOVING 0.15 /* as much as the largest service has */
#define COST_OF_MOVING_A_NODE 0.02
#define COST_OF_OVERRULING 0.2 /* an affinity that somebody has set */
#define COST_OF_SPANNING 1.0
#define COST_OF_UNEVENNESS 1.5
/* Shares that differ by less than this are the same but for rounding. */
#define SAME_SHARE 0.001
#define EVEN_ENOUGH 0.1
#define LIBRARY_BYTES (64 * MIB)
#define LIBRARY_PERCENT 25
#define TRIFLE_DIVISOR 1000

struct shape {
	struct occupant *occupant;
	const struct plan *plan;
	struct idset cpus, cpuset_cpus;
	uint64_t runs_on, may_use; /* by its affinity, and for its memory by its cpuset */
	bool keeps_affinity;
	double weight;
	int64_t bytes, movable[MAX_SITES], movable_bytes, held_bytes, common_bytes;
	/* What is in use if that is known, and otherwise all. */
	double used, used_remote, used_movable[MAX_SITES], used_fixed[MAX_SITES];
};

static uint64_t sites_of(const struct plan *plan, const struct idset *nodes)
{
	uint64_t sites = 0;

	for (size_t site = 0; site < plan->nr_sites; site++)
		if (idset_has(nodes, plan->sites[site].node->id))
			sites |= SITE_BIT(site);
	return sites;
}

/*
 * The program and its libraries, with their constants, cannot be near all who run them. Counting
 * them, or a trifle that cannot move, would keep every service from leaving their node.
 */
static bool is_data(const struct service *service, const struct service_mapping *mapping)
{
	int64_t bytes = mapping->memory.bytes;

	if (mapping_is_movable(mapping))
		return true;
	if (mapping->kind == MAPPING_FILE && bytes < LIBRARY_BYTES &&
	    !is_share(bytes, service->memory.bytes, LIBRARY_PERCENT))
		return false;
	return mapping->kind != MAPPING_CODE && bytes >= service->memory.bytes / TRIFLE_DIVISOR;
}

static void read_memory(struct shape *shape)
{
	const struct service *service = shape->occupant->service;

	for (size_t i = 0; i < service->nr_mappings; i++) {
		const struct service_mapping *mapping = &service->mappings[i];
		const struct placement *used = judged_memory(service, mapping);
		bool moves = mapping_is_movable(mapping);

		if (!is_data(service, mapping)) {
			shape->occupant->uncounted_bytes += mapping->memory.bytes;
			continue;
		}
		for (size_t site = 0; site < shape->plan->nr_sites; site++) {
			int node = shape->plan->sites[site].node->id;

			(moves ? shape->used_movable : shape->used_fixed)[site] +=
				(double)placement_on(used, node);
			shape->movable[site] += moves ? placement_on(&mapping->memory, node) : 0;
		}
		shape->used += (double)used->bytes;
		shape->used_remote +=
			(double)(used == &mapping->memory ? mapping->remote_bytes :
							    mapping->use.remote_bytes);
		shape->bytes += mapping->memory.bytes;
		if (moves)
			shape->movable_bytes += mapping->memory.bytes;
		else if (policy_holds_memory(mapping->policy))
			shape->held_bytes += mapping->memory.bytes;
		else
			shape->common_bytes += mapping->memory.bytes;
	}
}

static void read_constraints(struct shape *shape)
{
	const struct service *service = shape->occupant->service;
	const struct host *host = shape->plan->host;
	struct idset usable = host_usable_cpus(host), limit = idset_of_list(service->cpuset_cpus);
	struct idset memory_nodes = idset_of_list(service->cpuset_nodes), nodes;

	shape->cpus = idset_of_list(service->allowed_cpus);
	shape->cpuset_cpus = service->cpuset_cpus ? idset_common(&limit, &usable) : usable;
	nodes = host_nodes_of_cpus(host, &shape->cpus);
	shape->runs_on = sites_of(shape->plan, &nodes);
	shape->may_use = service->cpuset_nodes ? sites_of(shape->plan, &memory_nodes) : UINT64_MAX;
	/* A cpuset that bars all memory near its CPUs is a mistake, which the cure corrects. */
	if (is_cpuset_apart(host, service) && can_widen_cpuset(service))
		shape->may_use = UINT64_MAX;
	shape->occupant->roams = __builtin_popcountll(shape->runs_on) > 1 &&
				 idset_is_within(&shape->cpuset_cpus, &shape->cpus);
	shape->occupant->spans = spans_nodes_needlessly(host, service);
	shape->occupant->is_narrow =
		shape->occupant->spans ||
		(!shape->occupant->roams && host_splits_a_node(host, &shape->cpus));
	shape->keeps_affinity = service->pins_threads || (!idset_is_within(&shape->cpus, &usable) &&
							  !idset_is_within(&usable, &shape->cpus));
}

/* Any remote node costs much more than the local one, and a farther one somewhat more. */
static double farness(const struct plan *plan, size_t from, size_t to)
{
	int distance =
		host_distance(plan->host, plan->sites[from].node->id, plan->sites[to].node->id);

	return 0.5 + (distance > 0 ? MIN(distance, 60) : 20) / 40.0;
}

/* Sets the choice's remote share, and returns the mean farness of its remote accesses. */
static double weigh_accesses(const struct shape *shape, struct choice *choice, const double *used)
{
	double remote = 0, far = 0;

	for (size_t from = 0; from < shape->plan->nr_sites; from++) {
		for (size_t to = 0; choice->cpu_shares[from] > 0 && to < shape->plan->nr_sites;
		     to++) {
			double accesses = from == to ? 0 : choice->cpu_shares[from] * used[to];

			remote += accesses;
			far += accesses > 0 ? accesses * farness(shape->plan, from, to) : 0;
		}
	}
	choice->remote_share = remote / MAX(shape->used, 1);
	return remote > 0 ? far / remote : 1;
}

/* How far its largest part is above an even share. */
static double unevenness(const struct shape *shape)
{
	int count = 0, fewest = __builtin_popcountll(shape->occupant->spread);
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
	occupant->is_misplaced = choice->remote_share * 100 >= SPREAD_REMOTE_PERCENT;
	choice->cost =
		shape->weight * ((occupant->is_misplaced ? choice->remote_share * far : 0) +
				 (occupant->spans ? COST_OF_SPANNING : 0) +
				 (occupant->spread ? COST_OF_UNEVENNESS * unevenness(shape) : 0));
}

static int cpus_on(const struct shape *shape, size_t site)
{
	return idset_count_common(&shape->plan->sites[site].cpus, &shape->cpuset_cpus);
}

static uint64_t open_sites(const struct shape *shape)
{
	uint64_t sites = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (shape->plan->sites[site].size_bytes > 0 && cpus_on(shape, site))
			sites |= SITE_BIT(site);
	return sites & shape->may_use;
}

static bool has_enough_cpus(const struct shape *shape, uint64_t sites)
{
	int cpus = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		cpus += sites & SITE_BIT(site) ? cpus_on(shape, site) : 0;
	return cpus >= idset_count(&shape->cpus) ||
	       has_cpus_for(shape->occupant->service, llround(shape->occupant->load * FULL_LOAD),
			    cpus);
}

/* Whether the sites could hold it if they held nothing else. */
static bool would_fit(const struct shape *shape, uint64_t sites)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (sites & SITE_BIT(site) && shape->bytes / __builtin_popcountll(sites) >
						      shape->plan->sites[site].size_bytes)
			return false;
	return has_enough_cpus(shape, sites);
}

/* Add the nearest open sites to @seed until it fits. Returns 0 if it never does. */
static uint64_t sites_around(const struct shape *shape, size_t seed)
{
	uint64_t sites = SITE_BIT(seed), left = open_sites(shape) & ~sites;

	while (!would_fit(shape, sites)) {
		size_t nearest;

		if (!left)
			return 0;
		nearest = __builtin_ctzll(left);
		for (size_t site = 0; site < shape->plan->nr_sites; site++)
			if (left & SITE_BIT(site) &&
			    farness(shape->plan, seed, site) < farness(shape->plan, seed, nearest))
				nearest = site;
		sites |= SITE_BIT(nearest);
		left &= ~SITE_BIT(nearest);
	}
	return sites;
}

static int64_t movable_on(const struct shape *shape, uint64_t sites)
{
	int64_t bytes = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		bytes += sites & SITE_BIT(site) ? shape->movable[site] : 0;
	return bytes;
}

/* The fewest sites that it fits, and of those the ones that have most of its memory. */
static uint64_t find_spread(const struct shape *shape)
{
	uint64_t open = open_sites(shape), best = open;

	for (size_t seed = 0; seed < shape->plan->nr_sites; seed++) {
		uint64_t sites = open & SITE_BIT(seed) ? sites_around(shape, seed) : 0;

		if (sites &&
		    (COMPARE(__builtin_popcountll(best), __builtin_popcountll(sites)) ?:
			     COMPARE(movable_on(shape, sites), movable_on(shape, best))) > 0)
			best = sites;
	}
	return __builtin_popcountll(best) > 1 ? best : 0;
}

static bool has_room_by_its_threads(const struct shape *shape)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (shape->runs_on & shape->may_use & SITE_BIT(site) &&
		    shape->movable_bytes - shape->movable[site] <=
			    shape->plan->sites[site].room_bytes)
			return true;
	return false;
}

static void price(const struct shape *shape, struct choice *choice, double far)
{
	const struct occupant *occupant = shape->occupant;
	int64_t largest = 1, largest_service = 1;

	occupants_for_each(each, shape->plan) largest_service =
		MAX(largest_service, service_bytes(each->service));
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		largest = MAX(largest, shape->plan->sites[site].size_bytes);
	choice->cost = shape->weight * (COST_OF_CHANGE +
					(occupant->is_misplaced ? choice->remote_share * far : 0) +
					COST_OF_MOVING * (double)choice->moved_bytes /
						(double)largest_service) +
		       COST_OF_MOVING_A_NODE * (double)choice->moved_bytes / (double)largest;
	if (choice->pins && !occupant->roams && !occupant->spans && has_room_by_its_threads(shape))
		choice->cost += shape->weight * COST_OF_OVERRULING + COST_OF_MOVING_A_NODE;
}

static void add_choice(struct shape *shape, uint64_t sites)
{
	struct occupant *occupant = shape->occupant;
	struct choice choice = { sites, shape->runs_on & ~sites && !shape->keeps_affinity };
	int count = __builtin_popcountll(sites);
	double used[MAX_SITES], movable = 0, far;

	for (size_t i = 0; i < occupant->nr_choices; i++)
		if (occupant->choices[i].sites == sites)
			return;
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		movable += shape->used_movable[site];
	for (size_t site = 0; site < shape->plan->nr_sites; site++) {
		double share = sites & SITE_BIT(site) ? 1.0 / count : 0;

		choice.cpu_shares[site] = choice.pins ? share : occupant->choices->cpu_shares[site];
		choice.growth[site] =
			(int64_t)(share * (double)shape->movable_bytes) - shape->movable[site];
		choice.moved_bytes += MAX(choice.growth[site], 0);
		/* What was not found may be anywhere, and must have room too. */
		choice.growth[site] +=
			(int64_t)(share * (double)occupant->service->memory.unplaced_bytes);
		used[site] = share * movable + shape->used_fixed[site];
	}
	far = weigh_accesses(shape, &choice, used);
	if (choice.remote_share > occupant->choices->remote_share + SAME_SHARE)
		return;
	price(shape, &choice, far);
	*APPEND(occupant->choices, occupant->nr_choices) = choice;
	if (count == 1 && choice.growth[__builtin_ctzll(sites)] <=
				  shape->plan->sites[__builtin_ctzll(sites)].room_bytes)
		occupant->reach |= sites;
}

static bool may_go_to(const struct shape *shape, size_t site)
{
	const struct occupant *occupant = shape->occupant;

	/* Where threads that stay pinned run on several nodes, none is right for all the memory. */
	if (shape->keeps_affinity)
		return occupant->choices->cpu_shares[site] * 100 >= ONE_NODE_PERCENT &&
		       shape->may_use & SITE_BIT(site) && shape->plan->sites[site].size_bytes > 0;
	return open_sites(shape) & SITE_BIT(site) && would_fit(shape, SITE_BIT(site)) &&
	       (!occupant->is_narrow || cpus_on(shape, site) >= idset_count(&shape->cpus));
}

static void add_choices(struct shape *shape)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (may_go_to(shape, site))
			add_choice(shape, SITE_BIT(site));
	if (!shape->occupant->spread || shape->keeps_affinity)
		return;
	for (size_t seed = 0; seed < shape->plan->nr_sites; seed++) {
		uint64_t sites = open_sites(shape) & SITE_BIT(seed) ? sites_around(shape, seed) : 0;

		if (sites)
			add_choice(shape, sites);
	}
	if (has_enough_cpus(shape, open_sites(shape)))
		add_choice(shape, open_sites(shape));
}

/* Why it gets no choice but to stay, or HOLD_NONE. */
static enum hold hold_at_once(const struct shape *shape, bool may_move)
{
	const struct occupant *occupant = shape->occupant;
	const struct service *service = occupant->service;
	bool is_faulty = occupant->spans || is_cpuset_apart(shape->plan->host, service);
	struct idset nodes = plan_nodes(shape->plan, shape->runs_on);

	if (!occupant->is_large && !is_faulty)
		return HOLD_SMALL;
	if (occupant->is_large && !service_is_known(service))
		return HOLD_UNKNOWN;
	if (service->nr_mappings && is_interleaved(service->mappings, &nodes))
		return HOLD_INTERLEAVED;
	if (occupant->roams && occupant->load * FULL_LOAD < IDLE_LOAD && !occupant->spread &&
	    !is_faulty)
		return HOLD_IDLE;
	if (!may_move)
		return occupant->is_misplaced ? HOLD_NOT_ASKED : HOLD_WELL_PLACED;
	return HOLD_NONE;
}

/* Why it stays, if the search finds nothing better. */
static enum hold hold_at_last(const struct shape *shape)
{
	const struct occupant *occupant = shape->occupant;

	if (!occupant->is_misplaced && !occupant->spans && !occupant->spread)
		return HOLD_WELL_PLACED;
	if (shape->keeps_affinity && occupant->nr_choices == 1)
		return occupant->service->pins_threads ? HOLD_OWN_PINNING : HOLD_ISOLATED;
	if (shape->held_bytes > shape->bytes / 4)
		return HOLD_POLICY;
	if (shape->common_bytes > shape->bytes / 4)
		return HOLD_COMMON;
	if (occupant->spread)
		return unevenness(shape) < EVEN_ENOUGH ? HOLD_EVEN : HOLD_TOO_LARGE;
	if (occupant->service->cpuset_cpus && occupant->nr_choices == 1)
		return HOLD_CPUSET;
	return HOLD_NO_ROOM;
}

void occupant_find_choices(struct occupant *occupant, const struct plan *plan, bool may_move)
{
	struct shape shape = { occupant, plan, .weight = MAX(occupant->load, LEAST_WEIGHT) };

	read_memory(&shape);
	read_constraints(&shape);
	occupant->spread = find_spread(&shape);
	add_staying(&shape);
	for (size_t site = 0; site < plan->nr_sites; site++)
		if (occupant->choices->cpu_shares[site] > 0.5)
			occupant->reach |= SITE_BIT(site);
	occupant->hold = hold_at_once(&shape, may_move);
	if (occupant->hold)
		return;
	add_choices(&shape);
	occupant->hold = hold_at_last(&shape);
}

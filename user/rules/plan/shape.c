// SPDX-License-Identifier: GPL-2.0-only
#include "rules/plan/shape.h"

#include <math.h>
#include <sys/param.h>

#include "rules/assessment.h"

#define LIBRARY_BYTES (64 * MIB)
#define LIBRARY_PERCENT 25
#define TRIFLE_DIVISOR 1000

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
	struct idset homes = plan_nodes(shape->plan, shape->runs_on);

	for (size_t i = 0; i < service->nr_mappings; i++) {
		const struct service_mapping *mapping = &service->mappings[i];
		const struct placement *used = judged_memory(service, mapping);
		bool moves = mapping_is_movable(mapping);
		bool is_huge = moves && mapping->kind == MAPPING_HUGETLB;
		int64_t remote = used == &mapping->memory ? mapping->remote_bytes :
							    mapping->use.remote_bytes;

		if (!is_data(service, mapping)) {
			shape->occupant->uncounted_bytes += mapping->memory.bytes;
			continue;
		}
		for (size_t site = 0; site < shape->plan->nr_sites; site++) {
			int node = shape->plan->sites[site].node->id;

			(moves ? shape->used_movable : shape->used_fixed)[site] +=
				(double)placement_on(used, node);
			shape->movable[site] += moves ? placement_on(&mapping->memory, node) : 0;
			shape->huge[site] += is_huge ? placement_on(&mapping->memory, node) : 0;
		}
		shape->huge_bytes += is_huge ? mapping->memory.bytes : 0;
		shape->used += (double)used->bytes;
		shape->used_remote += (double)remote;
		shape->meant_remote += is_interleaved(mapping, &homes) ? (double)remote : 0;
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
	if (service->nr_mappings && has_own_policy(service->mappings) &&
	    !policy_holds_memory(service->mappings->policy)) {
		nodes = idset_of_list(strchr(service->mappings->policy, ':') + 1);
		shape->preferred = sites_of(shape->plan, &nodes);
	}
	shape->occupant->spans = spans_nodes_needlessly(host, service);
	shape->occupant->is_narrow =
		shape->occupant->spans ||
		(!shape->occupant->roams && host_splits_a_node(host, &shape->cpus));
	shape->keeps_affinity = service->pins_threads || (!idset_is_within(&shape->cpus, &usable) &&
							  !idset_is_within(&usable, &shape->cpus));
}

double site_farness(const struct plan *plan, size_t from, size_t to)
{
	int distance =
		host_distance(plan->host, plan->sites[from].node->id, plan->sites[to].node->id);

	return 0.5 + (distance > 0 ? MIN(distance, 60) : 20) / 40.0;
}

int shape_cpus_on(const struct shape *shape, size_t site)
{
	return idset_count_common(&shape->plan->sites[site].cpus, &shape->cpuset_cpus);
}

uint64_t shape_open_sites(const struct shape *shape)
{
	uint64_t sites = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (shape->plan->sites[site].size_bytes > 0 && shape_cpus_on(shape, site))
			sites |= SITE_BIT(site);
	return sites & shape->may_use;
}

bool shape_has_enough_cpus(const struct shape *shape, uint64_t sites)
{
	int cpus = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		cpus += sites & SITE_BIT(site) ? shape_cpus_on(shape, site) : 0;
	return cpus >= idset_count(&shape->cpus) ||
	       has_cpus_for(shape->occupant->service, llround(shape->occupant->load * FULL_LOAD),
			    cpus);
}

bool shape_would_fit(const struct shape *shape, uint64_t sites)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (sites & SITE_BIT(site) && shape->bytes / __builtin_popcountll(sites) >
						      shape->plan->sites[site].size_bytes)
			return false;
	return shape_has_enough_cpus(shape, sites);
}

uint64_t shape_sites_around(const struct shape *shape, size_t seed)
{
	uint64_t sites = SITE_BIT(seed), left = shape_open_sites(shape) & ~sites;

	while (!shape_would_fit(shape, sites)) {
		size_t nearest;

		if (!left)
			return 0;
		nearest = __builtin_ctzll(left);
		for (size_t site = 0; site < shape->plan->nr_sites; site++)
			if (left & SITE_BIT(site) &&
			    site_farness(shape->plan, seed, site) <
				    site_farness(shape->plan, seed, nearest))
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
	uint64_t open = shape_open_sites(shape), best = open;

	for (size_t seed = 0; seed < shape->plan->nr_sites; seed++) {
		uint64_t sites = open & SITE_BIT(seed) ? shape_sites_around(shape, seed) : 0;

		if (sites &&
		    (COMPARE(__builtin_popcountll(best), __builtin_popcountll(sites)) ?:
			     COMPARE(movable_on(shape, sites), movable_on(shape, best))) > 0)
			best = sites;
	}
	return __builtin_popcountll(best) > 1 ? best : 0;
}

int64_t shape_growth(const struct shape *shape, size_t site, double share)
{
	const struct service *service = shape->occupant->service;
	/* What was not found may be anywhere, and must have room too. */
	int64_t small = shape->movable_bytes - shape->huge_bytes + service->memory.unplaced_bytes;
	int64_t huge = (int64_t)(share * (double)shape->huge_bytes) - shape->huge[site] -
		       placement_on(&service->free_huge, shape->plan->sites[site].node->id);

	/* Huge pages that leave go back to their pool, and make no room for others. */
	return (int64_t)(share * (double)small) - (shape->movable[site] - shape->huge[site]) +
	       MAX(huge, 0);
}

void shape_read(struct shape *shape)
{
	read_constraints(shape);
	read_memory(shape);
	shape->occupant->spread = find_spread(shape);
}

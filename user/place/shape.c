// SPDX-License-Identifier: GPL-2.0-only
/* One service's memory and constraints by site, and where it would fit. */

#include <math.h>

#include "place/cures.h"

#define LIBRARY_BYTES (64 * MIB)
#define LIBRARY_PERCENT 25
#define TRIFLE_DIVISOR 1000
/* Unless it is measured, slow memory is taken to be used this much, against other memory. */
#define UNMEASURED_SLOW_USE 0.1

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

/* The part of a mapping on one site. */
static void add_part(struct shape *shape, const struct service_mapping *mapping, size_t site,
		     bool moves)
{
	int node = shape->plan->sites[site].node->id;
	int64_t bytes = placement_on(&mapping->memory, node);
	double used = (double)placement_on(judged_memory(shape->occupant->service, mapping), node);

	(moves ? shape->used_movable : shape->used_fixed)[site] += used;
	shape->used += used;
	shape->bytes += bytes;
	if (moves && mapping->kind == MAPPING_HUGETLB) {
		shape->huge[site] += bytes;
		shape->huge_bytes += bytes;
	}
	if (moves) {
		shape->movable[site] += bytes;
		shape->movable_bytes += bytes;
	} else if (policy_holds_memory(mapping->policy) || is_guest_part(shape->occupant)) {
		shape->held_bytes += bytes;
	} else {
		shape->common_bytes += bytes;
	}
}

/* Whether a move brings the mapping's slow part up. That can limit where the service may go. */
static bool lifts(struct shape *shape, size_t index, const struct idset *homes)
{
	const struct service *service = shape->occupant->service;
	const struct service_mapping *mapping = &service->mappings[index];
	struct idset named = policy_nodes(mapping->policy);

	if (!(shape->occupant->lifted & MAPPING_BIT(index)) ||
	    !slow_part(service, &mapping->memory) || !mapping_may_rise(service, mapping, homes))
		return false;
	if (policy_holds_memory(mapping->policy) || idset_meets(&named, &service->slow_nodes))
		shape->may_use &= sites_of(shape->plan, &named);
	return true;
}

/* Returns how much of the memory that is judged it has left out. */
static int64_t leave_part(struct shape *shape, const struct service_mapping *mapping, size_t site)
{
	const struct service *service = shape->occupant->service;
	int64_t used =
		placement_on(judged_memory(service, mapping), shape->plan->sites[site].node->id);

	shape->slow_shares[site] +=
		service->use.state == USE_KNOWN ?
			(double)used / (double)MAX(service->use.all.hot.bytes, 1) :
			UNMEASURED_SLOW_USE * (double)used / (double)MAX(service->memory.bytes, 1);
	return used;
}

static void add_mapping(struct shape *shape, size_t index, const struct idset *homes)
{
	struct occupant *occupant = shape->occupant;
	const struct service *service = occupant->service;
	const struct service_mapping *mapping = &service->mappings[index];
	int64_t remote =
		service->use.state == USE_KNOWN ? mapping->use.remote_bytes : mapping->remote_bytes;
	bool rises = lifts(shape, index, homes);

	for (size_t site = 0; site < shape->plan->nr_sites; site++) {
		const struct site *at = &shape->plan->sites[site];

		if (at->is_device || (at->is_slow && !rises))
			remote -= leave_part(shape, mapping, site);
		else
			add_part(shape, mapping, site,
				 at->is_slow ||
					 (mapping_is_movable(mapping) && !is_guest_part(occupant)));
		if (at->is_device)
			occupant->device_bytes += placement_on(&mapping->memory, at->node->id);
	}
	occupant->slow_bytes += slow_part(service, &mapping->memory);
	occupant->lifted_bytes += rises ? slow_part(service, &mapping->memory) : 0;
	shape->used_remote += (double)MAX(remote, 0);
	if (is_interleaved(mapping, homes))
		shape->meant_remote += (double)MAX(remote, 0);
}

/* The cache that it reads can move too, but not off a slow tier. */
static void add_cache(struct shape *shape)
{
	const struct service_mapping *cache = &shape->occupant->service->cache;
	struct idset homes = plan_nodes(shape->plan, shape->runs_on);
	double remote = (double)cache->remote_bytes;

	for (size_t site = 0; cache->memory.bytes && site < shape->plan->nr_sites; site++) {
		const struct site *at = &shape->plan->sites[site];
		int64_t bytes = placement_on(&cache->memory, at->node->id);

		if (at->is_slow || at->is_device) {
			remote -= (double)bytes;
			continue;
		}
		shape->used_movable[site] += (double)bytes;
		shape->used += (double)bytes;
		/* A move takes all the cache of its open files, whether it reads that or not. */
		bytes = (int64_t)((double)bytes * (double)MAX(cache->length, cache->memory.bytes) /
				  (double)cache->memory.bytes);
		shape->movable[site] += bytes;
		shape->movable_bytes += bytes;
	}
	shape->used_remote += MAX(remote, 0);
	if (is_cache_interleaved(shape->occupant->service, &homes))
		shape->meant_remote += MAX(remote, 0);
}

static void read_memory(struct shape *shape)
{
	const struct service *service = shape->occupant->service;
	struct idset homes = plan_nodes(shape->plan, shape->runs_on);

	for (size_t i = 0; i < service->nr_mappings; i++) {
		if (is_data(service, &service->mappings[i]))
			add_mapping(shape, i, &homes);
		else
			shape->occupant->uncounted_bytes += service->mappings[i].memory.bytes;
	}
}

static int64_t movable_on(const struct shape *shape, uint64_t sites)
{
	int64_t bytes = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		bytes += sites & SITE_BIT(site) ? shape->movable[site] : 0;
	return bytes;
}

/* Take as much as is left of the pinned memory out of what can move, evenly over @sites. */
static void pin_down(struct shape *shape, uint64_t sites)
{
	int64_t left = shape->occupant->service->pinned_bytes - shape->pinned_bytes;
	double share = fmin((double)left / (double)MAX(movable_on(shape, sites), 1), 1);

	for (size_t site = 0; left > 0 && site < shape->plan->nr_sites; site++) {
		int64_t bytes = llround(share * (double)shape->movable[site]);
		int64_t huge = llround(share * (double)shape->huge[site]);

		if (!(sites & SITE_BIT(site)))
			continue;
		shape->pinned_bytes += bytes;
		shape->movable[site] -= bytes;
		shape->movable_bytes -= bytes;
		shape->huge[site] -= huge;
		shape->huge_bytes -= huge;
		shape->used_fixed[site] += share * shape->used_movable[site];
		shape->used_movable[site] *= 1 - share;
	}
}

/*
 * The kernel tells how much is pinned but not which pages, so a plan counts on none that may be:
 * the remote ones come first. Threads that somebody has placed are beside the device, and stay.
 */
static void read_pins(struct shape *shape)
{
	pin_down(shape, ~shape->runs_on);
	pin_down(shape, shape->runs_on);
	shape->keeps_affinity |=
		shape_is_pinned(shape) && !shape->occupant->roams && !shape->occupant->spans;
}

bool shape_is_pinned(const struct shape *shape)
{
	return shape->pinned_bytes > shape->bytes / 4;
}

static uint64_t fast_sites(const struct plan *plan)
{
	uint64_t sites = 0;

	for (size_t site = 0; site < plan->nr_sites; site++)
		sites |= plan->sites[site].is_slow ? 0 : SITE_BIT(site);
	return sites;
}

static void read_constraints(struct shape *shape)
{
	const struct service *service = shape->occupant->service;
	const struct host *host = shape->plan->host;
	struct idset usable = host_usable_cpus(host);
	struct idset nodes;

	shape->cpus = service->allowed_cpus;
	shape->nr_cpus = idset_count(&shape->cpus);
	if (shape->occupant->guest)
		shape->nr_cpus = MIN(shape->nr_cpus, (int)shape->occupant->guest->nr_vcpus);
	shape->cpuset_cpus = !idset_is_empty(&service->cpuset_cpus) ?
				     idset_common(&service->cpuset_cpus, &usable) :
				     usable;
	nodes = host_nodes_of_cpus(host, &shape->cpus);
	shape->runs_on = sites_of(shape->plan, &nodes);
	shape->may_use = !idset_is_empty(&service->cpuset_nodes) ?
				 sites_of(shape->plan, &service->cpuset_nodes) :
				 UINT64_MAX;
	/* A cpuset that bars all memory near its CPUs is a mistake, which the cure corrects. */
	if (is_cpuset_apart(host, service) && can_widen_cpuset(service))
		shape->may_use = ~sites_of(shape->plan, &service->cpuset_barred_nodes);
	shape->occupant->roams = count_sites(shape->runs_on) > 1 &&
				 idset_is_within(&shape->cpuset_cpus, &shape->cpus);
	if (service->nr_mappings && has_own_policy(service->mappings) &&
	    !policy_holds_memory(service->mappings->policy)) {
		nodes = policy_nodes(service->mappings->policy);
		shape->preferred = sites_of(shape->plan, &nodes) & fast_sites(shape->plan);
	}
	shape->occupant->spans = spans_nodes_needlessly(host, service);
	shape->occupant->is_narrow =
		shape->occupant->spans ||
		(!shape->occupant->roams && host_splits_a_node(host, &shape->cpus));
	shape->keeps_affinity = service->pins_threads || (!idset_is_within(&shape->cpus, &usable) &&
							  !idset_is_within(&usable, &shape->cpus));
}

bool shape_has_enough_cpus(const struct shape *shape, uint64_t sites)
{
	int cpus = 0;

	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		cpus += sites & SITE_BIT(site) ? shape->cpus_on[site] : 0;
	return cpus >= shape->nr_cpus ||
	       has_cpus_for(shape->occupant->service, llround(shape->occupant->load * FULL_LOAD),
			    cpus);
}

bool shape_would_fit(const struct shape *shape, uint64_t sites)
{
	for (size_t site = 0; site < shape->plan->nr_sites; site++)
		if (sites & SITE_BIT(site) &&
		    shape->bytes / count_sites(sites) > shape->plan->sites[site].room.size_bytes)
			return false;
	return shape_has_enough_cpus(shape, sites);
}

uint64_t shape_sites_around(const struct shape *shape, size_t seed)
{
	uint64_t sites = SITE_BIT(seed), left = shape->open & ~sites;

	while (!shape_would_fit(shape, sites)) {
		size_t nearest;

		if (!left)
			return 0;
		nearest = first_site(left);
		for (size_t site = 0; site < shape->plan->nr_sites; site++)
			if (left & SITE_BIT(site) &&
			    shape->plan->sites[seed].farness[site] <
				    shape->plan->sites[seed].farness[nearest])
				nearest = site;
		sites |= SITE_BIT(nearest);
		left &= ~SITE_BIT(nearest);
	}
	return sites;
}

/* The fewest sites that it fits, and of those the ones that have most of its memory. */
static uint64_t find_spread(const struct shape *shape)
{
	uint64_t open = shape->open, best = open;

	for (size_t seed = 0; seed < shape->plan->nr_sites; seed++) {
		uint64_t sites = open & SITE_BIT(seed) ? shape_sites_around(shape, seed) : 0;

		if (count_sites(sites) == 1)
			return 0;
		if (sites &&
		    (COMPARE(count_sites(best), count_sites(sites)) ?:
			     COMPARE(movable_on(shape, sites), movable_on(shape, best))) > 0)
			best = sites;
	}
	return count_sites(best) > 1 ? best : 0;
}

int64_t shape_growth(const struct shape *shape, size_t site, double share)
{
	const struct service *service = shape->occupant->service;
	/* What was not found may be anywhere, and must have room too. */
	int64_t small = shape->movable_bytes - shape->huge_bytes + service->memory.unplaced_bytes;

	return room_taken((int64_t)(share * (double)small) -
				  (shape->movable[site] - shape->huge[site]),
			  (int64_t)(share * (double)shape->huge_bytes) - shape->huge[site],
			  placement_on(&service->free_huge, shape->plan->sites[site].node->id));
}

static void read_devices(struct shape *shape)
{
	const struct host *host = shape->plan->host;
	struct idset anchors = device_anchors(host, shape->occupant->service), wanted = {};

	if (!is_guest_part(shape->occupant))
		idset_add(&wanted, wanted_device_node(host, shape->occupant->service));
	shape->occupant->anchors = sites_of(shape->plan, &anchors);
	shape->occupant->wanted = sites_of(shape->plan, &wanted);
}

void shape_read(struct shape *shape)
{
	read_constraints(shape);
	read_devices(shape);
	read_memory(shape);
	read_pins(shape);
	add_cache(shape);
	for (size_t site = 0; site < shape->plan->nr_sites; site++) {
		const struct site *at = &shape->plan->sites[site];

		shape->cpus_on[site] = idset_is_empty(&shape->occupant->service->cpuset_cpus) ?
					       (int)at->capacity :
					       idset_count_common(&at->cpus, &shape->cpuset_cpus);
		if (at->room.size_bytes > 0 && shape->cpus_on[site])
			shape->open |= SITE_BIT(site) & shape->may_use;
	}
	shape->occupant->spread = find_spread(shape);
}

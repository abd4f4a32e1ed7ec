// SPDX-License-Identifier: GPL-2.0-only
/* From the machine and its services to a plan. */
#include "place/plan.h"

/* A busy service takes this share of a node's CPUs, and at least BUSY_SERVICE_LOAD. */
#define BUSY_NODE_PERCENT 5
/* One step weighs one site in one layout. No plan takes many more than these. */
#define SEARCH_STEPS 4e6

static int largest_first(const void *a, const void *b)
{
	const struct occupant *first = a, *second = b;
	const struct service *one = first->row->service, *other = second->row->service;

	return COMPARE(service_bytes(other), service_bytes(one)) ?:
		       COMPARE(one->pid, other->pid)		 ?:
		       COMPARE(first->guest, second->guest);
}

static void add_occupant(struct plan *plan, const struct window *window, const struct row *row,
			 const struct guest_node *guest)
{
	const struct service *service = guest ? guest_view(row->service, guest) : row->service;
	struct occupant *occupant = APPEND(plan->occupants, plan->count);

	occupant->service = service;
	occupant->load = (double)threads_load(service->threads, service->nr_threads) / FULL_LOAD;
	occupant->row = row;
	occupant->vm = guest ? row->service : NULL;
	occupant->guest = guest;
	if (!is_guest_part(occupant))
		occupant->slow = judge_slow_memory(window, service);
}

void plan_add_services(struct plan *plan, const struct window *window)
{
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES]) {
		if (!has_current_sample(window, row))
			continue;
		guest_nodes_for_each(node, row->service)
			add_occupant(plan, window, row, node);
		if (!row->service->nr_guest_nodes)
			add_occupant(plan, window, row, NULL);
	}
	sort(plan->occupants, plan->count, sizeof(*plan->occupants), largest_first);
}

static int64_t mapped_cache(const struct plan *plan, int node)
{
	int64_t bytes = 0;

	occupants_for_each(occupant, plan) {
		mappings_for_each(mapping, occupant->service)
			if (mapping->kind == MAPPING_FILE || mapping->kind == MAPPING_CODE)
				bytes = figure_sum(bytes, placement_on(&mapping->memory, node));
	}
	return bytes;
}

static struct node_room room_at_end(const struct plan *plan, const struct window *window,
				    const struct node *node)
{
	const struct node_sample *now = interval_node(&window->sum, node->id);

	if (!now)
		return (struct node_room){};
	return room_of(plan->host, node, now->free_bytes,
		       MIN(unused_cache_bytes(plan->host, now, window->sum.duration_ns),
			   now->cache_bytes - mapped_cache(plan, node->id)));
}

static bool has_flat_distances(const struct host *host, const struct node *from)
{
	int last = 0;

	host_for_each_node(node, host) {
		int distance = host_distance(host, from->id, node->id);

		if (node == from || distance <= 0)
			continue;
		if (last && distance != last)
			return false;
		last = distance;
	}
	return true;
}

static void set_farness(const struct host *host, struct site *site)
{
	const struct node *here = site->node;
	bool is_flat = has_flat_distances(host, here);

	host_for_each_node(there, host) {
		double distance = host_distance(host, here->id, there->id), slower = 0;

		distance = distance > 0 ? distance : 20;
		/* The firmware's latency is from a node's nearest CPUs, so distance adds to it. */
		if (here->latency_ns > 0 && there->latency_ns > here->latency_ns)
			slower = LOCAL_DISTANCE *
				 ((double)there->latency_ns / (double)here->latency_ns - 1);
		distance = is_flat ? distance + slower : MAX(distance, LOCAL_DISTANCE + slower);
		site->farness[there - host->nodes] = 0.5 + MIN(distance, 60) / 40;
	}
}

/* Every sample lists the threads outside all services. The busiest service's is the newest. */
static const struct service *busiest_service(const struct plan *plan)
{
	const struct occupant *busiest = plan->occupants;

	occupants_for_each(occupant, plan)
		busiest = occupant->load > busiest->load ? occupant : busiest;
	return busiest ? busiest->service : NULL;
}

static void add_sites(struct plan *plan, const struct window *window)
{
	struct idset usable = host_usable_cpus(plan->host), devices = host_device_nodes(plan->host);
	const struct service *busiest = busiest_service(plan);

	plan->busy_load = (double)BUSY_SERVICE_LOAD / FULL_LOAD;
	host_for_each_node(node, plan->host) {
		struct site *site = APPEND(plan->sites, plan->nr_sites);

		site->node = node;
		site->is_slow = host_is_slow(plan->host, node->id);
		site->is_device = idset_has(&devices, node->id);
		set_farness(plan->host, site);
		site->cpus = idset_common(&node->cpus, &usable);
		site->capacity = idset_count(&site->cpus);
		plan->busy_load = MAX(plan->busy_load, site->capacity * BUSY_NODE_PERCENT / 100);
		site->room = room_at_end(plan, window, node);
		plan->largest_site_bytes = MAX(plan->largest_site_bytes, site->room.size_bytes);
		for (size_t i = 0; busiest && i < busiest->nr_neighbours; i++)
			if (busiest->neighbours[i].node == node->id)
				site->neighbour_load +=
					(double)busiest->neighbours[i].load / FULL_LOAD;
	}
}

static bool is_large(const struct plan *plan, const struct service *service)
{
	int64_t smallest_node = INT64_MAX,
		bytes = service_bytes(service) + service->cache.memory.bytes;

	for (size_t site = 0; site < plan->nr_sites; site++)
		if (plan->sites[site].capacity > 0 && plan->sites[site].room.size_bytes > 0)
			smallest_node = MIN(smallest_node, plan->sites[site].room.size_bytes);
	return bytes >= RESIDENT_BYTES && (double)bytes >= MUCH.share * (double)smallest_node;
}

static void add_choices(struct plan *plan)
{
	occupants_for_each(occupant, plan) {
		plan->largest_service_bytes = MAX(plan->largest_service_bytes,
						  service_bytes(occupant->service) +
							  occupant->service->cache.memory.bytes);
		occupant->has_picked_cpus =
			host_cpus_are_picked(plan->host, &occupant->service->allowed_cpus);
	}
	occupants_for_each(occupant, plan) {
		occupant->is_large = is_large(plan, occupant->service);
		occupant->is_busy = occupant->load >= plan->busy_load;
		occupant->has_own_cpus = occupant->is_busy && occupant_has_own_cpus(plan, occupant);
		occupant->lifted = occupant->slow.to_lift;
		occupant_find_choices(occupant, plan);
		plan->nr_movers += occupant->nr_choices > 1;
	}
}

static bool has_lost_a_neighbour(const struct plan *plan, const struct occupant *occupant)
{
	occupants_for_each(other, plan)
		if (other->chosen && other->is_busy && other->home == occupant->home &&
		    !(choice_of(other)->sites & SITE_BIT(occupant->home)))
			return true;
	return false;
}

/*
 * Of a crowd that is being dispersed, the one that ran beside its memory did so by luck. Left
 * unpinned, it would wander onto the nodes that the others have just been given.
 */
static void pin_the_lucky(struct plan *plan)
{
	occupants_for_each(occupant, plan) {
		if (occupant->chosen || occupant->nr_choices <= 1 || !occupant->roams ||
		    !occupant->is_busy || !has_lost_a_neighbour(plan, occupant))
			continue;
		for (size_t i = 1; i < occupant->nr_choices; i++) {
			double shared_cost;

			if (occupant->choices[i].sites != SITE_BIT(occupant->home))
				continue;
			shared_cost = plan_cost(plan) - choice_of(occupant)->cost;
			occupant->chosen = i;
			if (plan_cost(plan) - choice_of(occupant)->cost > shared_cost + 1e-9)
				occupant->chosen = 0;
		}
	}
}

int plan_make(struct plan *plan, const struct window *window)
{
	const struct host *host = plan->host;
	uint64_t crowded;

	if (host->nr_nodes > MAX_SITES) {
		plan_free(plan);
		plan->host = host;
		return -E2BIG;
	}
	plan->steps_left = SEARCH_STEPS;
	add_sites(plan, window);
	add_choices(plan);
	do {
		plan_search(plan);
		pin_the_lucky(plan);
	} while (!plan_hand_out_cpus(plan));
	crowded = plan_crowded_sites(plan);
	occupants_for_each(occupant, plan) {
		if (occupant->chosen)
			occupant->hold = HOLD_NONE;
		else if (occupant->hold == HOLD_WELL_PLACED && occupant->is_busy &&
			 !occupant->has_own_cpus && crowded & SITE_BIT(occupant->home))
			occupant->hold = HOLD_SHARING;
		else if (occupant->hold < HOLD_NOT_ASKED && is_stranded(&occupant->slow))
			occupant->hold = HOLD_SLOW;
		plan->nr_moves += occupant->chosen > 0;
	}
	plan->order = xcalloc(plan->nr_moves + 1, sizeof(*plan->order));
	plan_find_order(plan, plan->order);
	return 0;
}

void plan_free(struct plan *plan)
{
	occupants_for_each(occupant, plan) {
		free(occupant->choices);
		if (occupant->vm)
			guest_view_free((struct service **)&occupant->service);
	}
	free(plan->occupants);
	free(plan->sites);
	free(plan->order);
	*plan = (struct plan){};
}

const struct occupant *plan_find(const struct plan *plan, int pid)
{
	const struct occupant *found = NULL;

	occupants_for_each(occupant, plan)
		if (service_has_pid(occupant->service, pid) && (!found || occupant->is_misplaced))
			found = occupant;
	return found;
}

struct idset plan_nodes(const struct plan *plan, uint64_t sites)
{
	struct idset nodes = {};

	for (size_t site = 0; site < plan->nr_sites; site++)
		if (sites & SITE_BIT(site))
			idset_add(&nodes, plan->sites[site].node->id);
	return nodes;
}

struct idset plan_nodes_of(const struct plan *plan, const struct occupant *occupant)
{
	uint64_t sites = 0;

	if (occupant->restart_sites)
		return plan_nodes(plan, occupant->restart_sites);
	if (occupant->chosen || occupant->hold == HOLD_TOO_LARGE || occupant->hold == HOLD_EVEN)
		return plan_nodes(plan, choice_of(occupant)->sites ?: occupant->spread);
	for (size_t site = 0; site < plan->nr_sites; site++)
		if (occupant->choices->cpu_shares[site] * 100 * (double)plan->nr_sites >=
		    RUNS_ON_PERCENT)
			sites |= SITE_BIT(site);
	return plan_nodes(plan, sites);
}

const char *hold_words(enum hold hold)
{
	static const char *const words[] = {
		[HOLD_NONE] = "the move would leave much of its memory remote",
		[HOLD_WELL_PLACED] = "it is well placed",
		[HOLD_SMALL] = "it is too small for a move to be worth while",
		[HOLD_UNKNOWN] = "too little is known of where its memory is",
		[HOLD_NOT_ASKED] = "it is not among the targets",
		[HOLD_TOO_MANY] = "one plan moves only the 128 largest services",
		[HOLD_IDLE] = "it is idle and may run on any node",
		[HOLD_INTERLEAVED] = "its memory is interleaved on purpose",
		[HOLD_PINNED] = "pinned pages cannot move",
		[HOLD_POLICY] = "only a restart can change its memory policy",
		[HOLD_COMMON] = "it shares that memory with another service",
		[HOLD_OWN_PINNING] = "its threads are pinned one by one, which a move would undo",
		[HOLD_ISOLATED] = "it was put on isolated CPUs on purpose",
		[HOLD_CPUSET] = "its cpuset allows no better place",
		[HOLD_TOO_LARGE] = "it fits no single node, and a move would gain nothing",
		[HOLD_NO_ROOM] = "no node has both the room and the spare CPUs for it",
		[HOLD_DEVICE] = "a move would take it away from a device that it uses",
		[HOLD_EVEN] = "it fits no single node, and is spread evenly",
		[HOLD_SHARING] = "no service that shares its node can move to the idle one",
		[HOLD_OUTGROWN] =
			"only a restart can spread it, though it has outgrown its node while another has room",
		[HOLD_MERGED] =
			"KSM has merged its pages across nodes, for which a trace has the cure",
		[HOLD_SLOW] = "no move suits its slow memory, but \"where --hot\" has advice",
	};

	return words[hold];
}

/* Where a service that must stay for now could go if it were started again. */

static bool is_held(const struct occupant *occupant)
{
	return occupant->hold == HOLD_CPUSET || occupant->hold == HOLD_POLICY ||
	       occupant->hold == HOLD_SHARING ||
	       (occupant->hold == HOLD_NO_ROOM && !idset_is_empty(&occupant->service->cpuset_cpus));
}

/* All but its list of mappings is borrowed from @service. */
static struct service unbound_view(const struct service *service)
{
	struct service view = *service;

	view.pinned_bytes = 0;
	view.cpuset_cpus = view.cpuset_nodes = (struct idset){};
	view.mappings = xcalloc(view.nr_mappings + 1, sizeof(*view.mappings));
	for (size_t i = 0; i < view.nr_mappings; i++) {
		view.mappings[i] = service->mappings[i];
		if (strstr(view.mappings[i].policy ?: "", "bind"))
			view.mappings[i].policy = NULL;
	}
	return view;
}

/* A restart is advised only if it suits where the first plan puts all the others. */
static bool agree(const struct plan *plan, const struct plan *freer)
{
	for (size_t i = 0; i < plan->count; i++)
		if (!is_held(&plan->occupants[i]) &&
		    choice_of(&plan->occupants[i])->sites != choice_of(&freer->occupants[i])->sites)
			return false;
	return true;
}

/* Its own site and the roomiest others, until they have room for @left bytes more; or 0. */
static uint64_t sites_for_more(const struct plan *plan, const struct occupant *occupant,
			       int64_t left)
{
	uint64_t sites = SITE_BIT(occupant->home);

	while (left > 0) {
		const struct site *most = NULL;

		array_for_each(site, plan->sites, plan->nr_sites)
			if (!(sites & SITE_BIT(site - plan->sites)) && site->capacity > 0 &&
			    (!most || site->room.most_bytes > most->room.most_bytes))
				most = site;
		if (!most)
			return 0;
		sites |= SITE_BIT(most - plan->sites);
		left -= most->room.most_bytes;
	}
	return sites;
}

/* What is resident always fits its node. Its swap may not, or it may leave too little for cache. */
static int64_t missing_bytes(const struct plan *plan, const struct window *window,
			     const struct occupant *occupant)
{
	const struct site *home = &plan->sites[occupant->home];
	const struct node_sample *now = interval_node(&window->sum, home->node->id);
	int64_t bytes = placement_on(&occupant->service->memory, home->node->id);
	int64_t swap = occupant->service->swap_bytes, size = home->room.size_bytes;

	if (swap >= RESIDENT_BYTES && figure_sum(bytes, swap) > size)
		return swap;
	if (bytes > size / 2 && now && comes_back(plan->host, now, window->sum.duration_ns))
		return size / 100 * SPARE_CACHE_PERCENT;
	return 0;
}

static void notice_outgrowth(const struct plan *plan, const struct window *window,
			     struct occupant *occupant)
{
	int64_t missing = occupant->chosen ? 0 : missing_bytes(plan, window, occupant);
	uint64_t sites = missing ? sites_for_more(plan, occupant, missing) : 0;

	if (!sites)
		return;
	occupant->hold = HOLD_OUTGROWN;
	occupant->restart_sites = sites;
	for (size_t site = 0; site < plan->nr_sites; site++)
		if (sites & SITE_BIT(site))
			idset_add_all(&occupant->restart_cpus, &plan->sites[site].cpus);
}

void plan_weigh_restarts(struct plan *plan, const struct window *window)
{
	struct service *views AUTO_FREE = xcalloc(plan->count, sizeof(*views));
	struct plan freer CLEANUP(plan_free) = { plan->host };
	size_t nr_views = 0;

	occupants_for_each(occupant, plan) {
		struct occupant *twin = APPEND(freer.occupants, freer.count);

		notice_outgrowth(plan, window, occupant);
		twin->load = occupant->load;
		twin->slow = occupant->slow;
		twin->may_move = occupant->may_move && (is_held(occupant) || occupant->chosen);
		if (is_held(occupant)) {
			views[nr_views] = unbound_view(occupant->service);
			twin->service = &views[nr_views++];
		} else {
			twin->service = occupant->service;
			twin->vm = occupant->vm;
			twin->guest = occupant->guest;
		}
	}
	if (nr_views && !plan_make(&freer, window) && agree(plan, &freer)) {
		for (size_t i = 0; i < plan->count; i++) {
			if (!is_held(&plan->occupants[i]))
				continue;
			plan->occupants[i].restart_sites = choice_of(&freer.occupants[i])->sites;
			plan->occupants[i].restart_cpus = plan_cpus_of(&freer, &freer.occupants[i]);
		}
	}
	array_for_each(view, views, nr_views)
		free(view->mappings);
	/* The views of guest nodes belong to the first plan. */
	occupants_for_each(twin, &freer)
		twin->vm = NULL;
}

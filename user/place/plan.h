/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The planner lays out all of a machine's large services together. It is a pure function of their
 * samples. Each service has a few choices, the first of which is to stay, and a search takes the
 * set of choices with the least cost. search.c and choices.c have the costs.
 */
#pragma once

#include "model/assessment.h"
#include "place/estimate.h"

/* A set of sites is a 64-bit mask. */
#define MAX_SITES 64
#define SITE_BIT(site) (1ULL << (site))
/* Beyond this many services that could move, the smaller ones stay. */
#define MAX_MOVERS 128

/* A node, as the planner sees it. Loads are in CPUs. */
struct site {
	const struct node *node;
	struct idset cpus; /* without the isolated ones */
	bool is_slow, is_device; /* memory on either kind stays there */
	/* Of each other site. Any remote one costs much, and a farther one somewhat more. */
	double farness[MAX_SITES];
	double capacity, neighbour_load;
	struct node_room room;
};

/* One way to place a service. The arrays go by site. */
struct choice {
	uint64_t sites; /* where its memory goes; 0 for staying as it is */
	bool pins; /* its threads get a new affinity too */
	double cpu_shares[MAX_SITES];
	int64_t growth[MAX_SITES]; /* negative where memory leaves */
	int64_t moved_bytes, moved_huge_bytes; /* in all, and in hugetlb pages */
	double remote_share; /* expected afterwards, of its data */
	double cost; /* the part that does not depend on the other services */
};

/* Why a service stays. From HOLD_NOT_ASKED on, it should move but cannot. */
enum hold {
	HOLD_NONE,
	HOLD_WELL_PLACED,
	HOLD_SMALL,
	HOLD_UNKNOWN,
	HOLD_IDLE,
	HOLD_INTERLEAVED,
	HOLD_EVEN,
	HOLD_NOT_ASKED,
	HOLD_TOO_MANY,
	HOLD_PINNED,
	HOLD_POLICY,
	HOLD_COMMON,
	HOLD_OWN_PINNING,
	HOLD_ISOLATED,
	HOLD_CPUSET,
	HOLD_TOO_LARGE,
	HOLD_NO_ROOM,
	HOLD_SHARING,
	HOLD_SLOW,
	HOLD_OUTGROWN,
	HOLD_MERGED,
	HOLD_DEVICE,
};

/* A service, as the planner sees it. A virtual machine is one for each of its nodes. */
struct occupant {
	const struct service *service;
	double load;
	bool may_move; /* the caller sets this, and may change the load, before plan_make() */
	struct slow_verdict slow;
	const struct row *row; /* that it came from, or NULL */
	/* For a node of a virtual machine, whose view the service then is; otherwise NULL. */
	const struct service *vm;
	const struct guest_node *guest;

	/* The rest is for plan_make() to fill in. */
	bool is_large, is_busy, is_misplaced;
	bool has_picked_cpus; /* they split a node, or are isolated */
	bool roams; /* its threads may run on every CPU that its cpuset has, on several nodes */
	bool spans; /* it is pinned to CPUs of several nodes, though one node has as many */
	bool is_narrow; /* it is pinned to a number of CPUs, rather than to whole nodes */
	bool has_own_cpus; /* it is pinned to part of a node, which no other busy service is */
	int64_t uncounted_bytes; /* code and the like, which its remote shares leave out */
	double meant_share; /* of its accesses, those that interleaving makes remote */
	/* Its data on slow tiers stays there and counts for nothing, but for the lifted part. */
	int64_t slow_bytes, lifted_bytes;
	uint64_t lifted; /* the mappings whose slow part any move takes along */
	int64_t device_bytes; /* its data on the nodes of devices, which stays too */
	uint64_t anchors; /* the sites of devices that it is beside, and must not leave */
	uint64_t wanted; /* the site of a far device that it uses heavily, or 0 */
	int home; /* the site with most of its data */
	uint64_t reach; /* the single sites that it runs on or has room to move to */
	uint64_t spread; /* if it fits no single site, the fewest that it would fit; otherwise 0 */
	struct choice *choices;
	size_t nr_choices, chosen;
	enum hold hold;
	struct idset cpus; /* its new affinity, if the chosen choice pins */
	/* If it must stay for now, where a restart without its cpuset and policy would put it. */
	uint64_t restart_sites;
	struct idset restart_cpus;
};

struct plan {
	/* The caller sets these, and zeroes the rest. */
	const struct host *host;
	bool in_any_order; /* no move may need the room that another frees */

	struct site *sites; /* in the order of the host's nodes */
	size_t nr_sites;
	int64_t largest_service_bytes, largest_site_bytes;
	double steps_left; /* of the budget for all of its search */
	size_t nr_movers; /* the occupants that have more than one choice */
	double busy_load; /* from which a service counts as busy on this machine */
	struct occupant *occupants; /* the largest first */
	size_t count;
	size_t *order; /* the occupants that move, in an order that overfills no node */
	size_t nr_moves;
};

#define occupants_for_each(each, plan) array_for_each(each, (plan)->occupants, (plan)->count)

static inline int count_sites(uint64_t sites)
{
	return __builtin_popcountll(sites);
}

static inline int first_site(uint64_t sites)
{
	return __builtin_ctzll(sites);
}

static inline const struct choice *choice_of(const struct occupant *occupant)
{
	return &occupant->choices[occupant->chosen];
}

/* The RAM of one guest node among several stays: a move would take all of the guest's. */
static inline bool is_guest_part(const struct occupant *occupant)
{
	return occupant->vm && occupant->vm->nr_guest_nodes > 1;
}

static inline bool is_too_remote(const struct occupant *occupant, const struct choice *choice)
{
	return (choice->remote_share - occupant->meant_share) * 100 >= SPREAD_REMOTE_PERCENT;
}

/* Add the services that were there at the window's end. */
void plan_add_services(struct plan *plan, const struct window *window);
/*
 * Lay them out. @window gives the nodes' room. For a machine of more than MAX_SITES nodes, this
 * empties the plan and returns -E2BIG.
 */
int plan_make(struct plan *plan, const struct window *window);
/* After that, find the restart_sites. */
void plan_weigh_restarts(struct plan *plan, const struct window *window);
void plan_free(struct plan *plan);

/* The occupant with this process, or NULL. Of a guest's nodes, it is one that is misplaced. */
const struct occupant *plan_find(const struct plan *plan, int pid);
struct idset plan_nodes(const struct plan *plan, uint64_t sites);
/* The nodes that it will run on, or that it should if it were started again. */
struct idset plan_nodes_of(const struct plan *plan, const struct occupant *occupant);
/* The CPUs of those nodes that its cpuset allows, or the ones that the plan pins it to. */
struct idset plan_cpus_of(const struct plan *plan, const struct occupant *occupant);
/* "it is well placed", and so on. */
const char *hold_words(enum hold hold);

/* The steps of plan_make(). */

/* Fill in the rest of an occupant that has its service and its load. */
void occupant_find_choices(struct occupant *occupant, const struct plan *plan);

/* Of the chosen choices together. INFINITY if they would overfill a node. */
double plan_cost(const struct plan *plan);
/* The sites that busy services would share, if any other would be idle. */
uint64_t plan_crowded_sites(const struct plan *plan);
/* Fill @order, which may be NULL, and return whether there is one that overfills no node. */
bool plan_find_order(const struct plan *plan, size_t *order);
void plan_search(struct plan *plan);
/* Whether it is pinned to part of a node, which no other busy service is. */
bool occupant_has_own_cpus(const struct plan *plan, const struct occupant *occupant);
/* Take away the choices for which the others, as they are now, leave it too few CPUs. */
void occupant_drop_choices_without_cpus(struct occupant *occupant, const struct plan *plan);
/* Set the CPUs of each that is pinned anew. A choice that finds too few is taken away: false. */
bool plan_hand_out_cpus(struct plan *plan);

/* One service's memory and constraints by site, and where it would fit. */

struct shape {
	struct occupant *occupant;
	const struct plan *plan;
	struct idset cpus, cpuset_cpus;
	uint64_t runs_on, may_use; /* by its affinity, and for its memory by its cpuset */
	int nr_cpus, cpus_on[MAX_SITES]; /* that it has, and that it may have on each site */
	uint64_t open; /* the sites where it may have both CPUs and memory */
	bool keeps_affinity;
	bool is_anchored; /* a device has cost it a choice */
	double weight;
	int64_t bytes, movable[MAX_SITES], movable_bytes, held_bytes, common_bytes;
	int64_t pinned_bytes;
	int64_t huge[MAX_SITES], huge_bytes; /* the hugetlb part of the movable memory */
	uint64_t preferred; /* where a policy sends new pages */
	/* What stays on slow tiers, as the share of its accesses that is taken to go there. */
	double slow_shares[MAX_SITES];
	/* What is in use if that is known, and otherwise all. */
	double used, used_remote, meant_remote, used_movable[MAX_SITES], used_fixed[MAX_SITES];
};

/* Fill in a shape that has its first two members, and what they tell of the occupant. */
void shape_read(struct shape *shape);

/* Whether so much of its memory is pinned for a device that this decides where it can go. */
bool shape_is_pinned(const struct shape *shape);

bool shape_has_enough_cpus(const struct shape *shape, uint64_t sites);
/* Whether the sites could hold it if they held nothing else. */
bool shape_would_fit(const struct shape *shape, uint64_t sites);
/* Add the nearest open sites to @seed until it fits. Returns 0 if it never does. */
uint64_t shape_sites_around(const struct shape *shape, size_t seed);
/* The room that it takes from a site, if that is to have this share of its movable memory. */
int64_t shape_growth(const struct shape *shape, size_t site, double share);

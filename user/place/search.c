// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a set of choices costs where the services compete for the nodes, and the search for the set
 * that costs least.
 */
#include <math.h>

#include "place/plan.h"

/* Each of these is the cost of one CPU's worth of load. Remote memory costs about 1. */
#define COST_OF_SHARING 2.0 /* with another busy service, while a node is idle */
#define COST_OF_CROWDING 2.0 /* above CROWDED_CPU_PERCENT of a shared node */
#define COST_OF_OVERLOAD 3.0 /* above all of a node */
/* The cost of evicting a whole node's worth of cache. */
#define COST_OF_EVICTING 0.05
/* No plan overfills a node. A part of one may, so that the rest is driven to make room. */
#define COST_OF_OVERFILLING 1e6

/* What some of the chosen choices put on each site, and what they cost by themselves. */
struct burdens {
	double cost;
	struct burden {
		double load;
		int64_t growth, room_taken;
		bool is_occupied;
		/* The busy services that have no CPUs of their own here. */
		int sharers;
		double shared_load, least_load;
		uint64_t reach;
	} sites[MAX_SITES];
};

static void add_load(struct burden *burden, double load, const struct plan *plan,
		     const struct occupant *occupant)
{
	burden->load += load;
	if (load < plan->busy_load)
		return;
	burden->is_occupied = true;
	if (occupant && occupant->has_own_cpus)
		return;
	burden->least_load = burden->sharers++ ? MIN(burden->least_load, load) : load;
	burden->shared_load += load;
	burden->reach |= occupant ? occupant->reach : 0;
}

static double cost_of_site(const struct site *site, const struct burden *burden, uint64_t idle)
{
	double cost = COST_OF_OVERLOAD * MAX(burden->load - site->capacity, 0);
	int64_t excess = burden->room_taken - site->room.most_bytes;

	if (burden->sharers > 1)
		cost += COST_OF_CROWDING *
			MAX(burden->load - site->capacity * CROWDED_CPU_PERCENT / 100, 0);
	if (burden->reach & idle)
		cost += COST_OF_SHARING * (burden->shared_load - burden->least_load);
	if (burden->growth > site->room.free_bytes)
		cost += COST_OF_EVICTING * (double)(burden->growth - site->room.free_bytes) /
			(double)MAX(site->room.size_bytes, 1);
	if (excess > 0)
		cost += COST_OF_OVERFILLING *
			(1 + (double)excess / (double)MAX(site->room.size_bytes, 1));
	return cost;
}

static int64_t room_needed(const struct plan *plan, const struct choice *choice, size_t site)
{
	return plan->in_any_order ? MAX(choice->growth[site], 0) : choice->growth[site];
}

static bool take_room(int64_t *room, const struct choice *choice, const struct plan *plan)
{
	for (size_t site = 0; site < plan->nr_sites; site++)
		if (choice->growth[site] > room[site])
			return false;
	for (size_t site = 0; site < plan->nr_sites; site++)
		room[site] -= room_needed(plan, choice, site);
	return true;
}

bool plan_find_order(const struct plan *plan, size_t *order)
{
	size_t waiting[MAX_MOVERS], nr_waiting = 0, done = 0, before;
	int64_t room[MAX_SITES];

	for (size_t site = 0; site < plan->nr_sites; site++)
		room[site] = plan->sites[site].room.most_bytes;
	for (size_t i = 0; i < plan->count; i++)
		if (plan->occupants[i].chosen)
			waiting[nr_waiting++] = i;
	do {
		before = nr_waiting;
		nr_waiting = 0;
		for (size_t i = 0; i < before; i++) {
			if (!take_room(room, choice_of(&plan->occupants[waiting[i]]), plan))
				waiting[nr_waiting++] = waiting[i];
			else if (order)
				order[done++] = waiting[i];
		}
	} while (nr_waiting && nr_waiting < before);
	return !nr_waiting;
}

static void burdens_add(struct burdens *burdens, const struct plan *plan,
			const struct occupant *occupant)
{
	const struct choice *choice = choice_of(occupant);
	/* A small service that may run anywhere makes way for the others. */
	bool counts = occupant->is_large || !occupant->roams;

	burdens->cost += choice->cost;
	for (size_t site = 0; site < plan->nr_sites; site++) {
		burdens->sites[site].growth += choice->growth[site];
		burdens->sites[site].room_taken += room_needed(plan, choice, site);
		if (counts && choice->cpu_shares[site] > 0)
			add_load(&burdens->sites[site], occupant->load * choice->cpu_shares[site],
				 plan, occupant);
	}
}

/* Those of the neighbours, and of the occupants that have no choice. */
static void burdens_begin(struct burdens *burdens, const struct plan *plan)
{
	*burdens = (struct burdens){};
	for (size_t site = 0; site < plan->nr_sites; site++)
		add_load(&burdens->sites[site], plan->sites[site].neighbour_load, plan, NULL);
	occupants_for_each(occupant, plan)
		if (occupant->nr_choices <= 1)
			burdens_add(burdens, plan, occupant);
}

/* The sites that have no busy service. */
static uint64_t idle_sites(const struct burdens *burdens, const struct plan *plan)
{
	uint64_t idle = 0;

	for (size_t site = 0; site < plan->nr_sites; site++)
		if (!burdens->sites[site].is_occupied && plan->sites[site].capacity > 0 &&
		    plan->sites[site].room.size_bytes > 0)
			idle |= SITE_BIT(site);
	return idle;
}

static double burdens_cost(const struct burdens *burdens, const struct plan *plan)
{
	uint64_t idle = idle_sites(burdens, plan);
	double cost = burdens->cost;

	for (size_t site = 0; site < plan->nr_sites; site++)
		cost += cost_of_site(&plan->sites[site], &burdens->sites[site], idle);
	return cost;
}

static void add_up(struct burdens *burdens, const struct plan *plan)
{
	burdens_begin(burdens, plan);
	occupants_for_each(occupant, plan)
		if (occupant->nr_choices > 1)
			burdens_add(burdens, plan, occupant);
}

double plan_cost(const struct plan *plan)
{
	struct burdens burdens;

	if (!plan_find_order(plan, NULL))
		return INFINITY;
	add_up(&burdens, plan);
	return burdens_cost(&burdens, plan);
}

uint64_t plan_crowded_sites(const struct plan *plan)
{
	struct burdens burdens;
	uint64_t crowded = 0;

	add_up(&burdens, plan);
	for (size_t site = 0; site < plan->nr_sites; site++)
		crowded |= burdens.sites[site].sharers > 1 ? SITE_BIT(site) : 0;
	return idle_sites(&burdens, plan) ? crowded : 0;
}

/*
 * Give each service in turn its best choice, for as long as that lowers the cost. What is left to
 * gain then needs several to change at once. For a few services every such change is tried. For
 * more, small groups are drawn and placed anew, for a time that is in proportion to their number.
 */

#define FEW_MOVERS 8
#define LARGEST_GROUP 6
#define TRIES_PER_CHOICE 600
#define LEAST_GAIN 1e-6

struct search {
	struct plan *plan;
	struct mover {
		struct occupant *occupant;
		size_t best;
	} movers[MAX_MOVERS];
	size_t count, nr_choices;
	struct burdens fixed; /* of all who must stay */
	/* Competing never lowers a cost, so each mover and the later ones add at least this. */
	double least_of_rest[MAX_MOVERS + 1];
	double best_cost;
};

static void copy_burdens(struct burdens *to, const struct burdens *from, struct plan *plan)
{
	memcpy(to, from, offsetof(struct burdens, sites) + plan->nr_sites * sizeof(struct burden));
	plan->steps_left -= (double)plan->nr_sites;
}

static void keep_if_best(struct search *search, double cost)
{
	if (cost >= search->best_cost - LEAST_GAIN || !plan_find_order(search->plan, NULL))
		return;
	search->best_cost = cost;
	for (size_t i = 0; i < search->count; i++)
		search->movers[i].best = search->movers[i].occupant->chosen;
}

/*
 * Take out the movers from @first to before @end, and give each in turn its best choice. Those
 * before @forced must change. Returns the cost of the layout if it is below @limit, or else @limit.
 */
static double choose_anew(struct search *search, size_t first, size_t end, size_t forced,
			  double limit)
{
	struct plan *plan = search->plan;
	struct burdens placed, tried;
	double least = limit;

	copy_burdens(&placed, &search->fixed, plan);
	for (size_t i = 0; i < search->count; i++)
		if (i < first || i >= end)
			burdens_add(&placed, plan, search->movers[i].occupant);
	plan->steps_left -= (double)(search->count * plan->nr_sites) / 4;
	for (size_t i = first; i < end; i++) {
		struct occupant *mover = search->movers[i].occupant;
		size_t present = mover->chosen, best = present;
		bool is_last = i + 1 == end, needs_order = is_last && !plan->in_any_order;

		least = is_last ? limit : INFINITY;
		for (mover->chosen = 0; mover->chosen < mover->nr_choices; mover->chosen++) {
			double cost = placed.cost + choice_of(mover)->cost;

			if (cost >= least || (i < forced && mover->chosen == present))
				continue;
			copy_burdens(&tried, &placed, plan);
			burdens_add(&tried, plan, mover);
			cost = burdens_cost(&tried, plan);
			if (cost >= least - LEAST_GAIN ||
			    (needs_order && !plan_find_order(plan, NULL)))
				continue;
			least = cost;
			best = mover->chosen;
		}
		mover->chosen = best;
		burdens_add(&placed, plan, mover);
	}
	return least;
}

/* Go back to the best layout, and improve it by one change at a time. */
static void change_singly(struct search *search)
{
	for (bool has_gained = true;;) {
		double before = search->best_cost;

		for (size_t i = 0; i < search->count; i++)
			search->movers[i].occupant->chosen = search->movers[i].best;
		if (!has_gained)
			return;
		for (size_t i = 0; i < search->count; i++)
			keep_if_best(search, choose_anew(search, i, i + 1, 0, search->best_cost));
		has_gained = search->best_cost < before;
	}
}

/* Try every way to change exactly @changes of the movers from @next on. @placed has the earlier. */
// NOLINTNEXTLINE(misc-no-recursion): it goes FEW_MOVERS deep
static void try_changes(struct search *search, const struct burdens *placed, size_t next,
			size_t changes)
{
	struct occupant *mover = search->movers[next].occupant;
	struct burdens tried;

	if (changes > search->count - next || search->plan->steps_left <= 0 ||
	    placed->cost + search->least_of_rest[next] >= search->best_cost - LEAST_GAIN)
		return;
	if (next == search->count) {
		keep_if_best(search, burdens_cost(placed, search->plan));
		return;
	}
	/* Its present choice comes last, so that it is left with that. */
	for (size_t i = 0, present = mover->chosen; i <= mover->nr_choices; i++) {
		bool is_change = i < mover->nr_choices;

		if (is_change && (!changes || i == present))
			continue;
		mover->chosen = is_change ? i : present;
		copy_burdens(&tried, placed, search->plan);
		burdens_add(&tried, search->plan, mover);
		try_changes(search, &tried, next + 1, changes - is_change);
	}
}

/*
 * To get out of a layout that no small change improves, up to two of a group must change, and a
 * loss is accepted: at first of one mover's share of the cost, and in the end none. The seed is
 * fixed, so the same samples give the same plan.
 */
static void change_groups(struct search *search)
{
	struct plan *plan = search->plan;
	double wanted = (double)(search->nr_choices * plan->nr_sites) * TRIES_PER_CHOICE;
	/* Some steps are kept for another search, in case a choice then finds no CPUs. */
	double steps = MIN(wanted, plan->steps_left / 2);
	double end = plan->steps_left - steps, cost = search->best_cost;
	double ideal = search->fixed.cost + search->least_of_rest[0];
	unsigned short seed[3] = {};

	while (plan->steps_left > end && search->best_cost > ideal + LEAST_GAIN) {
		double share = (search->best_cost - search->fixed.cost) / (double)search->count;
		double limit = cost + share * (plan->steps_left - end) / steps, found;
		size_t size = 2 + nrand48(seed) % (LARGEST_GROUP - 1), before[LARGEST_GROUP];

		for (size_t i = 0; i < size; i++) {
			// NOLINTNEXTLINE(clang-analyzer-core.DivideZero): size is below count
			size_t drawn = i + nrand48(seed) % (search->count - i);

			SWAP(search->movers[i], search->movers[drawn]);
			before[i] = search->movers[i].occupant->chosen;
		}
		found = choose_anew(search, 0, size, nrand48(seed) % 3, limit);
		if (found < limit) {
			cost = found;
			keep_if_best(search, cost);
			continue;
		}
		for (size_t i = 0; i < size; i++)
			search->movers[i].occupant->chosen = before[i];
	}
}

static double least_cost(const struct occupant *occupant)
{
	double least = INFINITY;

	for (size_t i = 0; i < occupant->nr_choices; i++)
		least = fmin(least, occupant->choices[i].cost);
	return least;
}

void plan_search(struct plan *plan)
{
	struct search search = { plan, .best_cost = plan_cost(plan) };

	burdens_begin(&search.fixed, plan);
	occupants_for_each(occupant, plan)
		if (occupant->nr_choices > 1)
			search.movers[search.count++] =
				(struct mover){ occupant, occupant->chosen };
	for (size_t i = search.count; i--;) {
		const struct occupant *mover = search.movers[i].occupant;

		search.least_of_rest[i] = search.least_of_rest[i + 1] + least_cost(mover);
		search.nr_choices += mover->nr_choices;
	}
	change_singly(&search);
	if (search.count > FEW_MOVERS) {
		change_groups(&search);
		change_singly(&search);
		return;
	}
	for (size_t changes = 2; changes <= search.count;) {
		double before = search.best_cost;

		try_changes(&search, &search.fixed, 0, changes);
		change_singly(&search);
		changes = search.best_cost < before ? 2 : changes + 1;
	}
}

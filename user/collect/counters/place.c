// SPDX-License-Identifier: GPL-2.0-only
/* Work out which node reclaimed during a step, and whether another one had room all along. */
#include <sys/param.h>

#include "collect/counters/step.h"

/* Among several short nodes, one is named only if it has this share of the activity. */
#define CLEAR_PERCENT 80

static int64_t least_free_bytes(const struct stepper *stepper, const struct reading *now,
				size_t index)
{
	return MIN(stepper->last.nodes[index].free_pages, now->nodes[index].free_pages) *
	       stepper->host->page_bytes;
}

static bool had_room(const struct stepper *stepper, const struct reading *now, size_t index)
{
	return least_free_bytes(stepper, now, index) > stepper->room_bytes[index];
}

bool was_short(const struct stepper *stepper, const struct reading *now, size_t index)
{
	return stepper->host->nodes[index].total_bytes > 0 &&
	       least_free_bytes(stepper, now, index) >= 0 && !had_room(stepper, now, index);
}

static int64_t cache_lost(const struct stepper *stepper, const struct reading *now, size_t index)
{
	return counter_growth(now->nodes[index].file_pages, stepper->last.nodes[index].file_pages);
}

/* A node can stay short for days without reclaiming, as long as nobody wants its memory. */
static int64_t activity(const struct stepper *stepper, const struct reading *now, size_t index)
{
	const struct node_reading *before = &stepper->last.nodes[index],
				  *after = &now->nodes[index];

	return 1 + cache_lost(stepper, now, index) + counter_growth(before->hits, after->hits) +
	       counter_growth(before->foreign, after->foreign) +
	       counter_growth(before->written, after->written);
}

/* Returns false if no node was short. */
static bool find_short_node(const struct stepper *stepper, const struct reading *now, int *node)
{
	int64_t most = 0, all = 0;

	*node = NO_NODE;
	for (size_t i = 0; i < stepper->host->nr_nodes; i++) {
		int64_t here = was_short(stepper, now, i) ? activity(stepper, now, i) : 0;

		all += here;
		if (here > most) {
			most = here;
			*node = stepper->host->nodes[i].id;
		}
	}
	if (most * 100 < all * CLEAR_PERCENT)
		*node = NO_NODE;
	return all;
}

/* A node with room whose cache fell by half of what was freed, or else NO_NODE. */
static int find_roomy_loser(const struct stepper *stepper, const struct reading *now,
			    int64_t freed_pages)
{
	for (size_t i = 0; freed_pages && i < stepper->host->nr_nodes; i++)
		if (had_room(stepper, now, i) && cache_lost(stepper, now, i) * 2 >= freed_pages)
			return stepper->host->nodes[i].id;
	return NO_NODE;
}

static struct place with_roomiest_other(const struct stepper *stepper, const struct reading *now,
					int node)
{
	struct place place = { node, NO_NODE, ROOM_NONE };

	for (size_t i = 0; i < stepper->host->nr_nodes; i++) {
		int64_t bytes = least_free_bytes(stepper, now, i);
		int id = stepper->host->nodes[i].id;

		if (id != node && had_room(stepper, now, i) && bytes > place.other_free_bytes)
			place = (struct place){ node, id, ROOM_ALLOWED, bytes };
	}
	return place;
}

struct place place_of_reclaim(const struct stepper *stepper, const struct reading *now,
			      int64_t freed_pages)
{
	int loser = find_roomy_loser(stepper, now, freed_pages), node;

	/* Fragmentation, or a shortage that began and ended within the step, looks like this. */
	if (!find_short_node(stepper, now, &node) || loser != NO_NODE)
		return (struct place){ loser, NO_NODE, ROOM_UNKNOWN };
	return with_roomiest_other(stepper, now, node);
}

struct place place_of_node_reclaim(const struct stepper *stepper, const struct reading *now,
				   int64_t freed_pages)
{
	struct place place = place_of_reclaim(stepper, now, freed_pages);
	int64_t by_kswapd = counter_growth(stepper->last.counters[VM_KSWAPD_FREED],
					   now->counters[VM_KSWAPD_FREED]);

	/*
	 * A pass starts when one zone is short, so its node can seem to have room all along. Had
	 * the other nodes filled up in between, kswapd would have done much of the work.
	 */
	if (place.room == ROOM_UNKNOWN && by_kswapd <= freed_pages / 2)
		return with_roomiest_other(stepper, now, place.node);
	return place;
}

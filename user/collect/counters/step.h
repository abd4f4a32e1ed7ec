/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A step is the short time between two readings. The kernel counts reclaim for the whole machine,
 * and mixes several kinds in one counter. What else moved in the same step tells them apart.
 */
#pragma once

#include "collect/counters/reading.h"
#include "model/interval.h"

/* Where reclaim ran, and whether another node had room. */
struct place {
	int node, other_node;
	enum room room;
	int64_t other_free_bytes;
};

struct stepper {
	const struct host *host;
	int64_t *room_bytes; /* by position: a node has room if more than this is free */
	struct reading last;
	int64_t last_stalls; /* in direct reclaim, during the previous step */
	bool had_huge_faults; /* during the previous step */
	int64_t stalled_ns; /* the time of the last reading that showed such a stall, or 0 */
	struct place stalled_at;
	/* When every node was last short, or 0 if kswapd has had another cause since. */
	int64_t full_ns;
};

/* Take the first reading, and mark in @header what this kernel does not count. */
void stepper_start(struct stepper *stepper, struct header *header, const struct host *host,
		   const char *root);
/* The watermarks change with some settings, so read them again now and then. */
void stepper_read_room(struct stepper *stepper, const char *root);
/*
 * Add to @machine what happened until @now, which the stepper takes over. @explained_kills are
 * OOM kills that a cgroup has already accounted for.
 */
void stepper_advance(struct stepper *stepper, struct reading now, int64_t explained_kills,
		     struct scope *machine);
void stepper_free(struct stepper *stepper);

/* place.c: a node that was short at either end of the step is taken to be the one that reclaimed.
 */
struct place place_of_reclaim(const struct stepper *stepper, const struct reading *now,
			      int64_t freed_pages);
/* The same for node reclaim, which can come and go between two readings. */
struct place place_of_node_reclaim(const struct stepper *stepper, const struct reading *now,
				   int64_t freed_pages);
/* For a stall that ends in a kill, which can fill a node and empty it again within one step. */
struct place place_of_kill(const struct stepper *stepper, const struct reading *now,
			   struct place of_reclaim);
/* The short node that wrote most of the @pages that were swapped out, or else @of_reclaim. */
struct place place_of_swapping(const struct stepper *stepper, const struct reading *now,
			       int64_t pages, struct place of_reclaim);
/* Whether the node at this position was short at either end. */
bool was_short(const struct stepper *stepper, const struct reading *now, size_t index);

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A step is the short time between two readings. The kernel counts reclaim for the whole machine,
 * and mixes several kinds in one counter. What else moved in the same step tells them apart.
 */
#pragma once

#include "model/interval.h"
#include "sys/host.h"

/* Under names that fit any kernel. Each counts since boot, and without a unit it counts pages. */
enum vm_counter {
	VM_DIRECT_FREED, /* by tasks: in direct reclaim, but also in node reclaim */
	VM_DIRECT_SCANNED,
	VM_DIRECT_DEMOTED,
	VM_KSWAPD_FREED,
	VM_KSWAPD_SCANNED,
	VM_KSWAPD_DEMOTED,
	VM_KSWAPD_RUNS,
	VM_KSWAPD_RERUNS, /* the runs that it began without being woken */
	VM_ANONYMOUS_FREED, /* these two include what cgroups reclaim, from 5.8 on */
	VM_FILE_FREED,
	VM_DIRECT_STALLS, /* neither node reclaim nor a cgroup's limit counts here */
	VM_GOOD_PASSES, /* of node reclaim */
	VM_FAILED_PASSES,
	VM_COMPACTION_STALLS,
	VM_HUGE_FAULTS,
	VM_HUGE_FALLBACKS,
	VM_SWAPPED_OUT,
	VM_SWAPPED_IN,
	VM_REFAULTED,
	VM_OOM_KILLS,
	VM_HINT_FAULTS,
	VM_LOCAL_HINT_FAULTS,
	VM_BALANCED,
	VM_MIGRATED,
	VM_PROMOTED,
	VM_SOME_STALLED_US, /* these two are from /proc/pressure/memory */
	VM_ALL_STALLED_US,
	NR_VM_COUNTERS,
};

struct node_reading {
	int64_t free_pages, file_pages;
	int64_t hits, misses, foreign; /* allocations, as in numastat */
	int64_t written; /* pages that reclaim wrote, to swap or to a file */
	int64_t refaulted; /* pages of cache that came back to it */
	int64_t clean_pages; /* of cache that reclaim could drop at once */
};

/* Whatever the kernel does not count is UNKNOWN. */
struct reading {
	int64_t time_ns;
	int64_t counters[NR_VM_COUNTERS];
	/* The newest kernels count what is freed by node, and then include cgroups' own reclaim. */
	bool includes_cgroups;
	bool is_mode_on; /* zone_reclaim_mode */
	struct node_reading *nodes; /* by position in host->nodes */
};

/* @root is "" for this machine. */
void reading_take(struct reading *reading, const struct host *host, const char *root);
void reading_free(struct reading *reading);

/* How far a counter has grown. One that is unknown or has been reset has not. */
static inline int64_t counter_growth(int64_t before, int64_t after)
{
	return before < 0 || after < before ? 0 : after - before;
}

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

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What fits on a node, and how long a move takes. The planner and the mover both go by this, so
 * that they agree.
 */
#pragma once

#include "sys/host.h"
#include "util/base.h"

struct node_room {
	int64_t size_bytes; /* what services can have of the node in all */
	int64_t free_bytes; /* what it can take without reclaim, ... */
	int64_t most_bytes; /* ... and what it can take by evicting cache alone */
};

/* @spare_cache_bytes is page cache that nobody maps. It is no room if the kernel would swap. */
struct node_room room_of(const struct host *host, const struct node *node, int64_t free_bytes,
			 int64_t spare_cache_bytes);
/* The same for a node of this machine, as it is at this moment. */
struct node_room room_now(const struct host *host, const struct node *node);

/*
 * The room that a move takes from a node which gains these bytes of ordinary and of hugetlb pages,
 * or loses them if they are negative, and whose pool has @free_huge_bytes to spare.
 */
int64_t room_taken(int64_t bytes, int64_t huge_bytes, int64_t free_huge_bytes);

/* Progress is told this often, and so only of a move that takes longer. */
#define PROGRESS_PERIOD_NS (5 * NS_PER_S)

/* @huge_bytes is the part of @bytes that is hugetlb pages. @page_bytes may be UNKNOWN. */
int64_t move_expected_ns(int64_t bytes, int64_t huge_bytes, int64_t page_bytes);
/* "40 ms", "12 s" or "8 min", on the heap. An estimate has no more digits than that. */
char *rough_duration(int64_t ns);

struct progress {
	int64_t expected_bytes, start_ns, told_ns;
};

/* A sentence on the heap, with the time left at the pace so far; NULL if none is due. */
char *progress_words(struct progress *progress, int64_t moved_bytes, int64_t time_ns);

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Move a service's memory. Unlike migratepages, this takes the service as a whole, with the shared
 * pages that none of its processes has mapped, and takes nothing away from another service.
 */
#pragma once

#include "survey/survey.h"
#include "sys/host.h"
#include "sys/placement.h"

enum move_stop { NOT_STOPPED, STOPPED_BY_ROOM, STOPPED_BY_SWAPPING };

struct move_result {
	int64_t moved_bytes, failed_bytes;
	int err; /* why the last page that failed did, as a negative errno */
	enum move_stop stopped; /* why the move ended early, ... */
	int full_node; /* ... and because of which node */
	struct placement surplus; /* hugetlb pages that pools gained; the caller frees it */
	int pool_err; /* why a pool could not be given its old size again, or 0 */
	/* What was left where it is. */
	int64_t common_bytes; /* because another service maps it too */
	int64_t held_bytes; /* because its policy binds or interleaves it */
	int64_t slow_bytes; /* because it is on a slow tier */
	int64_t device_bytes; /* because it is on the node of a device */
};

struct move_order {
	struct idset nodes; /* with several, the memory is spread evenly over them */
	bool only_code;
	bool with_cache; /* that of the files which it has open goes too */
	/* Memory on a slow tier stays, but for all of it, or the mappings at these addresses. */
	bool lifts_all;
	uint64_t *lifted;
	size_t nr_lifted;
	void (*on_step)(const struct move_result *so_far);
};

/* Where the data is that a move would take along, or its hugetlb part. Code is left out. */
struct placement service_movable_memory(const struct host *host, const struct service *service,
					const struct move_order *order, bool only_hugetlb);

/* @service is a fresh sample of @group. Returns a negative errno if its pages may not be seen. */
int move_memory(struct survey *survey, const struct group *group, const struct service *service,
		const struct move_order *order, struct move_result *result);

/* Which pages go where, so that memory ends up spread evenly and as little as possible moves. */

struct quotas {
	struct idset nodes;
	int64_t run_bytes;
	/* How much a node must still give or take. */
	struct quota {
		double share_to_give, owed_bytes;
		int64_t wanted_bytes;
		uint64_t run; /* the last run that had a page on this node, ... */
		int destination; /* ... and where its pages go */
	} of[MAX_NODES];
};

/* Pages are shared out in aligned runs of @run_bytes, which keeps huge pages of that size whole. */
void quotas_set(struct quotas *quotas, const struct placement *memory, const struct idset *nodes,
		int64_t run_bytes);
/* Where the page at @position should go; its own @node if it stays. */
int quotas_place(struct quotas *quotas, int node, uint64_t position, int64_t page_bytes);

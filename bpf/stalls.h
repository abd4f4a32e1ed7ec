/* SPDX-License-Identifier: GPL-2.0-only */
/* Timing stalls, and noting what the other nodes had free during them. */
#pragma once

#include "nodes.h"
#include "tasks.h"

#define RECLAIM_TIMERS \
	(1 << STALL_NODE_RECLAIM | 1 << STALL_DIRECT_RECLAIM | 1 << STALL_MEMCG_RECLAIM)

/* Count the running task's passes of node reclaim, now that their nodemask is known. */
int settle_passes(__u64 nodemask);

/* Start and end the running target's wait for the balancer to move its pages. */
int begin_numa_migration(void);
int end_numa_migration(void);

/* Count a page that direct compaction handed straight to the running task. */
int count_captured(__u64 page, __u64 order, __u64 gfp);

static __always_inline __u64 pressure_key(enum reclaimer kind, __u64 survey, __u32 order, __u32 gfp,
					  __u32 node)
{
	__u32 room = SURVEY_ROOM(survey);

	if (order && room == ROOM_NONE && node_has_room(node))
		room = ROOM_FRAGMENTED;
	/* A pool grows under a nodemask of the kernel's own making, which is nobody's policy. */
	if (order > COSTLY_ORDER && room == ROOM_BARRED_BY_POLICY && !(~gfp & gfp_masks.pool))
		room = ROOM_BARRED_BY_REQUEST;
	return WHAT(SERIES_PRESSURE, kind, room, is_for_huge_page(order, gfp), node,
		    SURVEY_NODE(survey), 0);
}

/* @pressure is what pressure_key() made of the survey. */
static __always_inline void culprit_set(struct culprit *culprit, __u64 row, bool is_charged,
					__u64 pressure, __u64 survey)
{
	__u64 flag = (WHAT_FLAG(pressure) ? RECLAIMED_FOR_HUGE : 0) |
		     (is_charged ? 0 : RECLAIMED_FOR_BYSTANDER);

	culprit->row = row;
	culprit->what = WHAT(SERIES_RECLAIMED, WHAT_KIND(pressure), WHAT_CAUSE(pressure), flag,
			     WHAT_NODE(pressure), WHAT_PEER(pressure), 0);
	culprit->free_bytes = SURVEY_FREE_BYTES(survey);
}

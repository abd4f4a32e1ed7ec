/* SPDX-License-Identifier: GPL-2.0-only */
/* Timing stalls, and noting what the other nodes had free during them. */
#pragma once

#include "nodes.h"
#include "tasks.h"

#define RECLAIM_TIMERS \
	(1 << STALL_NODE_RECLAIM | 1 << STALL_DIRECT_RECLAIM | 1 << STALL_MEMCG_RECLAIM)

/* Count the running task's passes of node reclaim, now that their nodemask is known. */
int settle_passes(__u64 nodemask);

/* Count a page that direct compaction handed straight to the running task. */
int count_captured(__u64 page, __u64 order, __u64 gfp);

static __always_inline __u64 pressure_key(enum reclaimer kind, __u64 survey, __u32 order, __u32 gfp,
					  __u32 node)
{
	bool huge = order > COSTLY_ORDER && gfp & GFP_MOVABLE;

	return WHAT(SERIES_PRESSURE, kind, SURVEY_ROOM(survey), huge, node, SURVEY_NODE(survey), 0);
}

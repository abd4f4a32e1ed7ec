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

/* The key of SERIES_PRESSURE for work of this kind on a node, given a survey of the others. */
__u64 pressure_key(__u32 kind, __u64 survey, __u32 order, __u32 gfp, __u32 node);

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

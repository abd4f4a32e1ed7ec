/* SPDX-License-Identifier: GPL-2.0-only */
/* Timing stalls, and noting what the other nodes had free during them. */
#pragma once

#include "nodes.h"
#include "tasks.h"

#define RECLAIM_TIMERS \
	(1 << STALL_NODE_RECLAIM | 1 << STALL_DIRECT_RECLAIM | 1 << STALL_MEMCG_RECLAIM)

/* If the running task is in a pass of a storm, give that a state and a timer after all. */
int leave_storm(void);

/* Start and end the running target's wait for the balancer to move its pages. */
int begin_numa_migration(void);
int end_numa_migration(void);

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
	culprit->open_survey = 0;
}

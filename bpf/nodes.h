/* SPDX-License-Identifier: GPL-2.0-only */
/* What the nodes have free at this moment. */
#pragma once

#include "kernel.h"

extern struct node_state nodes[NODE_IDS];

static __always_inline struct node_state *node_at(__u64 id)
{
	barrier_var(id);
	return &nodes[id % NODE_IDS];
}

/* A survey packs an enum room, the node that it is about, and that node's free bytes. */
#define SURVEY(room, node, free_bytes) ((room) | (__u64)(node) << 4 | (free_bytes) >> 10 << 16)
#define SURVEY_ROOM(survey) ((survey)&0xf)
#define SURVEY_NODE(survey) ((survey) >> 4 & 0xfff)
#define SURVEY_FREE_BYTES(survey) ((survey) >> 16 << 10)

#define for_each_node(id)      \
	for (__u32 i_ = 0, id; \
	     i_ < config.nr_nodes && i_ < NODE_IDS && ((id) = config.node_ids[i_], true); i_++)

__u64 node_free_bytes(__u64 node);
/* How far fragmentation has raised the node's watermarks. */
__u64 node_boost_bytes(__u64 node);
__u64 free_bytes_beside(__u64 node);

/*
 * Could a request with this nodemask, this cpuset and these flags have gone to a node other
 * than @node? A mask is an address, or 0 to allow every node. Picks the roomiest allowed
 * node, or failing that the roomiest barred one.
 */
__u64 survey_within(__u64 node, __u64 nodemask, __u64 cpuset, __u64 gfp);

static __always_inline enum room access_to(__u64 node, __u64 nodemask, __u64 cpuset, __u64 gfp)
{
	if (cpuset && !mask_has(cpuset, node))
		return ROOM_BARRED_BY_CPUSET;
	if (nodemask && !mask_has(nodemask, node))
		return ROOM_BARRED_BY_POLICY;
	return gfp & gfp_masks.this_node ? ROOM_BARRED_BY_REQUEST : ROOM_ALLOWED;
}

/* The same survey for a request of the running task. */
static __always_inline __u64 survey_for_request(__u64 node, __u64 nodemask, __u64 gfp)
{
	return survey_within(node, nodemask, task_cpuset(bpf_get_current_task()), gfp);
}

/* The node that the running task's request would try first. */
__u64 first_allowed_node(__u64 nodemask);

static __always_inline bool node_has_room(__u64 node)
{
	return node_free_bytes(node) > node_at(node)->room_bytes;
}

static __always_inline bool kswapd_is_awake(__u64 node)
{
	__u64 waiters = FIELD_ADDRESS(pglist_data, node_at(node)->pgdat, kswapd_wait.head);

	return word_at(waiters) == waiters;
}

static __always_inline bool is_for_huge_page(__u32 order, __u32 gfp)
{
	return order > COSTLY_ORDER && !(~gfp & gfp_masks.huge);
}

/* What kept a request that failed from the node that a survey found. */
static __always_inline enum obstacle obstacle_in(__u64 survey)
{
	switch (SURVEY_ROOM(survey)) {
	case ROOM_BARRED_BY_POLICY:
		return OBSTACLE_POLICY;
	case ROOM_BARRED_BY_CPUSET:
		return OBSTACLE_CPUSET;
	case ROOM_BARRED_BY_REQUEST:
		return OBSTACLE_ONE_NODE;
	default:
		return OBSTACLE_EXHAUSTED;
	}
}

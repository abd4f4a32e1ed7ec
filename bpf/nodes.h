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

__u64 node_free_bytes(__u64 node);
__u64 free_bytes_beside(__u64 node);

/*
 * Could a request with this nodemask, this cpuset and these flags have gone to a node other
 * than @node? A mask is an address, or 0 to allow every node. Picks the roomiest allowed
 * node, or failing that the roomiest barred one.
 */
__u64 survey_within(__u64 node, __u64 nodemask, __u64 cpuset, __u64 gfp);

/* The same for a request of the running task. */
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

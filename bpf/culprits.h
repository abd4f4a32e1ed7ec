/* SPDX-License-Identifier: GPL-2.0-only */
/* For whom the running task is reclaiming, and why. */
#pragma once

#include "kswapd.h"
#include "stalls.h"

#define ACTION_KEY(action) WHAT(0, 0, 0, action, 0, 0, 0)

/* Make the running task the culprit in the bank with this index. */
int blame_running_task(__u32 index, __u32 node);

/* For whom kswapd is reclaiming a page of this node. NULL only for a node that we do not know. */
static __always_inline struct culprit *kswapds_culprit(__u32 node)
{
	struct node_drivers *all = bpf_map_lookup_elem(&drivers, &(__u32){ node });

	if (!all)
		return NULL;
	if (all->culprit.credit_bytes <= 0)
		choose_next_driver(node);
	return &all->culprit;
}

/* For whom the running task is reclaiming a page of this node, or NULL. @index is the bank's. */
static __always_inline struct culprit *find_culprit(struct bank *bank, __u32 index, __u32 node)
{
	struct culprit *culprit = &bank->culprit;
	__u32 flags = CURRENT(flags);
	__u64 reclaim_state;

	if (flags & PF_KSWAPD)
		return kswapds_culprit(node);
	/* Truncation and unlinking pass the same tracepoints, outside any reclaim. */
	if (!(flags & PF_MEMALLOC))
		return NULL;
	reclaim_state = current_reclaim_state();
	if (culprit->credit_bytes <= 0 || !bank_knows(bank, bpf_get_current_task()) ||
	    culprit->reclaim_state != reclaim_state || WHAT_NODE(culprit->what) != node)
		blame_running_task(index, node);
	return culprit;
}

/* The same for the hooks that run once for many pages, and so need no bank of their own. */
static __always_inline struct culprit *culprit_on(__u32 node)
{
	__u32 index = BANK_INDEX(BANK_WRITE, shared.epoch);
	struct bank *bank = bpf_map_lookup_elem(&banks, &(__u32){ index });

	return bank ? find_culprit(bank, index, node) : NULL;
}

static __always_inline int count_reclaimed(const struct culprit *culprit,
					   enum reclaim_action action, __u64 bytes)
{
	return count_page(culprit->row, culprit->what | ACTION_KEY(action), 0, bytes,
			  culprit->free_bytes);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* The record of one allocation, which the programs of "numatrace why" share with user space. */
#pragma once

#include "records.h"

#define ZONES_TRIED 16
#define ZONE_TYPES 8

/* The allocator's own flags. They are macros, and the same in every kernel with BTF. */
#define ALLOC_WATERMARK 0x03
#define ALLOC_RESERVES 0x3c /* any of these lets a request go below its watermark */
#define ALLOC_CPUSET 0x40
#define ALLOC_CMA 0x80

/* Amounts are in pages. */
struct zone_state {
	__s64 free;
	__s64 watermark, high; /* with any boost */
	__s64 withheld; /* free, but not for this request */
	char name[8];
	__u16 node;
	__u8 in_cpuset;
	__u8 has_block; /* of the request's order or a higher one */
	__u8 kswapd_is_awake;
	__u8 was_reclaimed; /* a pass of node reclaim ran on its node */
	__u8 is_taken;
};

/* One walk over the zones. */
struct attempt {
	__u32 flags; /* ALLOC_* */
	__u32 nr_zones;
	__u8 is_cut; /* it tried more zones than are kept */
	__u8 spreads_dirty;
	struct zone_state zones[ZONES_TRIED];
};

struct raw_decision {
	__u64 time_ns;
	__u32 pid, tid;
	char comm[COMM_SIZE];
	__u32 gfp, order;
	__u16 cpu_node, wanted_node, node; /* NO_NODE if not known, and if it failed */
	__u8 in_interrupt;
	__u8 has_nodemask;
	__u16 policy_mode;
	__u64 policy_nodes[NODE_IDS / 64], nodemask[NODE_IDS / 64];
	__u32 nr_attempts, passes, direct_reclaims;
	__u64 freed_pages;
	struct attempt attempts[2]; /* the first, and the last of any later ones */
	struct raw_stack stack;

	/* The rest is the programs' own, while the allocation is under way. */
	__u64 context; /* the address of its alloc_context */
	__u8 in_pass, last_was_nested;
	__u16 asked_node; /* the first that node reclaim was asked about in this attempt, plus 1 */
	__u64 reclaimed_nodes; /* a bit for each, by its number's remainder */
	__s64 free_before[ZONE_TYPES]; /* in the zones of @asked_node */
};

/* An allocation must match all of this. */
struct decision_filter {
	__u32 orders; /* a bit for each */
	__u32 every; /* of those that match, one in this many is taken at random */
	__u8 remote, after_reclaim, failed;
};

struct decision_counts {
	__u64 matched, lost;
};

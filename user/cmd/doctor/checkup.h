/* SPDX-License-Identifier: GPL-2.0-only */
/* All that "doctor" knows about a machine, as plain data. Every figure can be UNKNOWN. */
#pragma once

#include "collect/bpf/probe.h"
#include "sys/cards.h"
#include "sys/host.h"

#define LOCAL_DISTANCE 10

/* What a node holds back from ordinary use. */
struct reserves {
	int64_t min_bytes, low_bytes, high_bytes; /* its zones' watermarks, summed */
	int64_t hugetlb_bytes, hugetlb_free_bytes; /* its pools of all page sizes */
};

struct checkup {
	bool is_live; /* rather than a saved sys and proc */
	struct host host;
	struct reserves *reserves; /* by position in host.nodes */
	struct cards cards;
	int64_t swap_bytes, swap_free_bytes;
	int reclaim_distance; /* inferred from the processor: no file shows it */
	int mode_is_blocked; /* 1 if multi-generational LRU voids zone_reclaim_mode, else 0 */
	struct features features; /* only if it is live */
};

/* @root is "" for this machine. */
void checkup_read(struct checkup *checkup, const char *root);
void checkup_free(struct checkup *checkup);

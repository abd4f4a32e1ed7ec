/* SPDX-License-Identifier: GPL-2.0-only */
/* A single allocation, with what the allocator made of each zone that it tried. */
#pragma once

#include "bpf/decision.h"
#include "sys/symbols.h"
#include "util/idset.h"

enum zone_verdict {
	ZONE_UNKNOWN,
	ZONE_TAKEN,
	ZONE_TAKEN_AFTER_RECLAIM,
	ZONE_BELOW_WATERMARK,
	ZONE_BELOW_AFTER_RECLAIM,
	ZONE_NO_FREE_BLOCK,
	ZONE_NOT_IN_CPUSET,
	ZONE_DIRTY_LIMIT,
	ZONE_KSWAPD_AWAKE,
	NR_ZONE_VERDICTS,
};

struct decision {
	const struct raw_decision *raw;
	int64_t time_ns, page_bytes;
	const char *const *gfp_names; /* of each of the 32 bits; NULL where it is not known */
	const struct stack *stack; /* or NULL */
};

/* The kernel gives no reason, so this repeats its checks, in its order, on what was seen. */
enum zone_verdict zone_verdict(const struct attempt *attempt, const struct zone_state *zone);

/* "min", "low" or "high"; NULL if the request may go below it by an amount that is not shown. */
const char *attempt_watermark(const struct attempt *attempt);

/* "default" or "bind:0-1", on the heap: the task's own policy. That of a mapping is not seen. */
char *decision_policy(const struct raw_decision *raw);
struct idset decision_nodes(const __u64 *mask);

// SPDX-License-Identifier: GPL-2.0-only
#include "model/decision.h"

#include "util/text.h"

enum zone_verdict zone_verdict(const struct attempt *attempt, const struct zone_state *zone)
{
	int64_t usable = zone->free - zone->withheld;

	if (zone->is_taken)
		return zone->was_reclaimed && usable <= zone->watermark ? ZONE_TAKEN_AFTER_RECLAIM :
									  ZONE_TAKEN;
	if (attempt->flags & ALLOC_CPUSET && !zone->in_cpuset)
		return ZONE_NOT_IN_CPUSET;
	if (usable <= zone->watermark)
		return zone->was_reclaimed ? ZONE_BELOW_AFTER_RECLAIM : ZONE_BELOW_WATERMARK;
	if (!zone->has_block)
		return ZONE_NO_FREE_BLOCK;
	/* Just above its watermark, a zone may have been below it a moment ago. */
	if (usable <= zone->high)
		return ZONE_UNKNOWN;
	if (attempt->spreads_dirty)
		return zone->kswapd_is_awake ? ZONE_UNKNOWN : ZONE_DIRTY_LIMIT;
	return zone->kswapd_is_awake ? ZONE_KSWAPD_AWAKE : ZONE_UNKNOWN;
}

const char *attempt_watermark(const struct attempt *attempt)
{
	static const char *const names[] = { "min", "low", "high", NULL };

	return attempt->flags & ALLOC_RESERVES ? NULL : names[attempt->flags & ALLOC_WATERMARK];
}

struct idset decision_nodes(const __u64 *mask)
{
	struct idset nodes = {};

	memcpy(nodes.words, mask, NODE_IDS / 8);
	return nodes;
}

char *decision_policy(const struct raw_decision *raw)
{
	static const char *const modes[] = { "default",
					     "prefer",
					     "bind",
					     "interleave",
					     "local",
					     "prefer (many)",
					     "weighted interleave" };
	struct idset nodes = decision_nodes(raw->policy_nodes);
	char *list AUTO_FREE = idset_format(&nodes);

	if (raw->policy_mode >= ARRAY_SIZE(modes))
		return xstrdup("unknown");
	return xasprintf("%s%s%s", modes[raw->policy_mode], *list ? ":" : "", list);
}

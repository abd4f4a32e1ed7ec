// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/expand.h"

static void expand_allocation(struct scope *scope, struct key raw, struct figures figures)
{
	struct key key = KEY(SERIES_ALLOCATIONS, .kind = raw.kind, .cpu_node = raw.cpu_node,
			     .node = raw.node, .peer = raw.peer);
	bool remote = raw.node != raw.cpu_node;

	scope_add(scope, key, figures);
	key.series = SERIES_AFTER_RECLAIM;
	if (raw.flag)
		scope_add(scope, key, figures);
	if (raw.kind == KIND_MIGRATION)
		return;
	scope_add(scope,
		  KEY(SERIES_OUTCOMES,
		      .kind = (raw.flag ? OUTCOME_RECLAIMED_LOCAL : OUTCOME_LOCAL) + remote),
		  figures);
	if (remote)
		scope_add(scope, KEY(SERIES_REMOTE_REASONS, .cause = raw.cause), figures);
	if (raw.cause == REASON_SHORT)
		scope_add(scope,
			  KEY(SERIES_SPILLS, .node = raw.node,
			      .peer = raw.peer == raw.node ? NO_NODE : raw.peer),
			  figures);
	/* Movable pages are anonymous until they turn up as cache or shared memory. */
	if (raw.kind == KIND_USER)
		scope_add(scope, KEY(SERIES_CONTENTS, .kind = CONTENT_ANONYMOUS, .node = raw.node),
			  (struct figures){ .bytes = figures.bytes });
}

static void expand_content(struct scope *scope, struct key raw, int64_t bytes)
{
	scope_add(scope, KEY(SERIES_CONTENTS, .kind = raw.kind, .node = raw.node),
		  (struct figures){ .bytes = bytes });
	if (raw.flag)
		scope_add(scope, KEY(SERIES_CONTENTS, .kind = CONTENT_ANONYMOUS, .node = raw.node),
			  (struct figures){ .bytes = -bytes });
}

static void expand_reclaimed(struct scope *scope, struct key raw, struct figures figures)
{
	enum reclaim_action action = raw.flag & RECLAIMED_ACTION_MASK;

	scope_add(scope, KEY(SERIES_RECLAIMED, .kind = raw.kind, .flag = action, .node = raw.node),
		  (struct figures){ .bytes = figures.bytes });
	/* kswapd has no tracepoint that says what it freed. A written page is dropped later. */
	figures.count = 0;
	if (raw.kind == RECLAIMER_KSWAPD && action != ACTION_WRITTEN)
		scope_add(scope,
			  KEY(SERIES_PRESSURE, .kind = raw.kind, .cause = raw.cause,
			      .node = raw.node, .peer = raw.peer),
			  figures);
}

struct key key_of(uint64_t what)
{
	return KEY(WHAT_SERIES(what), .kind = WHAT_KIND(what), .cause = WHAT_CAUSE(what),
		   .flag = WHAT_FLAG(what), .cpu_node = WHAT_CPU_NODE(what),
		   .node = WHAT_NODE(what), .peer = WHAT_PEER(what));
}

struct figures figures_of(const struct counter *counter)
{
	return (struct figures){ counter->count, counter->bytes, counter->ns, counter->max_ns,
				 counter->min_free_bytes };
}

void expand_counter(struct scope *scope, uint64_t what, const struct counter *counter,
		    int64_t tick_ns)
{
	struct figures figures = figures_of(counter);
	struct key raw = key_of(what);

	switch (raw.series) {
	case SERIES_ALLOCATIONS:
		expand_allocation(scope, raw, figures);
		return;
	case SERIES_CONTENTS:
		expand_content(scope, raw, figures.bytes);
		return;
	case SERIES_RECLAIMED:
		expand_reclaimed(scope, raw, figures);
		return;
	case SERIES_STALLS:
		scope_add(scope, KEY(SERIES_HISTOGRAM, .kind = raw.kind, .node = raw.node),
			  (struct figures){ .count = figures.count });
		raw.node = 0;
		break;
	case SERIES_MIGRATIONS:
		if (raw.flag)
			scope_add(scope,
				  KEY(SERIES_RETURNS, .kind = raw.kind, .node = raw.node,
				      .peer = raw.peer),
				  figures);
		raw.flag = 0;
		break;
	case SERIES_CPU_TIME:
		figures.ns = figures.count * tick_ns;
		break;
	case SERIES_SWAPPED_OUT:
		raw = KEY(raw.series, .cause = raw.cause, .node = raw.node, .peer = raw.peer);
		figures.count = 0;
		break;
	case SERIES_REFAULTS:
		figures.count = 0;
		break;
	default:
		break;
	}
	scope_add(scope, raw, figures);
}

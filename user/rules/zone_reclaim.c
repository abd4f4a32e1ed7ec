// SPDX-License-Identifier: GPL-2.0-only
/* A node was short and another had room: what zone_reclaim_mode made of that. */
#include <string.h>

#include "rules/rule.h"

#define PASSES_WITH_ROOM PATTERN(SERIES_PRESSURE, .kind = STALL_NODE_RECLAIM, .cause = ROOM_ALLOWED)

static int64_t spilled_bytes(const struct scope *scope)
{
	return SUM(scope, SERIES_SPILLS).bytes;
}

static int64_t passes_with_room(const struct scope *scope)
{
	return scope_sum(scope, PASSES_WITH_ROOM).count;
}

static int64_t freed_with_room(const struct scope *scope)
{
	return scope_sum(scope, PASSES_WITH_ROOM).bytes;
}

static int64_t skipped_bytes(const struct scope *scope)
{
	return SUM(scope, SERIES_SKIPS).bytes;
}

/* Without the allocation hook, the machine's misses stand in: a page or more after each pass. */
static int64_t remote_after_reclaim(const struct subject *subject)
{
	const struct window *window = subject->window;
	double misses = 0, passes = (double)passes_with_room(subject->scope), bytes;

	if (!window->header->lacks[FEATURE_ALLOCATIONS])
		return SUM(subject->scope, SERIES_OUTCOMES, .kind = OUTCOME_RECLAIMED_REMOTE).bytes;
	for (size_t i = 0; i < window->sum.nr_nodes; i++)
		misses += (double)window->sum.nodes[i].misses;
	bytes = (misses < passes ? misses : passes) * (double)window->header->host.page_bytes;
	return bytes < 0x1p62 ? (int64_t)bytes : INT64_MAX;
}

static bool is_futile(const struct subject *subject)
{
	int64_t remote = remote_after_reclaim(subject);

	return passes_with_room(subject->scope) >= FUTILE_PASSES && remote >= NOTABLE_BYTES &&
	       !is_share(freed_with_room(subject->scope), remote, FUTILE_FREED_PERCENT);
}

/* The mode at which multi-generational LRU stood in the way at some time, or 0. */
static int64_t mode_blocked_by_lru_gen(const struct window *window)
{
	struct settings settings = window->header->host.settings;

	if (window->header->early_lru_gen)
		return 0;

	for (size_t i = 0; !settings_lru_gen_blocks_reclaim(&settings); i++) {
		if (i == window->sum.nr_changes)
			return 0;
		memcpy(settings.values[window->sum.changes[i].setting], window->sum.changes[i].to,
		       SETTING_SIZE);
	}
	return setting_number(&settings, SETTING_ZONE_RECLAIM_MODE);
}

static void describe_futile(const struct subject *subject, struct finding *finding)
{
	const struct tally *most = scope_largest(subject->scope, PASSES_WITH_ROOM);
	struct figures passes = scope_sum(subject->scope, PASSES_WITH_ROOM);
	int64_t mode = mode_blocked_by_lru_gen(subject->window);
	bool measured = !subject->window->header->lacks[FEATURE_ALLOCATIONS];

	finding->text = xasprintf(
		"Node %d ran %lld reclaim passes that freed %s, and %s went to other nodes anyway. "
		"%s waited %s for that. %s",
		most->key.node, (long long)passes.count,
		passes.bytes ? PHRASE("only %s", BYTES(passes.bytes)) : "nothing",
		measured ? BYTES(remote_after_reclaim(subject)) : "pages", subject->who,
		DURATION(passes.ns),
		mode ? PHRASE("With multi-generational LRU on, zone_reclaim_mode=%lld frees no cache.",
			      (long long)mode) :
		       "The node holds little that this mode may reclaim.");
	finding->advice = xasprintf("To stop the useless passes: sysctl vm.zone_reclaim_mode=0%s",
				    mode ? ". To get local memory at the cost of cache instead: "
					   "echo n > /sys/kernel/mm/lru_gen/enabled" :
					   ". The pages are remote either way.");
}

const struct rule reclaim_futile_rule = {
	"reclaim_futile",
	SEVERITY_WARNING,
	is_futile,
	describe_futile,
	passes_with_room,
	.replaces = { &reclaim_instead_of_remote_rule, &reclaim_skipped_rule, &spilled_rule },
};

static bool reclaims_with_room(const struct subject *subject)
{
	return freed_with_room(subject->scope) >= HARMFUL_BYTES;
}

static void describe_reclaim(const struct subject *subject, struct finding *finding)
{
	const struct tally *most = scope_largest(subject->scope, PASSES_WITH_ROOM);
	struct figures passes = scope_sum(subject->scope, PASSES_WITH_ROOM);
	struct key there = PASSES_WITH_ROOM;
	int64_t freed, cache;

	there.node = most->key.node;
	freed = scope_sum(subject->scope, there).bytes;
	cache = SUM(subject->scope, SERIES_RECLAIMED, .kind = STALL_NODE_RECLAIM,
		    .flag = ACTION_DROPPED, .node = there.node)
			.bytes;
	finding->text = xasprintf(
		"Node %d %s instead of using %s.%s %s waited %s.", there.node,
		is_share(cache, freed, 95) ? PHRASE("evicted %s of page cache", BYTES(freed)) :
					     PHRASE("reclaimed %s", BYTES(freed)),
		ROOM_PHRASE(most),
		passes.bytes > freed ?
			PHRASE(" Other nodes reclaimed %s.", BYTES(passes.bytes - freed)) :
			"",
		subject->who, STALL_PHRASE(passes));
	finding->advice = xstrdup("To keep the cache and accept slower, remote memory: "
				  "sysctl vm.zone_reclaim_mode=0");
}

const struct rule reclaim_instead_of_remote_rule = {
	"reclaim_instead_of_remote",
	SEVERITY_WARNING,
	reclaims_with_room,
	describe_reclaim,
	freed_with_room,
};

static bool is_skipped(const struct subject *subject)
{
	int64_t skipped = skipped_bytes(subject->scope);

	return skipped >= HARMFUL_BYTES &&
	       is_share(skipped, spilled_bytes(subject->scope), SKIPPED_PERCENT);
}

static void describe_skipped(const struct subject *subject, struct finding *finding)
{
	static const char *const causes[][2] = {
		[SKIP_UNKNOWN] = { "the kernel does not show why",
				   "numatrace verify tests which conditions stop it on this kernel." },
		[SKIP_TOO_LITTLE] = { "its unmapped cache and slab were below min_unmapped_ratio and min_slab_ratio",
				      "Lower vm.min_unmapped_ratio to trade the remaining cache for local memory. "
				      "If there is none, the node is simply too small." },
		[SKIP_CANNOT_BLOCK] = { "the requests were not allowed to wait",
					"Huge-page faults wait only where transparent_hugepage/defrag lets them. "
					"Letting them buys local memory with stalls." },
		[SKIP_ALREADY_RECLAIMING] = { "the task was already reclaiming",
					      "Nothing to change: reclaim does not nest." },
		[SKIP_OTHER_NODE] = { "the kernel reclaims a node with CPUs only from those CPUs",
				      "Run the process on that node's CPUs (numactl --cpunodebind), or accept the spill." },
		[SKIP_LOCKED] = { "another task was reclaiming it, and only one may",
				  "The mode cannot keep concurrent allocations local. Binding the memory "
				  "(numactl --membind) can, at the cost of stalls and a risk of OOM." },
		[SKIP_DIRTY_LIMIT] = { "it was over its share of dirty pages",
				       "That spreads writes on purpose. Raising vm.dirty_ratio keeps more "
				       "local, and more unwritten." },
		[SKIP_KSWAPD_AWAKE] = { "this kernel passes over a node whose kswapd is awake",
					"Find what wakes kswapd there: the report lists its wakers." },
	};
	const struct tally *most = scope_largest(subject->scope, PATTERN(SERIES_SKIPS));

	finding->text = xasprintf("zone_reclaim_mode is on, yet %s got %s from other nodes with no "
				  "attempt to reclaim node %d: %s.",
				  subject->who, BYTES(most->figures.bytes), most->key.node,
				  causes[most->key.cause][0]);
	finding->advice = xstrdup(causes[most->key.cause][1]);
}

const struct rule reclaim_skipped_rule = {
	"reclaim_skipped", SEVERITY_WARNING, is_skipped,
	describe_skipped,  skipped_bytes,    .replaces = { &spilled_rule },
};

static bool has_spilled(const struct subject *subject)
{
	/*
	 * What a pass frees can go to the per-CPU lists, where the watermark does not see it. The
	 * page that started the pass is then remote, which is part of the reclaim's story.
	 */
	int64_t explained = reclaims_with_room(subject) ? remote_after_reclaim(subject) : 0;

	return spilled_bytes(subject->scope) - explained >= NOTABLE_BYTES;
}

static void describe_spill(const struct subject *subject, struct finding *finding)
{
	const struct tally *most = scope_largest(subject->scope, PATTERN(SERIES_SPILLS));
	int64_t bytes = spilled_bytes(subject->scope);

	finding->text = xasprintf(
		"%s was short, so %s got %s (%s of all allocated) from %snode %d.",
		most->key.peer == NO_NODE ? "The wanted node" : PHRASE("Node %d", most->key.peer),
		subject->who, BYTES(bytes), PERCENT(bytes, scope_allocated_bytes(subject->scope)),
		is_share(most->figures.bytes, bytes, 95) ? "" : "others, mostly ", most->key.node);
	finding->advice =
		xstrdup("That is the default working as designed: remote memory is slower, "
			"but far faster than reading evicted cache back from disk.");
}

const struct rule spilled_rule = {
	"spilled", SEVERITY_INFO, has_spilled, describe_spill, spilled_bytes,
};

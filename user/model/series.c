// SPDX-License-Identifier: GPL-2.0-only
#include "model/series.h"

#include <string.h>

#define NAMES(list, ...) const char *const list[] = { __VA_ARGS__, NULL }

NAMES(allocation_kind_names, "user", "kernel", "migration");
NAMES(outcome_names, "local", "remote", "reclaimed_local", "reclaimed_remote");
NAMES(remote_reason_names, "unknown", "policy", "cpuset", "memoryless_node", "wanted_node_short",
      "other");
NAMES(reclaimer_names, "node_reclaim", "direct_reclaim", "memcg_reclaim", "compaction", "numa_scan",
      "swap_in", "kswapd");
NAMES(room_names, "unknown", "none", "allowed", "barred_by_policy", "barred_by_cpuset",
      "barred_by_request", "irrelevant");
NAMES(reclaim_action_names, "dropped", "written", "swapped");
NAMES(skip_cause_names, "unknown", "too_little_to_reclaim", "cannot_block", "already_reclaiming",
      "other_node", "locked", "dirty_limit", "kswapd_awake");
NAMES(content_names, "anonymous", "page_cache", "shared");
NAMES(migration_reason_names, "unknown", "compaction", "memory_failure", "memory_hotplug",
      "syscall_or_cpuset", "mempolicy_mbind", "numa_misplaced", "contig_range", "longterm_pin",
      "demotion", "damon");
NAMES(scheduler_event_names, "move", "swap", "stick");
NAMES(oom_constraint_names, "none", "cpuset", "policy", "memcg");
NAMES(grouping_names, "process", "thread", "cgroup");
NAMES(target_kind_names, "machine", "pids", "cgroup");
static NAMES(locality_names, "local", "remote");
static NAMES(file_event_names, "loaded", "evicted");

int name_index(const char *const *names, const char *name)
{
	for (int i = 0; name && names[i]; i++)
		if (!strcmp(names[i], name))
			return i;
	return -1;
}

/* clang-format off */
#define NODE(name, field) { name, offsetof(struct key, field), DIMENSION_NODE }
#define NAME(name, field, list) { name, offsetof(struct key, field), DIMENSION_NAME, list }
#define MEASURE(name, field) { name, offsetof(struct figures, field) }
#define COUNT MEASURE("count", count)
#define SIZE MEASURE("bytes", bytes)
#define TIME MEASURE("ns", ns), MEASURE("max_ns", max_ns)
#define OTHER_FREE MEASURE("other_free_bytes", min_free_bytes)
#define PLACEMENT NODE("cpu_node", cpu_node), NODE("wanted_node", peer), NODE("node", node), \
	NAME("kind", kind, allocation_kind_names)
#define ROOM NODE("node", node), NAME("room", cause, room_names), NODE("other_node", peer)
#define BY NAME("by", kind, reclaimer_names)
#define WHY_MOVED NAME("reason", kind, migration_reason_names)
#define ROUTE NODE("from", peer), NODE("to", node)

const struct series_format series_formats[NR_SERIES] = {
	[SERIES_ALLOCATIONS] = { "allocations", SHAPE_LIST, "allocations", 0,
		{ PLACEMENT }, { COUNT, SIZE } },
	[SERIES_AFTER_RECLAIM] = { "allocations_after_reclaim", SHAPE_LIST, "allocations", 0,
		{ PLACEMENT }, { COUNT, SIZE } },
	[SERIES_OUTCOMES] = { "outcomes", SHAPE_MAP, "allocations", 4,
		{ NAME("outcome", kind, outcome_names) }, { COUNT, SIZE } },
	[SERIES_REMOTE_REASONS] = { "remote_reasons", SHAPE_MAP, "allocations", 6,
		{ NAME("reason", cause, remote_reason_names) }, { COUNT, SIZE } },
	[SERIES_SPILLS] = { "spills", SHAPE_LIST, "allocations", 0,
		{ ROUTE }, { COUNT, SIZE } },
	[SERIES_CONTENTS] = { "contents", SHAPE_LIST, "page_cache", 0,
		{ NAME("content", kind, content_names), NODE("node", node) }, { SIZE } },
	[SERIES_STALLS] = { "stalls", SHAPE_MAP, NULL, NR_STALLS,
		{ NAME("kind", kind, reclaimer_names) },
		{ COUNT, TIME, MEASURE("freed_bytes", bytes) } },
	[SERIES_HISTOGRAM] = { "stall_histogram", SHAPE_LIST, "tasks", 0,
		{ NAME("kind", kind, reclaimer_names),
		  { "below_ns", offsetof(struct key, node), DIMENSION_BUCKET } }, { COUNT } },
	[SERIES_PRESSURE] = { "pressure", SHAPE_LIST, "tasks", 0,
		{ BY, ROOM, { "huge", offsetof(struct key, flag), DIMENSION_BOOLEAN } },
		{ COUNT, TIME, MEASURE("freed_bytes", bytes), OTHER_FREE } },
	[SERIES_RECLAIMED] = { "reclaimed", SHAPE_LIST, "evictions", 0,
		{ BY, NAME("action", flag, reclaim_action_names), NODE("node", node) }, { SIZE } },
	[SERIES_SKIPS] = { "reclaim_skips", SHAPE_LIST, "wanted_node", 0,
		{ NAME("cause", cause, skip_cause_names), NODE("node", node) }, { COUNT, SIZE } },
	[SERIES_SWAPPED_OUT] = { "swapped_out", SHAPE_LIST, "evictions", 0,
		{ ROOM }, { SIZE, OTHER_FREE } },
	[SERIES_MIGRATIONS] = { "migrations", SHAPE_LIST, "migrations", 0,
		{ WHY_MOVED, ROUTE }, { COUNT, SIZE } },
	[SERIES_RETURNS] = { "migrations_back", SHAPE_LIST, "migrations", 0,
		{ WHY_MOVED, ROUTE }, { COUNT, SIZE } },
	[SERIES_MIGRATION_CALLS] = { "migration_calls", SHAPE_LIST, "migration_calls", 0,
		{ WHY_MOVED }, { COUNT, SIZE, TIME } },
	[SERIES_MIGRATION_FAILURES] = { "migration_failures", SHAPE_LIST, "migration_calls", 0,
		{ WHY_MOVED }, { MEASURE("pages", count) } },
	[SERIES_HINT_FAULTS] = { "hint_faults", SHAPE_MAP, "hint_faults", 2,
		{ NAME("locality", flag, locality_names) }, { COUNT, SIZE } },
	[SERIES_SCHEDULER] = { "scheduler", SHAPE_COUNTS, "scheduler", 3,
		{ NAME("event", kind, scheduler_event_names) }, { COUNT } },
	[SERIES_TASK_MOVES] = { "task_moves", SHAPE_LIST, "scheduler", 0,
		{ ROUTE }, { COUNT } },
	[SERIES_CPU_TIME] = { "cpu_time", SHAPE_LIST, "cpu_time", 0,
		{ NODE("node", node) }, { MEASURE("samples", count), MEASURE("estimated_ns", ns) } },
	[SERIES_RESIDENT] = { "resident", SHAPE_LIST, "residency", 0,
		{ NODE("node", node) },
		{ MEASURE("samples", count), MEASURE("estimated_bytes", bytes) } },
	[SERIES_KSWAPD] = { "kswapd", SHAPE_LIST, "kswapd", 0,
		{ NODE("node", node) }, { MEASURE("wakeups", count), MEASURE("freed_bytes", bytes) } },
	[SERIES_WAKERS] = { "nodes", SHAPE_LIST, "kswapd", 0,
		{ NODE("node", node) }, { MEASURE("wakeups", count) } },
	[SERIES_FILES] = { "nodes", SHAPE_LIST, "evictions", 0,
		{ NAME("event", flag, file_event_names), NODE("node", node) }, { SIZE } },
};
/* clang-format on */

bool series_in_scope(int series)
{
	return series != SERIES_KSWAPD && series != SERIES_WAKERS && series != SERIES_FILES;
}

int64_t bucket_below_ns(int bucket)
{
	return bucket < NR_BUCKETS - 1 ? NS_PER_US << bucket : UNKNOWN;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/probe.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/bpf/btf.h"
#include "collect/bpf/hooks.h"
#include "collect/bpf/layout.h"

/* clang-format off */
const struct feature_info feature_infos[NR_FEATURES] = {
	[FEATURE_TASKS] = { "tasks", "following targets through fork and exit" },
	[FEATURE_FREE_MEMORY] = { "free_memory", "free memory at the moment of a stall" },
	[FEATURE_ALLOCATIONS] = { "allocations", "the node of each allocation", .costly = true },
	[FEATURE_WANTED_NODE] = { "wanted_node", "the node that each allocation wanted",
				  FEATURE_ALLOCATIONS, true },
	[FEATURE_INTERRUPTS] = { "interrupts", "interrupts' allocations apart from tasks'",
				 FEATURE_ALLOCATIONS, true },
	[FEATURE_BULK] = { "bulk_allocator", "a bound on pages allocated in batches",
			   FEATURE_ALLOCATIONS, true },
	[FEATURE_PAGE_CACHE] = { "page_cache", "page cache apart from anonymous memory",
				 FEATURE_ALLOCATIONS, true },
	[FEATURE_SHARED_MEMORY] = { "shared_memory", "shared memory apart from anonymous",
				    FEATURE_PAGE_CACHE, true },
	[FEATURE_NODE_RECLAIM] = { "node_reclaim", "stalls in node reclaim" },
	[FEATURE_PROACTIVE] = { "proactive_reclaim", "requested node reclaim apart from stalls",
				FEATURE_NODE_RECLAIM },
	[FEATURE_SKIPS] = { "skip_causes", "why node reclaim did not run", FEATURE_WANTED_NODE, true },
	[FEATURE_DIRECT_RECLAIM] = { "direct_reclaim", "stalls in direct reclaim" },
	[FEATURE_MEMCG_RECLAIM] = { "memcg_reclaim", "stalls at a cgroup's limit" },
	[FEATURE_COMPACTION] = { "compaction", "stalls in compaction" },
	[FEATURE_NUMA_SCAN] = { "numa_scan", "time in the balancer's scan" },
	[FEATURE_SWAP_IN] = { "swap_in", "stalls to swap memory back in" },
	[FEATURE_KSWAPD] = { "kswapd", "who woke kswapd" },
	[FEATURE_EVICTIONS] = { "evictions", "what reclaim dropped, wrote and swapped" },
	[FEATURE_SWAP_OWNER] = { "swap_owner", "whose memory was swapped out", FEATURE_EVICTIONS },
	[FEATURE_OOM] = { "oom", "OOM kills" },
	[FEATURE_MIGRATION_CALLS] = { "migration_calls", "time and failures of migration" },
	[FEATURE_MIGRATIONS] = { "migrations", "bytes moved from node to node",
				 FEATURE_MIGRATION_CALLS },
	[FEATURE_MIGRATION_OWNER] = { "migration_owner", "whose pages another task moved",
				      FEATURE_MIGRATIONS },
	[FEATURE_HUGE_MIGRATION] = { "huge_migration", "moved huge pages apart from new ones",
				     FEATURE_MIGRATION_CALLS },
	[FEATURE_HINT_FAULTS] = { "hint_faults", "the balancer's hint faults", .costly = true },
	[FEATURE_SCHEDULER] = { "scheduler", "tasks moved by the balancer" },
	[FEATURE_CPU_TIME] = { "cpu_time", "CPU time on each node", .costly = true },
	[FEATURE_RESIDENCY] = { "residency", "where memory already is", .costly = true },
};
/* clang-format on */

void feature_disable(struct features *features, enum feature feature, const char *format, ...)
{
	va_list args;

	if (!feature_on(features, feature))
		return;
	va_start(args, format);
	vsnprintf(features->reasons[feature], REASON_SIZE, format, args);
	va_end(args);
	for (int later = feature + 1; later < NR_FEATURES; later++)
		if (feature_on(features, later) &&
		    !feature_on(features, feature_infos[later].needs))
			memcpy(features->reasons[later], features->reasons[feature], REASON_SIZE);
}

void features_disable_functions(struct features *features, const char *reason)
{
	for (size_t i = 0; i < nr_hooks; i++)
		if (features->ways[i] && !features->ways[i]->is_tracepoint)
			feature_disable(features, hooks[i].feature, "%s", reason);
}

int features_disable_from_environment(struct features *features)
{
	static const char reason[] = "switched off by NUMATRACE_DISABLE";
	char *rest = strdupa(getenv("NUMATRACE_DISABLE") ?: ""), *name;

	while ((name = strsep(&rest, ","))) {
		int feature = 0;

		while (feature < NR_FEATURES && strcmp(name, feature_infos[feature].name) != 0)
			feature++;
		if (feature < NR_FEATURES)
			feature_disable(features, feature, reason);
		else if (!strcmp(name, "functions"))
			features_disable_functions(features, reason);
		else if (*name)
			return fail(-EINVAL,
				    "NUMATRACE_DISABLE: no feature '%s': doctor lists them", name);
	}
	return 0;
}

/* The BTF id of the way's target, or 0 if the kernel has none of that form. */
static uint32_t find_target(const struct kernel_types *types, const struct way *way)
{
	if (way->is_tracepoint)
		return types_tracepoint_id(types, way->target);
	if (way->arguments && types_count_arguments(types, way->target) != way->arguments)
		return 0;
	return types_function_id(types, way->target);
}

static void find_way(struct features *features, const struct kernel_types *types, size_t index)
{
	const struct hook *hook = &hooks[index];

	for (const struct way *way = hook->ways; way->program; way++) {
		features->btf_ids[index] = find_target(types, way);
		if (features->btf_ids[index]) {
			features->ways[index] = way;
			return;
		}
	}
	if (hook->when == IF_PRESENT)
		return;
	feature_disable(features, hook->feature,
			hook->ways->is_tracepoint ? "the kernel has no tracepoint %s" :
						    "the kernel has no %s() of a known form",
			hook->ways->target);
}

void features_probe_in(struct features *features, const struct kernel_types *types)
{
	*features = (struct features){};
	layout_probe(features, types);
	for (size_t i = 0; i < nr_hooks; i++)
		find_way(features, types, i);
}

int features_probe(struct features *features)
{
	struct kernel_types *types = types_open();

	if (!types) {
		*features = (struct features){};
		feature_disable(features, FEATURE_TASKS, "the kernel has no BTF");
		return -ENOENT;
	}
	features_probe_in(features, types);
	types_close(types);
	return 0;
}

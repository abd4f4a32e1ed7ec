// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/probe.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/bpf/btf.h"
#include "sys/host.h"

/* Without these no program would load, and the kernel's refusal would look like lockdown. */
static void probe_bpf(struct features *features, const struct kernel_types *types)
{
	if (!types_has_struct(types, "bpf_ringbuf"))
		feature_disable(features, FEATURE_TASKS,
				"the kernel's BPF is older than that of Linux 5.10 and RHEL 8.5");
}

/* For speed, the programs read these members without asking where they are. */
static void probe_first_members(struct features *features, const struct kernel_types *types)
{
	static const struct {
		const char *type, *member;
		enum feature feature;
	} firsts[] = {
		{ "page", "flags", FEATURE_TASKS },
		{ "cgroup", "self", FEATURE_TASKS },
		{ "folio_batch", "nr", FEATURE_KSWAPD_SHARES },
		{ "pagevec", "nr", FEATURE_KSWAPD_SHARES },
		{ "vm_fault", "vma", FEATURE_MAPPING_FAULTS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++)
		if (types_has_struct(types, firsts[i].type) &&
		    types_member_offset(types, firsts[i].type, firsts[i].member))
			feature_disable(features, firsts[i].feature,
					"the kernel's struct %s does not begin with %s",
					firsts[i].type, firsts[i].member);
	if (types_enum_value(types, "NR_FREE_PAGES"))
		feature_disable(features, FEATURE_FREE_MEMORY,
				"a zone's counts do not begin with its free pages");
}

/* The node is in the top CONFIG_NODES_SHIFT bits of page->flags, unless a section is. */
static void probe_node_field(struct features *features, const struct kernel_types *types)
{
	int64_t zones = types_array_length(types, "pglist_data", "node_zones");
	int64_t zonerefs = types_array_length(types, "zonelist", "_zonerefs");
	/* A zonelist has room for every zone of every possible node, and an end mark. */
	int64_t nodes = zones > 0 ? (zonerefs - 1) / zones : 0;

	if (!types_has_member(types, "zone", "node"))
		feature_disable(features, FEATURE_TASKS,
				"the kernel was built without CONFIG_NUMA");
	else if (sizeof(long) != 8 || nodes < 1 || nodes > NODE_IDS || nodes & (nodes - 1))
		feature_disable(features, FEATURE_TASKS,
				"the layout of the kernel's pages is unknown");
	else if (types_has_struct(types, "mem_section") &&
		 !types_has_member(types, "mem_section_usage", "subsection_map"))
		feature_disable(features, FEATURE_TASKS,
				"the kernel lacks CONFIG_SPARSEMEM_VMEMMAP");
	else if (nodes > 1)
		features->config.node_shift = 64 - __builtin_ctzll(nodes);
	features->config.node_mask = features->config.node_shift ? nodes - 1 : 0;
}

/* Where x86 keeps it among the per-CPU variables, or a negative number. */
static int64_t preempt_count_offset(const struct kernel_types *types)
{
	int64_t hot = types_variable_offset(types, "pcpu_hot"); /* from 6.2 to 6.14 */
	int64_t inside = types_member_offset(types, "pcpu_hot", "preempt_count");

	return hot < 0 || inside < 0 ? types_variable_offset(types, "__preempt_count") :
				       hot + inside;
}

static void probe_preempt_count(struct features *features, const struct kernel_types *types)
{
	int64_t count = preempt_count_offset(types),
		queue = types_variable_offset(types, "runqueues");
	struct config *config = &features->config;

	if (types_has_member(types, "thread_info", "preempt_count")) {
		config->preempt_count_home = PREEMPT_IN_THREAD_INFO;
	} else if (count >= 0 && queue >= 0 && types_has_member(types, "sched_entity", "cfs_rq")) {
		config->preempt_count_home = PREEMPT_PER_CPU;
		config->preempt_count_offset = count - queue;
	} else {
		feature_disable(features, FEATURE_INTERRUPTS,
				"the kernel's BTF does not lead to the preemption count");
	}
}

static void probe_migration_reasons(struct config *config, const struct kernel_types *types)
{
	static const char *const names[NR_MIGRATION_REASONS] = {
		[MOVED_COMPACTION] = "MR_COMPACTION",
		[MOVED_MEMORY_FAILURE] = "MR_MEMORY_FAILURE",
		[MOVED_MEMORY_HOTPLUG] = "MR_MEMORY_HOTPLUG",
		[MOVED_SYSCALL] = "MR_SYSCALL",
		[MOVED_MBIND] = "MR_MEMPOLICY_MBIND",
		[MOVED_MISPLACED] = "MR_NUMA_MISPLACED",
		[MOVED_CONTIG_RANGE] = "MR_CONTIG_RANGE",
		[MOVED_LONGTERM_PIN] = "MR_LONGTERM_PIN",
		[MOVED_DEMOTION] = "MR_DEMOTION",
		[MOVED_DAMON] = "MR_DAMON",
	};

	for (int ours = MOVED_UNKNOWN + 1; ours < NR_MIGRATION_REASONS; ours++) {
		int64_t theirs = types_enum_value(types, names[ours]);

		if (theirs >= 0 && theirs < KERNEL_REASONS)
			config->migration_reasons[theirs] = ours;
	}
}

/* A kprobe gets the registers, and which of them hold the arguments depends on the machine. */
static void probe_registers(struct features *features, const struct kernel_types *types)
{
	static const char *const x86[] = { "di", "si", "dx", "cx" };
	int64_t arm64 = types_has_member(types, "pt_regs", "pstate") ?
				types_member_offset(types, "pt_regs", "regs") :
				UNKNOWN;

	for (size_t i = 0; i < ARRAY_SIZE(x86); i++) {
		int64_t offset = arm64 < 0 ? types_member_offset(types, "pt_regs", x86[i]) :
					     arm64 + (int64_t)(i * sizeof(uint64_t));

		if (offset < 0)
			feature_disable(features, FEATURE_FAILURES,
					"numatrace does not know this machine's registers");
		features->config.argument_offsets[i] = offset;
	}
}

static bool has_function(const void *types, const char *name)
{
	return types_has_function(types, name);
}

/* Fill features->config, and take away the features that the kernel's layout rules out. */
static void layout_probe(struct features *features, const struct kernel_types *types)
{
	struct config *config = &features->config;

	config->page_bytes = sysconf(_SC_PAGESIZE);
	config->page_shift = __builtin_ctz(config->page_bytes);
	features->gfp = gfp_layout_in(types);
	probe_bpf(features, types);
	probe_first_members(features, types);
	features->early_lru_gen = lru_gen_has_mode_rule(has_function, types) == 0;
	features->has_direct_loads = types_has_function(types, "bpf_rdonly_cast");
	features->gathers_numa_counts = types_has_member(types, "zone", "vm_numa_event");
	if (!types_has_member(types, "per_cpu_zonestat", "vm_numa_event") &&
	    !types_has_member(types, "per_cpu_pageset", "vm_numa_stat_diff"))
		feature_disable(features, FEATURE_WANTED_NODE,
				"the kernel does not count allocations on each CPU");
	features->has_mapping_tree = types_has_member(types, "mm_struct", "mm_rb");
	features->iterates_one_task = types_has_member(types, "bpf_iter_aux_info", "task");
	if (!types_has_function(types, "bpf_iter_task"))
		feature_disable(features, FEATURE_POLICIES,
				"the kernel has no iterator over tasks");
	if (!types_has_struct(types, "xa_node"))
		feature_disable(features, FEATURE_CACHE_READS, "the kernel's cache is no xarray");
	probe_node_field(features, types);
	probe_preempt_count(features, types);
	probe_migration_reasons(config, types);
	probe_registers(features, types);
	config->reserving_returns_bool = types_returns_bool(types, "hugetlb_reserve_pages");
	/* It got them in the release in which this tracepoint lost an argument (6.7). */
	features->lru_gen_is_silent =
		types_count_tracepoint_arguments(types, "mm_vmscan_lru_isolate") > 7;
	/* The tracepoint got its counts of huge pages when it began to count their small ones. */
	config->counts_huge_page_as_one =
		types_count_tracepoint_arguments(types, "mm_migrate_pages") == 4;
	/* It takes a struct by value, which no BPF program can attach to in those kernels. */
	config->moves_huge_pages_apart =
		types_has_function(types, "migrate_misplaced_transhuge_page");
	if (config->moves_huge_pages_apart)
		feature_disable(
			features, FEATURE_HUGE_MIGRATION,
			"huge pages that this kernel's balancer moves also count as allocated");
	if (!types_has_member(types, "mm_struct", "owner")) {
		static const char reason[] = "the kernel was built without CONFIG_MEMCG";

		feature_disable(features, FEATURE_FREE_MEMORY, reason);
		feature_disable(features, FEATURE_SWAP_OWNER, reason);
		feature_disable(features, FEATURE_MIGRATION_OWNER, reason);
	}
}

#define UNSAFE_EXITS "a hook on a function's return could crash this kernel"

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
	/* The counts that show the wanted node are in the zones, which come with free memory. */
	if (feature == FEATURE_FREE_MEMORY)
		feature_disable(features, FEATURE_WANTED_NODE, "%s", features->reasons[feature]);
}

void features_drop_hook(struct features *features, size_t index, const char *reason)
{
	if (hooks[index].need == IF_POSSIBLE)
		features->ways[index] = NULL;
	else
		feature_disable(features, hooks[index].feature, "%s", reason);
}

void features_disable_functions(struct features *features, const char *reason)
{
	for (size_t i = 0; i < nr_hooks; i++)
		if (features->ways[i] && !features->ways[i]->is_tracepoint)
			features_drop_hook(features, i, reason);
	snprintf(features->why_reason, REASON_SIZE, "%s", reason);
}

int features_disable_from_environment(struct features *features)
{
	static const char reason[] = "switched off by NUMATRACE_DISABLE";
	char *rest = strdupa(getenv("NUMATRACE_DISABLE") ?: ""), *name;
	const char *layout = getenv("NUMATRACE_GFP_LAYOUT");

	if (layout)
		features->gfp = gfp_layout_named(layout);
	if (layout && !features->gfp.name)
		return fail(-EINVAL, "NUMATRACE_GFP_LAYOUT takes 4.18 or 5.1, not '%s'", layout);
	while ((name = strsep(&rest, ","))) {
		enum feature feature = feature_named(name);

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

static bool has_target(const struct kernel_types *types, const struct way *way)
{
	int arguments = way->is_tracepoint ? types_count_tracepoint_arguments(types, way->target) :
					     types_count_arguments(types, way->target);

	return way->arguments ? arguments == way->arguments : arguments >= 0;
}

/*
 * Older kernels free a hook's code when it is detached, even if a task that sleeps inside the
 * function has yet to return through it. The fix came with this struct, in 5.10.28 and RHEL 8.5.
 */
static bool exits_are_safe(const struct kernel_types *types)
{
	return types_has_struct(types, "bpf_tramp_image");
}

static void find_way(struct features *features, const struct kernel_types *types, size_t index)
{
	const struct hook *hook = &hooks[index];

	for (const struct way *way = hook->ways; way->program; way++) {
		if (!has_target(types, way))
			continue;
		features->ways[index] = way;
		if (way->is_exit && !exits_are_safe(types))
			feature_disable(features, hook->feature, UNSAFE_EXITS);
		return;
	}
	if (hook->need != ALWAYS)
		return;
	feature_disable(features, hook->feature,
			hook->ways->is_tracepoint ?
				"the kernel has no tracepoint %s of a known form" :
				"the kernel has no %s() of a known form",
			hook->ways->target);
}

void features_probe_in(struct features *features, const struct kernel_types *types)
{
	*features = (struct features){};
	layout_probe(features, types);
	for (size_t i = 0; i < nr_hooks; i++)
		find_way(features, types, i);
	if (!exits_are_safe(types))
		strcpy(features->why_reason, UNSAFE_EXITS);
	else if (types_count_arguments(types, "get_page_from_freelist") != 4)
		strcpy(features->why_reason,
		       "the kernel has no get_page_from_freelist() of a known form");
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

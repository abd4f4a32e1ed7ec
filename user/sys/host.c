// SPDX-License-Identifier: GPL-2.0-only
#include "sys/host.h"

#include <limits.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

#define NODE_DIR "%s/sys/devices/system/node"
#define CPU_DIR "%s/sys/devices/system/cpu"
#define TIER_DIR "%s/sys/devices/virtual/memory_tiering"

/* Where the kernel has no tier for it, memory is slow from this share of the CPUs' own latency. */
#define SLOW_LATENCY_PERCENT 150
/* Where the firmware gives no latency, it is slow up to this share of their bandwidth. */
#define SLOW_BANDWIDTH_PERCENT 50
/* At this vm.swappiness, the kernel takes swapping to cost the same as evicting cache. */
#define EVEN_SWAPPINESS 100

static void read_node(struct node *node, const char *root)
{
	char *folder AUTO_FREE = xasprintf(NODE_DIR "/node%d", root, node->id);
	char *list AUTO_FREE = file_read("%s/cpulist", folder);
	char *mask AUTO_FREE = list ? NULL : file_read("%s/cpumap", folder);
	char *memory AUTO_FREE = file_read("%s/meminfo", folder);
	int64_t shared = field_number(memory, "Shmem");

	node->cpus_unknown = list ? idset_parse_list(&node->cpus, list) :
				    idset_parse_mask(&node->cpus, mask ?: "");
	node->total_bytes = field_number(memory, "MemTotal");
	node->free_bytes = field_number(memory, "MemFree");
	node->cache_bytes = field_number(memory, "FilePages");
	if (node->cache_bytes > 0 && shared > 0)
		node->cache_bytes -= MIN(shared, node->cache_bytes);
	node->unmapped_bytes =
		node->cache_bytes - MAX(field_number(memory, "Mapped") - MAX(shared, 0), 0);
	node->inactive_bytes = field_number(memory, "Inactive(file)");
	node->unwritten_bytes =
		MAX(field_number(memory, "Dirty"), 0) + MAX(field_number(memory, "Writeback"), 0);
	node->contents = contents_read(folder, memory);
}

static void read_counts(struct node *node, const char *root)
{
	char *counts AUTO_FREE = file_read(NODE_DIR "/node%d/numastat", root, node->id);

	node->hits = field_number(counts, "numa_hit");
	node->misses = field_number(counts, "numa_miss");
	node->foreign = field_number(counts, "numa_foreign");
	node->local = field_number(counts, "local_node");
	node->other = field_number(counts, "other_node");
}

int64_t host_idle_cache(const struct host *host, const struct node *node)
{
	int64_t bytes = node->unmapped_bytes;

	if (node->cache_bytes < 0)
		return UNKNOWN;
	/* To multi-generational LRU, "inactive" means only that a page is not among the newest. */
	if (node->inactive_bytes >= 0 && !settings_lru_gen_on(&host->settings))
		bytes = MIN(bytes, node->inactive_bytes);
	return MAX(bytes - node->unwritten_bytes, 0);
}

void host_refresh_nodes(struct host *host, const char *root)
{
	for (size_t i = 0; i < host->nr_nodes; i++) {
		read_node(&host->nodes[i], root);
		if (!i || !host->read_other_counts)
			read_counts(&host->nodes[i], root);
	}
	if (host->read_other_counts)
		host->read_other_counts(host->counts_context, host->nodes + 1, host->nr_nodes - 1);
}

/* Returns how many numbers the row holds, or 0 if it holds anything else. */
static int parse_distances(int row[MAX_NODES], const char *text)
{
	int count = 0;

	for (char *end; text && *text; text = end) {
		long distance = strtol(text, &end, 10);

		if (end == text || distance < 0 || distance > INT_MAX || count == MAX_NODES)
			return 0;
		row[count++] = (int)distance;
	}
	return count;
}

/*
 * The file gives distances without node ids, normally one for each node that is present. With a
 * node offline it may have one for each possible node. Any other count leaves them unknown.
 */
static void read_distances(const struct host *host, struct node *node, const char *root,
			   const struct idset *present, const struct idset *possible)
{
	char *text AUTO_FREE = file_read(NODE_DIR "/node%d/distance", root, node->id);
	int row[MAX_NODES] = {}, count = parse_distances(row, text), position = 0;
	const struct idset *listed = count == idset_count(present) ? present : possible;

	node->distances = xcalloc(host->nr_nodes, sizeof(int));
	for (size_t i = 0; i < host->nr_nodes; i++)
		node->distances[i] = UNKNOWN;
	if (count != idset_count(listed))
		return;
	idset_for_each(id, listed) {
		const struct node *to = host_node(host, id);

		if (to)
			node->distances[to - host->nodes] = row[position];
		position++;
	}
}

/* Class 1 is the access from CPUs. Class 0, all that older kernels have, may be a device's. */
static int64_t firmware_figure(const char *root, int id, const char *name)
{
	for (int class = 1; class >= 0; class --) {
		int64_t figure = file_read_number(NODE_DIR "/node%d/access%d/initiators/%s", root,
						  id, class, name);

		if (figure > 0 && figure <= INT_MAX)
			return figure;
	}
	return UNKNOWN;
}

/* On POWER9, only NVIDIA's driver says which nodes are the memory of its GPUs. */
static struct idset read_initiators(const char *root)
{
	struct idset nodes = file_read_ids(NODE_DIR "/has_generic_initiator", root);
	const char *gpu;

	folder_for_each(gpu, "%s/proc/driver/nvidia/gpus", root)
		idset_add(&nodes,
			  (int)file_read_field("Node", "%s/proc/driver/nvidia/gpus/%s/numa_status",
					       root, gpu));
	return nodes;
}

static void read_tiers(struct host *host, const char *root)
{
	struct idset tiers, initiators = read_initiators(root);

	host_for_each_node(node, host) {
		int64_t megabytes = firmware_figure(root, node->id, "read_bandwidth");

		node->is_initiator = idset_has(&initiators, node->id);
		node->tier = UNKNOWN;
		node->latency_ns = firmware_figure(root, node->id, "read_latency");
		node->bytes_per_s = megabytes < 0 ? UNKNOWN : megabytes * MIB;
	}
	file_list_ids(&tiers, "memory_tier", TIER_DIR, root);
	idset_for_each(tier, &tiers) {
		struct idset nodes = file_read_ids(TIER_DIR "/memory_tier%d/nodelist", root, tier);

		host_for_each_node(node, host)
			if (idset_has(&nodes, node->id))
				node->tier = tier;
	}
}

static void read_reserves(struct host *host, const char *root)
{
	struct zones zones CLEANUP(zones_free) = {};
	bool is_known = host->page_bytes > 0 && !zones_read(&zones, root);

	host_for_each_node(node, host)
		node->reserve_bytes =
			is_known ? zones_reserved_pages(&zones, node->id) * host->page_bytes :
				   UNKNOWN;
}

static void read_nodes(struct host *host, const char *root)
{
	struct idset present, possible = file_read_ids(NODE_DIR "/possible", root);

	file_list_ids(&present, "node", NODE_DIR, root);
	idset_for_each(id, &present)
		if (id < MAX_NODES)
			APPEND(host->nodes, host->nr_nodes)->id = id;
	host_for_each_node(node, host)
		read_distances(host, node, root, &present, &possible);
	host_refresh_nodes(host, root);
	if (!host->nr_nodes)
		return;
	read_tiers(host, root);
	read_reserves(host, root);
}

/*
 * Returns how many sets of siblings the CPUs form by this @file of their topology. The lists of
 * those with several CPUs are added to *@lists, unless that is NULL.
 */
static int read_siblings(const char *root, const char *file, char **lists)
{
	struct idset cpus, siblings, seen = {};
	int count = 0;

	file_list_ids(&cpus, "cpu", CPU_DIR, root);
	idset_for_each(cpu, &cpus) {
		char *list AUTO_FREE = NULL;

		if (!idset_has(&seen, cpu))
			list = file_read(CPU_DIR "/cpu%d/topology/%s", root, cpu, file);
		if (!list || idset_parse_list(&siblings, list))
			continue;
		idset_add_all(&seen, &siblings);
		count++;
		if (lists && idset_count(&siblings) > 1)
			text_join(lists, " ", "%s", list);
	}
	return count;
}

/* tuned's cpu-partitioning sets only nohz_full, and leaves the scheduler's own list empty. */
static struct idset read_isolated_cpus(const char *root)
{
	static const char *const paths[] = { "/sys/devices/system/cpu/isolated",
					     "/sys/devices/system/cpu/nohz_full",
					     "/sys/fs/cgroup/cpuset.cpus.isolated" };
	struct idset all = {};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct idset cpus = file_read_ids("%s%s", root, paths[i]);

		idset_add_all(&all, &cpus);
	}
	return all;
}

void host_read(struct host *host, const char *root)
{
	char *options AUTO_FREE = file_read("%s/proc/cmdline", root);

	*host = (struct host){
		.kernel = file_read("%s/proc/sys/kernel/osrelease", root),
		.page_bytes = *root ? UNKNOWN : sysconf(_SC_PAGESIZE),
		.sockets = read_siblings(root, "core_siblings_list", NULL) ?: UNKNOWN,
		.numa_off = text_has_word(options, " \t\n", "numa=off"),
		.is_virtual = platform_is_virtual(root),
		.isolated_cpus = read_isolated_cpus(root),
		.swaps_readily =
			file_read_number("%s/proc/sys/vm/swappiness", root) >= EVEN_SWAPPINESS &&
			file_read_field("SwapTotal", "%s/proc/meminfo", root) > 0,
	};
	read_siblings(root, "thread_siblings_list", &host->cores);
	read_nodes(host, root);
	host->hides_no_nodes = platform_explains_few_nodes(host, root);
	settings_read(&host->settings, root);
}

void host_free(struct host *host)
{
	host_for_each_node(node, host)
		free(node->distances);
	free(host->nodes);
	free(host->kernel);
	free(host->cores);
	*host = (struct host){};
}

bool node_is_nearly_full(const struct node *node, int64_t free_bytes)
{
	return node && node->total_bytes > 0 && free_bytes >= 0 &&
	       free_bytes - MAX(node->reserve_bytes, 0) < ROOM_MIN_BYTES + node->total_bytes / 20;
}

const struct node *host_node(const struct host *host, int id)
{
	host_for_each_node(node, host)
		if (node->id == id)
			return node;
	return NULL;
}

int host_distance(const struct host *host, int from_id, int to_id)
{
	const struct node *from = host_node(host, from_id), *to = host_node(host, to_id);

	return from && to ? from->distances[to - host->nodes] : UNKNOWN;
}

int host_node_of_cpu(const struct host *host, int cpu)
{
	host_for_each_node(node, host)
		if (idset_has(&node->cpus, cpu))
			return node->id;
	return UNKNOWN;
}

struct idset host_nodes_of_cpus(const struct host *host, const struct idset *cpus)
{
	struct idset nodes = {};

	host_for_each_node(node, host)
		if (idset_meets(&node->cpus, cpus))
			idset_add(&nodes, node->id);
	return nodes;
}

struct idset host_usable_cpus(const struct host *host)
{
	struct idset all = {};

	host_for_each_node(node, host)
		idset_add_all(&all, &node->cpus);
	return idset_without(&all, &host->isolated_cpus);
}

bool host_splits_a_node(const struct host *host, const struct idset *cpus)
{
	struct idset usable = idset_without(cpus, &host->isolated_cpus),
		     others = host->isolated_cpus;

	idset_add_all(&others, cpus);
	host_for_each_node(node, host)
		if (idset_meets(&node->cpus, &usable) && !idset_is_within(&node->cpus, &others))
			return true;
	return false;
}

bool host_cpus_are_picked(const struct host *host, const struct idset *cpus)
{
	return host_splits_a_node(host, cpus) ||
	       (idset_count(cpus) && idset_is_within(cpus, &host->isolated_cpus));
}

struct idset host_whole_cores(const struct host *host, const struct idset *cpus)
{
	char *cores AUTO_FREE = xstrdup(host->cores ?: ""), *rest = cores;
	struct idset whole = *cpus;

	while (rest) {
		struct idset core = idset_of_list(strsep(&rest, " "));

		if (idset_meets(&core, cpus))
			idset_add_all(&whole, &core);
	}
	return whole;
}

bool host_could_gather(const struct host *host, const struct idset *cpus)
{
	int count = idset_count(cpus);
	bool fits = false;

	host_for_each_node(node, host) {
		if (!idset_meets(&node->cpus, cpus))
			continue;
		/* Broken firmware can give every node the same CPUs. */
		if (idset_is_within(cpus, &node->cpus))
			return false;
		fits |= idset_count(&node->cpus) -
				idset_count_common(&host->isolated_cpus, &node->cpus) >=
			count;
	}
	return fits;
}

int host_nr_cpu_nodes(const struct host *host)
{
	int count = 0;

	host_for_each_node(node, host)
		count += node->cpus_unknown || !idset_is_empty(&node->cpus);
	return count;
}

static bool has_only_memory(const struct node *node)
{
	return node && node->total_bytes && !node->cpus_unknown && idset_is_empty(&node->cpus);
}

bool host_is_in_lower_tier(const struct host *host, int id)
{
	const struct node *node = host_node(host, id);
	int tier = UNKNOWN;

	if (!has_only_memory(node))
		return false;
	host_for_each_node(other, host)
		if (!idset_is_empty(&other->cpus))
			tier = MAX(tier, other->tier);
	return tier >= 0 && node->tier > tier;
}

bool host_is_slow(const struct host *host, int id)
{
	const struct node *node = host_node(host, id);
	int64_t latency_ns = 0, most_per_s = 0, least_per_s = INT64_MAX;

	if (!has_only_memory(node) || node->is_initiator)
		return false;
	if (host_is_in_lower_tier(host, id))
		return true;
	host_for_each_node(other, host) {
		if (idset_is_empty(&other->cpus))
			continue;
		latency_ns = MAX(latency_ns, other->latency_ns);
		most_per_s = MAX(most_per_s, other->bytes_per_s);
		if (other->total_bytes)
			least_per_s = MIN(least_per_s, other->bytes_per_s);
	}
	/* High-bandwidth memory answers later than DRAM, and is still the better of the two. */
	if (most_per_s && node->bytes_per_s > most_per_s)
		return false;
	if (node->latency_ns <= 0 && most_per_s && node->bytes_per_s > 0)
		return node->bytes_per_s <= least_per_s / 100 * SLOW_BANDWIDTH_PERCENT;
	return latency_ns && node->latency_ns * 100 >= latency_ns * SLOW_LATENCY_PERCENT;
}

bool host_has_slow_nodes(const struct host *host)
{
	host_for_each_node(node, host)
		if (host_is_slow(host, node->id))
			return true;
	return false;
}

struct idset host_device_nodes(const struct host *host)
{
	struct idset nodes = {};

	host_for_each_node(node, host)
		if (has_only_memory(node) && !host_is_slow(host, node->id))
			idset_add(&nodes, node->id);
	return nodes;
}

bool host_hides_numa(const struct host *host)
{
	if (host->hides_no_nodes)
		return false;
	/* Hypervisors often present each virtual CPU as a socket of its own. */
	return host->numa_off || (!host->is_virtual && host_nr_cpu_nodes(host) &&
				  host->sockets > host_nr_cpu_nodes(host));
}

/* The kernel settings that bear on placement and reclaim. */

#define VM_SETTING(name) name, "/proc/sys/vm/" name

const struct setting_source setting_sources[NR_SETTINGS] = {
	[SETTING_ZONE_RECLAIM_MODE] = { VM_SETTING("zone_reclaim_mode") },
	[SETTING_MIN_UNMAPPED_RATIO] = { VM_SETTING("min_unmapped_ratio") },
	[SETTING_MIN_SLAB_RATIO] = { VM_SETTING("min_slab_ratio") },
	[SETTING_NUMA_BALANCING] = { "numa_balancing", "/proc/sys/kernel/numa_balancing" },
	[SETTING_THP_ENABLED] = { "thp_enabled", "/sys/kernel/mm/transparent_hugepage/enabled" },
	[SETTING_THP_DEFRAG] = { "thp_defrag", "/sys/kernel/mm/transparent_hugepage/defrag" },
	[SETTING_LRU_GEN] = { "lru_gen", "/sys/kernel/mm/lru_gen/enabled" },
	[SETTING_DEMOTION] = { "demotion_enabled", "/sys/kernel/mm/numa/demotion_enabled" },
	[SETTING_SWAPPINESS] = { VM_SETTING("swappiness") },
	[SETTING_WATERMARK_BOOST] = { VM_SETTING("watermark_boost_factor") },
	[SETTING_WATERMARK_SCALE] = { VM_SETTING("watermark_scale_factor") },
	[SETTING_MIN_FREE] = { VM_SETTING("min_free_kbytes") },
	[SETTING_PER_CPU_FRACTION] = { VM_SETTING("percpu_pagelist_high_fraction") },
	[SETTING_COMPACTION_PROACTIVENESS] = { VM_SETTING("compaction_proactiveness") },
	[SETTING_COMPACT_UNEVICTABLE] = { VM_SETTING("compact_unevictable_allowed") },
	[SETTING_EXTFRAG_THRESHOLD] = { VM_SETTING("extfrag_threshold") },
	[SETTING_DEFRAG_MODE] = { VM_SETTING("defrag_mode") },
};

void settings_read(struct settings *settings, const char *root)
{
	*settings = (struct settings){};
	for (int i = 0; i < NR_SETTINGS; i++) {
		char *text AUTO_FREE = file_read("%s%s", root, setting_sources[i].path);
		/* Some files list every choice, with the current one in brackets. */
		const char *bracket = text ? strchr(text, '[') : NULL;
		const char *value = bracket ? bracket + 1 : text;

		if (value)
			snprintf(settings->values[i], SETTING_SIZE, "%.*s",
				 (int)strcspn(value, "]\n"), value);
	}
}

int64_t setting_number(const struct settings *settings, enum setting which)
{
	const char *text = settings->values[which];
	char *end;
	int64_t value = strtoll(text, &end, 0);

	return end == text || *end || value < 0 ? UNKNOWN : value;
}

bool settings_lru_gen_on(const struct settings *settings)
{
	int64_t bits = setting_number(settings, SETTING_LRU_GEN);

	return bits > 0 && bits & 1;
}

bool settings_lru_gen_blocks_reclaim(const struct settings *settings)
{
	int64_t mode = setting_number(settings, SETTING_ZONE_RECLAIM_MODE);

	return settings_lru_gen_on(settings) && mode > 0 && ~mode & (RECLAIM_WRITE | RECLAIM_UNMAP);
}

int lru_gen_has_mode_rule(bool (*has_function)(const void *kernel, const char *name),
			  const void *kernel)
{
	if (!has_function(kernel, "lru_gen_init_lruvec"))
		return UNKNOWN;
	/* The rule has no symbol, but it came in the same patch series as this function (6.3). */
	return has_function(kernel, "lru_gen_init_pgdat");
}

static bool has_symbol(const void *kallsyms, const char *name)
{
	char *line_end AUTO_FREE = xasprintf(" %s\n", name);

	return kallsyms && strstr(kallsyms, line_end);
}

int lru_gen_mode_rule_by_symbols(const char *root)
{
	char *kallsyms AUTO_FREE = file_read("%s/proc/kallsyms", root);

	return lru_gen_has_mode_rule(has_symbol, kallsyms);
}

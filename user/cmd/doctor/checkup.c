// SPDX-License-Identifier: GPL-2.0-only
/* Reading a machine, or the sys and proc that were saved from one. */
#include "cmd/doctor/doctor.h"

#include <math.h>
#include <unistd.h>

#include "sys/process.h"
#include "util/file.h"

#define MOST_WEIGHT 255

static void sort_nodes(struct tiering *tiering, const struct host *host)
{
	struct idset tiers = {};
	bool any_lacks_cpus = false, any_lacks_tier = false;

	host_for_each_node(node, host) {
		if (!node->total_bytes)
			continue;
		idset_add(&tiers, node->tier);
		any_lacks_tier |= node->tier == UNKNOWN;
		if (idset_count(&node->cpus))
			continue;
		any_lacks_cpus = true;
		if (node->is_initiator)
			idset_add(&tiering->devices, node->id);
		else if (host_is_in_lower_tier(host, node->id))
			idset_add(&tiering->lower, node->id);
		else if (host_is_slow(host, node->id) && node->tier != UNKNOWN)
			idset_add(&tiering->misplaced, node->id);
	}
	tiering->is_flat = host->nr_nodes &&
			   (!any_lacks_cpus || (!any_lacks_tier && idset_count(&tiers) == 1));
}

static void read_tiering(struct checkup *checkup, const char *root)
{
	const char *demotion = checkup->host.settings.values[SETTING_DEMOTION];
	int64_t balancing = setting_of(checkup, SETTING_NUMA_BALANCING);
	/* The first kernels with that file gave it the second name by mistake. */
	char *mode AUTO_FREE = file_read("%s" WEIGHT_DIR "/auto", root) ?:
				       file_read("%s" WEIGHT_DIR "/__auto_type", root);

	checkup->tiering = (struct tiering){
		.demotes = !strcmp(demotion, "true"),
		.promotes = balancing > 0 && balancing & BALANCING_TIERING,
		.demotion_is_known = !strcmp(demotion, "true") || !strcmp(demotion, "false"),
		.promotion_is_known = balancing != UNKNOWN,
		.weights_are_automatic = mode && !strcmp(mode, "true"),
	};
	sort_nodes(&checkup->tiering, &checkup->host);
}

/* Add @count times @unit to @sum. What is unknown, or absurd, makes the sum unknown. */
static void accumulate(int64_t *sum, int64_t count, int64_t unit)
{
	int64_t bytes;

	if (*sum < 0 || count < 0 || unit < 0 || __builtin_mul_overflow(count, unit, &bytes) ||
	    __builtin_add_overflow(*sum, bytes, sum))
		*sum = UNKNOWN;
}

/* No saved file has the page size, but a node's size is there in both bytes and pages. */
static int64_t infer_page_bytes(const struct host *host, const struct zones *zones)
{
	host_for_each_node(node, host) {
		int64_t pages = 0;

		for (size_t i = 0; i < zones->count; i++)
			if (zones->items[i].node == node->id)
				accumulate(&pages, zones->items[i].managed, 1);
		if (pages > 0 && node->total_bytes / pages >= KIB &&
		    node->total_bytes / pages < GIB)
			return 1LL << lround(log2((double)node->total_bytes / (double)pages));
	}
	return UNKNOWN;
}

static void sum_watermarks(struct checked_node *checked, const struct node *node,
			   const struct zones *zones, int64_t page_bytes)
{
	bool is_listed = !node->total_bytes;

	array_for_each(zone, zones->items, zones->count) {
		/* An empty movable zone has watermarks too, which nothing consults. */
		if (zone->node != node->id || !zone->managed)
			continue;
		is_listed = true;
		accumulate(&checked->min_bytes, zone->min, page_bytes);
		accumulate(&checked->low_bytes, zone->low, page_bytes);
		accumulate(&checked->high_bytes, zone->high, page_bytes);
	}
	if (!is_listed)
		checked->min_bytes = checked->low_bytes = checked->high_bytes = UNKNOWN;
}

static void read_pools(struct checked_node *checked, const struct node *node, const char *root)
{
	char *folder AUTO_FREE = xasprintf("%s/sys/devices/system/node/node%d", root, node->id);
	char *memory AUTO_FREE = file_read("%s/meminfo", folder);

	if (node->total_bytes)
		checked->hugetlb = pools_read(folder);
	checked->hides_pools =
		checked->hugetlb.bytes < 0 && field_number(memory, "HugePages_Total") > 0;
	checked->mapped_bytes = field_number(memory, "Mapped");
}

/* Where the pools' own files were not saved, meminfo tells of the pool of the default size. */
static int64_t read_promised(const char *root, const char *meminfo)
{
	int64_t bytes = 0, default_bytes = 0;
	const char *pool;
	int kib;

	folder_for_each(pool, "%s/sys/kernel/mm/hugepages", root)
		if (sscanf(pool, "hugepages-%9dkB", &kib) == 1)
			accumulate(&bytes,
				   file_read_number("%s/sys/kernel/mm/hugepages/%s/resv_hugepages",
						    root, pool),
				   kib * KIB);
	accumulate(&default_bytes, field_number(meminfo, "HugePages_Rsvd"),
		   field_number(meminfo, "Hugepagesize"));
	return MAX(MAX(bytes, default_bytes), 0);
}

/* A line reads "size 4 BYTES", where 4 is the type. */
static int64_t read_zfs_cache(const char *root)
{
	char *text AUTO_FREE = file_read("%s/proc/spl/kstat/zfs/arcstats", root);
	const char *line = text ? strstr(text, "\nsize ") : NULL;
	long long bytes;

	return line && sscanf(line, " size %*s %18lld", &bytes) == 1 ? bytes : UNKNOWN;
}

static void read_owners(struct checkup *checkup, const char *root)
{
	struct process_table table CLEANUP(process_table_free) = {};
	struct owner_sources sources = { root };
	struct idset nodes = {};

	host_for_each_node(node, &checkup->host)
		idset_add(&nodes, node->id);
	if (!*root && process_view_is_ours()) {
		process_table_read(&table, &checkup->host);
		sources.table = &table;
	}
	checkup->gaps = owners_find(&checkup->host, &nodes, &sources);
}

static void read_nodes(struct checkup *checkup, const char *root)
{
	struct host *host = &checkup->host;
	struct zones zones;

	zones_read(&zones, root);
	if (host->page_bytes == UNKNOWN)
		host->page_bytes = infer_page_bytes(host, &zones);
	checkup->checked_nodes = xcalloc(host->nr_nodes, sizeof(*checkup->checked_nodes));
	host_for_each_node(node, host) {
		struct checked_node *checked = checked_of(checkup, node);
		int64_t weight = file_read_number("%s" WEIGHT_DIR "/node%d", root, node->id);

		sum_watermarks(checked, node, &zones, host->page_bytes);
		read_pools(checked, node, root);
		checked->weight =
			node->total_bytes && weight > 0 && weight <= MOST_WEIGHT ? weight : UNKNOWN;
	}
	zones_free(&zones);
}

static void read_movers(struct movers *movers, const char *root)
{
	const char *name;

	movers->ksm_runs = file_read_number("%s" KSM_DIR "/run", root) == 1;
	movers->ksm_crosses_nodes = file_read_number("%s" KSM_DIR "/merge_across_nodes", root) > 0;
	movers->ksm_saved_pages = file_read_number("%s" KSM_DIR "/pages_sharing", root);
	folder_for_each(name, "%s/proc", root) {
		int pid = (int)strtol(name, NULL, 10);
		char *comm AUTO_FREE = pid > 0 ? file_read("%s/proc/%d/comm", root, pid) : NULL;

		if (comm && !strcmp(comm, "numad"))
			movers->numad_pid = pid;
	}
}

static void read_devices(struct checkup *checkup, const char *root)
{
	devices_read(&checkup->devices, &checkup->host, root);
	checkup->checked_devices =
		xcalloc(checkup->devices.count + 1, sizeof(*checkup->checked_devices));
	devices_for_each(device, &checkup->devices) {
		struct checked_device *checked =
			&checkup->checked_devices[device - checkup->devices.items];
		struct idset *cpus AUTO_FREE =
			device_interrupts(device, root, &checked->nr_interrupts);
		const struct node *home = host_node(&checkup->host, device->node);

		checked->device = device;
		for (size_t i = 0; i < checked->nr_interrupts; i++) {
			idset_add_all(&checked->cpus, &cpus[i]);
			checked->nr_remote +=
				home && !home->cpus_unknown && !idset_meets(&cpus[i], &home->cpus);
		}
	}
}

void checkup_read(struct checkup *checkup, const char *root)
{
	char *memory AUTO_FREE = file_read("%s/proc/meminfo", root);

	*checkup = (struct checkup){
		.is_live = !*root,
		.is_root = !geteuid(),
		.promised_bytes = read_promised(root, memory),
		.zfs_cache_bytes = read_zfs_cache(root),
		.swap_bytes = field_number(memory, "SwapTotal"),
		.swap_free_bytes = field_number(memory, "SwapFree"),
		.reclaim_distance = platform_reclaim_distance(root),
	};
	host_read(&checkup->host, root);
	read_nodes(checkup, root);
	read_owners(checkup, root);
	read_tiering(checkup, root);
	read_movers(&checkup->movers, root);
	read_devices(checkup, root);
	if (settings_lru_gen_blocks_reclaim(&checkup->host.settings))
		checkup->mode_is_blocked = lru_gen_mode_rule_by_symbols(root);
	checkup_explain(checkup);
	if (!checkup->is_live)
		return;
	features_probe(&checkup->features);
	kernel_log_read_live(&checkup->log);
}

void checkup_free(struct checkup *checkup)
{
	for (size_t i = 0; i < checkup->nr_effects; i++)
		free(checkup->effects[i].text);
	free(checkup->effects);
	devices_free(&checkup->devices);
	free(checkup->checked_devices);
	free(checkup->checked_nodes);
	kernel_log_free(&checkup->log);
	host_free(&checkup->host);
}

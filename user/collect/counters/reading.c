// SPDX-License-Identifier: GPL-2.0-only
/* Read the kernel's counters of memory management. */
#include "collect/counters/step.h"

#include <sys/param.h>

#include "model/series.h"
#include "util/file.h"

static const char *const vmstat_names[NR_VM_COUNTERS] = {
	[VM_DIRECT_FREED] = "pgsteal_direct",
	[VM_DIRECT_SCANNED] = "pgscan_direct",
	[VM_DIRECT_DEMOTED] = "pgdemote_direct",
	[VM_KSWAPD_FREED] = "pgsteal_kswapd",
	[VM_KSWAPD_SCANNED] = "pgscan_kswapd",
	[VM_KSWAPD_DEMOTED] = "pgdemote_kswapd",
	[VM_KSWAPD_RUNS] = "pageoutrun",
	[VM_KSWAPD_RERUNS] = "kswapd_high_wmark_hit_quickly",
	[VM_ANONYMOUS_FREED] = "pgsteal_anon",
	[VM_FILE_FREED] = "pgsteal_file",
	[VM_DIRECT_STALLS] = "allocstall",
	[VM_GOOD_PASSES] = "zone_reclaim_success",
	[VM_FAILED_PASSES] = "zone_reclaim_failed",
	[VM_COMPACTION_STALLS] = "compact_stall",
	[VM_HUGE_FAULTS] = "thp_fault_alloc",
	[VM_HUGE_FALLBACKS] = "thp_fault_fallback",
	[VM_SWAPPED_OUT] = "pswpout",
	[VM_SWAPPED_IN] = "pswpin",
	[VM_REFAULTED] = "workingset_refault",
	[VM_OOM_KILLS] = "oom_kill",
	[VM_HINT_FAULTS] = "numa_hint_faults",
	[VM_LOCAL_HINT_FAULTS] = "numa_hint_faults_local",
	[VM_BALANCED] = "numa_pages_migrated",
	[VM_MIGRATED] = "pgmigrate_success",
	[VM_PROMOTED] = "pgpromote_success",
};

/*
 * Before 4.8 the pages that reclaim scans and frees are counted by zone, and since then its
 * stalls are. From 5.9 on, refaults of the page cache have the ending "_file". Any other ending
 * makes a different counter, as in pgscan_direct_throttle.
 */
static bool is_part_of(const char *name, const char *counter)
{
	static const char *const endings[] = { "",	"_dma",	    "_dma32",  "_normal",
					       "_high", "_movable", "_device", "_file" };
	size_t length = strlen(counter);

	if (strncmp(name, counter, length) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (!strcmp(name + length, endings[i]))
			return true;
	return false;
}

static void parse_vmstat(int64_t *counters, char *text)
{
	char *value;

	while ((value = strsep(&text, "\n"))) {
		const char *name = strsep(&value, " ");

		for (int i = 0; value && i < NR_VM_COUNTERS; i++)
			if (vmstat_names[i] && is_part_of(name, vmstat_names[i]))
				counters[i] =
					figure_sum(MAX(counters[i], 0), strtoll(value, NULL, 10));
	}
}

static int64_t pressure_total(const char *text, const char *line_name)
{
	const char *line = text ? strstr(text, line_name) : NULL;
	const char *total = line ? strstr(line, "total=") : NULL;

	return total ? strtoll(total + strlen("total="), NULL, 10) : UNKNOWN;
}

static void read_node(struct reading *reading, size_t index, int id, const char *root)
{
	char *text AUTO_FREE = file_read("%s/sys/devices/system/node/node%d/vmstat", root, id);

	reading->nodes[index] = (struct node_reading){
		.free_pages = field_number(text, "nr_free_pages"),
		.file_pages = field_number(text, "nr_file_pages"),
		.hits = field_number(text, "numa_hit"),
		.misses = field_number(text, "numa_miss"),
		.foreign = field_number(text, "numa_foreign"),
		.written = field_number(text, "nr_vmscan_write"),
		.refaulted = MAX(field_number(text, "workingset_refault_file"),
				 field_number(text, "workingset_refault")),
		.clean_pages = field_number(text, "nr_active_file") +
			       field_number(text, "nr_inactive_file") -
			       field_number(text, "nr_dirty") - field_number(text, "nr_writeback"),
	};
	reading->includes_cgroups |= field_number(text, "pgsteal_direct") != UNKNOWN;
}

void reading_take(struct reading *reading, const struct host *host, const char *root)
{
	char *vmstat AUTO_FREE = file_read("%s/proc/vmstat", root);
	char *pressure AUTO_FREE = file_read("%s/proc/pressure/memory", root);

	*reading = (struct reading){
		.time_ns = now_ns(),
		.is_mode_on = file_read_number("%s%s", root,
					       setting_sources[SETTING_ZONE_RECLAIM_MODE].path) > 0,
		.nodes = xcalloc(host->nr_nodes, sizeof(struct node_reading)),
	};
	for (int i = 0; i < NR_VM_COUNTERS; i++)
		reading->counters[i] = UNKNOWN;
	parse_vmstat(reading->counters, vmstat);
	reading->counters[VM_SOME_STALLED_US] = pressure_total(pressure, "some ");
	reading->counters[VM_ALL_STALLED_US] = pressure_total(pressure, "full ");
	for (size_t i = 0; i < host->nr_nodes; i++)
		read_node(reading, i, host->nodes[i].id, root);
}

void reading_free(struct reading *reading)
{
	free(reading->nodes);
	reading->nodes = NULL;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/occasions.h"

#include "sys/cgroup.h"
#include "util/file.h"

/* With less than this to free, the hook waits until a shrinker has run. */
#define NOTABLE_SLAB_BYTES (32 * MIB)

static bool has_swap(void)
{
	char *swaps AUTO_FREE = file_read("/proc/swaps");

	return !swaps || strchr(swaps, '\n');
}

static bool has_pool(void)
{
	return file_read_field("Hugetlb", "/proc/meminfo") > 0 ||
	       file_read_number("/proc/sys/vm/nr_overcommit_hugepages") > 0;
}

/* A cgroup's events include those of all below it, so the top ones tell of the whole machine. */
static bool has_hit_high(void)
{
	struct hierarchy hierarchy CLEANUP(hierarchy_free) = hierarchy_with("");
	const char *name;

	if (!hierarchy.mount)
		return false;
	folder_for_each(name, "%s", hierarchy.mount)
		if (file_read_field("high", "%s/%s/memory.events", hierarchy.mount, name) > 0)
			return true;
	return false;
}

bool occasion_is_due(enum occasion occasion, const uint8_t *summoned, bool is_start)
{
	if (getenv("NUMATRACE_ATTACH_ALL"))
		return true;
	switch (occasion) {
	case ONCE_SWAP_IS_ON:
		return has_swap();
	case ONCE_MODE_IS_ON:
		return file_read_number("/proc/sys/vm/zone_reclaim_mode") > 0;
	case ONCE_POOL_EXISTS:
		return has_pool();
	case ONCE_SLAB_MATTERS:
		return summoned[SUMMON_SLAB] ||
		       (is_start &&
			file_read_field("SReclaimable", "/proc/meminfo") >= NOTABLE_SLAB_BYTES);
	case ONCE_LIMIT_IS_HIT:
		return summoned[SUMMON_LIMIT] || (is_start && has_hit_high());
	default:
		return true;
	}
}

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

bool occasion_is_due(enum occasion occasion, const uint8_t *summoned)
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
		return summoned[SUMMON_SLAB];
	case ONCE_LIMIT_IS_HIT:
		return summoned[SUMMON_LIMIT];
	default:
		return true;
	}
}

bool occasion_is_due_at_start(enum occasion occasion, bool is_left_on)
{
	static const uint8_t none_summoned[NR_SUMMONS];

	if (occasion_is_due(occasion, none_summoned))
		return true;
	/* A trace that is left on will see a shrinker some day, and should not attach just then. */
	if (occasion == ONCE_SLAB_MATTERS)
		return is_left_on ||
		       file_read_field("SReclaimable", "/proc/meminfo") >= NOTABLE_SLAB_BYTES;
	return occasion == ONCE_LIMIT_IS_HIT && has_hit_high();
}

// SPDX-License-Identifier: GPL-2.0-only
/* What each setting does on this machine, in words. */
#include "cmd/doctor/doctor.h"

/* watermark_boost_factor is in ten-thousandths of the high watermark. */
#define BOOST_PER_PERCENT 100

struct choice {
	enum setting setting;
	const char *value, *text;
};

static const struct choice choices[] = {
	{ SETTING_THP_ENABLED, "always", "Any large anonymous mapping can get huge pages." },
	{ SETTING_THP_ENABLED, "madvise", "Only mappings that ask get transparent huge pages." },
	{ SETTING_THP_ENABLED, "never", "No mapping gets transparent huge pages." },
	{ SETTING_THP_DEFRAG, "always", "Any fault stalls to compact memory for a huge page." },
	{ SETTING_THP_DEFRAG, "defer", "No fault stalls for a huge page: kcompactd makes them." },
	{ SETTING_THP_DEFRAG, "defer+madvise",
	  "Mappings that asked stall for a huge page; others leave it to kcompactd." },
	{ SETTING_THP_DEFRAG, "madvise", "Mappings that asked stall to compact for a huge page." },
	{ SETTING_THP_DEFRAG, "never", "A fault takes a huge page only if one is free." },
	{ SETTING_DEMOTION, "false", "Reclaim evicts cold pages and never moves them." },
};

static char *explain_mode(const struct checkup *checkup)
{
	int64_t mode = setting_of(checkup, SETTING_ZONE_RECLAIM_MODE);
	const char *write = "clear: nothing is swapped out", *unmap = "clear: mapped pages stay";

	if (mode <= 0)
		return mode ? NULL :
			      xstrdup("Off: a full node spills to the next and keeps its cache.");
	if (mode & RECLAIM_WRITE)
		write = checkup->swap_bytes ? "set: it may write to swap, though never to files" :
					      "set: it could write to swap, but there is none";
	if (mode & RECLAIM_UNMAP)
		unmap = mode & RECLAIM_WRITE ? "set: it may take mapped pages" :
					       "set: it may take mapped pages that are clean";
	return xasprintf("%s Bit 1 is %s. Bit 2 is %s. Bit 4 is %s.",
			 checkup->mode_is_blocked > 0 ?
				 "A full node starts reclaim before it spills, but frees nothing." :
				 "A full node reclaims before it spills.",
			 mode & RECLAIM_ZONE ? "set: reclaim is on" :
					       "clear, but any bit turns it on",
			 write, unmap);
}

static char *explain_ratio(const struct checkup *checkup, enum setting which, const char *what)
{
	int64_t percent = setting_of(checkup, which), largest = UNKNOWN;

	if (percent < 0 || percent > 100)
		return NULL;
	if (!setting_of(checkup, SETTING_ZONE_RECLAIM_MODE))
		return xstrdup("No effect while zone_reclaim_mode is 0.");
	host_for_each_node(node, &checkup->host)
		largest = MAX(largest, node->total_bytes);
	return xasprintf(
		"A full node with more %s than %d%% of its size (%s on the largest) starts "
		"a pass, whatever the other ratio says.",
		what, (int)percent, BYTES(largest < 0 ? UNKNOWN : largest / 100 * percent));
}

static char *explain_balancing(const struct checkup *checkup)
{
	int64_t mode = setting_of(checkup, SETTING_NUMA_BALANCING);

	if (mode <= 0)
		return mode ? NULL :
			      xstrdup("Off: pages stay on the node where they first landed.");
	if (checkup->host.nr_nodes == 1)
		return xstrdup("On, but with one node there is nowhere to move anything.");
	if (!(mode & BALANCING_NORMAL) && checkup->tiering.is_flat)
		return xstrdup("Promotion only, and there is no slow tier to promote from.");
	if (!(mode & BALANCING_NORMAL))
		return xstrdup("Promotion only: hot pages move up from slow memory, at the cost of "
			       "extra faults there. Nothing moves between ordinary nodes.");
	return xasprintf("On: tasks pay for scans and extra faults, so that pages and tasks move "
			 "towards each other%s.",
			 mode & BALANCING_TIERING && !checkup->tiering.is_flat ?
				 ", and hot pages move up from slow memory" :
				 "");
}

static char *explain_demotion(const struct checkup *checkup)
{
	if (idset_count(&checkup->tiering.lower))
		return xasprintf("Reclaim moves cold pages to %s instead of evicting them.",
				 NODES_TEXT(&checkup->tiering.lower));
	return xstrdup(checkup->tiering.is_flat ?
			       "On, but there is no slower tier to take cold pages." :
			       "Reclaim moves cold pages to a slower tier, if their node has one.");
}

static char *explain_boost(const struct checkup *checkup)
{
	int64_t factor = setting_of(checkup, SETTING_WATERMARK_BOOST), high = UNKNOWN, most;

	if (factor <= 0 || factor > INT32_MAX)
		return factor ? NULL :
				xstrdup("Off: fragmentation never makes kswapd evict cache.");
	host_for_each_node(node, &checkup->host)
		high = MAX(high, checked_of(checkup, node)->high_bytes);
	if (high < 0 || __builtin_mul_overflow(high / 100 / BOOST_PER_PERCENT, factor, &most))
		most = UNKNOWN;
	return xasprintf(
		"When memory fragments, the watermarks rise by up to %g%% of the high one%s. "
		"kswapd then evicts cache to make room for huge pages, even on a node that "
		"has much free memory.",
		(double)factor / BOOST_PER_PERCENT,
		most < 0 ? "" : PHRASE(" (%s on the largest node)", BYTES(most)));
}

static char *explain_lru_gen(const struct checkup *checkup)
{
	if (!settings_lru_gen_on(&checkup->host.settings))
		return xstrdup("Off: reclaim uses the active and inactive lists.");
	if (checkup->mode_is_blocked > 0)
		return xstrdup("Multi-generational LRU is on, and voids this zone_reclaim_mode.");
	return xstrdup("Multi-generational LRU chooses what reclaim evicts.");
}

/* NULL for a value that is not understood. */
static char *explain(const struct checkup *checkup, enum setting which)
{
	const struct settings *settings = &checkup->host.settings;

	if (which == SETTING_THP_DEFRAG && !strcmp(settings->values[SETTING_THP_ENABLED], "never"))
		return xstrdup("No effect while transparent huge pages are off.");
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i].setting == which &&
		    !strcmp(choices[i].value, settings->values[which]))
			return xstrdup(choices[i].text);
	switch (which) {
	case SETTING_ZONE_RECLAIM_MODE:
		return explain_mode(checkup);
	case SETTING_MIN_UNMAPPED_RATIO:
		return explain_ratio(checkup, which, "unmapped cache");
	case SETTING_MIN_SLAB_RATIO:
		return explain_ratio(checkup, which, "reclaimable slab");
	case SETTING_NUMA_BALANCING:
		return explain_balancing(checkup);
	case SETTING_LRU_GEN:
		return explain_lru_gen(checkup);
	case SETTING_DEMOTION:
		return strcmp(settings->values[which], "true") ? NULL : explain_demotion(checkup);
	case SETTING_WATERMARK_BOOST:
		return explain_boost(checkup);
	case SETTING_SWAPPINESS:
		return xstrdup(
			checkup->swap_bytes ?
				"The higher, the sooner reclaim swaps rather than evicts cache." :
				"No effect without swap.");
	default:
		return NULL;
	}
}

PRINTF_LIKE(4)
static void add_effect(struct checkup *checkup, const char *name, const char *value,
		       const char *format, ...)
{
	struct effect *effect = APPEND(checkup->effects, checkup->nr_effects);
	va_list args;

	effect->name = name;
	snprintf(effect->value, sizeof(effect->value), "%s", value);
	va_start(args, format);
	effect->text = xvasprintf(format, args);
	va_end(args);
}

static void add_setting(struct checkup *checkup, enum setting which)
{
	const char *name = setting_sources[which].name,
		   *value = checkup->host.settings.values[which];
	char *text AUTO_FREE = explain(checkup, which);

	if (*value)
		add_effect(checkup, name, value, "%s",
			   text ?: "numatrace does not know this value.");
	else if (checkup->is_live)
		add_effect(checkup, name, "", "This kernel has no such setting.");
	else
		add_effect(checkup, name, "", "Not among the saved files.");
}

static void add_reclaim_distance(struct checkup *checkup)
{
	const struct host *host = &checkup->host;
	int beyond = 0;

	host_for_each_node(from, host)
		for (const struct node *to = from + 1; to < host->nodes + host->nr_nodes; to++)
			beyond += host_distance(host, from->id, to->id) > checkup->reclaim_distance;
	if (checkup->reclaim_distance == UNKNOWN)
		add_effect(checkup, "reclaim_distance", "",
			   "No file shows it. It is 30, or 32 on AMD Zen.");
	else
		add_effect(checkup, "reclaim_distance", FIGURE(checkup->reclaim_distance),
			   "Inferred from the processor. Node reclaim, and the scheduler's placing "
			   "of new tasks, reach no farther; that parts %d pair%s of nodes.",
			   beyond, PLURAL(beyond));
}

static void add_hugetlb(struct checkup *checkup)
{
	double total = 0, unused = 0;
	bool is_known = checkup->host.nr_nodes;

	host_for_each_node(node, &checkup->host) {
		const struct pools *pools = &checked_of(checkup, node)->hugetlb;

		is_known &= pools->bytes >= 0 && pools->free_bytes >= 0;
		total += (double)pools->bytes;
		unused += (double)pools->free_bytes;
	}
	if (!is_known || total >= (double)INT64_MAX || unused > total)
		add_effect(checkup, "hugetlb", "", "The nodes show no pools.");
	else if (total > 0)
		add_effect(checkup, "hugetlb", BYTES((int64_t)total),
			   "Set aside for hugetlb pages alone; %s of it is unused.",
			   BYTES((int64_t)unused));
	else
		add_effect(checkup, "hugetlb", "0", "No memory is set aside for hugetlb pages.");
}

static void add_swap(struct checkup *checkup)
{
	if (checkup->swap_bytes == UNKNOWN)
		add_effect(checkup, "swap", "", "/proc/meminfo does not say.");
	else if (checkup->swap_bytes)
		add_effect(checkup, "swap", BYTES(checkup->swap_bytes),
			   "%s is free. A task bound to a full node can be swapped out while other "
			   "nodes have room.",
			   BYTES(checkup->swap_free_bytes));
	else
		add_effect(checkup, "swap", "0",
			   "A task that outgrows the nodes it is bound to gets killed.");
}

void checkup_explain(struct checkup *checkup)
{
	for (int which = 0; which < NR_JUDGED_SETTINGS; which++) {
		add_setting(checkup, which);
		if (which == SETTING_MIN_SLAB_RATIO)
			add_reclaim_distance(checkup);
		if (which == SETTING_THP_DEFRAG)
			add_hugetlb(checkup);
	}
	add_swap(checkup);
}

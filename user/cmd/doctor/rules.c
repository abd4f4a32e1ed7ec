// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/checkup.h"

#include <sys/param.h>

#include "cmd/doctor/past.h"
#include "judge/judge.h"
#include "model/words.h"
#include "place/cures.h"
#include "util/units.h"

/* A node is nearly full with less than this share free above its high watermark. */
/* Another node has room from this share on, if that is so many times the full node's cache. */
#define ROOMY_PERCENT 25
#define UNEVEN_TIMES 3

/* Returns the first impossible claim in the firmware's table of nodes, on the heap, or NULL. */
static char *firmware_fault(const struct host *host)
{
	host_for_each_node(from, host) {
		host_for_each_node(to, host) {
			int distance = host_distance(host, from->id, to->id);

			if (from != to && idset_count_common(&from->cpus, &to->cpus))
				return xasprintf("nodes %d and %d claim the same CPUs", from->id,
						 to->id);
			if (distance == UNKNOWN)
				continue;
			if (from == to && distance != LOCAL_DISTANCE)
				return xasprintf("node %d is at distance %d from itself, not %d",
						 from->id, distance, LOCAL_DISTANCE);
			if (from != to && distance <= LOCAL_DISTANCE)
				return xasprintf(
					"node %d is no farther from node %d than from itself",
					from->id, to->id);
		}
	}
	return NULL;
}

static void find_broken_firmware(const struct host *host, struct findings *findings)
{
	/* With one node there is no near or far, and the kernel may have made its row up. */
	char *fault AUTO_FREE = host->nr_nodes > 1 ? firmware_fault(host) : NULL;

	if (fault)
		findings_add(
			findings, "firmware_table_broken", SEVERITY_WARNING,
			xasprintf("The table of nodes cannot be true: %s. The kernel cannot "
				  "tell near memory from far, and neither can numatrace.",
				  fault),
			xstrdup("Unless the nodes are emulated on purpose (numa=fake), update the "
				"firmware or correct the virtual machine's definition. "
				"\"numatrace latency --per-cpu\" measures the real distances."));
}

static void find_memoryless(const struct host *host, struct findings *findings)
{
	struct idset nodes = {};

	host_for_each_node(node, host)
		if (!node->total_bytes && idset_count(&node->cpus))
			idset_add(&nodes, node->id);
	if (!idset_count(&nodes))
		return;
	findings_add(
		findings, "memoryless_node", SEVERITY_INFO,
		xasprintf("There are CPUs but no memory on %s, so all that runs there "
			  "uses another node's.",
			  NODES_TEXT(&nodes)),
		xstrdup("Keep memory-bound work on the other nodes, or spread the memory modules "
			"over all sockets and dies. Binding memory to such a node fails."));
}

static void find_reclaim_mode(const struct checkup *checkup, struct findings *findings)
{
	int64_t mode = setting_number(&checkup->host.settings, SETTING_ZONE_RECLAIM_MODE);
	bool is_sure = checkup->mode_is_blocked != UNKNOWN;
	struct finding *finding = NULL;

	if (checkup->mode_is_blocked)
		finding = findings_add(
			findings, "reclaim_mode_ineffective",
			is_sure ? SEVERITY_WARNING : SEVERITY_INFO,
			xasprintf(
				"%szone_reclaim_mode=%d cannot free anything here: multi-generational "
				"LRU reclaims a node only if bits 2 and 4 are both set. A full node "
				"pays for empty passes, and pages go remote anyway.",
				is_sure ?
					"" :
					"If this kernel's memory management is that of 6.3 or later, ",
				(int)mode),
			xstrdup("To really prefer local memory, at the price of cache and stalls, take "
				"mode 7, which may also swap, or write n to /sys/kernel/mm/lru_gen/enabled."));
	else if (mode > 0 && checkup->tiering.demotes && idset_count(&checkup->tiering.lower))
		finding = findings_add(
			findings, "reclaim_mode_on", SEVERITY_INFO,
			xasprintf(
				"With zone_reclaim_mode=%d and demotion on, a full node demotes its "
				"cold pages to %s, while the allocating task waits, before another "
				"node is used.",
				(int)mode, NODES_TEXT(&checkup->tiering.lower)),
			xstrdup("That keeps new pages in fast memory, but fills slow memory even while "
				"another fast node has room. In mode 0, kswapd demotes in the background. "
				"A trace shows the cost."));
	else if (mode > 0)
		finding = findings_add(
			findings, "reclaim_mode_on", SEVERITY_INFO,
			xasprintf("With zone_reclaim_mode=%d a full node evicts its cache, while "
				  "the allocating task waits, before another node is used.",
				  (int)mode),
			xstrdup("That suits jobs that each fit a node, and hurts databases and file "
				"servers. A trace shows the cost."));
	if (finding)
		cure_by_setting(finding,
				checkup->mode_is_blocked ? CURE_STOP_PASSES : CURE_KEEP_CACHE);
}

static int64_t room_of_node(const struct host *host, const struct node *node)
{
	return node->free_bytes + MAX(host_idle_cache(host, node), 0);
}

/*
 * On a warm machine every node is nearly full, so cache that looks unused counts as room beside a
 * node that has little. A node without CPUs is a device's or a slower tier, and is meant to be
 * empty.
 */
static bool has_room_beside(const struct host *host, const struct node *node,
			    const struct node *full)
{
	if (!idset_count(&node->cpus) || node->total_bytes <= 0 || node == full)
		return false;
	return node->free_bytes > node->total_bytes / 2 ||
	       (full->cache_bytes >= 0 &&
		!is_share(full->cache_bytes, room_of_node(host, node), 100 / UNEVEN_TIMES) &&
		is_share(room_of_node(host, node), node->total_bytes, ROOMY_PERCENT));
}

static void add_imbalance(const struct checkup *checkup, const struct node *full,
			  const struct node *empty, struct findings *findings)
{
	const struct contents *contents = &full->contents;
	/* Any node that reads files fills up with cache. That harms only if node reclaim is on. */
	bool is_harmless = full->cache_bytes > full->total_bytes / 2 -
						       contents->bytes[HOLDS_RECLAIMABLE_SLAB] &&
			   setting_number(&checkup->host.settings, SETTING_ZONE_RECLAIM_MODE) <= 0;
	/* Only a trace can tell whether a little cache is enough. */
	bool may_suffice = empty->free_bytes <= empty->total_bytes / 2 &&
			   is_share(full->cache_bytes, full->total_bytes, SPARE_CACHE_PERCENT);
	int64_t idle = host_idle_cache(&checkup->host, empty);
	char *parts AUTO_FREE = contents->is_known ? contents_phrase(contents) : NULL;
	char *owners AUTO_FREE = owners_phrase(contents);
	struct finding *finding = findings_add(
		findings, "node_imbalance",
		is_harmless || may_suffice ? SEVERITY_INFO : SEVERITY_WARNING,
		xasprintf("Node %d is nearly full (%s of %s free; page cache: %s) while node %d "
			  "has %s free%s. New memory for its tasks goes remote, or forces reclaim.",
			  full->id, BYTES(full->free_bytes), BYTES(full->total_bytes),
			  BYTES(full->cache_bytes), empty->id, BYTES(empty->free_bytes),
			  idle > empty->free_bytes ?
				  PHRASE(" and %s of cache that looks unused", BYTES(idle)) :
				  ""),
		xstrdup("\"numatrace where\" shows whose memory it is, and \"numatrace plan\" gives the "
			"commands if a service should move to the empty node or be interleaved."));

	if (parts)
		text_append(&finding->text, " It holds %s.", parts);
	if (owners)
		text_append(&finding->text, " Its largest owners: %s.", owners);
}

static void find_imbalance(const struct checkup *checkup, struct findings *findings)
{
	const struct node *full = NULL, *empty = NULL;
	const struct host *host = &checkup->host;

	host_for_each_node(node, host)
		if (node_is_nearly_full(node, node->free_bytes) && idset_count(&node->cpus) &&
		    !checkup_is_oddly_full(checkup, node) &&
		    (!full || room_of_node(host, node) < room_of_node(host, full)))
			full = node;
	host_for_each_node(node, host)
		if (full && has_room_beside(host, node, full) &&
		    (!empty || room_of_node(host, node) > room_of_node(host, empty)))
			empty = node;
	if (full && empty)
		add_imbalance(checkup, full, empty, findings);
}

void find_in_checkup(const struct checkup *checkup, struct findings *findings)
{
	const struct host *host = &checkup->host;

	find_in_log(&checkup->log, host, findings);
	find_hidden_numa(host, findings);
	find_broken_firmware(host, findings);
	find_reclaim_mode(checkup, findings);
	find_memoryless(host, findings);
	find_in_contents(checkup, findings);
	find_imbalance(checkup, findings);
	find_in_tiering(checkup, findings);
	find_in_movers(checkup, findings);
	find_in_devices(checkup, findings);
}

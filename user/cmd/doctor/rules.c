// SPDX-License-Identifier: GPL-2.0-only
/* What is wrong with a machine. rules_tiering.c has the rules about memory tiers. */
#include "cmd/doctor/doctor.h"

#include "judge/judge.h"
#include "model/words.h"
#include "place/cures.h"
#include "util/file.h"

/* Whether something that serves no process directly has much of a node. */

/* On a tiny node, the kernel's fixed needs are a large share. */
#define LEAST_BYTES (32 * MIB)
#define IDLE_SHARED_PERCENT 25
#define NEVER 101

/*
 * Too much of a holding is a warning if it has crowded the cache out of a node that is nearly
 * full, or if it is so large that this is only a matter of time.
 */
struct rule {
	const char *id;
	enum holding holding;
	int crowding_percent, outright_percent;
	const char *harm;
};

/* clang-format off */
static const struct rule dentries = { "slab_fills_node", HOLDS_RECLAIMABLE_SLAB, 50, NEVER,
	"The kernel gives it back when the node is short, but slowly, and evicts page cache with it." };
static const struct rule leak = { "slab_fills_node", HOLDS_UNRECLAIMABLE_SLAB, 0, 40,
	"Neither processes nor the page cache can have that memory." };
static const struct rule tables = { "page_tables_fill_node", HOLDS_PAGE_TABLES, 0, 20,
	"They can be neither reclaimed nor swapped, and each further process may add to them." };
static const struct rule pool = { "hugetlb_unused", HOLDS_UNUSED_HUGETLB, 0, 50,
	"Neither ordinary memory nor the page cache can have them." };
static const struct rule rest = { "kernel_memory_unexplained", HOLDS_REST, 0, NEVER,
	"It is in no process, no page cache and no slab." };
static const struct rule tmpfs = { "tmpfs_fills_node", HOLDS_SHARED, 0, NEVER,
	"It counts as cache in free(1), but cannot be dropped." };
/* clang-format on */

static const struct rule *const rules[] = { &leak, &dentries, &tables, &pool, &rest, &tmpfs };

static int64_t sum_of(const struct host *host, enum holding holding)
{
	int64_t bytes = 0;

	host_for_each_node(node, host)
		bytes += node->contents.bytes[holding];
	return bytes;
}

/* A database's pool is shared memory too. Only what no process maps or has attached is idle. */
static int64_t idle_shared_bytes(const struct checkup *checkup, const struct node *node)
{
	int64_t mapped = checked_of(checkup, node)->mapped_bytes, owned = 0;
	const struct contents *contents = &node->contents;

	for (size_t i = 0; i < contents->nr_owners; i++)
		if (contents->owners[i].pid && contents->owners[i].holding == HOLDS_SHARED)
			owned += contents->owners[i].bytes;
	return mapped < 0 ? 0 : contents->bytes[HOLDS_SHARED] - MAX(mapped, owned);
}

/* A page that is promised to a mapping counts as free until it is touched, on no certain node. */
static int64_t unpromised_bytes(const struct checkup *checkup, const struct node *node)
{
	double all = (double)sum_of(&checkup->host, HOLDS_UNUSED_HUGETLB);
	double here = (double)node->contents.bytes[HOLDS_UNUSED_HUGETLB];

	return here ? (int64_t)(here - here * MIN((double)checkup->promised_bytes / all, 1)) : 0;
}

/* The node's bytes that the rule objects to, or 0. */
static int64_t odd_bytes(const struct checkup *checkup, const struct node *node,
			 const struct rule *rule)
{
	struct contents odd = node->contents;
	int64_t *bytes = &odd.bytes[rule->holding];

	if (!odd.is_known || node->total_bytes <= 0 || node->free_bytes < 0)
		return 0;
	if (rule == &tmpfs) {
		*bytes = idle_shared_bytes(checkup, node);
		return *bytes >= LEAST_BYTES &&
				       is_share(*bytes, node->total_bytes, IDLE_SHARED_PERCENT) ?
			       *bytes :
			       0;
	}
	if (rule == &pool)
		*bytes = unpromised_bytes(checkup, node);
	/* An accelerator's driver takes its node's memory so. Pools that are not shown look so. */
	if (rule == &rest &&
	    ((!idset_count(&node->cpus) && !idset_has(&checkup->tiering.lower, node->id)) ||
	     checked_of(checkup, node)->hides_pools))
		return 0;
	odd.bytes[HOLDS_FREE] += node->contents.bytes[rule->holding] - *bytes;
	return *bytes >= LEAST_BYTES && contents_is_suspect(&odd, rule->holding) ? *bytes : 0;
}

/* ZFS keeps its cache in pages and in slab of its own, and shrinks it when memory is short. */
static bool is_zfs(const struct checkup *checkup, const struct rule *rule)
{
	const struct host *host = &checkup->host;

	return (rule == &rest || rule == &leak) &&
	       checkup->zfs_cache_bytes >
		       (sum_of(host, HOLDS_REST) + sum_of(host, HOLDS_UNRECLAIMABLE_SLAB)) / 2;
}

static bool is_harmful(const struct checkup *checkup, const struct node *node,
		       const struct rule *rule)
{
	int64_t bytes = odd_bytes(checkup, node, rule);

	if (!bytes || is_zfs(checkup, rule))
		return false;
	return is_share(bytes, node->total_bytes, rule->outright_percent) ||
	       (node_is_nearly_full(node, node->free_bytes) &&
		bytes > node->contents.bytes[HOLDS_CACHE] &&
		is_share(bytes, node->total_bytes, rule->crowding_percent));
}

/* Whether one of these rules warns of this node. */
static bool is_oddly_full(const struct checkup *checkup, const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (is_harmful(checkup, node, rules[i]))
			return true;
	return false;
}

static char *describe(const struct checkup *checkup, const struct node *node,
		      const struct rule *rule, const struct idset *others)
{
	char *owners AUTO_FREE = owners_phrase_of(&node->contents, rule->holding), *text;
	int64_t bytes = odd_bytes(checkup, node, rule);

	text = xasprintf("Node %d holds %s of %s%s, which is %s of it, and has %s free. %s",
			 node->id, BYTES(bytes), holding_words(rule->holding),
			 rule == &tmpfs ? " that no process maps" : "",
			 PERCENT(bytes, node->total_bytes), BYTES(node->free_bytes), rule->harm);
	if (owners)
		text_append(&text, " Its largest owners: %s.", owners);
	if (rule == &pool && sum_of(&checkup->host, HOLDS_USED_HUGETLB))
		text_append(&text, " The machine has %s of them in use.",
			    BYTES(sum_of(&checkup->host, HOLDS_USED_HUGETLB)));
	if (idset_count(others))
		text_append(&text, " The same is true of %s.", NODES_TEXT(others));
	return text;
}

/* One finding tells of the worst node, and names the others. */
static void find_by_rule(const struct checkup *checkup, const struct rule *rule,
			 struct findings *findings)
{
	const struct node *worst = NULL;
	struct idset nodes = {}, chosen = {};
	double worst_score = 0;

	host_for_each_node(node, &checkup->host) {
		int64_t bytes = odd_bytes(checkup, node, rule);
		double score;

		if (!bytes || is_zfs(checkup, rule))
			continue;
		idset_add(&nodes, node->id);
		score = is_harmful(checkup, node, rule) + (double)bytes / (double)node->total_bytes;
		if (score > worst_score)
			worst = node;
		worst_score = MAX(worst_score, score);
	}
	if (!worst)
		return;
	idset_add(&chosen, worst->id);
	nodes = idset_without(&nodes, &chosen);
	findings_add(findings, rule->id,
		     is_harmful(checkup, worst, rule) ? SEVERITY_WARNING : SEVERITY_INFO,
		     describe(checkup, worst, rule, &nodes),
		     xstrdup(holding_advice(rule->holding)));
}

/* The nodes themselves, and whether one is full beside another that has room. */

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
	int64_t mode = setting_of(checkup, SETTING_ZONE_RECLAIM_MODE);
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
			   setting_of(checkup, SETTING_ZONE_RECLAIM_MODE) <= 0;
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
		    !is_oddly_full(checkup, node) &&
		    (!full || room_of_node(host, node) < room_of_node(host, full)))
			full = node;
	host_for_each_node(node, host)
		if (full && has_room_beside(host, node, full) &&
		    (!empty || room_of_node(host, node) > room_of_node(host, empty)))
			empty = node;
	if (full && empty)
		add_imbalance(checkup, full, empty, findings);
}

/* KSM and numad, which change where memory is behind the back of whoever placed it. */

static void find_merging(const struct checkup *checkup, struct findings *findings)
{
	const struct movers *movers = &checkup->movers;
	int64_t pages = movers->ksm_saved_pages, page_bytes = checkup->host.page_bytes;

	/* What it has merged stays so when it is stopped. */
	if (!movers->ksm_crosses_nodes || (!movers->ksm_runs && pages <= 0))
		return;
	findings_add(
		findings, "ksm_across_nodes", SEVERITY_INFO,
		xasprintf("KSM merges equal pages across nodes%s, so a service that is bound to a "
			  "node can have remote memory.",
			  pages > 0 && page_bytes > 0 && pages < INT64_MAX / page_bytes ?
				  PHRASE(" and has saved %s that way", BYTES(pages * page_bytes)) :
				  ""),
		xstrdup("A trace of the whole machine shows whose memory that is, and gives the "
			"commands that set " KSM_DIR "/merge_across_nodes to 0."));
}

static void find_numad(const struct checkup *checkup, struct findings *findings)
{
	int64_t mode = setting_of(checkup, SETTING_NUMA_BALANCING);
	struct finding *finding;

	if (!checkup->movers.numad_pid || mode <= 0 || !(mode & BALANCING_NORMAL))
		return;
	finding = findings_add(
		findings, "numad_beside_balancer", SEVERITY_INFO,
		xasprintf("numad (%d) runs while automatic NUMA balancing is on. Both move threads "
			  "and memory, and each can undo the other's work.",
			  checkup->movers.numad_pid),
		xstrdup("Keep one. Stop numad, or leave placing to it:"));
	pids_add(&finding->pids, checkup->movers.numad_pid);
	finding_add_command(finding, PHRASE("sysctl kernel.numa_balancing=%d",
					    (int)(mode & ~BALANCING_NORMAL)));
}

/* Devices whose interrupts run on other nodes. */

static void find_remote_interrupts(const struct host *host, const struct checked_device *card,
				   struct findings *findings)
{
	const struct node *home = host_node(host, card->device->node);
	char *cpus AUTO_FREE = NULL, *label AUTO_FREE = NULL;

	/* A card with a queue for every CPU rightly has interrupts on every node. */
	if (!home || card->nr_remote <= card->nr_interrupts / 2 ||
	    idset_is_within(&home->cpus, &card->cpus))
		return;
	cpus = idset_format(&home->cpus);
	label = device_label(card->device);
	findings_add(
		findings, "interrupts_remote", SEVERITY_INFO,
		xasprintf("%s is attached to node %d, but %zu of its %zu interrupts run elsewhere.",
			  label, home->id, card->nr_remote, card->nr_interrupts),
		xasprintf(
			"That is sometimes faster, since it leaves the node's CPUs to the server. "
			"To compare, stop irqbalance and write CPUs out of %s to each "
			"/proc/irq/N/smp_affinity_list.",
			cpus));
}

/* The kernel spreads a disk's interrupts over the CPUs that use it, and lets nobody move them. */
static void find_in_devices(const struct checkup *checkup, struct findings *findings)
{
	array_for_each(each, checkup->checked_devices, checkup->devices.count)
		if (each->device->kind == DEVICE_NETWORK || each->device->kind == DEVICE_RDMA)
			find_remote_interrupts(&checkup->host, each, findings);
}

void find_in_checkup(const struct checkup *checkup, struct findings *findings)
{
	const struct host *host = &checkup->host;

	find_in_log(&checkup->log, host, findings);
	find_hidden_numa(host, findings);
	find_broken_firmware(host, findings);
	find_reclaim_mode(checkup, findings);
	find_memoryless(host, findings);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		find_by_rule(checkup, rules[i], findings);
	find_imbalance(checkup, findings);
	find_in_tiering(checkup, findings);
	if (host->nr_nodes > 1) {
		find_merging(checkup, findings);
		find_numad(checkup, findings);
	}
	find_in_devices(checkup, findings);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Whether something that serves no process directly has much of a node. */
#include "cmd/doctor/checkup.h"

#include <sys/param.h>

#include "model/words.h"
#include "util/units.h"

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

static bool has_share(const struct node *node, int64_t bytes, int percent)
{
	return (double)bytes * 100 >= (double)node->total_bytes * percent;
}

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
	int64_t mapped = checkup->reserves[node - checkup->host.nodes].mapped_bytes, owned = 0;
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
		return *bytes >= LEAST_BYTES && has_share(node, *bytes, IDLE_SHARED_PERCENT) ?
			       *bytes :
			       0;
	}
	if (rule == &pool)
		*bytes = unpromised_bytes(checkup, node);
	/* An accelerator's driver takes its node's memory so. Pools that are not shown look so. */
	if (rule == &rest &&
	    ((!idset_count(&node->cpus) && !idset_has(&checkup->tiering.lower, node->id)) ||
	     checkup->reserves[node - checkup->host.nodes].hides_pools))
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
	return has_share(node, bytes, rule->outright_percent) ||
	       (node_is_nearly_full(node, node->free_bytes) &&
		bytes > node->contents.bytes[HOLDS_CACHE] &&
		has_share(node, bytes, rule->crowding_percent));
}

bool checkup_is_oddly_full(const struct checkup *checkup, const struct node *node)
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

void find_in_contents(const struct checkup *checkup, struct findings *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		find_by_rule(checkup, rules[i], findings);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "model/words.h"

#include "model/assessment.h"
#include "util/text.h"
#include "util/units.h"

#define HEADLINE "Expected remote accesses: "
/* A node with a smaller share of the CPU time is not worth a mention. */
#define MENTIONED_SHARE 0.05
#define MENTIONED_PERCENT 2

char *nodes_words(const struct idset *nodes)
{
	char *list AUTO_FREE = idset_format(nodes);

	return xasprintf("node%s %s", PLURAL(idset_count(nodes)), list);
}

/* The kernel makes up paths for memory that has none. */
static bool has_real_path(const struct service_mapping *mapping)
{
	return mapping->path && !starts_with(mapping->path, "/dev/zero") &&
	       !starts_with(mapping->path, "/anon_hugepage");
}

static bool is_named_by_size(const struct service_mapping *mapping)
{
	return mapping->kind == MAPPING_ANONYMOUS && mapping->count <= 1 && !has_real_path(mapping);
}

char *mapping_words(const struct service_mapping *mapping)
{
	static const char *const words[NR_MAPPING_KINDS][2] = {
		[MAPPING_ANONYMOUS] = { "anonymous memory", "anonymous mappings" },
		[MAPPING_HEAP] = { "the heap", "heaps" },
		[MAPPING_SHARED] = { "shared memory", "mappings of shared memory" },
		[MAPPING_HUGETLB] = { "hugetlb pages", "hugetlb mappings" },
		[MAPPING_FILE] = { "file", "mappings of files" },
		[MAPPING_CODE] = { "code", "mappings of code" },
	};
	const char *const *kind = words[mapping->kind];

	if (mapping->count > 1)
		return xasprintf("%d %s", mapping->count, kind[1]);
	if (has_real_path(mapping))
		return xasprintf("%s %s", kind[0], mapping->path);
	if (is_named_by_size(mapping))
		return xasprintf("an anonymous mapping of %s", BYTES(mapping->length));
	return xstrdup(kind[0]);
}

char *mapping_part_words(const struct service_mapping *mapping, int64_t bytes)
{
	char *words AUTO_FREE = mapping_words(mapping);

	if (is_named_by_size(mapping) && !strcmp(BYTES(bytes), BYTES(mapping->length)))
		return xasprintf("all of %s", words);
	return xasprintf("%s in %s", BYTES(bytes), words);
}

/* What --hot makes of the headline's figure. */
static void add_use(const struct service *service, char **text)
{
	const struct service_use *use = &service->use;
	struct share most = placement_largest(&use->all.hot);

	if (use->state == USE_KNOWN)
		text_append(text, " That goes by the %s in use, of which %s is on node %d.",
			    BYTES(use->all.hot.bytes), PERCENT(most.bytes, use->all.hot.bytes),
			    most.node);
	else if (use->state != USE_NOT_ASKED)
		text_append(text, " Which of it is in use is not known%s.",
			    use->state == USE_PENDING ? " yet" : "");
}

bool has_notable_slow_part(const struct service *service)
{
	return service_slow_bytes(service) > service->memory.bytes / 100 * MENTIONED_PERCENT;
}

static void add_slow_part(const struct service *service, char **text)
{
	struct idset nodes = slow_nodes_of(service, &service->memory);
	int64_t bytes = service_slow_bytes(service), hot = service_hot_slow_bytes(service);
	char *slow AUTO_FREE = nodes_words(&nodes);

	if (!has_notable_slow_part(service))
		return;
	if (hot >= 0)
		text_append(text, " Of its %s on slow %s, %s is in use.", BYTES(bytes), slow,
			    hot ? BYTES(hot) : "none");
	else
		text_append(text, " The figure leaves out its %s on slow %s%s.", BYTES(bytes), slow,
			    service->use.state == USE_NOT_ASKED ?
				    ": only --hot can tell whether that is in use" :
				    "");
}

bool has_notable_pins(const struct service *service)
{
	return service->pinned_bytes >= MIB &&
	       is_share(service->pinned_bytes, service_bytes(service), MENTIONED_PERCENT);
}

char *pins_words(const struct service *service, const struct idset *homes)
{
	char *where AUTO_FREE = nodes_words(homes);

	return xasprintf(
		"It has %s pinned (VmPin), as for a GPU, RDMA or io_uring. Such pages never "
		"move, so they must be allocated on %s from the start.",
		BYTES(service->pinned_bytes), where);
}

static void add_device_part(const struct service *service, const struct host *host, char **text)
{
	struct idset devices = host_device_nodes(host), used = placement_nodes(&service->memory);
	struct idset nodes = idset_common(&devices, &used);
	int64_t bytes = service->memory.bytes - placement_outside(&service->memory, &nodes);
	char *where AUTO_FREE = nodes_words(&nodes);

	if (is_share(bytes, service->memory.bytes, MENTIONED_PERCENT))
		text_append(text,
			    " Its %s on %s, which like a GPU's memory has no CPUs, is taken to be "
			    "there on purpose.",
			    BYTES(bytes), where);
}

static const char *interleaving_words(const struct service *service)
{
	struct placement asked CLEANUP(placement_free) = {};
	bool is_weighted = false;

	mappings_for_each(mapping, service) {
		if (policy_interleaves(mapping->policy))
			placement_add_all(&asked, &mapping->memory);
		is_weighted |= policy_is_weighted(mapping->policy);
	}
	if (asked.bytes <= service->memory.bytes / 2)
		return "";
	if (is_weighted)
		return ", under a policy of weighted interleave";
	return is_share(placement_largest(&asked).bytes, asked.bytes, ONE_NODE_PERCENT) ?
		       ", although its policy is to interleave" :
		       ", interleaved by its policy";
}

static void add_doubt(const struct service *service, char **text)
{
	struct fraction sure = service_sure_remote_accesses(service);
	int64_t most = sure.part +
		       (int64_t)((double)sure.whole * (double)service->doubtful_bytes /
				 (double)(service->memory.bytes + service->cache.memory.bytes));

	if (sure.part >= 0 && service_share_is_doubtful(service))
		text_append(
			text,
			" Its threads are pinned to several nodes: it is %s if each keeps to its own part, and %s if all use all.",
			PERCENT(sure.part, sure.whole), PERCENT(MIN(most, sure.whole), sure.whole));
}

static void add_cache(const struct service *service, char **text)
{
	const struct service_mapping *cache = &service->cache;

	if (is_share(cache->memory.bytes, service->memory.bytes, MENTIONED_PERCENT) &&
	    cache->memory.bytes)
		text_append(
			text,
			" That includes %s a second that it reads from page cache, %s of it remote.",
			BYTES(service->cache_bytes_per_s),
			PERCENT(cache->remote_bytes, cache->memory.bytes));
}

char *service_headline(const struct service *service, const struct host *host)
{
	struct share most = placement_largest(&service->memory);
	struct fraction remote = service_remote_accesses(service);
	char *homes AUTO_FREE = NULL, *text;
	struct idset nodes = {};

	if (!service_is_known(service))
		return xasprintf(HEADLINE "unknown for %s (%d), because %s.", service->name,
				 service->pid, service->problem ?: "it was not sampled");
	host_for_each_node(node, host)
		if (threads_share_on(service->threads, service->nr_threads, node->id) >=
		    MENTIONED_SHARE)
			idset_add(&nodes, node->id);
	homes = idset_count(&nodes) ? nodes_words(&nodes) : xstrdup("many nodes");
	text = xasprintf(
		HEADLINE "%s for %s (%d), which %s on %s and has %s of its %s on node %d%s.",
		remote.part < 0 ? "unknown" : PERCENT(remote.part, remote.whole), service->name,
		service->pid,
		threads_are_idle(service->threads, service->nr_threads) ? "is idle, may run" :
									  "runs",
		homes, PERCENT(most.bytes, service->memory.bytes), BYTES(service->memory.bytes),
		most.node,
		defeated_mapping(host, service) ? ", although its policy is to interleave" :
						  interleaving_words(service));
	add_doubt(service, &text);
	add_cache(service, &text);
	add_use(service, &text);
	add_slow_part(service, &text);
	add_device_part(service, host, &text);
	if (has_notable_pins(service))
		text_append(&text, " %s of its memory is pinned, and cannot move.",
			    BYTES(service->pinned_bytes));
	return text;
}

#define NOTABLE_PERCENT 5
#define MOST_PARTS 4

/* clang-format off */
static const struct {
	const char *words;
	int suspect_percent; /* of the node; 0 if any amount is natural */
	const char *advice;
} holdings[HOLDS_FREE + 1] = {
	[HOLDS_ANONYMOUS] = { "anonymous memory", 0,
		"Shrink the largest processes there." },
	[HOLDS_CACHE] = { "page cache", 0,
		"A memory limit on the program that reads most keeps its cache small." },
	[HOLDS_SHARED] = { "shared memory", 0,
		"Only swap can free shared memory: shrink the pools that use it, and delete what is not needed in tmpfs (df -t tmpfs) or was left behind (ipcs -m)." },
	[HOLDS_RECLAIMABLE_SLAB] = { "reclaimable slab", 25,
		"That slab is mostly cached file names and inodes. Find the program that walks or probes so many files, and give it a memory limit; a higher vm.vfs_cache_pressure drops them before page cache." },
	[HOLDS_UNRECLAIMABLE_SLAB] = { "unreclaimable slab", 20,
		"The kernel cannot give that slab back. slabtop shows which cache grows: look for leaked files, sockets or cgroups, or for a leak in a driver." },
	[HOLDS_PAGE_TABLES] = { "page tables", 10,
		"Page tables grow so large when many processes map one large pool. Put the pool in huge pages, or use fewer processes." },
	[HOLDS_USED_HUGETLB] = { "hugetlb pages in use", 0,
		"Nothing can reclaim hugetlb pages: give their user fewer, or spread the pool over the nodes." },
	[HOLDS_UNUSED_HUGETLB] = { "hugetlb pages that nobody uses", 10,
		"Only a program that asks for hugetlb pages can use that pool. Make the intended one use it, or lower nr_hugepages in the node's folder under /sys/devices/system/node." },
	[HOLDS_REST] = { "other kernel memory", 25,
		"No counter says who has that kernel memory. Look at drivers, at ZFS's cache, at zram and zswap, at a hypervisor's balloon, and at the buffers of sockets and pipes." },
	[HOLDS_FREE] = { "free memory", 0, "" },
};
/* clang-format on */

const char *holding_words(enum holding holding)
{
	return holdings[holding].words;
}

const char *holding_advice(enum holding holding)
{
	return holdings[holding].advice;
}

/* The largest of the holdings that have their bit in @among, or HOLDS_FREE if there is none. */
static enum holding largest(const struct contents *contents, unsigned int among)
{
	enum holding best = HOLDS_FREE;

	for (int holding = 0; holding < HOLDS_FREE; holding++)
		if (among >> holding & 1 &&
		    (best == HOLDS_FREE || contents->bytes[holding] > contents->bytes[best]))
			best = holding;
	return best;
}

bool contents_is_suspect(const struct contents *contents, enum holding holding)
{
	return holdings[holding].suspect_percent && contents->bytes[holding] &&
	       is_share(contents->bytes[holding], contents_total(contents),
			holdings[holding].suspect_percent);
}

enum holding contents_culprit(const struct contents *contents)
{
	unsigned int suspects = 0;

	for (int holding = 0; holding < HOLDS_FREE; holding++)
		if (contents_is_suspect(contents, holding))
			suspects |= 1U << holding;
	return largest(contents, suspects ?: ~0U);
}

/* The largest holding, and the others that have more than @least_bytes. */
static char *list_parts(const struct contents *contents, int64_t least_bytes, int most_parts)
{
	unsigned int left = 1U << largest(contents, ~0U);
	char *text = NULL;

	if (!contents->bytes[largest(contents, ~0U)])
		return xstrdup("nothing");
	for (int holding = 0; holding < HOLDS_FREE; holding++)
		left |= (unsigned int)(contents->bytes[holding] > least_bytes) << holding;
	for (int part = 1; left && part <= most_parts; part++) {
		enum holding next = largest(contents, left);

		left &= ~(1U << next);
		text_join(&text, left && part < most_parts ? ", " : " and ", "%s of %s",
			  BYTES(contents->bytes[next]), holding_words(next));
	}
	return text;
}

char *contents_phrase(const struct contents *contents)
{
	return list_parts(contents, contents_total(contents) / 100 * NOTABLE_PERCENT, MOST_PARTS);
}

char *contents_full_phrase(const struct contents *contents)
{
	return list_parts(contents, (contents_total(contents) - contents->bytes[HOLDS_FREE]) / 100,
			  NR_HOLDINGS);
}

static const char *introduction_of(const struct owner *owner)
{
	if (owner->holding == HOLDS_PAGE_TABLES)
		return "the page tables of ";
	if (owner->holding == HOLDS_RECLAIMABLE_SLAB || owner->holding == HOLDS_UNRECLAIMABLE_SLAB)
		return owner->pid ? "" : "the slab cache ";
	return "";
}

char *owners_phrase(const struct contents *contents)
{
	char *text = NULL;

	for (size_t i = 0; i < contents->nr_owners; i++) {
		const struct owner *owner = &contents->owners[i];

		text_join(&text, i + 1 < contents->nr_owners ? ", " : " and ", "%s%s%s with %s",
			  introduction_of(owner), owner->name,
			  owner->pid ? PHRASE(" (%d)", owner->pid) : "", BYTES(owner->bytes));
	}
	return text;
}

char *owners_phrase_of(const struct contents *contents, enum holding holding)
{
	struct contents some = {};

	array_for_each(owner, contents->owners, contents->nr_owners)
		if (owner->holding == holding)
			some.owners[some.nr_owners++] = *owner;
	return owners_phrase(&some);
}

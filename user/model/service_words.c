// SPDX-License-Identifier: GPL-2.0-only
#include "model/service_words.h"

#include "util/text.h"
#include "util/units.h"

#define HEADLINE "Expected remote accesses: "
/* A node with a smaller share of the CPU time is not worth a mention. */
#define MENTIONED_SHARE 0.05

char *nodes_words(const struct idset *nodes)
{
	char *list AUTO_FREE = idset_format(nodes);

	return xasprintf("node%s %s", PLURAL(idset_count(nodes)), list);
}

/* The kernel makes up paths for memory that has none. */
static bool has_real_path(const struct service_mapping *mapping)
{
	return mapping->path && strncmp(mapping->path, "/dev/zero", strlen("/dev/zero")) != 0 &&
	       strncmp(mapping->path, "/anon_hugepage", strlen("/anon_hugepage")) != 0;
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
	if (mapping->kind == MAPPING_ANONYMOUS)
		return xasprintf("%s at %llx", kind[0], (unsigned long long)mapping->start);
	return xstrdup(kind[0]);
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

char *service_headline(const struct service *service, const struct host *host)
{
	struct share most = placement_largest(&service->memory);
	const char *policy = service->nr_mappings ? service->mappings->policy : NULL;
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
		PERCENT(remote.part, remote.whole), service->name, service->pid,
		threads_are_idle(service->threads, service->nr_threads) ? "is idle, may run" :
									  "runs",
		homes, PERCENT(most.bytes, service->memory.bytes), BYTES(service->memory.bytes),
		most.node,
		policy && strstr(policy, "interleave") ? ", interleaved by its policy" : "");
	add_use(service, &text);
	return text;
}

// SPDX-License-Identifier: GPL-2.0-only
/* A service whose data is far from its threads: all of them, some of them, or by chance. */
#include "judge/rule.h"
#include "model/service.h"
#include "model/words.h"

#define NAMED_MAPPINGS 3

/* The part of a mapping that the finding is about. */
static int64_t part_at_fault(const struct assessment *assessment,
			     const struct service_mapping *mapping)
{
	const struct service *service = assessment->service;
	struct placement memory CLEANUP(placement_free) =
		ordinary_part(assessment, judged_memory(service, mapping));

	if (mapping->kind == MAPPING_CODE || is_interleaved(mapping, &assessment->homes))
		return 0;
	if (assessment->placing == PLACED_REMOTE || assessment->placing == PLACED_REMOTE_IN_USE)
		return placement_outside(&memory, &assessment->homes);
	return memory.bytes;
}

static const struct service_mapping *worst_mapping(const struct assessment *assessment)
{
	const struct service *service = assessment->service;
	const struct service_mapping *worst = service->mappings;

	for (size_t i = 1; i < service->nr_mappings; i++)
		if (part_at_fault(assessment, &service->mappings[i]) >
		    part_at_fault(assessment, worst))
			worst = &service->mappings[i];
	return worst;
}

static void add_breakdown(const struct assessment *assessment, char **text)
{
	char *list AUTO_FREE = NULL;
	int named = 0;

	for (size_t i = 0; i < assessment->service->nr_mappings && named < NAMED_MAPPINGS; i++) {
		const struct service_mapping *mapping = &assessment->service->mappings[i];
		int64_t bytes = part_at_fault(assessment, mapping);
		char *words AUTO_FREE = mapping_part_words(mapping, bytes);

		if (!is_share(bytes, assessment->away_bytes, CAUSE_PERCENT))
			continue;
		text_join(&list, ", and ", "%s", words);
		named++;
	}
	if (list)
		text_append(text, " That includes %s.", list);
}

static bool balancer_can_mend(const struct assessment *assessment,
			      const struct service_mapping *worst)
{
	int64_t mode = setting_number(&assessment->window->settings, SETTING_NUMA_BALANCING);

	/* Promotion alone moves nothing between ordinary nodes. */
	return mode > 0 && mode & BALANCING_NORMAL && assessment->roams &&
	       worst->kind != MAPPING_HUGETLB && worst->kind != MAPPING_FILE &&
	       !has_own_policy(worst) &&
	       assessment->service->pinned_bytes < assessment->remote_bytes / 2 + MIB;
}

static bool is_slight(const struct assessment *assessment)
{
	if (assessment->service->use.state == USE_KNOWN)
		return assessment->remote_bytes < COSTLY_HOT_BYTES;
	host_for_each_node(node, assessment->host)
		if (idset_has(&assessment->homes, node->id) &&
		    (double)assessment->remote_bytes >= MUCH.share * (double)node->total_bytes)
			return false;
	return true;
}

/* Within a socket, another node's memory is hardly slower than its own. */
static bool is_near(const struct assessment *assessment, const struct placement *memory,
		    int64_t remote_bytes)
{
	double farness = farness_of(assessment, memory);

	return farness < 1 && !is_share((int64_t)(farness * (double)remote_bytes), memory->bytes,
					COSTLY_FAR_PERCENT);
}

#define NEAR_WORDS \
	"The firmware puts those nodes close together, as within one socket, so that costs little."

void qualify_placing(const struct assessment *assessment, struct finding *finding)
{
	const struct service_mapping *worst = worst_mapping(assessment);
	bool is_balanced = balancer_can_mend(assessment, worst);
	struct placement fast CLEANUP(placement_free) = ordinary_part(assessment, &worst->memory);
	const char *doubt = NULL;

	name_service(finding, assessment->service);
	if (has_own_policy(worst) && assessment->placing != PLACED_APART_FOR_SOME)
		text_append(&finding->text, " Its memory policy is %s, which new pages follow too.",
			    worst->policy);
	if (is_balanced && !balancer_has_had_time(assessment->service))
		doubt = "It has not yet run for long, so automatic NUMA balancing may still mend that.";
	else if (is_balanced && assessment->load < BUSY_SERVICE_LOAD)
		doubt = "It is nearly idle, and automatic NUMA balancing works only while it runs.";
	else if (!worst->policy &&
		 !is_share(placement_largest(&fast).bytes, fast.bytes, UNEVEN_PERCENT))
		doubt = "Its memory policy could not be read, so it may be interleaved on purpose.";
	else if (is_near(assessment, &assessment->data, assessment->remote_bytes))
		doubt = NEAR_WORDS;
	else if (is_slight(assessment))
		doubt = "That is little memory for this machine.";
	if (doubt) {
		text_append(&finding->text, " %s", doubt);
		finding->severity = SEVERITY_INFO;
	} else if (is_balanced) {
		text_append(&finding->text,
			    " Automatic NUMA balancing is on, but has not mended that.");
	}
}

/* The words after a size that leaves out what is on a slow tier or a device's node. */
static const char *fast_only(const struct assessment *assessment)
{
	const struct service *service = assessment->service;
	int64_t all = service->use.state == USE_KNOWN ? service->use.all.hot.bytes :
							service->memory.bytes;

	return assessment->bytes < all ? " on ordinary nodes" : "";
}

static struct idset away_nodes(const struct assessment *assessment)
{
	struct idset used = placement_nodes(&assessment->data);

	return idset_without(&used, &assessment->homes);
}

/* @part goes between the nodes that it runs on and those that have that part of its memory. */
static void describe_away(const struct subject *subject, struct finding *finding, const char *part,
			  int64_t samples)
{
	const struct assessment *assessment = subject->assessment;
	struct idset away = away_nodes(assessment);
	char *homes AUTO_FREE = nodes_words(&assessment->homes);
	char *others AUTO_FREE = nodes_words(&away);

	finding->text =
		xasprintf("%s runs on %s%s%s is on %s (an estimate from %lld pages).", subject->who,
			  homes, part, fast_only(assessment), others, (long long)samples);
	add_breakdown(assessment, &finding->text);
	qualify_placing(assessment, finding);
}

static void describe_remote(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	const struct service *service = assessment->service;
	struct idset away = away_nodes(assessment);
	/* This includes the code on those nodes, as the size and the headline do. */
	int64_t outside = service->memory.bytes - placement_outside(&service->memory, &away);

	describe_away(subject, finding,
		      PHRASE(", but %s of its %s", PERCENT(outside, assessment->bytes),
			     BYTES(assessment->bytes)),
		      service->samples);
	if (service->use.state == USE_NOT_ASKED)
		finding->advice = xstrdup(
			"Remote memory that is not in use costs nothing; --hot measures that.");
}

const struct rule resident_remote_rule = { "resident_remote", describe_remote, advise_on_placing,
					   .placing = PLACED_REMOTE };

static void describe_access(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	const struct service *service = assessment->service;

	describe_away(subject, finding,
		      PHRASE(" and uses %s of its %s, but %s of what it uses",
			     BYTES(service->use.all.hot.bytes), BYTES(service->memory.bytes),
			     PERCENT(assessment->away_bytes, assessment->bytes)),
		      service->use.samples);
}

const struct rule remote_access_rule = { "remote_access", describe_access, advise_on_placing,
					 .placing = PLACED_REMOTE_IN_USE };

/* Workers that touch their own memory first still get it where a policy or a cpuset says. */
static void explain_apart(const struct assessment *assessment, struct finding *finding)
{
	const struct idset *own = &assessment->starved->allowed_nodes,
			   *cpuset = &assessment->service->cpuset_nodes;
	const char *policy = worst_mapping(assessment)->policy, *homes = IDS(&assessment->homes);
	struct idset named = policy_nodes(policy);

	if (!idset_is_empty(cpuset) && !idset_meets(cpuset, own)) {
		text_append(&finding->text, " Its cpuset allows memory only on node%s %s.",
			    PLURAL(idset_count(cpuset)), IDS(cpuset));
		finding->advice =
			xasprintf("Start it in a cpuset that allows memory on nodes %s.", homes);
	} else if (!idset_is_empty(&named) && !idset_meets(&named, own)) {
		text_append(&finding->text,
			    " Its memory policy, %s, puts it there whoever touches it.", policy);
		finding->advice = xstrdup(
			"Start it without that policy, which it may inherit from its launcher, or give each worker one for its own node.");
	} else {
		text_append(&finding->text, " That happens when one thread touches it all first.");
		finding->advice = xasprintf(
			"Let each worker initialise the memory that it uses. If they all use all of it, "
			"start it with \"numactl --interleave=%s\", which shares out the remote accesses "
			"and the nodes' bandwidth evenly.",
			homes);
	}
	cure_withheld(finding, "only the program knows which thread uses which memory");
}

static void describe_apart(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	const struct service *service = assessment->service;
	const struct thread_group *starved = assessment->starved;
	bool by_use = service->use.state == USE_KNOWN;
	struct placement memory CLEANUP(placement_free) =
		ordinary_part(assessment, by_use ? &service->use.all.hot : &service->memory);
	char *pinned AUTO_FREE = NULL;
	struct idset allowed = starved->allowed_nodes;

	pinned = nodes_words(&allowed);
	finding->text = xasprintf(
		"%s has %d thread%s pinned to %s%s, with %s of its CPU time, but %s of its %s%s%s is "
		"elsewhere, mostly on node %d.",
		subject->who, starved->threads, PLURAL(starved->threads), pinned,
		starved->pid && starved->pid != service->pid ?
			PHRASE(" in process %d", starved->pid) :
			"",
		PERCENT(starved->load, assessment->load),
		PERCENT(placement_outside(&memory, &allowed), memory.bytes), BYTES(memory.bytes),
		by_use ? " in use" : "", fast_only(assessment),
		placement_largest(&assessment->data).node);
	explain_apart(assessment, finding);
	qualify_placing(assessment, finding);
}

const struct rule threads_apart_rule = { "threads_apart", describe_apart,
					 .placing = PLACED_APART_FOR_SOME };

static void describe_spread(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	const struct service *service = assessment->service;
	struct fraction remote = service_sure_remote_accesses(service);
	struct idset used = placement_main_nodes(&assessment->data);
	char *homes AUTO_FREE = nodes_words(&assessment->homes);
	char *places AUTO_FREE = nodes_words(&used);

	finding->text = xasprintf(
		"%s would fit in one node, with %s%s and %.1f CPUs' worth of work. But it is not "
		"pinned: it runs on %s and has its memory on %s, so about %s of its accesses are "
		"remote.",
		subject->who, BYTES(service->memory.bytes - service_slow_bytes(service)),
		service_slow_bytes(service) ? " on ordinary nodes" : "",
		(double)assessment->load / FULL_LOAD, homes, places,
		PERCENT(remote.part, remote.whole));
	qualify_placing(assessment, finding);
	finding->advice = xstrdup("On one node it has only that node's CPUs and bandwidth.");
}

const struct rule spread_over_nodes_rule = { "spread_over_nodes", describe_spread,
					     advise_on_placing, .placing = PLACED_SPREAD };

static double cache_harm(const struct subject *subject)
{
	return harm_of_bytes(subject->row->service->cache.remote_bytes);
}

static void describe_cache(const struct subject *subject, struct finding *finding)
{
	const struct assessment *assessment = subject->assessment;
	const struct service *service = assessment->service;
	const struct placement *cache = &service->cache.memory;
	struct idset used = placement_main_nodes(cache),
		     away = idset_without(&used, &assessment->homes);
	char *homes AUTO_FREE = nodes_words(&assessment->homes),
		    *others AUTO_FREE = nodes_words(&away);
	int64_t remote_bytes = placement_outside(cache, &assessment->homes);

	finding->text = xasprintf(
		"%s runs on %s and reads %s a second from page cache, but %s of that is on %s. A file's cache stays where its first reader put it.",
		subject->who, homes, BYTES(service->cache_bytes_per_s),
		PERCENT(remote_bytes, cache->bytes), others);
	name_service(finding, service);
	if (is_near(assessment, cache, remote_bytes)) {
		text_append(&finding->text, " " NEAR_WORDS);
		finding->severity = SEVERITY_INFO;
	} else if (!service->rereads_cache) {
		text_append(
			&finding->text,
			" So far it may have read each page only once, as a backup does, and a move would gain nothing.");
		finding->severity = SEVERITY_INFO;
	}
}

const struct rule remote_cache_rule = { "remote_cache",		 describe_cache,
					advise_on_placing,	 .placing = PLACED_FAR_FROM_CACHE,
					.harm = cache_harm,	 .spares_brief_jobs = true,
					.is_sampled = has_sample };

/* A virtual machine whose vCPUs are not beside their own node's memory. */

static void describe_node(const struct assessment *part, const char *who, struct finding *finding)
{
	struct idset used = placement_main_nodes(&part->data);
	char *homes AUTO_FREE = nodes_words(&part->homes), *places AUTO_FREE = nodes_words(&used);

	text_join(
		&finding->text, " ",
		"The vCPUs of %s %srun on host %s, but its %s%s is on host %s, so about %s of their "
		"accesses are remote.",
		who, part->roams ? "are not pinned to one node and " : "", homes,
		BYTES(part->bytes), part->service->use.state == USE_KNOWN ? " in use" : "", places,
		PERCENT(part->remote_bytes, part->bytes));
}

static void describe_misaligned(const struct subject *subject, struct finding *finding)
{
	const struct service *vm = subject->assessment->service;
	enum severity gravest = SEVERITY_INFO;

	guest_nodes_for_each(node, vm) {
		struct service *view CLEANUP(guest_view_free) = guest_view(vm, node);
		struct assessment part CLEANUP(assessment_free) =
			assess(subject->assessment->window, view);
		char *who AUTO_FREE = xasprintf("%s (%d)", view->name, view->pid);

		if (!is_misaligned(vm, &part))
			continue;
		describe_node(&part, who, finding);
		finding->severity = SEVERITY_WARNING;
		qualify_placing(&part, finding);
		gravest = MAX(gravest, finding->severity);
	}
	finding->severity = gravest;
}

const struct rule vm_misaligned_rule = { "vm_misaligned", describe_misaligned, advise_on_placing,
					 .placing = PLACED_MISALIGNED };

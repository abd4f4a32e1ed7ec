// SPDX-License-Identifier: GPL-2.0-only
#include "model/assessment.h"

bool have_memory(const struct host *host, const struct idset *nodes)
{
	host_for_each_node(node, host)
		if (idset_has(nodes, node->id) && node->total_bytes)
			return true;
	return false;
}

/* The balancer works only while the service runs, so age alone says nothing. */
bool balancer_has_had_time(const struct service *service)
{
	return service->running_ns >=
	       SETTLING_CPU_NS + service->memory.bytes / GIB * SETTLING_NS_PER_GIB;
}

bool has_own_policy(const struct service_mapping *mapping)
{
	return mapping->policy && strchr(mapping->policy, ':');
}

/* A policy that leaves out the threads' nodes is no excuse. */
bool is_interleaved(const struct service_mapping *mapping, const struct idset *homes)
{
	struct idset nodes = policy_nodes(mapping->policy);

	/* A file's cache lies where its first reader put it, whatever this one's policy is. */
	return policy_interleaves(mapping->policy) && idset_meets(&nodes, homes) &&
	       (mapping->kind != MAPPING_FILE ||
		!is_share(placement_largest(&mapping->memory).bytes, mapping->memory.bytes,
			  ONE_NODE_PERCENT));
}

/* The task's own policy places its cache. A program gives others only to its large mappings. */
bool is_cache_interleaved(const struct service *service, const struct idset *homes)
{
	struct service_mapping cache = { MAPPING_FILE, .memory = service->cache.memory };

	if (service->nr_mappings)
		cache.policy = service->mappings[service->nr_mappings - 1].policy;
	return is_interleaved(&cache, homes);
}

int neglected_node(const struct host *host, const struct service_mapping *mapping)
{
	struct idset asked = policy_nodes(mapping->policy);
	int64_t least = INT64_MAX, all = 0, count = 0;
	int neglected = NO_NODE;

	/* Weights can ask for any shares, and a file's cache lies where its first reader put it. */
	if (!policy_interleaves(mapping->policy) || policy_is_weighted(mapping->policy) ||
	    mapping->kind == MAPPING_FILE || mapping->kind == MAPPING_CODE)
		return NO_NODE;
	host_for_each_node(node, host) {
		int64_t bytes = placement_on(&mapping->memory, node->id);

		/* Demotion and promotion change what a slow node has. */
		if (!idset_has(&asked, node->id) || node->total_bytes <= 0 ||
		    host_is_slow(host, node->id))
			continue;
		all += bytes;
		count++;
		neglected = bytes < least ? node->id : neglected;
		least = MIN(least, bytes);
	}
	return all >= RESIDENT_BYTES && !is_share(least * count, all, NEGLECTED_PERCENT) ?
		       neglected :
		       NO_NODE;
}

const struct service_mapping *defeated_mapping(const struct host *host,
					       const struct service *service)
{
	struct idset homes = home_nodes_of(host, service);
	const struct service_mapping *largest = NULL;
	int64_t bytes = 0;

	mappings_for_each(mapping, service) {
		if (!is_interleaved(mapping, &homes) || neglected_node(host, mapping) == NO_NODE)
			continue;
		largest = largest ?: mapping;
		bytes += mapping->memory.bytes;
	}
	return is_share(bytes, service->memory.bytes, RESIDENT_REMOTE_PERCENT) ? largest : NULL;
}

struct idset home_nodes_of(const struct host *host, const struct service *service)
{
	struct idset homes = {};

	host_for_each_node(node, host)
		if (threads_share_on(service->threads, service->nr_threads, node->id) * 100 *
			    (double)host->nr_nodes >=
		    RUNS_ON_PERCENT)
			idset_add(&homes, node->id);
	return homes;
}

static void assess_threads(struct assessment *assessment)
{
	const struct service *service = assessment->service;
	int64_t roaming_load = 0;

	assessment->homes = home_nodes_of(assessment->host, service);
	array_for_each(group, service->threads, service->nr_threads)
		if (idset_count(&group->allowed_nodes) > 1)
			roaming_load += group->load;
	assessment->load = threads_load(service->threads, service->nr_threads);
	assessment->roams = roaming_load * 2 > assessment->load;
}

const struct placement *judged_memory(const struct service *service,
				      const struct service_mapping *mapping)
{
	return service->use.state == USE_KNOWN ? &mapping->use.hot : &mapping->memory;
}

static struct placement part_outside(const struct placement *memory, const struct idset *nodes)
{
	struct placement part = { .unplaced_bytes = memory->unplaced_bytes };

	array_for_each(share, memory->shares, memory->count)
		if (!idset_has(nodes, share->node))
			placement_add(&part, share->node, share->bytes);
	return part;
}

struct placement ordinary_part(const struct assessment *assessment, const struct placement *memory)
{
	struct idset special = host_device_nodes(assessment->host);

	idset_add_all(&special, &assessment->service->slow_nodes);
	return part_outside(memory, &special);
}

static void assess_memory(struct assessment *assessment)
{
	const struct service *service = assessment->service;
	bool by_use = service->use.state == USE_KNOWN;
	struct placement all CLEANUP(placement_free) =
		ordinary_part(assessment, by_use ? &service->use.all.hot : &service->memory);

	assessment->bytes = all.bytes;
	mappings_for_each(mapping, service) {
		const struct placement *judged = judged_memory(service, mapping);
		struct placement fast CLEANUP(placement_free) = ordinary_part(assessment, judged);
		int64_t remote = by_use ? mapping->use.remote_bytes : mapping->remote_bytes;

		if (mapping->kind == MAPPING_CODE || is_interleaved(mapping, &assessment->homes))
			continue;
		placement_add_all(&assessment->data, &fast);
		assessment->remote_bytes += MAX(remote - (judged->bytes - fast.bytes), 0);
	}
	assessment->away_bytes = placement_outside(&assessment->data, &assessment->homes);
}

/* Threads that are each pinned to one node were placed with the nodes in mind. */
bool spans_nodes_needlessly(const struct host *host, const struct service *service)
{
	array_for_each(group, service->threads, service->nr_threads)
		if (idset_count(&group->allowed_nodes) <= 1)
			return false;
	return host_could_gather(host, &service->allowed_cpus);
}

bool is_cpuset_apart(const struct host *host, const struct service *service)
{
	struct idset cpu_nodes, special;

	if (idset_is_empty(&service->cpuset_nodes))
		return false;
	cpu_nodes = host_nodes_of_cpus(host, &service->cpuset_cpus);
	special = host_device_nodes(host);
	/* One that has only slow nodes or those of devices was made to keep the service there. */
	idset_add_all(&special, &service->slow_nodes);
	return !idset_is_within(&service->cpuset_nodes, &special) &&
	       !idset_meets(&cpu_nodes, &service->cpuset_nodes) && have_memory(host, &cpu_nodes);
}

/* What the trace has just seen being placed remotely is told by the findings on allocations. */
static bool is_settled_share(const struct assessment *assessment, int64_t bytes, int percent)
{
	const struct service *service = assessment->service;
	int64_t fresh = service->fresh_bytes;
	/* With --hot, the size of the memory in use decides only how severe a finding is. */
	int64_t size = service->use.state == USE_KNOWN ? service->memory.bytes : assessment->bytes;

	if (size - fresh < RESIDENT_BYTES || bytes <= fresh)
		return false;
	/* The rest is judged as if it were all, so that growth cannot hide an old fault. */
	return is_share(bytes - fresh, assessment->bytes - fresh, percent);
}

static const struct thread_group *find_starved(const struct assessment *assessment)
{
	const struct service *service = assessment->service;
	const struct thread_group *busiest = NULL;
	int64_t starved_load = 0;

	if (assessment->load < BUSY_SERVICE_LOAD)
		return NULL;
	array_for_each(group, service->threads, service->nr_threads) {
		if (!have_memory(assessment->host, &group->allowed_nodes) ||
		    threads_have_own_part(service, &assessment->data, &group->allowed_nodes) ||
		    !is_settled_share(assessment,
				      placement_outside(&assessment->data, &group->allowed_nodes),
				      STARVED_REMOTE_PERCENT))
			continue;
		starved_load += group->load;
		if (!busiest || group->load > busiest->load)
			busiest = group;
	}
	return is_share(starved_load, assessment->load, STARVED_LOAD_PERCENT) ? busiest : NULL;
}

/* A lull is no reason to confine a service, so this goes by the most that it has lately taken. */
bool has_cpus_for(const struct service *service, int64_t load, int64_t cpus)
{
	load = MAX(load, service->peak_load);
	return cpus &&
	       (load <= ONE_THREAD_LOAD || is_share(cpus * FULL_LOAD, load, FITTING_CPU_PERCENT));
}

/* The node with most of the service's data among those that could hold all of the service. */
static const struct node *find_fitting_node(const struct assessment *assessment)
{
	const struct service *service = assessment->service;
	struct placement all CLEANUP(placement_free) = ordinary_part(assessment, &service->memory);
	int64_t bytes = all.bytes + all.unplaced_bytes;
	const struct node *best = NULL;

	host_for_each_node(node, assessment->host) {
		int64_t here = placement_on(&service->memory, node->id);

		if (!has_cpus_for(service, assessment->load,
				  idset_count_common(&service->allowed_cpus, &node->cpus)) ||
		    (!idset_is_empty(&service->cpuset_nodes) &&
		     !idset_has(&service->cpuset_nodes, node->id)) ||
		    !is_share(room_on(assessment->window, node->id), bytes - here, ROOM_PERCENT))
			continue;
		if (!best || here > placement_on(&service->memory, best->id))
			best = node;
	}
	return best;
}

/* A program that binds its parts to several nodes has asked to be spread. */
static bool is_spread_by_policy(const struct service *service)
{
	struct placement bound CLEANUP(placement_free) = {}, fast CLEANUP(placement_free) = {};

	mappings_for_each(mapping, service)
		if (has_own_policy(mapping))
			placement_add_all(&bound, &mapping->memory);
	fast = part_outside(&bound, &service->slow_nodes);
	return is_share(fast.bytes - placement_largest(&fast).bytes,
			service->memory.bytes - service_slow_bytes(service), SPREAD_REMOTE_PERCENT);
}

static bool is_spread(struct assessment *assessment)
{
	const struct service *service = assessment->service;

	/* Pinning that spans nodes for no reason is cpus_span_nodes. */
	if (!assessment->roams || assessment->load < BUSY_SERVICE_LOAD ||
	    !is_settled_share(assessment, assessment->remote_bytes, SPREAD_REMOTE_PERCENT) ||
	    is_spread_by_policy(service) ||
	    host_could_gather(assessment->host, &service->allowed_cpus))
		return false;
	assessment->fitting_node = find_fitting_node(assessment);
	return assessment->fitting_node;
}

bool is_merged_away(const struct host *host, const struct service *service)
{
	int64_t merged = 0, away = 0, rest = 0;
	struct idset homes, usable;

	if (!service->ksm_saved_bytes)
		return false;
	homes = host_nodes_of_cpus(host, &service->allowed_cpus);
	usable = host_usable_cpus(host);
	usable = host_nodes_of_cpus(host, &usable);
	mappings_for_each(mapping, service) {
		struct idset named = policy_nodes(mapping->policy);
		/* What a policy sends elsewhere would be remote without KSM too. */
		bool is_meant_near = idset_is_within(&named, &homes);

		merged += is_meant_near ? mapping->merged_bytes : 0;
		away += is_meant_near ? mapping->merged_remote_bytes : 0;
		rest += mapping->remote_bytes;
	}
	rest -= away;
	return !idset_is_within(&usable, &homes) &&
	       is_share(away, service->memory.bytes, MERGED_AWAY_PERCENT) &&
	       (rest < RESIDENT_BYTES ||
		!is_share(rest, service->memory.bytes - merged, RESIDENT_REMOTE_PERCENT));
}

static enum placing choose_placing(struct assessment *assessment)
{
	const struct service *service = assessment->service;

	/* A cpuset says where the memory must be, so this needs no sample of it. */
	if (is_cpuset_apart(assessment->host, service))
		return PLACED_APART_BY_CPUSET;
	if (!service_is_known(service) || service->memory.bytes < RESIDENT_BYTES ||
	    !have_memory(assessment->host, &assessment->homes))
		return PLACED_WELL;
	if (defeated_mapping(assessment->host, service))
		return PLACED_UNEVENLY;
	if (service->use.state == USE_PENDING)
		return PLACED_UNJUDGED;
	/* What is left beside the memory in use on a slow tier can be too little to judge. */
	if (assessment->bytes < MIN(service_hot_slow_bytes(service), COSTLY_HOT_BYTES))
		return PLACED_WELL;
	if (is_merged_away(assessment->host, service) &&
	    is_share(assessment->remote_bytes, assessment->bytes, MERGED_AWAY_PERCENT))
		return PLACED_MERGED_AWAY;
	/* Threads that roam are on one node only by chance, so the cure is to pin them. */
	if (is_spread(assessment) &&
	    !is_share(assessment->away_bytes, assessment->data.bytes, ONE_NODE_PERCENT))
		return PLACED_SPREAD;
	if (is_settled_share(assessment, assessment->away_bytes, RESIDENT_REMOTE_PERCENT))
		return service->use.state == USE_KNOWN ? PLACED_REMOTE_IN_USE : PLACED_REMOTE;
	assessment->starved = find_starved(assessment);
	if (assessment->starved)
		return PLACED_APART_FOR_SOME;
	return assessment->fitting_node ? PLACED_SPREAD : PLACED_WELL;
}

static bool reads_remote_cache(const struct assessment *assessment)
{
	const struct placement *cache = &assessment->service->cache.memory;
	struct placement fast CLEANUP(placement_free) = ordinary_part(assessment, cache);

	return assessment->load >= BUSY_SERVICE_LOAD && cache->bytes >= RESIDENT_BYTES &&
	       have_memory(assessment->host, &assessment->homes) &&
	       !is_cache_interleaved(assessment->service, &assessment->homes) &&
	       is_share(placement_outside(&fast, &assessment->homes), cache->bytes,
			REMOTE_CACHE_PERCENT);
}

static struct assessment measure(const struct window *window, const struct service *service)
{
	struct assessment assessment = { window, &window->header->host, service };

	assess_threads(&assessment);
	assess_memory(&assessment);
	return assessment;
}

/* A guest of one node that nobody has placed is spread as any other service is. */
bool is_misaligned(const struct service *vm, const struct assessment *node)
{
	if (node->placing == PLACED_SPREAD)
		return vm->nr_guest_nodes > 1 || has_own_policy(node->service->mappings);
	return node->placing == PLACED_REMOTE || node->placing == PLACED_REMOTE_IN_USE ||
	       node->placing == PLACED_APART_FOR_SOME;
}

/* QEMU's other threads, and its own memory, have no say. */
static enum placing choose_guest_placing(const struct assessment *assessment)
{
	const struct service *vm = assessment->service;
	enum placing worst = PLACED_WELL;

	guest_nodes_for_each(node, vm) {
		struct service *view CLEANUP(guest_view_free) = guest_view(vm, node);
		struct assessment part CLEANUP(assessment_free) = measure(assessment->window, view);

		part.placing = choose_placing(&part);
		if (part.placing == PLACED_UNEVENLY && !defeated_mapping(assessment->host, vm))
			continue;
		worst = MAX(worst, is_misaligned(vm, &part) ? PLACED_MISALIGNED : part.placing);
	}
	return worst;
}

struct assessment assess(const struct window *window, const struct service *service)
{
	struct assessment assessment = measure(window, service);

	assessment.placing = service->nr_guest_nodes ? choose_guest_placing(&assessment) :
						       choose_placing(&assessment);
	if (assessment.placing == PLACED_WELL && reads_remote_cache(&assessment))
		assessment.placing = PLACED_FAR_FROM_CACHE;
	return assessment;
}

void row_keep_verdict(const struct row *row, const struct assessment *assessment)
{
	const struct service *service = assessment->service;
	struct idset nodes = host_nodes_of_cpus(assessment->host, &service->allowed_cpus);
	bool is_confined = service_bytes(service) >= RESIDENT_BYTES &&
			   assessment->load >= BUSY_SERVICE_LOAD && idset_count(&nodes) == 1;

	((struct row *)row)->verdict =
		(struct row_verdict){ true, assessment->placing,
				      is_confined ? idset_next(&nodes, -1) : UNKNOWN };
}

const struct row_verdict *verdict_of_row(const struct window *window, const struct row *row)
{
	if (!row->verdict.is_known) {
		struct assessment assessment CLEANUP(assessment_free) =
			assess(window, row->service);

		row_keep_verdict(row, &assessment);
	}
	return &row->verdict;
}

bool has_current_sample(const struct window *window, const struct row *row)
{
	return has_sample(row) && window->sum.time_ns - row->sampled_ns < STALE_NS;
}

double farness_of(const struct assessment *assessment, const struct placement *memory)
{
	double far = 0, all = 0;

	idset_for_each(home, &assessment->homes) {
		array_for_each(share, memory->shares, memory->count) {
			int distance = host_distance(assessment->host, home, share->node);
			double bytes = share->node == home ? 0 : (double)share->bytes;

			all += bytes;
			far += distance > LOCAL_DISTANCE ?
				       bytes * MIN(distance - LOCAL_DISTANCE, LOCAL_DISTANCE) /
					       LOCAL_DISTANCE :
				       bytes;
		}
	}
	return all > 0 ? far / all : 1;
}

void assessment_free(struct assessment *assessment)
{
	placement_free(&assessment->data);
}

void name_service(struct finding *finding, const struct service *service)
{
	for (size_t i = 0; i < service->nr_pids; i++)
		pids_add(&finding->pids, service->pids[i]);
}

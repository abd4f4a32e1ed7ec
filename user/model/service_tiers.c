// SPDX-License-Identifier: GPL-2.0-only
/* What a service's memory on a slow tier comes to. */
#include "model/assessment.h"

struct inquiry {
	const struct window *window;
	const struct service *service;
	struct idset homes;
	int64_t mode; /* of numa_balancing */
	bool may_use_a_home; /* if its cpuset does not, that is the fault to mend first */
	int64_t room_bytes;
	struct slow_verdict verdict;
};

/* A binding to near and slow nodes alike only allows the slow ones, for when the near are full. */
static bool is_asked_for(const struct inquiry *inquiry, const struct service_mapping *mapping)
{
	const struct service *service = inquiry->service;
	struct idset named = policy_nodes(mapping->policy);

	if (!idset_is_empty(&service->cpuset_nodes) &&
	    idset_is_within(&service->cpuset_nodes, &service->slow_nodes))
		return true;
	return idset_meets(&named, &service->slow_nodes) &&
	       (policy_interleaves(mapping->policy) || !idset_meets(&named, &inquiry->homes));
}

static struct inquiry begin(const struct window *window, const struct service *service)
{
	struct inquiry inquiry = { window, service, home_nodes_of(&window->header->host, service),
				   setting_number(&window->settings, SETTING_NUMA_BALANCING) };

	idset_for_each(node, &inquiry.homes) {
		if (!idset_is_empty(&service->cpuset_nodes) &&
		    !idset_has(&service->cpuset_nodes, node))
			continue;
		inquiry.may_use_a_home = true;
		inquiry.room_bytes = figure_sum(inquiry.room_bytes, room_on(window, node));
	}
	return inquiry;
}

int demotion_state(const struct settings *settings)
{
	const char *value = settings->values[SETTING_DEMOTION];

	return *value ? !strcmp(value, "true") : UNKNOWN;
}

static bool may_be_demoted(const struct inquiry *inquiry, int64_t bytes)
{
	return demotion_state(&inquiry->window->settings) > 0 &&
	       demotion_covers(inquiry->service, bytes);
}

/* Promotion goes by the kernel's tiers, whatever the firmware says. */
static bool is_lower_tier(const struct inquiry *inquiry, const struct service_mapping *mapping)
{
	const struct host *host = &inquiry->window->header->host;
	struct idset used = slow_nodes_of(inquiry->service, &mapping->memory);
	int top = UNKNOWN;

	host_for_each_node(node, host)
		if (!idset_is_empty(&node->cpus))
			top = MAX(top, node->tier);
	host_for_each_node(node, host)
		if (idset_has(&used, node->id) && node->tier <= top)
			return false;
	return top >= 0;
}

static enum promotion promotion_of(const struct inquiry *inquiry,
				   const struct service_mapping *mapping)
{
	const char *policy = mapping->policy ?: "default";
	int64_t bytes = slow_part(inquiry->service, judged_memory(inquiry->service, mapping));

	if (mapping->kind == MAPPING_HUGETLB || mapping->kind == MAPPING_FILE ||
	    (strcmp(policy, "default") != 0 && !strstr(policy, "balancing")))
		return PROMOTION_BARRED;
	if (inquiry->mode < 0)
		return PROMOTION_LACKING;
	/* Ordinary balancing brings pages up as well, but makes no room for them. */
	if (inquiry->mode & BALANCING_NORMAL && is_share(inquiry->room_bytes, bytes, ROOM_PERCENT))
		return PROMOTION_ON;
	if (!is_lower_tier(inquiry, mapping))
		return PROMOTION_LACKING;
	return inquiry->mode & BALANCING_TIERING ? PROMOTION_ON : PROMOTION_OFF;
}

/* The slow bytes of a mapping that could be a fault. */
static int64_t suspect_bytes(const struct inquiry *inquiry, const struct service_mapping *mapping)
{
	const struct service *service = inquiry->service;
	int64_t bytes = slow_part(service, judged_memory(service, mapping));

	if (!bytes || mapping->kind == MAPPING_CODE || is_asked_for(inquiry, mapping))
		return 0;
	if (service->use.state == USE_KNOWN)
		return bytes;
	/* What the kernel would have brought up if it were in use is cold. */
	if (promotion_of(inquiry, mapping) == PROMOTION_ON)
		return 0;
	/* A busy service uses some memory, so demotion is no excuse if it has none elsewhere. */
	if (inquiry->verdict.may_be_demoted && mapping->kind != MAPPING_HUGETLB &&
	    !service_is_all_slow(service))
		return 0;
	return bytes;
}

/* Weighted interleave is made for using a slow tier's bandwidth, so that is not worth a word. */
static int64_t asked_bytes(const struct inquiry *inquiry, const struct service_mapping *mapping)
{
	if (!is_asked_for(inquiry, mapping) || policy_is_weighted(mapping->policy))
		return 0;
	return slow_part(inquiry->service, judged_memory(inquiry->service, mapping));
}

/* Returns whether the bytes that @measure finds are @percent of the service. */
static bool add_up(struct inquiry *inquiry, int percent,
		   int64_t (*measure)(const struct inquiry *, const struct service_mapping *))
{
	const struct service *service = inquiry->service;
	struct slow_verdict *verdict = &inquiry->verdict;
	int64_t most = 0;

	verdict->bytes = 0;
	mappings_for_each(mapping, service) {
		int64_t bytes = measure(inquiry, mapping);

		verdict->bytes += bytes;
		verdict->worst = bytes > most ? mapping : verdict->worst;
		most = MAX(most, bytes);
	}
	return verdict->bytes >= SOME.least_bytes &&
	       is_share(verdict->bytes, verdict->whole_bytes, percent);
}

static bool is_much_in_use(int64_t bytes, int64_t whole)
{
	return bytes >= COSTLY_HOT_BYTES && is_share(bytes, whole, SLOW_ACCESS_PERCENT);
}

static enum slow_excuse excuse_for_use(const struct inquiry *inquiry)
{
	const struct service *service = inquiry->service;
	const struct slow_verdict *verdict = &inquiry->verdict;

	if (verdict->promotion == PROMOTION_ON &&
	    (!balancer_has_had_time(service) ||
	     threads_load(service->threads, service->nr_threads) < BUSY_SERVICE_LOAD))
		return EXCUSE_MAY_RISE;
	return is_much_in_use(verdict->bytes, verdict->whole_bytes) ? EXCUSE_NONE : EXCUSE_LITTLE;
}

static void judge_by_use(struct inquiry *inquiry)
{
	struct slow_verdict *verdict = &inquiry->verdict;

	verdict->whole_bytes = inquiry->service->use.all.hot.bytes;
	if (add_up(inquiry, SLOW_ACCESS_INFO_PERCENT, suspect_bytes)) {
		verdict->fault = SLOW_IN_USE;
		verdict->promotion = promotion_of(inquiry, verdict->worst);
		verdict->excuse = excuse_for_use(inquiry);
	} else if (add_up(inquiry, SLOW_ACCESS_INFO_PERCENT, asked_bytes)) {
		verdict->fault = SLOW_IN_USE;
		verdict->excuse = EXCUSE_ASKED;
	}
}

static void judge_by_size(struct inquiry *inquiry)
{
	const struct service *service = inquiry->service;
	struct slow_verdict *verdict = &inquiry->verdict;
	int64_t fresh = service->fresh_bytes;

	verdict->whole_bytes = service->memory.bytes;
	/* As for remote memory, what has just been allocated is left to the findings on that. */
	if (threads_load(service->threads, service->nr_threads) < BUSY_SERVICE_LOAD ||
	    !inquiry->may_use_a_home || !add_up(inquiry, 0, suspect_bytes) ||
	    service->memory.bytes - fresh < RESIDENT_BYTES ||
	    !is_share(verdict->bytes - fresh, verdict->whole_bytes - fresh,
		      RESIDENT_REMOTE_PERCENT))
		return;
	verdict->fault = SLOW_UNEXPLAINED;
	verdict->promotion = promotion_of(inquiry, verdict->worst);
}

/*
 * A move takes whole mappings, so it suits only those whose slow part is nearly all at fault. It
 * can name a single mapping by its address, but not the several that one entry may stand for.
 */
static uint64_t choose_what_to_lift(const struct inquiry *inquiry)
{
	const struct service *service = inquiry->service;
	int64_t wanted = 0, unwanted = 0, named_bytes = 0, bytes = inquiry->verdict.bytes;
	uint64_t named = 0;

	for (size_t i = 0; i < service->nr_mappings; i++) {
		const struct service_mapping *mapping = &service->mappings[i];
		int64_t slow = slow_part(service, &mapping->memory);
		int64_t suspect = suspect_bytes(inquiry, mapping);

		if (!slow || !mapping_may_rise(service, mapping, &inquiry->homes))
			continue;
		wanted += suspect;
		unwanted += slow - MIN(suspect, slow);
		if (mapping->count <= 1 && MAPPING_BIT(i) &&
		    is_share(suspect, slow, LIFTED_PERCENT)) {
			named |= MAPPING_BIT(i);
			named_bytes += suspect;
		}
	}
	if (is_share(wanted, bytes, LIFTED_PERCENT) &&
	    is_share(wanted, wanted + unwanted, LIFTED_WHOLE_PERCENT))
		return ALL_MAPPINGS;
	return is_share(named_bytes, bytes, LIFTED_PERCENT) ? named : 0;
}

bool is_slow_part_pinned(const struct service *service, const struct slow_verdict *verdict)
{
	return !is_share(verdict->bytes - service->pinned_bytes, verdict->bytes, LIFTED_PERCENT);
}

struct slow_verdict judge_slow_memory(const struct window *window, const struct service *service)
{
	int64_t slow_bytes = service_slow_bytes(service);
	struct slow_verdict *verdict;
	struct inquiry inquiry;

	if (!slow_bytes || !service_is_known(service) || service->memory.bytes < RESIDENT_BYTES ||
	    service->use.state == USE_PENDING)
		return (struct slow_verdict){};
	inquiry = begin(window, service);
	verdict = &inquiry.verdict;
	verdict->may_be_demoted = may_be_demoted(&inquiry, slow_bytes);
	if (service->use.state == USE_KNOWN)
		judge_by_use(&inquiry);
	else
		judge_by_size(&inquiry);
	if (!is_stranded(verdict))
		return *verdict;
	verdict->has_room = is_share(inquiry.room_bytes, verdict->bytes, ROOM_PERCENT);
	verdict->may_be_demoted &= verdict->worst->kind != MAPPING_HUGETLB;
	/* Memory that may be cold is moved only if nothing can sort it, and it was not demoted. */
	if (verdict->has_room && !is_slow_part_pinned(service, verdict) &&
	    (verdict->fault == SLOW_IN_USE ||
	     (verdict->promotion != PROMOTION_OFF && !verdict->may_be_demoted)))
		verdict->to_lift = choose_what_to_lift(&inquiry);
	return *verdict;
}

struct idset slow_nodes_for_code(const struct window *window, const struct service *service)
{
	struct inquiry inquiry;

	if (idset_is_empty(&service->slow_nodes) || !service->nr_mappings)
		return (struct idset){};
	inquiry = begin(window, service);
	return may_be_demoted(&inquiry, COSTLY_CODE_BYTES) ||
			       is_asked_for(&inquiry, service->mappings) ?
		       service->slow_nodes :
		       (struct idset){};
}

// SPDX-License-Identifier: GPL-2.0-only
#include "sys/service.h"

#include <sys/param.h>

#include "sys/service_slow.h"

/* With fewer pages, or with more of the memory missing, a share could be off by over 5 points. */
#define FEWEST_SAMPLES 400
#define MOST_UNPLACED_PERCENT 10

const char *const mapping_kind_names[] = { "anonymous", "heap", "shared", "hugetlb",
					   "file",	"code", NULL };
const char *const use_state_names[] = { "not_asked", "pending", "unknown", "known", NULL };

/* Each of these replaces what a shallow copy shares with its original by a copy of its own. */
static void own_text(char **text)
{
	*text = *text ? xstrdup(*text) : NULL;
}

static void own_placement(struct placement *placement)
{
	struct placement copy = {};

	placement_add_all(&copy, placement);
	*placement = copy;
}

static void *array_copy(const void *array, size_t count, size_t size)
{
	return count ? memcpy(xcalloc(count, size), array, count * size) : NULL;
}

#define OWN_ARRAY(array, count) ((array) = array_copy(array, count, sizeof(*(array))))

struct service *service_copy(const struct service *service)
{
	struct service *copy = array_copy(service, 1, sizeof(*service));

	own_text(&copy->name);
	own_text(&copy->unit);
	own_text(&copy->cgroup);
	own_text(&copy->neighbour_cpus);
	own_text(&copy->problem);
	own_text(&copy->slow_nodes);
	own_text(&copy->allowed_cpus);
	own_text(&copy->cpuset_cpus);
	own_text(&copy->cpuset_nodes);
	own_text(&copy->cpuset_barred_nodes);
	own_text(&copy->stopped_by);
	own_placement(&copy->memory);
	own_placement(&copy->free_huge);
	own_text(&copy->use.problem);
	own_text(&copy->use.method);
	own_placement(&copy->use.all.hot);
	OWN_ARRAY(copy->pids, copy->nr_pids);
	OWN_ARRAY(copy->leaders, copy->nr_leaders);
	OWN_ARRAY(copy->mappings, copy->nr_mappings);
	for (size_t i = 0; i < copy->nr_mappings; i++) {
		own_text(&copy->mappings[i].path);
		own_text(&copy->mappings[i].policy);
		own_placement(&copy->mappings[i].memory);
		own_placement(&copy->mappings[i].use.hot);
		copy->mappings[i].pages = NULL;
		copy->mappings[i].nr_pages = 0;
	}
	OWN_ARRAY(copy->code, copy->nr_code);
	for (size_t i = 0; i < copy->nr_code; i++) {
		own_text(&copy->code[i].path);
		own_text(&copy->code[i].file);
		own_placement(&copy->code[i].memory);
	}
	OWN_ARRAY(copy->threads, copy->nr_threads);
	for (size_t i = 0; i < copy->nr_threads; i++)
		own_text(&copy->threads[i].allowed_nodes);
	OWN_ARRAY(copy->neighbours, copy->nr_neighbours);
	for (size_t i = 0; i < copy->nr_neighbours; i++)
		own_text(&copy->neighbours[i].allowed_nodes);
	OWN_ARRAY(copy->limits, copy->nr_limits);
	for (size_t i = 0; i < copy->nr_limits; i++) {
		own_text(&copy->limits[i].folder);
		own_text(&copy->limits[i].nodes);
	}
	return copy;
}

void service_free(struct service *service)
{
	for (size_t i = 0; i < service->nr_mappings; i++) {
		free(service->mappings[i].path);
		free(service->mappings[i].policy);
		placement_free(&service->mappings[i].memory);
		placement_free(&service->mappings[i].use.hot);
		free(service->mappings[i].pages);
	}
	for (size_t i = 0; i < service->nr_code; i++) {
		free(service->code[i].path);
		free(service->code[i].file);
		placement_free(&service->code[i].memory);
	}
	thread_groups_free(service->threads, service->nr_threads);
	thread_groups_free(service->neighbours, service->nr_neighbours);
	for (size_t i = 0; i < service->nr_limits; i++) {
		free(service->limits[i].folder);
		free(service->limits[i].nodes);
	}
	free(service->name);
	free(service->unit);
	free(service->pids);
	free(service->problem);
	free(service->slow_nodes);
	free(service->mappings);
	free(service->code);
	free(service->leaders);
	free(service->cgroup);
	free(service->neighbour_cpus);
	free(service->allowed_cpus);
	free(service->cpuset_cpus);
	free(service->cpuset_nodes);
	free(service->cpuset_barred_nodes);
	free(service->stopped_by);
	free(service->limits);
	placement_free(&service->memory);
	placement_free(&service->free_huge);
	free(service->use.problem);
	free(service->use.method);
	placement_free(&service->use.all.hot);
	*service = (struct service){};
}

struct idset policy_nodes(const char *policy)
{
	const char *colon = policy ? strchr(policy, ':') : NULL;

	return idset_of_list(colon ? colon + 1 : NULL);
}

bool policy_interleaves(const char *policy)
{
	return policy && strstr(policy, "interleave");
}

bool policy_is_weighted(const char *policy)
{
	return policy && strstr(policy, "weighted interleave");
}

bool policy_holds_memory(const char *policy)
{
	return policy && (strstr(policy, "bind") || policy_interleaves(policy));
}

bool mapping_is_movable(const struct service_mapping *mapping)
{
	return mapping->kind != MAPPING_CODE && !policy_holds_memory(mapping->policy) &&
	       mapping->common_bytes <= mapping->memory.bytes / 2;
}

bool service_has_pid(const struct service *service, int pid)
{
	for (size_t i = 0; i < service->nr_pids; i++)
		if (service->pids[i] == pid)
			return true;
	return false;
}

int64_t service_bytes(const struct service *service)
{
	return service->memory.bytes + service->memory.unplaced_bytes;
}

bool service_is_known(const struct service *service)
{
	/* A small service can have fewer pages than that, and then nearly all were seen. */
	bool has_samples = service->samples >= FEWEST_SAMPLES ||
			   service->samples * 8 * KIB >= service->memory.bytes;

	return has_samples && service->memory.bytes && service->nr_threads &&
	       service->memory.unplaced_bytes <=
		       service_bytes(service) / 100 * MOST_UNPLACED_PERCENT;
}

int64_t service_remote_bytes(const struct service *service)
{
	int64_t bytes = 0;

	if (!service_is_known(service))
		return UNKNOWN;
	for (size_t i = 0; i < service->nr_mappings; i++)
		bytes += service->mappings[i].remote_bytes;
	return bytes < service->memory.bytes ? bytes : service->memory.bytes;
}

struct fraction service_remote_share(const struct service *service)
{
	int64_t remote = service_remote_bytes(service), slow = service_slow_bytes(service);

	if (remote < 0 || service_is_all_slow(service))
		return (struct fraction){ UNKNOWN, service->memory.bytes };
	/* No thread runs on a slow node, so all that is there counts in the remote bytes. */
	return (struct fraction){ MAX(remote - slow, 0), service->memory.bytes - slow };
}

struct fraction service_remote_accesses(const struct service *service)
{
	const struct mapping_use *use = &service->use.all;
	int64_t slow = service_slow_bytes(service);

	/* Only what was demoted can be taken for cold. The rest may be most of what it uses. */
	if (service->use.state != USE_KNOWN && slow > service->memory.bytes / 4 &&
	    !demotion_covers(service, slow))
		return (struct fraction){ UNKNOWN, service->memory.bytes };
	if (service->use.state != USE_KNOWN || !use->hot.bytes || !service_is_known(service))
		return service_remote_share(service);
	return (struct fraction){ MIN(use->remote_bytes, use->hot.bytes), use->hot.bytes };
}

void thread_groups_free(struct thread_group *groups, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(groups[i].allowed_nodes);
	free(groups);
}

int64_t threads_load(const struct thread_group *groups, size_t count)
{
	int64_t load = 0;

	for (size_t i = 0; i < count; i++)
		load += groups[i].load;
	return load;
}

bool threads_are_idle(const struct thread_group *groups, size_t count)
{
	return threads_load(groups, count) < IDLE_LOAD;
}

double threads_share_on(const struct thread_group *groups, size_t count, int node)
{
	bool is_idle = threads_are_idle(groups, count);
	double here = 0, all = 0;

	for (size_t i = 0; i < count; i++) {
		struct idset allowed;

		all += is_idle ? groups[i].threads : groups[i].load;
		if (!is_idle)
			here += groups[i].node == node ? groups[i].load : 0;
		else if (!idset_parse_list(&allowed, groups[i].allowed_nodes) &&
			 idset_has(&allowed, node))
			here += (double)groups[i].threads / idset_count(&allowed);
	}
	return all > 0 ? here / all : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "model/service.h"

#include "model/layout.h"
#include "util/file.h"
#include "util/units.h"

/* With fewer pages, or with more of the memory missing, a share could be off by over 5 points. */
#define FEWEST_SAMPLES 400
#define MOST_UNPLACED_PERCENT 10
/* A share is given if it can be too low by no more than this, or if so many faults show it. */
#define DOUBTFUL_PERCENT 10
#define FEWEST_FAULTS 400
/* Threads can have a part of their own if their nodes hold this much of their share by load. */
#define OWN_PART_PERCENT 40

const char *const mapping_kind_names[] = { "anonymous", "heap", "shared", "hugetlb",
					   "file",	"code", NULL };
const char *const use_state_names[] = { "not_asked", "pending", "unknown", "known", NULL };

struct service *service_get(const struct service *service)
{
	struct service *shared = (struct service *)service;

	if (shared)
		__atomic_add_fetch(&shared->sharers, 1, __ATOMIC_RELAXED);
	return shared;
}

void service_put(struct service *service)
{
	if (!service || __atomic_fetch_sub(&service->sharers, 1, __ATOMIC_ACQ_REL))
		return;
	service_free(service);
	free(service);
}

void service_free(struct service *service)
{
	mappings_for_each(mapping, service)
		free(mapping->pages);
	fields_free(service_fields, service);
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
	mappings_for_each(mapping, service)
		bytes += mapping->remote_bytes;
	return MIN(bytes, service->memory.bytes);
}

int64_t device_part(const struct service *service, const struct placement *memory)
{
	return memory->bytes - placement_outside(memory, &service->device_nodes);
}

/*
 * The expected share of remote accesses: what it would be if the threads used all of their memory
 * alike. Memory on a slow tier is often there because it is not used, and is left out. So is
 * that on a device's node, which is there for the device.
 */
static struct fraction service_remote_share(const struct service *service)
{
	int64_t remote = service_remote_bytes(service);
	int64_t apart = service_slow_bytes(service) + device_part(service, &service->memory);

	if (remote < 0 || service_is_all_slow(service) || apart >= service->memory.bytes)
		return (struct fraction){ UNKNOWN, service->memory.bytes };
	/* No thread runs on such nodes, so all that is there counts in the remote bytes. */
	return (struct fraction){ MAX(remote - apart, 0), service->memory.bytes - apart };
}

static struct fraction remote_mapped_accesses(const struct service *service)
{
	const struct mapping_use *use = &service->use.all;
	int64_t slow = service_slow_bytes(service), apart = device_part(service, &use->hot);

	/* Only what was demoted can be taken for cold. The rest may be most of what it uses. */
	if (service->use.state != USE_KNOWN && slow > service->memory.bytes / 4 &&
	    !demotion_covers(service, slow))
		return (struct fraction){ UNKNOWN, service->memory.bytes };
	if (service->use.state != USE_KNOWN || use->hot.bytes <= apart ||
	    !service_is_known(service))
		return service_remote_share(service);
	return (struct fraction){ MAX(MIN(use->remote_bytes, use->hot.bytes) - apart, 0),
				  use->hot.bytes - apart };
}

static bool has_much_doubt(const struct service *service)
{
	return is_share(service->doubtful_bytes,
			service->memory.bytes + service->cache.memory.bytes, DOUBTFUL_PERCENT);
}

bool service_share_is_doubtful(const struct service *service)
{
	return has_much_doubt(service) &&
	       service->local_faults + service->remote_faults < FEWEST_FAULTS;
}

struct fraction service_sure_remote_accesses(const struct service *service)
{
	struct fraction remote = remote_mapped_accesses(service);

	if (remote.part < 0)
		return remote;
	return (struct fraction){ remote.part + MIN(service->cache.remote_bytes,
						    service->cache.memory.bytes),
				  remote.whole + service->cache.memory.bytes };
}

struct fraction service_remote_accesses(const struct service *service)
{
	struct fraction remote = service_sure_remote_accesses(service);
	double faults = (double)(service->local_faults + service->remote_faults);

	if (remote.part < 0 || service_share_is_doubtful(service))
		return (struct fraction){ UNKNOWN, remote.whole };
	if (has_much_doubt(service))
		remote.part = MAX(remote.part, (int64_t)((double)remote.whole *
							 (double)service->remote_faults / faults));
	return remote;
}

static double share_of(const struct thread_group *group, const struct thread_group *groups,
		       size_t count)
{
	double threads = 0;

	if (!threads_are_idle(groups, count))
		return group->load / (double)threads_load(groups, count);
	array_for_each(each, groups, count)
		threads += each->threads;
	return threads > 0 ? group->threads / threads : 0;
}

bool threads_have_own_part(const struct service *service, const struct placement *memory,
			   const struct idset *nodes)
{
	double share = 0;

	array_for_each(group, service->threads, service->nr_threads)
		if (idset_equal(&group->allowed_nodes, nodes))
			share += share_of(group, service->threads, service->nr_threads);
	return (double)(memory->bytes - placement_outside(memory, nodes)) * 100 >=
	       (double)memory->bytes * share * OWN_PART_PERCENT;
}

struct remoteness remoteness_of(const struct service *service, const struct thread_group *users,
				size_t count, int node)
{
	double near = threads_share_on(users, count, node), doubtful = 0;

	for (size_t i = 0; near > 0 && i < count; i++)
		if (!idset_has(&users[i].allowed_nodes, node) &&
		    threads_have_own_part(service, &service->memory, &users[i].allowed_nodes))
			doubtful += share_of(&users[i], users, count);
	return (struct remoteness){ MAX(1 - near - doubtful, 0), doubtful };
}

int64_t threads_load(const struct thread_group *groups, size_t count)
{
	int64_t load = 0;

	array_for_each(group, groups, count)
		load += group->load;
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

	array_for_each(group, groups, count) {
		all += is_idle ? group->threads : group->load;
		if (!is_idle)
			here += group->node == node ? group->load : 0;
		else if (idset_has(&group->allowed_nodes, node))
			here += (double)group->threads / idset_count(&group->allowed_nodes);
	}
	return all > 0 ? here / all : 0;
}

#define REMNANT_BYTES (8 * MIB)
#define REMNANT_PERCENT 15

int64_t slow_part(const struct service *service, const struct placement *memory)
{
	return memory->bytes - placement_outside(memory, &service->slow_nodes);
}

struct idset slow_nodes_of(const struct service *service, const struct placement *memory)
{
	struct idset used = placement_nodes(memory);

	return idset_common(&service->slow_nodes, &used);
}

int64_t service_slow_bytes(const struct service *service)
{
	return slow_part(service, &service->memory);
}

int64_t service_hot_slow_bytes(const struct service *service)
{
	return service->use.state == USE_KNOWN ? slow_part(service, &service->use.all.hot) :
						 UNKNOWN;
}

bool service_is_all_slow(const struct service *service)
{
	int64_t slow = service_slow_bytes(service), fast = service->memory.bytes - slow;

	return slow && fast < REMNANT_BYTES &&
	       fast <= service->memory.bytes / 100 * REMNANT_PERCENT;
}

bool demotion_covers(const struct service *service, int64_t bytes)
{
	return service->demoted_bytes < 0 || service->demoted_bytes >= bytes / 2;
}

bool policy_lets_rise(const char *policy, const struct idset *slow, const struct idset *to)
{
	struct idset named = policy_nodes(policy);

	if (idset_is_empty(&named))
		return true;
	if (policy_interleaves(policy))
		return false;
	return idset_is_within(to, &named) ||
	       (!policy_holds_memory(policy) && !idset_meets(&named, slow));
}

bool mapping_may_rise(const struct service *service, const struct service_mapping *mapping,
		      const struct idset *nodes)
{
	struct idset named = policy_nodes(mapping->policy), near = idset_common(&named, nodes);

	return mapping->kind != MAPPING_CODE &&
	       mapping->common_bytes <= mapping->memory.bytes / 2 &&
	       policy_lets_rise(mapping->policy, &service->slow_nodes,
				idset_count(&near) ? &near : nodes);
}

/* The kernel has a counter for each kind of reclaimer, and newer ones know more kinds. */
static int64_t demoted_bytes(const struct host *host)
{
	static const char *const names[] = { "pgdemote_kswapd", "pgdemote_direct",
					     "pgdemote_khugepaged", "pgdemote_proactive" };
	char *vmstat AUTO_FREE = file_read("/proc/vmstat");
	int64_t pages = 0;

	if (!vmstat)
		return UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		pages += MAX(field_number(vmstat, names[i]), 0);
	return pages * host->page_bytes;
}

void service_read_tiers(struct service *service, const struct host *host)
{
	service->device_nodes = host_device_nodes(host);
	host_for_each_node(node, host)
		if (host_is_slow(host, node->id))
			idset_add(&service->slow_nodes, node->id);
	if (!idset_is_empty(&service->slow_nodes))
		service->demoted_bytes = demoted_bytes(host);
}

struct service *guest_view(const struct service *vm, const struct guest_node *node)
{
	struct service *view = xcalloc(1, sizeof(*view));
	bool is_part = vm->nr_guest_nodes > 1;

	*view = *vm;
	view->name =
		is_part ? xasprintf("guest node %d of %s", node->id, vm->name) : xstrdup(vm->name);
	view->threads = node->threads;
	view->nr_threads = node->nr_threads;
	view->allowed_cpus = node->allowed_cpus;
	view->pins_threads = false;
	view->mappings = NULL;
	view->nr_mappings = view->nr_guest_nodes = 0;
	view->memory =
		(struct placement){ .unplaced_bytes =
					    service_is_known(vm) ? 0 : vm->memory.unplaced_bytes };
	view->use.all = (struct mapping_use){};
	mappings_for_each(each, vm) {
		if (!each->is_guest_ram || each->guest_node != node->id)
			continue;
		*APPEND(view->mappings, view->nr_mappings) = *each;
		placement_add_all(&view->memory, &each->memory);
		placement_add_all(&view->use.all.hot, &each->use.hot);
		view->use.all.remote_bytes += each->use.remote_bytes;
	}
	view->pinned_bytes = MIN(vm->pinned_bytes, view->memory.bytes);
	view->doubtful_bytes = 0;
	if (is_part) {
		view->peak_load = 0;
		view->cache = (struct service_mapping){};
	}
	return view;
}

void guest_view_free(struct service **view)
{
	if (!*view)
		return;
	free((*view)->name);
	free((*view)->mappings);
	placement_free(&(*view)->memory);
	placement_free(&(*view)->use.all.hot);
	free(*view);
}

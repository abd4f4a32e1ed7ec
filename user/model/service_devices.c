// SPDX-License-Identifier: GPL-2.0-only
/* How near the processes of a service are to the devices that they use. */
#include "model/assessment.h"

int node_beside(const struct host *host, const struct device_use *use)
{
	int best = UNKNOWN;

	host_for_each_node(node, host) {
		int distance = host_distance(host, use->node, node->id);

		if (idset_is_empty(&node->cpus))
			continue;
		if (node->id == use->node)
			return node->id;
		if (distance > 0 && (best < 0 || distance < host_distance(host, use->node, best)))
			best = node->id;
	}
	return best;
}

/*
 * A rank belongs beside its GPU, whatever disks it reads and cards it opens. Without one, what is
 * driven directly comes first, since only a heavy user takes that trouble.
 */
static int precedence_of(const struct device_use *use)
{
	return use->kind <= DEVICE_ACCELERATOR ? 2 : use->bytes_per_s < 0;
}

static void find_node(struct nearness *nearness, const struct host *host,
		      const struct device_user *user)
{
	struct placement weights CLEANUP(placement_free) = {};
	struct share most;
	int first = 0;

	uses_for_each(use, user)
		first = MAX(first, precedence_of(use));
	uses_for_each(use, user)
		if (precedence_of(use) == first)
			placement_add(&weights, node_beside(host, use), MAX(use->bytes_per_s, 1));
	most = placement_largest(&weights);
	if (!most.bytes || !is_share(most.bytes, weights.bytes, ONE_NODE_PERCENT))
		return;
	nearness->node = most.node;
	uses_for_each(use, user) {
		if (node_beside(host, use) != most.node)
			continue;
		nearness->bytes_per_s += MAX(use->bytes_per_s, 0);
		if (precedence_of(use) == first &&
		    (!nearness->use || use->bytes_per_s > nearness->use->bytes_per_s))
			nearness->use = use;
	}
}

static double time_on(const struct device_user *user, int node)
{
	return threads_share_on(user->threads, user->nr_threads, node);
}

static bool may_run_on(const struct device_user *user, int node)
{
	array_for_each(group, user->threads, user->nr_threads)
		if (idset_has(&group->allowed_nodes, node))
			return true;
	return false;
}

struct nearness nearness_of(const struct host *host, const struct service *service,
			    const struct device_user *user)
{
	bool is_idle = threads_are_idle(user->threads, user->nr_threads);
	struct nearness nearness = { UNKNOWN, .is_close = true };

	/* Only the inside of a virtual machine knows which of its own nodes uses a device. */
	if (service->nr_guest_nodes <= 1)
		find_node(&nearness, host, user);
	/* A process that only holds a device loses nothing. */
	if (nearness.node < 0 || !user->nr_threads || (is_idle && !nearness.bytes_per_s))
		return nearness;
	host_for_each_node(node, host) {
		int64_t bytes =
			idset_is_empty(&node->cpus) ? 0 : placement_on(&user->memory, node->id);
		int distance = host_distance(host, nearness.node, node->id) - LOCAL_DISTANCE;

		nearness.bytes += bytes;
		nearness.far_bytes += node->id == nearness.node ? 0 : bytes;
		if (node->id != nearness.node &&
		    (time_on(user, node->id) * 100 >= CAUSE_PERCENT ||
		     (bytes && is_share(bytes, user->memory.bytes, CAUSE_PERCENT))))
			nearness.is_close &= distance > 0 && !is_share(distance, LOCAL_DISTANCE,
								       COSTLY_FAR_PERCENT);
	}
	nearness.far_time = 1 - time_on(user, nearness.node);
	nearness.runs_far = nearness.far_time * 100 >= DEVICE_FAR_PERCENT &&
			    !(is_idle && may_run_on(user, nearness.node));
	nearness.has_far_memory =
		nearness.far_bytes >= RESIDENT_BYTES &&
		host_node(host, nearness.node)->total_bytes &&
		is_share(nearness.far_bytes, nearness.bytes, DEVICE_FAR_PERCENT) &&
		!(service->nr_mappings && policy_interleaves(service->mappings->policy));
	return nearness;
}

bool is_costly(const struct nearness *nearness)
{
	return is_far(nearness) && !nearness->is_close &&
	       nearness->bytes_per_s >= HEAVY_BYTES_PER_S;
}

/* The service may be the view of one guest node, and so less than its one process. */
static bool has_part_on(const struct host *host, const struct service *service, int node)
{
	return node >= 0 && (idset_meets(&service->allowed_cpus, &host_node(host, node)->cpus) ||
			     is_share(placement_on(&service->memory, node), service->memory.bytes,
				      CAUSE_PERCENT));
}

/* A process that may run beside its main device keeps that chance, wherever it runs just now. */
struct idset device_anchors(const struct host *host, const struct service *service)
{
	struct idset anchors = {};

	users_for_each(user, service) {
		int main = nearness_of(host, service, user).node;

		uses_for_each(use, user) {
			int node = node_beside(host, use);
			int64_t bytes = placement_on(&user->memory, node);

			if (!has_part_on(host, service, node))
				continue;
			if (time_on(user, node) * 100 >= CAUSE_PERCENT ||
			    (bytes && is_share(bytes, user->memory.bytes, CAUSE_PERCENT)) ||
			    (node == main && may_run_on(user, node)))
				idset_add(&anchors, node);
		}
	}
	return anchors;
}

int common_device_node(const struct host *host, const struct service *service)
{
	int common = UNKNOWN;

	users_for_each(user, service) {
		int node = nearness_of(host, service, user).node;

		if (node < 0 || (common >= 0 && node != common))
			return UNKNOWN;
		common = node;
	}
	return common;
}

int wanted_device_node(const struct host *host, const struct service *service)
{
	users_for_each(user, service) {
		struct nearness nearness = nearness_of(host, service, user);

		if (is_costly(&nearness))
			return common_device_node(host, service);
	}
	return UNKNOWN;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Processes of a service that are on another node than a device which they use. */
#include "judge/rule.h"

#include <math.h>

#include "model/assessment.h"

#define NAMED_USERS 3

/* What would be brought to a device's node: one process, or else all of its service. */
struct movable {
	const struct thread_group *threads;
	size_t nr_threads;
	const struct placement *memory;
	int64_t pinned_bytes;
	bool pins_threads;
};

static struct movable movable_of(const struct service *service, const struct device_user *user)
{
	if (user->moves_alone)
		return (struct movable){ user->threads, user->nr_threads, &user->memory,
					 user->pinned_bytes, user->pins_threads };
	return (struct movable){ service->threads, service->nr_threads, &service->memory,
				 service->pinned_bytes, service->pins_threads };
}

static int64_t load_on(const struct thread_group *groups, size_t count, int node)
{
	int64_t load = 0;

	for (size_t i = 0; i < count; i++)
		load += groups[i].node == node ? groups[i].load : 0;
	return load;
}

/* The node's CPUs that the service may have, without those that a neighbour is pinned to. */
static struct idset cpus_for(const struct host *host, const struct service *service, int node)
{
	struct idset usable = host_usable_cpus(host);
	struct idset cpus = idset_common(&host_node(host, node)->cpus, &usable);

	cpus = idset_without(&cpus, &service->neighbour_cpus);
	return idset_is_empty(&service->cpuset_cpus) ? cpus :
						       idset_common(&cpus, &service->cpuset_cpus);
}

/* Whether the node could take all of the service's processes that belong there, together. */
static bool has_room(const struct subject *subject, int node)
{
	const struct host *host = &subject->window->header->host;
	const struct service *service = subject->row->service;
	struct idset usable = host_usable_cpus(host);
	int64_t cpus = idset_count_common(&host_node(host, node)->cpus, &usable);
	int64_t bytes = 0, coming = 0;
	int64_t there = load_on(service->neighbours, service->nr_neighbours, node) +
			load_on(service->threads, service->nr_threads, node);

	users_for_each(user, service) {
		struct nearness nearness = nearness_of(host, service, user);
		struct movable movable = movable_of(service, user);

		if (nearness.node != node || !is_far(&nearness))
			continue;
		if (!user->moves_alone)
			bytes = coming = 0;
		bytes += movable.memory->bytes - placement_on(movable.memory, node);
		coming += threads_load(movable.threads, movable.nr_threads) -
			  load_on(movable.threads, movable.nr_threads, node);
		if (!user->moves_alone)
			break;
	}
	rows_for_each(row, &subject->machine->sum.tables[TABLE_SERVICES])
		if (row->id != subject->row->id && has_current_sample(subject->machine, row))
			there += load_on(row->service->threads, row->service->nr_threads, node);
	return host_node(host, node)->total_bytes &&
	       is_share(room_on(subject->window, node), bytes, ROOM_PERCENT) &&
	       (!coming || (cpus && there + coming <= ONE_THREAD_LOAD) ||
		is_share(cpus * FULL_LOAD, there + coming, FITTING_CPU_PERCENT));
}

/* The nodes of far devices that have room. Each is asked once, however many users it has. */
static struct idset nodes_with_room(const struct subject *subject)
{
	const struct service *service = subject->row->service;
	struct idset wanted = {}, nodes = {};

	users_for_each(user, service) {
		struct nearness nearness =
			nearness_of(&subject->window->header->host, service, user);

		if (is_far(&nearness))
			idset_add(&wanted, nearness.node);
	}
	idset_for_each(node, &wanted)
		if (has_room(subject, node))
			idset_add(&nodes, node);
	return nodes;
}

static double device_harm(const struct subject *subject)
{
	const struct service *service = subject->row->service;
	double harm = 0;

	users_for_each(user, service) {
		struct nearness nearness =
			nearness_of(&subject->window->header->host, service, user);

		if (is_far(&nearness))
			harm = fmax(harm, 1 + (double)nearness.bytes_per_s / HEAVY_BYTES_PER_S);
	}
	return harm;
}

static void describe_user(const struct subject *subject, const struct device_user *user,
			  const struct nearness *nearness, char **text)
{
	const struct device_use *use = nearness->use;

	if (subject->row->service->nr_pids == 1)
		text_join(text, " ", "%s", subject->who);
	else
		text_join(text, " ", "Process %d of %s", user->pid, *text ? "it" : subject->who);
	text_append(text, " uses the %s %s on node %d", device_kind_words[use->kind], use->name,
		    use->node);
	if (use->bytes_per_s > 0)
		text_append(text, " at %s a second", BYTES(use->bytes_per_s));
	if (use->node != nearness->node)
		text_append(text, ", beside node %d", nearness->node);
	text_append(text, ", but has");
	if (nearness->runs_far)
		text_append(text, " %.0f%% of its CPU time%s", 100 * nearness->far_time,
			    nearness->has_far_memory ? " and" : "");
	if (nearness->has_far_memory)
		text_append(text, " %s of its own %s",
			    PERCENT(nearness->far_bytes, nearness->bytes), BYTES(nearness->bytes));
	text_append(text, " on other nodes.");
}

static void describe_devices(const struct subject *subject, struct finding *finding)
{
	const struct service *service = subject->row->service;
	struct idset roomy = nodes_with_room(subject);
	const char *doubt = NULL;
	int count = 0;

	finding->severity = SEVERITY_INFO;
	users_for_each(user, service) {
		struct nearness nearness =
			nearness_of(&subject->window->header->host, service, user);

		if (!is_far(&nearness))
			continue;
		pids_add(&finding->pids, user->pid);
		if (count++ < NAMED_USERS)
			describe_user(subject, user, &nearness, &finding->text);
		if (is_costly(&nearness) && idset_has(&roomy, nearness.node))
			finding->severity = SEVERITY_WARNING;
		else if (is_costly(&nearness))
			doubt = "The device's node lacks the room for it.";
		else if (nearness.is_close)
			doubt = doubt ?: "Those nodes are close together, so that costs little.";
		else if (nearness.use->bytes_per_s < 0)
			doubt = doubt ?: "The kernel does not count how much it transfers.";
	}
	if (count > NAMED_USERS)
		text_append(&finding->text, " %d more %s far from theirs.", count - NAMED_USERS,
			    count > NAMED_USERS + 1 ? "are" : "is");
	if (doubt && finding->severity == SEVERITY_INFO)
		text_append(&finding->text, " %s", doubt);
	finding->advice = xstrdup(
		"A far device matters greatly on some machines and not at all on others, so measure "
		"before and after.");
}

/* Why no command can bring the process to @node while it runs, or NULL. */
static const char *obstacle_to(const struct subject *subject, const struct device_user *user,
			       const struct nearness *nearness)
{
	const struct host *host = &subject->window->header->host;
	const struct service *service = subject->row->service;
	struct idset cpus = cpus_for(host, service, nearness->node);
	struct movable movable = movable_of(service, user);

	if (service->nr_guest_nodes)
		return "a virtual machine is placed through its manager";
	if (!user->moves_alone && common_device_node(host, service) != nearness->node)
		return "it shares its memory with processes whose devices are elsewhere";
	if (idset_is_empty(&cpus) || (!idset_is_empty(&service->cpuset_nodes) &&
				      !idset_has(&service->cpuset_nodes, nearness->node)))
		return idset_is_empty(&service->cpuset_cpus) ? hold_words(HOLD_NO_ROOM) :
							       hold_words(HOLD_CPUSET);
	if (nearness->runs_far && movable.pins_threads)
		return hold_words(HOLD_OWN_PINNING);
	if (nearness->runs_far && idset_is_within(&service->allowed_cpus, &host->isolated_cpus))
		return hold_words(HOLD_ISOLATED);
	if (nearness->has_far_memory && movable.pinned_bytes > movable.memory->bytes / 4)
		return hold_words(HOLD_PINNED);
	if (nearness->has_far_memory && service->nr_mappings &&
	    policy_holds_memory(service->mappings->policy))
		return hold_words(HOLD_POLICY);
	return NULL;
}

/* On a machine with tiers, a policy would keep the kernel from promoting its pages. */
static void add_lasting_form(const struct service *service, const struct idset *nodes, char **text)
{
	const char *node = idset_count(nodes) == 1 ? IDS(nodes) : "N";

	if (service->nr_guest_nodes) {
		text_append(text, " Pin its vCPUs to node %s, and let its memory prefer that node.",
			    node);
		return;
	}
	text_append(text, " At its next start, put \"numactl --cpunodebind=%s%s\" before %s.", node,
		    idset_is_empty(&service->slow_nodes) ? PHRASE(" --preferred=%s", node) : "",
		    idset_count(nodes) > 1 ? "each worker's command, with its device's node for N" :
		    service->nr_users > 1  ? "the command of each such worker" :
					     "its command");
	text_append(text, " Do not bind its memory: if that node fills, it could be killed.");
}

static bool keeps_cpus(const struct movable *movable, int node)
{
	for (size_t i = 0; i < movable->nr_threads; i++)
		if (idset_count(&movable->threads[i].allowed_nodes) != 1 ||
		    movable->threads[i].node != node)
			return movable->pins_threads;
	return true;
}

static void advise_on_devices(const struct subject *subject, struct finding *finding)
{
	const struct host *host = &subject->window->header->host;
	const struct service *service = subject->row->service;
	const struct occupant *occupant = planned_occupant(subject);
	struct commands commands CLEANUP(commands_free) = {};
	const char *obstacle = NULL;
	struct idset nodes = {}, roomy = nodes_with_room(subject);

	users_for_each(user, service) {
		struct nearness nearness = nearness_of(host, service, user);
		struct movable movable = movable_of(service, user);
		const char *own;
		struct idset cpus;

		if (!is_far(&nearness))
			continue;
		if (!idset_has(&roomy, nearness.node)) {
			obstacle = "the device's node lacks the memory or the CPUs for it";
			continue;
		}
		idset_add(&nodes, nearness.node);
		own = obstacle_to(subject, user, &nearness);
		obstacle = own ?: obstacle;
		cpus = keeps_cpus(&movable, nearness.node) ? (struct idset){} :
							     cpus_for(host, service, nearness.node);
		if (!own)
			cure_by_moving(&commands, service, user->moves_alone ? user->pid : 0, &cpus,
				       nearness.node);
	}
	if (!idset_is_empty(&nodes))
		add_lasting_form(service, &nodes, &finding->advice);
	if (!idset_is_empty(&nodes) && occupant && occupant->wanted)
		text_append(&finding->advice,
			    " \"numatrace plan\" gives that in the terms of whatever starts it.");
	if (occupant && occupant->chosen) {
		cure_withheld(finding, "the cure of its other finding moves it, and comes first");
		return;
	}
	if (!commands.count) {
		cure_withheld(finding, obstacle);
		return;
	}
	if (obstacle)
		text_append(&finding->advice, " Some cannot move now, because %s.", obstacle);
	text_append(&finding->advice, " To move it there while it runs:");
	for (size_t i = 0; i < commands.count; i++)
		finding_add_command(finding, commands.items[i]);
}

const struct rule device_remote_rule = { "device_remote",	  describe_devices,
					 advise_on_devices,	  .harm = device_harm,
					 .is_minor = true,	  .spares_brief_jobs = true,
					 .is_sampled = has_sample };

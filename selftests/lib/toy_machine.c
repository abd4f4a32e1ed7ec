// SPDX-License-Identifier: GPL-2.0-only
#include "lib/toy_machine.h"

#include <sys/param.h>

#include "util/text.h"

#define ONE_IN(n) (random() % (n) == 0)
#define UP_TO(n) ((int)(random() % (n)))

void machine_begin(struct machine *machine, int nodes, int cpus, int64_t node_bytes)
{
	*machine = (struct machine){};
	for (int id = 0; id < nodes; id++) {
		struct node *node = APPEND(machine->host.nodes, machine->host.nr_nodes);

		*node = (struct node){ id, .distances = xcalloc(nodes, sizeof(int)),
				       .total_bytes = node_bytes };
		for (int cpu = 0; cpu < cpus; cpu++)
			idset_add(&node->cpus, cpu * nodes + id);
		for (int to = 0; to < nodes; to++)
			node->distances[to] = to == id ? 10 : to / 2 == id / 2 ? 12 : 32;
		machine->now[id] = (struct node_sample){ id, node_bytes };
	}
}

void machine_make_slow(struct machine *machine, int node)
{
	machine->host.nodes[node].cpus = (struct idset){};
	machine->host.nodes[node].tier = 1;
}

static void set_threads(const struct host *host, struct service *service, const struct idset *cpus,
			int load)
{
	struct idset nodes = host_nodes_of_cpus(host, cpus);

	free(service->threads);
	service->threads = NULL;
	service->nr_threads = 0;
	service->allowed_cpus = *cpus;
	idset_for_each(node, &nodes)
		*APPEND(service->threads, service->nr_threads) =
			(struct thread_group){ nodes, node, 1, load / idset_count(&nodes) };
}

struct service *machine_add(struct machine *machine, const char *cpus, int load)
{
	struct service *service = &machine->services[machine->count++];
	struct idset allowed = cpus ? idset_of_list(cpus) : host_usable_cpus(&machine->host);

	*service = (struct service){ xstrdup("db"), xstrdup("/"), (int)machine->count,
				     .samples = 1500 };
	*APPEND(service->pids, service->nr_pids) = service->pid;
	set_threads(&machine->host, service, &allowed, load);
	host_for_each_node(node, &machine->host)
		if (host_is_slow(&machine->host, node->id))
			idset_add(&service->slow_nodes, node->id);
	return service;
}

struct service_mapping *machine_map(struct machine *machine, struct service *service, int node,
				    int64_t bytes)
{
	struct service_mapping *mapping = APPEND(service->mappings, service->nr_mappings);

	placement_add(&mapping->memory, node, bytes);
	placement_add(&service->memory, node, bytes);
	machine->now[node].free_bytes -= bytes;
	return mapping;
}

static int any_of(const struct idset *set)
{
	int id = idset_next(set, -1);

	for (int skipped = UP_TO(idset_count(set)); skipped; skipped--)
		id = idset_next(set, id);
	return id;
}

/* All of @within, one node's part of it, a few of that node's, or a few from anywhere. */
static struct idset random_cpus(const struct host *host, const struct idset *within)
{
	const struct node *node = host_node(host, host_node_of_cpu(host, any_of(within)));
	struct idset here = idset_common(&node->cpus, within), few = {};
	int kind = UP_TO(8);

	for (int left = 1 + UP_TO(idset_count(&here)); left; left--)
		idset_add(&few, any_of(kind == 7 ? within : &here));
	return kind < 3 ? *within : kind < 6 ? here : few;
}

static void add_random_memory(struct machine *machine, struct service *service,
			      const struct idset *nodes)
{
	for (int left = 1 + UP_TO(3); left; left--) {
		int node = any_of(nodes);
		int64_t bytes =
			machine->now[node].free_bytes / 100 * (1 + UP_TO(ONE_IN(4) ? 90 : 25));
		struct service_mapping *mapping;

		if (bytes < MIB)
			continue;
		mapping = machine_map(machine, service, node, bytes);
		if (ONE_IN(12))
			mapping->policy = xasprintf("bind:%d", node);
		else if (ONE_IN(12))
			mapping->common_bytes = bytes;
	}
}

static void add_random_service(struct machine *machine, const struct idset *with_memory)
{
	const struct host *host = &machine->host;
	struct idset limit = host_usable_cpus(host), nodes = *with_memory, cpus;
	bool has_cpuset = ONE_IN(4);
	char *list AUTO_FREE = NULL;
	struct service *service;
	int most;

	if (has_cpuset) {
		limit = random_cpus(host, &limit);
		nodes = host_nodes_of_cpus(host, &limit);
		nodes = idset_common(&nodes, with_memory);
		idset_add(&nodes, any_of(with_memory));
	}
	cpus = random_cpus(host, &limit);
	if (!idset_is_empty(&host->isolated_cpus) && !has_cpuset && ONE_IN(6))
		cpus = host->isolated_cpus;
	list = idset_format(&cpus);
	most = idset_count(&host->nodes->cpus) * (ONE_IN(8) ? 2 : 1);
	most = MIN(idset_count(&cpus), most);
	service = machine_add(machine, list, ONE_IN(6) ? 0 : MAX(most, 1) * (50 + UP_TO(600)));
	service->pins_threads = ONE_IN(8);
	if (has_cpuset) {
		service->cpuset_cpus = limit;
		service->cpuset_nodes = nodes;
	}
	add_random_memory(machine, service, &nodes);
}

void machine_at_random(struct machine *machine, int most_nodes, int most_services)
{
	int nodes = 2 + UP_TO(most_nodes - 1), cpus = ONE_IN(3) ? 512 / nodes : 2 << UP_TO(4);
	bool has_tiers = ONE_IN(3);
	struct idset with_memory = {};

	machine_begin(machine, nodes, cpus, (int64_t)(8 << UP_TO(8)) * GIB);
	for (int id = 0; id < nodes; id++) {
		if (id && ONE_IN(8))
			machine->host.nodes[id].total_bytes = machine->now[id].free_bytes = 0;
		else
			idset_add(&with_memory, id);
		if (id && machine->now[id].free_bytes && ONE_IN(10))
			machine->host.nodes[id].cpus = (struct idset){};
		else if (id && machine->now[id].free_bytes && has_tiers && ONE_IN(3))
			machine_make_slow(machine, id);
	}
	if (ONE_IN(4))
		idset_add(&machine->host.isolated_cpus, nodes);
	/* The second half of each node's CPUs are the siblings of the first. */
	for (int cpu = 0; !(nodes % 2) && cpu < cpus / 2 * nodes; cpu++)
		text_join(&machine->host.cores, " ", "%d,%d", cpu, cpu + cpus / 2 * nodes);
	for (int left = 1 + UP_TO(most_services); left; left--)
		add_random_service(machine, &with_memory);
	for (int id = 0; id < nodes; id++) {
		machine->now[id].cache_bytes = machine->now[id].free_bytes / 100 * UP_TO(100);
		machine->now[id].free_bytes -= machine->now[id].cache_bytes;
	}
}

void machine_free(struct machine *machine)
{
	for (size_t i = 0; i < machine->count; i++)
		service_free(&machine->services[i]);
	host_free(&machine->host);
}

static struct idset nodes_without_cpus(const struct host *host)
{
	struct idset nodes = {};

	host_for_each_node(node, host)
		if (!idset_count(&node->cpus))
			idset_add(&nodes, node->id);
	return nodes;
}

/* Sets the mappings' remote bytes too, as a sample has them. */
double remote_share_of(const struct machine *machine, const struct service *service)
{
	struct idset without_cpus = nodes_without_cpus(&machine->host);
	int64_t slow = service->memory.bytes - placement_outside(&service->memory, &without_cpus);
	double remote = 0;

	for (size_t i = 0; i < service->nr_mappings; i++) {
		struct service_mapping *mapping = &service->mappings[i];

		mapping->remote_bytes = 0;
		for (size_t s = 0; s < mapping->memory.count; s++)
			mapping->remote_bytes +=
				(int64_t)((double)mapping->memory.shares[s].bytes *
					  (1 - threads_share_on(service->threads,
								service->nr_threads,
								mapping->memory.shares[s].node)));
		remote += (double)mapping->remote_bytes;
	}
	return (remote - (double)slow) / (double)MAX(service->memory.bytes - slow, 1);
}

struct plan machine_plan(struct machine *machine)
{
	struct plan plan = { &machine->host };
	struct header header = { machine->host };
	struct window window = { &header,
				 { .nodes = machine->now, .nr_nodes = machine->host.nr_nodes },
				 machine->host.settings };

	for (size_t i = 0; i < machine->count; i++) {
		const struct service *service = &machine->services[i];

		remote_share_of(machine, service);
		*APPEND(plan.occupants, plan.count) = (struct occupant){
			service,
			(double)threads_load(service->threads, service->nr_threads) / FULL_LOAD,
			true, judge_slow_memory(&window, service)
		};
	}
	plan_make(&plan, &window);
	return plan;
}

static void move_mapping(struct machine *machine, struct service_mapping *mapping,
			 const struct idset *nodes, bool moves_fast, bool moves_slow)
{
	struct placement left = {};
	int64_t each;

	for (size_t i = 0; i < mapping->memory.count; i++) {
		struct share share = mapping->memory.shares[i];

		if (host_is_slow(&machine->host, share.node) ?
			    moves_slow :
			    moves_fast && idset_count(&machine->host.nodes[share.node].cpus))
			machine->now[share.node].free_bytes += share.bytes;
		else
			placement_add(&left, share.node, share.bytes);
	}
	each = (mapping->memory.bytes - left.bytes) / idset_count(nodes);
	placement_free(&mapping->memory);
	mapping->memory = left;
	idset_for_each(node, nodes) {
		placement_add(&mapping->memory, node, each);
		machine->now[node].free_bytes -= each;
	}
}

void machine_apply(struct machine *machine, const struct plan *plan, size_t occupant)
{
	const struct choice *choice = choice_of(&plan->occupants[occupant]);
	struct service *service = &machine->services[occupant];
	struct idset nodes = plan_nodes(plan, choice->sites);

	if (choice->pins)
		set_threads(&machine->host, service, &plan->occupants[occupant].cpus,
			    (int)threads_load(service->threads, service->nr_threads));
	placement_free(&service->memory);
	for (size_t i = 0; i < service->nr_mappings; i++) {
		/* The only policies here bind a mapping to the node that it is on. */
		bool moves = !service->mappings[i].policy && !service->mappings[i].common_bytes;

		move_mapping(machine, &service->mappings[i], &nodes, moves,
			     moves && plan->occupants[occupant].lifted & MAPPING_BIT(i));
		placement_add_all(&service->memory, &service->mappings[i].memory);
	}
	idset_for_each(node, &nodes) {
		struct node_sample *now = &machine->now[node];

		now->cache_bytes += MIN(now->free_bytes, 0);
		now->free_bytes = MAX(now->free_bytes, 0);
	}
}
